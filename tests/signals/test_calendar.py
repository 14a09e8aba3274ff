"""`calendar`: local time from journaled offsets."""

import random
import time
import zoneinfo
from datetime import UTC, datetime, timedelta

import pytest

import bdi
from bdi.core import Run, restore, snapshot
from bdi.hosts import dates
from bdi.protocol.inputs import Calendar, Downtime, Tick
from bdi.storage.events.json_lines import format_json_line
from bdi.storage.events.lines import parse_line
from bdi.storage.events.writer import format_entry

HOUR, DAY = 3600, 86_400


def program(text="", zone="Europe/Berlin"):
    return bdi.loads(f'agent A {{ calendar "{zone}"  commit blind\n{text}\n}}')


def daily(condition):
    return program(f"""output bell: Float  desire G  intend P for G when true
      plan P := await {condition} ; now -> bell ; await not {condition} ; P""")


def wakes(agent, until):
    found, step = [], agent.step(0)
    while step.next_wake is not None and step.next_wake < until:
        found.append(step.next_wake)
        step = agent.step(step.next_wake)
    return found


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu", "UTC"])
def test_it_agrees_with_the_zone_data(zone):
    rng, start, at = random.Random(zone), datetime(1984, 2, 28, 23, 59, 30, tzinfo=UTC), 0
    agent = program(zone=zone).start(start=start)
    for _ in range(300):
        agent.step(at := at + rng.choice([30, HOUR, rng.randrange(400 * DAY)]))
        t = (start + timedelta(seconds=at)).astimezone(zoneinfo.ZoneInfo(zone))
        assert agent.holds(f"clock({t.isoweekday()}, {t.hour}, {t.minute})")
        assert agent.holds(f"date({t.year}, {t.month}, {t.day})")


@pytest.mark.parametrize(
    ("start", "condition", "hours"),
    [
        ("2026-03-28", "clock(_, 8, 0)", [8, 31, 55]),
        ("2026-03-28", "clock(_, 2, 30)", [2.5, 49.5]),
        ("2026-10-24", "clock(_, 2, 30)", [2.5, 26.5, 27.5, 51.5]),
        ("2026-10-24", "clock(1, _, _)", [49]),
        ("2026-10-25T02:30", "clock(_, 3, 0)", [1.5, 25.5, 49.5]),
    ],
)
def test_daylight_saving(start, condition, hours):
    step = daily(condition).start(start=start).step(3 * DAY)
    assert [at / HOUR for _, at in step.outputs] == hours


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 0),
        ("law clock(_, _, _) => x", 0),
        ("law clock(_, 8, 0) => x", 14),
        ("law clock(6, 8, _) => x", 2),
        ("law clock(d, _, _) and d > 5 => x", 6),
        ("law clock(_, h, _) and h > 5 => x", 167),
        ("law date(_, 2, 29) => x", 0),
        ("desire G  intend P for G when true  plan P := if clock(_, _, m) { log m } ; STOP", 0),
    ],
)
def test_an_idle_week_has_only_the_wakes_that_the_program_needs(text, count):
    assert len(wakes(program(text).start(start="2026-01-05"), 7 * DAY)) == count


def test_replay_and_snapshots_read_no_zone_data(tmp_path, monkeypatch):
    bells = daily("clock(_, 8, 0)")
    with bells.start(tmp_path / "run.db", start="2026-03-28") as agent:
        agent.step(DAY)
        saved = snapshot(agent.run)
        later = agent.feed(Tick(3 * DAY * 10**6)).raw
    monkeypatch.setattr(zoneinfo, "ZoneInfo", None)
    dates.offsets_of.cache_clear()
    assert bdi.replay(tmp_path / "run.db").divergence is None
    restore(run := Run(bells.compiled), saved)
    assert run.step(Tick(3 * DAY * 10**6)) == later != []


def test_the_date_survives_compaction_resume_and_reset(tmp_path):
    agent = program().start(tmp_path / "run.db", start="2026-03-28T12:00")
    agent.step(HOUR)
    agent.compact()
    agent.detach()
    with bdi.resume(tmp_path / "run.db") as agent:
        agent.reset()
        agent.step(DAY)
        assert agent.holds("clock(7, 13, 0) and date(2026, 3, 29)")


def test_a_downtime_misses_its_hours_and_breaks_held():
    agent = program("law held 30min clock(_, 8, _) => late").start(start="2026-01-05T08:00")
    agent.feed(Downtime(60 * 10**6))
    agent.feed(Downtime((DAY + 600) * 10**6, True))
    assert agent.holds("clock(2, 8, 10) and not late")
    assert agent.step().next_wake == DAY + 1800


def test_the_real_date_is_followed_when_the_wall_clock_is_set(tmp_path, monkeypatch):
    with program(zone="UTC").start(tmp_path / "run.db", clock="real") as agent:
        agent.step()
        assert abs(agent.run.dating.origin / 1e6 + agent.now - time.time()) < 5
        monkeypatch.setattr(time, "time_ns", lambda: 2_000_000_000 * 10**9)
        agent.step()
        assert agent.holds("date(2033, 5, 18) and clock(3, 3, 33)")
    assert bdi.replay(tmp_path / "run.db").divergence is None


def test_new_zone_rules_come_in_as_an_input(tmp_path, monkeypatch):
    program().start(tmp_path / "run.db", start="2026-07-01T12:00").detach()
    monkeypatch.setattr(dates, "offsets_of", lambda zone: ((0, HOUR),))
    with bdi.resume(tmp_path / "run.db") as agent:
        agent.step(1)
        assert agent.holds("clock(_, 11, 0)")
    monkeypatch.undo()
    assert bdi.replay(tmp_path / "run.db").divergence is None


def test_members_have_their_own_zones():
    agent = bdi.loads("""
      agent East { calendar "Asia/Tokyo"  commit blind }
      agent West { calendar "America/New_York"  commit blind }
      system S { east = East  west = West }""").start(start="2026-01-05T09:00")
    assert agent.holds("clock(1, 9, 0)", "east") and agent.holds("clock(7, 19, 0)", "west")


def test_a_programs_own_name_wins():
    agent = program("belief clock(ticks: Int)  fact clock(3)").start(start="2026-01-05")
    assert agent.holds("clock(3) and date(2026, 1, 5)")
    assert "by the calendar of Europe/Berlin" in agent.why("date(2026, _, _)")
    assert "date(2026, 1, 5)" in agent.why("date(2027, 1, 5)")


def test_mistakes():
    with pytest.raises(bdi.ProgramError, match="did you mean `Europe/Berlin`"):
        program(zone="Berlin")
    with pytest.raises(bdi.ProgramError, match="give the agent a time zone"):
        bdi.loads("agent A { commit blind  law clock(_, 8, _) => x }")
    with pytest.raises(bdi.ProgramError, match="comes from the calendar"):
        program("plan P := believe date(1, 1, 1)")
    with pytest.raises(bdi.InputError, match="is not a date"):
        program().start(start="29.3.2026")
    with pytest.raises(bdi.InputError, match="needs a program with a time zone"):
        bdi.loads("agent A { commit blind }").start(start="2026-01-05")


@pytest.mark.parametrize(
    "entry", [Calendar(0, "2026-03-29T06:00"), Calendar(5, offsets={"UTC": ((0, 0),)})]
)
def test_in_events_files(entry):
    assert parse_line(format_entry(entry)) == parse_line(format_json_line(entry)) == entry
