import signal

import pytest

import bdi
from bdi.core import Observer
from tests.journal.support import finished, one_plan, python, texts, trace

PLANT = (
    "{ body := 9 -> valve ; STOP  on abort := wait 10s ; 1 -> valve }",
    'output valve: Int safe 0  output lamp: Bool safe false  belief fire  never fire because "hot"',
)
SAFE = [("valve", 1), ("valve", 0), ("lamp", False)]


def test_close_lets_handlers_finish_and_returns_the_safe_outputs():
    agent = one_plan(*PLANT).start()
    agent.step(at=2)
    last = agent.close()
    assert (last.outputs, last.at, last.ended, last.next_wake) == (SAFE, 12, True, None)
    assert agent.close().records == []
    with pytest.raises(bdi.InputError, match="has ended"):
        agent.step(at=20)


@pytest.mark.parametrize("journaled", [False, True])
def test_a_broken_never_ends_the_run_within_its_step(tmp_path, journaled):
    agent = one_plan(*PLANT).start(tmp_path / "run.db" if journaled else None)
    agent.step()
    assert agent.step(sense=["fire"]).outputs == SAFE
    assert agent.ended and agent.ending.fault


def test_an_error_in_the_with_block_ends_in_order(tmp_path):
    outputs = []
    agent = one_plan(*PLANT).start(tmp_path / "run.db", on_output=lambda *o: outputs.append(o))
    with pytest.raises(OSError), agent:
        agent.step()
        raise OSError("the bus is down")
    state = bdi.status(agent.journal)
    assert outputs[1:] == SAFE
    assert (state.reason, state.fault) == ("error in the host: the bus is down", True)


def test_a_failing_callback_ends_the_run_and_still_gets_every_safe_output():
    outputs = []

    def write(*output):
        outputs.append(output)
        raise OSError(f"cannot write {output}")

    agent = one_plan(*PLANT).start(on_output=write)
    with pytest.raises(OSError, match="'valve', 9"):
        agent.step()
    assert outputs[1:] == SAFE and agent.ended


@pytest.mark.parametrize(
    ("number", "reason", "status"),
    [(signal.SIGINT, "interrupted", -signal.SIGINT), (signal.SIGTERM, "terminated", 143)],
)
def test_a_signal_in_the_middle_of_a_step_ends_in_order(tmp_path, number, reason, status):
    code = f"""
        import signal
        from bdi.core import Observer
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with one_plan(*{PLANT!r}).start(sys.argv[1], on_output=print) as agent:
            agent.step()
            class Interrupting(Observer):
                def cycle_ended(self):
                    agent.run.remove_observer(self)
                    signal.raise_signal({int(number)})
            agent.run.add_observer(Interrupting())
            agent.step(at=1)
            print("not reached")
    """
    out = finished(python(code, tmp_path / "run.db"), status)
    assert out.splitlines()[1:] == [f"{name} {value}" for name, value in SAFE]
    assert bdi.status(tmp_path / "run.db").reason == reason
    assert bdi.replay(tmp_path / "run.db").ok


def test_a_second_ctrl_c_stops_at_once_and_leaves_the_run_resumable(tmp_path):
    path = tmp_path / "run.db"
    code = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        show = lambda record: print(record.kind)
        with one_plan(*{PLANT!r}).start(sys.argv[1], clock="real", on_record=show) as agent:
            while True:
                agent.listen()
    """
    process = python(code, path)
    for kind in ("output\n", "abort\n"):
        assert kind in iter(process.stdout.readline, "")
        process.send_signal(signal.SIGINT)
    finished(process, -signal.SIGINT)
    assert not texts(trace(path), "end")
    assert bdi.resume(path).step().outputs == SAFE


def test_the_signal_handlers_are_given_back():
    before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    with one_plan(*PLANT).start():
        assert signal.getsignal(signal.SIGTERM) != before[1]
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == before


def test_a_step_that_is_cut_short_makes_the_plant_safe_and_is_not_journaled(tmp_path):
    outputs = []
    agent = one_plan(*PLANT).start(tmp_path / "run.db", on_output=lambda *o: outputs.append(o))
    agent.step()

    class CuttingShort(Observer):
        def cycle_ended(self):
            raise MemoryError

    agent.run.add_observer(CuttingShort())
    with pytest.raises(MemoryError):
        agent.step(at=1)
    assert outputs[1:] == SAFE[1:]
    with bdi.resume(agent.journal) as again:
        assert (again.now, again.status) == (0, "waiting")
