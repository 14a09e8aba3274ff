import subprocess
import sys
import threading
import tracemalloc

import pytest

import bdi
from tests.journal.support import ECHO, load, one_plan, texts

KILN = """
agent Kiln {
  belief temperature(latest celsius: Float) expires 5s
  belief cause(what: String)
  output burner: Float in 0..100 safe 0
  law hot = temperature(c) and c > 1300 => too_hot
  refute cause("leak") when temperature(_) because "it holds its heat"
  commit single_minded
  desire Fired
  intend Fire for Fired when temperature(_) uses burner
  impossible Fired when too_hot because "the ware would slump"
  plan Fire := 80 -> burner ; STOP
}
"""

ASKING = """
theory Anything { def idea(text: String) }
agent A {
  belief idea(text: String)
  output said: String
  prompt Think { text "Think." answer idea judged by Anything }
  commit single_minded
  desire G
  intend P for G when true
  plan P := v <- ask Think ; v -> said ; STOP
}
"""
IDEA = '{"idea": [{"text": "yes"}]}'


def test_a_step_gives_its_outputs_records_and_next_timer():
    with load(KILN).start() as agent:
        step = agent.step(at=12.0, sense=[("temperature", 1180.5)], retract=[], send=[])
        assert (step.outputs, step.next_wake, step.deliberated) == ([("burner", 80.0)], 17.0, True)
        first = next(record for record in step.records if record.kind == "believe")
        assert (first.at, first.text) == (12.0, "+temperature(1180.5)")
        assert agent.query("temperature(c)") == [{"c": 1180.5}] and not agent.holds("too_hot")
        assert [agent.truth(f'cause("{c}")') for c in ("leak", "soot")] == ["false", "unknown"]
        assert agent.step(sense=[("temperature", 1400)]).outputs == [("burner", 0.0)]
        assert step.next_wake == 17.0 and step.outputs == [("burner", 80.0)]


def test_a_bad_program_raises_with_every_diagnostic():
    with pytest.raises(bdi.ProgramError) as caught:
        bdi.loads(KILN.replace("80 -> burner", "80 -> burnr").replace("when too_hot", "when hott"))
    assert "burnr" in str(caught.value) and "hott" in str(caught.value)


@pytest.mark.parametrize(
    "bad",
    [
        {"at": 0.5},
        {"at": float("nan")},
        {"at": 10**400},
        {"at": "9"},
        {"at": True},
        {"at": 9, "sense": [("heat", 1), ("heat", "warm")]},
        {"at": 9, "sense": [("heat", 1)], "send": [("part", 1)]},
        {"at": 9, "sense": "heat"},
    ],
)
def test_bad_input_changes_nothing(tmp_path, bad):
    with load(ECHO).start(tmp_path / "run.db") as agent:
        agent.step(at=1, sense=[("heat", 20)])
        with pytest.raises(bdi.InputError):
            agent.step(**bad)
        assert (agent.now, agent.query("heat(c)")) == (1, [{"c": 20.0}])
        assert bdi.status(agent.journal).steps == 1
        assert agent.step(send=[("parts", 1)]).outputs == [("count", 1)]


@pytest.mark.parametrize(
    "options",
    [{"seed": "x"}, {"seed": 2**70}, {"durability": "fast"}, {"on_output": 3}, {"keep_steps": -1},
     {"limits": {"queue": 3}}, {"credit": 5}],
)  # fmt: skip
def test_bad_options_are_refused_before_a_journal_is_made(tmp_path, options):
    with pytest.raises(bdi.InputError):
        load(ECHO).start(tmp_path / "run.db", **options)
    assert not list(tmp_path.iterdir())


def test_outputs_and_actions_of_a_system_carry_the_members_name():
    source = """
    agent Station { output got: Int  action read : Int  commit blind  desire G
      intend P for G when true  plan P := x <- do read ; x -> got }
    system Line { north = Station  south = Station }
    """
    agent = load(source).start(actions={"read": lambda: 1, "south.read": lambda: 2})
    assert agent.step().outputs == [("north.got", 1), ("south.got", 2)]


def test_a_step_never_waits_for_the_model():
    go = threading.Event()
    with load(ASKING).start(model=lambda *_: go.wait(30) and IDEA) as agent:
        assert texts(agent.step().records, "ask", "verdict") == ["ask Think"]
        assert agent.wait(timeout=0.01).outputs == []
        go.set()
        assert agent.wait().outputs == [("said", "sound")]


def test_with_no_model_an_ask_is_unavailable_unless_the_host_will_answer():
    assert load(ASKING).start().step().outputs == [("said", "unavailable")]
    agent = load(ASKING).start(wait_for_answers=True)
    assert agent.step().outputs == []
    assert agent.answer("Think", IDEA).outputs == [("said", "sound")]


def test_a_real_clock_wakes_for_its_timers():
    agent = one_plan(":= wait 30ms ; 1 -> v", "output v: Int").start(clock="real")
    assert agent.step().outputs == []
    assert (0.03, "output v 1") in [(r.at, r.text) for r in agent.listen(30).records]


@pytest.mark.parametrize("journaled", [False, True])
def test_memory_stays_flat(tmp_path, monkeypatch, journaled):
    monkeypatch.setattr(
        "bdi.storage.journal.writer.BATCH_SECONDS", 1e6
    )  # or load decides a batch's size
    agent = load(ECHO).start(tmp_path / "run.db" if journaled else None, durability="batch")

    def peak_over(steps):
        tracemalloc.reset_peak()
        for _ in range(steps):
            agent.step(agent.now + 1, [("heat", agent.now)], send=[("parts", 1)])
        return tracemalloc.get_traced_memory()[1]

    tracemalloc.start()
    try:
        assert peak_over(4_000) + 100_000 > peak_over(5_000)
    finally:
        tracemalloc.stop()
        agent.close()


def in_folder(folder, code):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["plans.py", "experts.py", "lang.py", "plans/__init__.py"])
def test_a_module_that_hides_ours_is_named(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("raise SystemExit('it was run')")
    error = in_folder(tmp_path, "import bdi").stderr
    assert f"{tmp_path / name.removesuffix('/__init__.py')} hides" in error


def test_a_plain_folder_hides_nothing_and_the_import_is_light(tmp_path):
    (tmp_path / "plans").mkdir()
    code = "import bdi, sys; print({'lark', 'msgspec', 'sqlite3'} & set(sys.modules)); bdi.loads"
    done = in_folder(tmp_path, code)
    assert (done.stdout, done.stderr) == ("set()\n", "")


def test_every_public_name_resolves():
    for package in (bdi, bdi.journal):
        assert all(getattr(package, name) for name in package.__all__)
    assert not hasattr(bdi, "nonsense")


def test_the_command_names_a_module_that_hides_ours_with_no_traceback(tmp_path):
    (tmp_path / "plans.py").touch()
    command = [sys.executable, "-m", "bdi", "check", "kiln.bdi"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith(f"error: {tmp_path / 'plans.py'} hides")
