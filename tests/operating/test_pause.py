import json
import signal

import pytest

import bdi
from bdi.events import parse_line
from bdi.protocol.inputs import Pause, Unpause
from bdi.storage.events.writer import format_entry
from tests.cli import shell

OVEN = """
agent Oven {
  belief door_open
  belief fire
  output heat: Float in 0..100 safe 0
  output fan: Bool safe false
  commit single_minded
  never fire because "it burns"
  desire Baked
  impossible Baked when door_open because "the door is open"
  intend Bake for Baked when true uses heat
  plan Bake {
    body := 80 -> heat ; wait 60s ; 0 -> heat
    on suspend := true -> fan ; wait 0.2s
    on resume := 80 -> heat
  }
}
"""


def texts(step):
    return [f"{record.at:g} {record.text}" for record in step.records]


@pytest.fixture
def oven():
    agent = bdi.loads(OVEN).start("run.db")
    agent.step(at=10)
    yield agent
    agent.detach()


def test_plans_are_suspended_then_handlers_run_then_all_goes_safe(oven):
    assert texts(oven.pause("kim")) == [
        "10 pause",
        "10 suspend Bake for Baked (Paused)",
        "10 output heat 0.0",
        "10 output fan true",
    ]
    assert oven.step(at=500).outputs == [("heat", 0.0), ("fan", False)]
    assert (oven.status, oven.state().paused_by) == ("paused", "kim")
    assert "the run is paused" in str(oven.why("Baked"))
    assert oven.pause().records == []
    resumed = oven.unpause()
    assert (resumed.outputs, resumed.next_wake) == ([("heat", 80.0)], 550)
    assert oven.unpause().records == []


def test_readings_arrive_and_goals_stand_still(oven):
    oven.pause()
    oven.step(at=20)
    assert texts(oven.step(at=30, sense=["door_open"])) == ["30 +door_open"]
    assert "30 abort Bake for Baked (Unreachable)" in texts(oven.unpause())


def test_never_is_still_checked(oven):
    oven.pause()
    assert oven.step(at=20, sense=["fire"]).ended
    assert not oven.paused


def test_a_run_paused_first_starts_nothing():
    agent = bdi.loads(OVEN).start()
    assert agent.pause().outputs == [("heat", 0.0), ("fan", False)]
    assert not agent.run.idle
    assert agent.unpause().outputs == [("heat", 80.0)]


@pytest.mark.parametrize("policy", ["on change", "bold", "cautious", "every 9"])
def test_a_handler_may_achieve_a_subgoal(policy):
    agent = bdi.loads(f"""agent A {{
      output arm: Int safe 0   commit blind   reconsider {policy}
      desire G   intend P for G when true   intend Park for Parked when true
      plan P {{ body := STOP  on suspend := achieve Parked }}
      plan Park := 1 -> arm ; wait 2s
    }}""").start()
    agent.step(at=1)
    assert agent.pause().outputs == [("arm", 1)]
    assert texts(agent.step(at=9))[-1] == "3 output arm 0"
    assert "9 resume P for G (Free)" in texts(agent.unpause())


def test_a_pause_outlives_compaction_and_resume(oven):
    oven.pause()
    oven.detach()
    bdi.compact("run.db")
    agent = bdi.resume("run.db")
    assert agent.step(at=99).outputs == [("heat", 0.0), ("fan", False)]
    agent.detach()
    assert bdi.unpause("run.db").records[0].text == "unpause"
    assert bdi.replay("run.db").ok


def test_a_run_paused_while_it_was_down_takes_no_step_on_resuming():
    agent = bdi.loads(OVEN.replace("60s", "1ms")).start("run.db", clock="real")
    agent.step(at=0)
    agent.detach()
    assert [record.text for record in bdi.pause("run.db").records] == ["pause"]
    seen = []
    bdi.resume("run.db", clock="real", on_record=seen.append).detach()
    assert "suspend" in [record.kind for record in seen]
    assert "done" not in [record.kind for record in seen]
    assert bdi.replay("run.db").ok


@pytest.mark.parametrize("given", [Pause(5), Pause(0, "kim"), Pause(0, signal=True), Unpause(0)])
def test_the_events_lines_read_back(given):
    assert parse_line(format_entry(given)) == given


def test_the_commands():
    shell.write("oven.bdi", OVEN)
    events = 'at 1s pause\nat 2s\n{"unpause": true}\n'
    assert "unpause" in shell.play("oven.bdi", events, "--json", "--journal", "run.db").texts
    assert "suspend Bake for Baked (Paused)" in shell.bdi("pause", "run.db", "--who", "kim").out
    assert "paused by kim" in shell.bdi("status", "run.db").out
    assert shell.bdi("view", "run.db", "-o", "run.html").status == 0
    assert shell.bdi("unpause", "run.db", "--json").texts[0] == "unpause"


@pytest.mark.parametrize("more", [(), ("--events", "-", "--real-time")], ids=["sync", "live"])
def test_sigterm_pauses_and_resume_lifts_it(more):
    flags = "--json", "--on-signal", "pause", *more
    with shell.Process("run", shell.write("o.bdi", OVEN), "--journal", "run.db", *flags) as run:
        run.read_until("output heat 80.0")
        run.send_signal(signal.SIGTERM)
        result = run.finish()
    assert result.status == 0, result.err
    assert result.texts[-3:] == ["output fan true", "output heat 0.0", "output fan false"]
    assert json.loads(shell.bdi("status", "run.db", "--json").out)["paused_by"] == "a signal"
    with shell.Process("resume", "run.db", *flags) as run:
        run.read_until("output heat 80.0")
        assert bdi.pause("run.db", who="kim").live
        run.send_signal(signal.SIGTERM)
        assert run.finish().status == 0
    agent = bdi.resume("run.db")
    assert agent.state().paused_by == "kim"
    agent.detach()
    assert bdi.replay("run.db").ok
