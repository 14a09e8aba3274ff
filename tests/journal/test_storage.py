import json
import random
import shutil
from pathlib import Path

import pytest

import bdi
from bdi.core import Run
from bdi.journal import state_at, write_journal
from tests.journal.support import (
    DESK,
    ECHO,
    ROOT,
    desk_journal,
    echo_journal,
    finished,
    folder_contents,
    load,
    python,
    sql,
    texts,
    trace,
)

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_journal_holds_all_that_a_run_needs_in_one_file(tmp_path):
    (tmp_path / "shared.bdi").write_text("const step = 2")
    (tmp_path / "echo.bdi").write_text('import "shared.bdi"' + ECHO.replace("n + p", "n + step"))
    path = tmp_path / "deep" / "what? #1 100%.db"
    limits = bdi.Limits(queue=7)
    with bdi.load(tmp_path / "echo.bdi").start(path, seed=9, limits=limits) as agent:
        agent.step(send=[("parts", 1)])
    for source in tmp_path.glob("*.bdi"):
        source.unlink()
    replay = bdi.replay(path)
    assert replay.ok and (replay.run.seed, replay.run.limits) == (9, limits)
    assert texts(trace(path), "output") == ["output count 2", "output count 0"]
    assert list(path.parent.iterdir()) == [path]


def test_a_journal_is_never_overwritten(path):
    before = echo_journal(path).read_bytes()
    for make in (lambda: load(ECHO).start(path), lambda: bdi.fork(path, path, 1)):
        with pytest.raises(bdi.JournalError, match="never overwritten"):
            make()
    assert folder_contents(path.parent) == {"run.db": before}


def test_the_log_of_a_deleted_journal_does_not_haunt_a_new_one(path):
    code = (
        "load(ECHO).start(sys.argv[1], on_output=lambda *_: os._exit(0)).step(send=[('parts', 9)])"
    )
    finished(python(code, path))
    path.unlink()
    assert texts(trace(echo_journal(path, 1)), "output") == ["output count 1"]


def test_a_step_is_on_disk_before_its_output_is_released(path):
    seen = []

    def look(*_):
        seen.append(texts(trace(path), "output"))

    agent = load(ECHO).start(path, on_output=look)
    agent.step(send=[("parts", 4)])
    agent.detach()
    assert seen == [["output count 4"]]


def test_a_batch_is_written_before_a_call_and_at_the_end(path):
    seen = []
    source = DESK.replace("250", "50")
    actions = {"refund": lambda *_: seen.extend(texts(trace(path)))}
    with load(source).start(path, actions=actions, durability="batch") as agent:
        agent.step(sense=[("claim", "A")])
    assert seen[0] == '+claim("A")' and seen[-1] == 'call refund("A", 50.0)'
    assert trace(path)[-1].kind == "end"


def test_a_batch_survives_a_host_that_forgets_to_close(path):
    code = "a = load(ECHO).start(sys.argv[1], durability='batch'); a.step(send=[('parts', 3)])"
    finished(python(code, path))
    assert texts(trace(path), "output") == ["output count 3"]


def test_waiting_writes_nothing(path):
    agent = load(DESK).start(path, clock="real")
    agent.step(sense=[("claim", "A")])
    files = [path, Path(f"{path}-wal")]
    before = [file.read_bytes() for file in files]
    assert not (agent.listen(0.1).records or agent.step().records or agent.poll().records)
    assert [file.read_bytes() for file in files] == before
    agent.detach()


def test_a_step_takes_under_200_bytes(path):
    small = echo_journal(path.with_name("small.db"), 1).stat().st_size
    assert (echo_journal(path, 401).stat().st_size - small) / 400 < 200


def test_a_large_text_is_stored_once(path, frequent_snapshots):
    text = random.Random(0).randbytes(50_000).hex()
    with load(ECHO).start(path) as agent:
        for at in range(0, 40, 2):
            agent.step(at, retract=[("note", text)])
            agent.step(at + 1, sense=[("note", text)])
    assert sql(path, "SELECT count(*) FROM snapshots")[0][0] > 0
    assert path.stat().st_size < len(text)
    assert [r.args for r in trace(path) if r.kind == "believe"] == [(text,)] * 20
    assert state_at(path, 39).run.query("note(t)") == [{"t": text}]


