import pytest

import bdi
from bdi.journal import state_at
from tests.journal.support import ECHO, echo_journal, load, sql, texts, trace


@pytest.fixture
def cooling(path):
    """A reading at 0 that expires at 5, between the inputs."""
    with load(ECHO).start(path) as agent:
        agent.step(0, [("heat", 20)])
        agent.step(10, send=[("parts", 1)])
    return path


def test_replay_until_includes_the_timers_up_to_then(cooling):
    for until in (0, 4.9, 5, 7, 10, 99):
        seen = []
        assert bdi.replay(cooling, until, on_record=seen.append).ok
        assert seen == [record for record in trace(cooling) if record.at <= until]


def test_the_state_at_a_time(cooling):
    assert [state_at(cooling, at).run.holds("heat(_)") for at in (0, 4.9, 5)] == [True, True, False]
    assert state_at(cooling).run.ended and state_at(cooling, 99).run.now == 10_000_000


def test_the_state_at_a_time_between_snapshots(path, frequent_snapshots):
    echo_journal(path, 100)
    assert [state_at(path, at).run.outputs["count"] for at in (0, 41.5, 99)] == [1, 42, 100]


def test_against_shows_where_a_changed_program_first_acts_differently(path):
    echo_journal(path)
    changed = path.with_name("new.bdi")
    changed.write_text(ECHO.replace("n + p -> count", "min(n + p, 3) -> count"))
    divergence = bdi.replay(path, against=changed).divergence
    assert (divergence.step, divergence.got.at) == (4, 3)
    assert (divergence.expected.text, divergence.got.text) == ("output count 4", "output count 3")
    assert bdi.replay(path, until=2, against=changed).ok


def test_against_passes_a_change_that_makes_no_difference(path):
    same = load("\n\n" + ECHO.replace("n + p -> count", "let m = p + n ; m -> count"))
    assert bdi.replay(echo_journal(path), against=same).ok


def test_against_names_an_input_that_the_new_program_refuses(path):
    divergence = bdi.replay(
        echo_journal(path), against=load(ECHO.replace("parts", "pieces"))
    ).divergence
    assert '"parts" is not an input' in str(divergence)


def test_a_fork_goes_its_own_way_and_leaves_the_parent_untouched(cooling):
    before, child = cooling.read_bytes(), cooling.with_name("child.db")
    id = bdi.fork(cooling, child, at=7)
    assert trace(child) == [record for record in trace(cooling) if record.at <= 7]
    with bdi.resume(child) as agent:
        assert agent.step(send=[("parts", 5)]).outputs == [("count", 5)] and agent.now == 7
    state = bdi.status(child)
    assert (state.id, state.parent) == (id, bdi.status(cooling).id) and state.id != state.parent
    assert cooling.read_bytes() == before and bdi.replay(child).ok


def test_a_compacted_journal_replays_resumes_and_forks_from_its_new_beginning(path):
    size, whole = echo_journal(path, 200).stat().st_size, trace(path)
    assert bdi.compact(path, keep_steps=10) == 190 and bdi.compact(path, keep_steps=10) == 0
    assert path.stat().st_size < size and trace(path) == whole[-10:] and bdi.replay(path).ok
    with pytest.raises(bdi.JournalError, match="now begins at 189 s"):
        state_at(path, 100)
    with pytest.raises(bdi.JournalError, match="compacted"):
        bdi.replay(path, against=load(ECHO.replace("n + p", "n - p")))

    child = path.with_name("child.db")
    bdi.fork(path, child, at=195)
    for journal, count in ((path, 201), (child, 197)):
        with bdi.resume(journal) as agent:
            assert agent.step(send=[("parts", 1)]).outputs == [("count", count)]
        assert bdi.replay(journal).ok


def test_a_live_agent_compacts_on_request(path):
    with load(ECHO).start(path) as agent:
        for note in ("old" * 300, "new" * 300):
            agent.step(retract=[("note", None)], sense=[("note", note)])
        assert agent.compact() == 2
        agent.step(send=[("parts", 1)])
    assert sql(path, "SELECT count(*) FROM texts") == [(1,)]
    assert bdi.replay(path).run.query("note(t)") == [{"t": "new" * 300}]
    assert texts(trace(path))[0] == "output count 1"


def test_keep_steps_bounds_a_continuing_journal(path, frequent_snapshots):
    short = echo_journal(path.with_name("short.db"), 100, keep_steps=20).stat().st_size
    assert echo_journal(path, 600, keep_steps=20).stat().st_size <= short + 4096
    assert 20 <= bdi.replay(path).steps < 60 and bdi.status(path).steps == 600


ASKING = """theory Any { def pick(n: Int) }
agent A { belief pick(n: Int)  commit blind  desire G  intend Main for G when true
  prompt Choose { text "Pick a number." answer pick judged by Any }
  plan Main := v, why <- ask Choose ; STOP }"""


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("a number", "an even number", "an even number"),
        ("belief pick(n:", "belief pick(count:", "count"),
    ],
)
def test_against_does_not_take_an_answer_for_that_of_another_question(path, old, new, shown):
    with load(ASKING).start(path, model=lambda question: '{"pick": [{"n": 3}]}') as agent:
        agent.step()
        agent.wait()
    assert bdi.replay(path, against=load("\n" + ASKING)).ok
    divergence = bdi.replay(path, against=load(ASKING.replace(old, new))).divergence
    assert divergence.got.text == "ask Choose"
    assert shown in str(divergence).partition("replay:")[2]
