"""No plan takes a step while a run is down, and what fell due happens once at the resume."""

import shutil
import time
from pathlib import Path

import pytest

import bdi
from bdi.protocol.inputs import Downtime
from bdi.storage.events.json_lines import format_json_line, parse_json_line
from bdi.storage.journal import elapsed
from bdi.storage.journal.format import VERSION
from lang.values import SECOND
from tests.journal.support import desk_journal, one_plan, sql, trace

FIXTURES = Path(__file__).with_name("fixtures")
VALVE = "output valve: Int safe 0  belief heat(latest c: Int) expires 5s"
BATCH = ":= 1 -> valve ; wait 1min ; 2 -> valve ; wait 1min ; 3 -> valve ; STOP"


def outputs(path):
    return [(round(r.at), r.value) for r in trace(path) if r.kind == "output"]


def stopped(path, body=BATCH):
    agent = one_plan(body, VALVE).start(path, clock="real")
    agent.step(sense=[("heat", 9)])
    agent.detach()


def test_a_due_step_happens_once_and_the_next_wait_counts_from_there(path):
    with one_plan(BATCH, VALVE).start(path) as agent:
        agent.step(sense=[("heat", 9)])
        agent.feed(Downtime(SECOND))
        assert agent.step(at=500).outputs == [] and not agent.holds("heat(9)")
        assert agent.feed(Downtime(1000 * SECOND, over=True)).outputs == [("valve", 2)]
        agent.step(at=2000)
    assert outputs(path) == [(0, 1), (1000, 2), (1060, 3), (2000, 0)]
    assert bdi.replay(path).ok


def test_a_stopped_run_takes_no_step_for_a_person(path, let_pass):
    stopped(path)
    let_pass(3600)
    bdi.tell(path, ("heat", 3))
    bdi.compact(path)
    assert bdi.journal.state_at(path).run.outputs == {"valve": 1}
    seen = []
    bdi.resume(path, clock="real", on_output=seen.append).detach()
    assert seen == [("valve", 2)] and bdi.replay(path).ok


def test_the_safe_outputs_of_a_cancel_wait_for_a_host(path, let_pass):
    stopped(path)
    bdi.cancel(path)
    assert [value for _, value in outputs(path)] == [1]
    let_pass(3600)
    seen = []
    assert bdi.resume(path, clock="real", on_output=seen.append).ended
    assert seen == [("valve", 0)] and outputs(path)[-1][0] >= 3600
    assert bdi.replay(path).ok


def test_nothing_is_approved_after_a_cancel(path):
    desk_journal(path, "A", clock="real")
    bdi.cancel(path)
    with pytest.raises(bdi.InputError, match="cancelled"):
        bdi.approve(path, "refund")


@pytest.mark.parametrize(("boot", "expected"), [("first", 1), ("second", 2)])
def test_the_calendar_counts_only_across_boots(path, monkeypatch, boot, expected):
    monkeypatch.setattr(elapsed, "boot_id", lambda: "first")
    stopped(path)
    calendar = time.time
    monkeypatch.setattr(time, "time", lambda: calendar() + 3600)
    monkeypatch.setattr(elapsed, "boot_id", lambda: boot)
    with bdi.resume(path, clock="real") as agent:
        assert agent.outputs == {"valve": expected}


@pytest.mark.parametrize("input", [Downtime(SECOND), Downtime(SECOND, True, (3, 4))])
def test_a_downtime_can_be_written_as_a_line(input):
    assert parse_json_line(format_json_line(input), 0) == input


def test_a_journal_of_format_1_takes_a_downtime_and_still_replays(path):
    shutil.copy(FIXTURES / "format-1.db", path)
    before = [r.text for r in trace(path)]
    bdi.resume(path, clock="real", actions={"refund": lambda *_: None}).close()
    assert [r.text for r in trace(path)][: len(before)] == before
    assert sql(path, "PRAGMA user_version") == [(VERSION,)] and bdi.replay(path).ok


def test_a_journal_of_format_2_still_replays_and_resumes(path):
    """It has a downtime that is over, and stops in a second one."""
    shutil.copy(FIXTURES / "format-2.db", path)
    assert bdi.replay(path).ok and outputs(path) == [(0, 1), (1000, 2)]
    with bdi.resume(path) as agent:
        assert agent.outputs == {"valve": 3}