def test_a_long_run_resumes_from_a_snapshot(path, monkeypatch):
    echo_journal(path, 30_000, durability="batch")
    stepped, step = [], Run.step
    monkeypatch.setattr(Run, "step", lambda *args: stepped.append(1) or step(*args))
    with bdi.resume(path) as agent:
        assert len(stepped) < 10_000
        assert agent.step(send=[("parts", 1)]).outputs == [("count", 30_001)]


def test_a_large_state_is_saved_less_often(path, frequent_snapshots):
    def snapshots(path, notes):
        with load(ECHO).start(path) as agent:
            agent.step(sense=[("note", str(n)) for n in range(notes)])
            for _ in range(150):
                agent.step(send=[("parts", 1)])
        return sql(path, "SELECT count(*) FROM snapshots")[0][0]

    assert snapshots(path, 2_000) == 1 < 5 < snapshots(path.with_name("small.db"), 0)


def test_snapshots_of_another_version_are_passed_over(path, frequent_snapshots, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bdi.storage.journal.writer.SNAPSHOT_VERSION", 99)
        patch.setattr("bdi.core.state.SNAPSHOT_VERSION", 99)
        echo_journal(path, 50)
    with bdi.resume(path) as agent:
        assert agent.step(send=[("parts", 1)]).outputs == [("count", 51)]


def test_keeping_a_journal_or_watching_does_not_change_the_run(path):
    def records(**options):
        with load(ECHO).start(**options) as agent:
            steps = [agent.step(at * 3, [("heat", at % 2)], send=[("parts", 1)]) for at in range(5)]
            assert agent.holds("heat(_)") and agent.state().steps == 5
            steps += [agent.poll(), agent.step(30), agent.close()]
        return [record for step in steps for record in step.records]

    assert records() == records(journal=path) == records(on_record=repr) == trace(path)


def test_one_journal_replays_the_same_under_20_hash_seeds(path):
    with load(DESK).start(path) as agent:
        agent.step(sense=[("claim", order) for order in "KCXAMQ"])
        agent.step(at=8000)
    code = "print(bdi.replay(sys.argv[1], on_record=lambda r: print(r.as_dict())).ok)"
    expected = "".join(f"{record.as_dict()}\n" for record in trace(path)) + "True\n"
    for seeds in zip(range(10), range(10, 20), strict=True):
        pair = [python(code, path, env={"PYTHONHASHSEED": str(seed)}) for seed in seeds]
        assert [finished(process) for process in pair] == [expected] * 2


def test_a_journal_can_be_written_from_inputs_alone(path):
    copy = path.with_name("copy.db")
    with bdi.Journal(desk_journal(path, "A", "B")) as journal:
        write_journal(copy, journal.checked, journal.inputs(), run_id="far-away")
        assert trace(copy) == trace(path) and bdi.status(copy).id == "far-away"

        backwards = [bdi.protocol.inputs.Tick(5), bdi.protocol.inputs.Tick(1)]
        with pytest.raises(bdi.InputError):
            write_journal(path.with_name("half.db"), journal.checked, backwards)
    assert sorted(folder_contents(path.parent)) == ["copy.db", "run.db"]


def test_a_journal_of_format_1_still_replays_and_resumes(path):
    """It has snapshots, a large text, a call in doubt, and an approval that no host has seen."""
    shutil.copy(FIXTURES / "format-1.db", path)
    assert bdi.replay(path).ok
    sent = []
    with bdi.resume(path, actions={"refund": lambda order, _: sent.append(order)}) as agent:
        assert sent == ["B"]
        assert agent.query("escalated(o, why)") == [{"o": "A", "why": "in doubt"}]
        assert [len(call.args[0]) for call in agent.pending] == [600]


def test_a_compacted_journal_of_format_1_still_resumes(path):
    shutil.copy(FIXTURES / "format-1-compacted.db", path)
    with bdi.resume(path) as agent:
        assert agent.step(send=[("parts", 1)]).outputs == [("count", 6)]


def test_killed_processes_lose_nothing_and_repeat_nothing():
    code = "import runpy; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    totals = json.loads(finished(python(code, ROOT / "benchmarks/crash_soak.py", "--kills", 20)))
    assert totals["kills"] == 20 and totals["runs"] >= 5
