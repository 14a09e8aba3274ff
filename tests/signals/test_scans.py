"""`step(…, partial=True)`: bad readings, and steady ones that the journal leaves out."""

import math
import random

import anyio
import pytest

import bdi
from bdi.protocol.inputs import Scan
from bdi.storage.events.json_lines import format_json_line
from bdi.storage.events.lines import parse_line
from bdi.storage.events.writer import format_entry

PLANT = bdi.loads("""
agent Plant {
  belief level(tank: String, latest m: Float in 0..10) expires 3s
  belief stop
  input start: Int in 0..9
  commit blind
}
""")


def texts(step):
    return [record.text for record in step.records]


@pytest.mark.parametrize("value", [11, math.nan, math.inf, "high", None, True])
def test_a_bad_reading_retracts_its_belief_and_hides_no_other(value):
    agent = PLANT.start()
    agent.step(0, [("level", "a", 1), ("level", "b", 2)])
    step = agent.step(1, [("level", "a", value), "stop"], partial=True)
    assert [r.kind for r in step.records] == ["bad", "forget", "believe"]
    assert step.records[0].text.startswith('bad level("a", _) (m of level')
    assert agent.holds('stop and level("b", 2) and not level("a", _)')


def test_a_device_gives_its_own_reason():
    agent = PLANT.start()
    agent.step(0, [("level", "a", 1), "stop"])
    bad = [bdi.Bad(("level", "a"), "no signal"), bdi.Bad("stop", "timeout")]
    assert texts(agent.step(1, bad, partial=True)) == [
        'bad level("a", _) (no signal)',
        '-level("a", 1.0)',
        "bad stop (timeout)",
        "-stop",
    ]
    with pytest.raises(bdi.InputError, match="partial=True"):
        agent.step(2, bad)


def test_a_bad_key_retracts_nothing():
    agent = PLANT.start()
    agent.step(0, [("level", "a", 1)])
    step = agent.step(1, [("level", None, 2), ("level", 7, 2)], partial=True)
    assert [r.kind for r in step.records] == ["bad", "bad"]


def test_a_message_that_does_not_fit_or_has_no_room_is_bad():
    agent = PLANT.start(limits=bdi.Limits(queue=1))
    step = agent.step(0, ["stop"], send=[("start", 10), ("start", 1), ("start", 2)], partial=True)
    assert [r.kind for r in step.records] == ["bad", "bad", "believe"]
    assert "full" in step.records[1].because


@pytest.mark.parametrize("reading", [("levle", "a", 1), ("level", "a"), bdi.Bad("levle")])
def test_a_mistake_of_the_host_is_still_refused(reading):
    agent = PLANT.start()
    with pytest.raises(bdi.InputError):
        agent.step(0, ["stop", reading], partial=True)
    assert not agent.holds("stop")


def test_on_the_real_clock():
    async def main():
        async with bdi.live.start(PLANT) as agent:
            return await agent.step(sense=[("level", "a", 99), "stop"], partial=True)

    assert [r.kind for r in anyio.run(main).records] == ["bad", "believe"]


def test_a_shortened_scan_does_what_the_whole_one_would(tmp_path):
    rng, at = random.Random(1), 0.0
    whole, short = PLANT.start(), PLANT.start(tmp_path / "run.db")
    levels = {f"t{i}": 1 for i in range(20)}
    for _ in range(300):
        at += rng.choice([0, 0.5, 1, 1, 1, 3, 4])
        levels[rng.choice(list(levels))] = rng.choice([1, 2, 3, 99])
        scan = [("level", tank, m) for tank, m in levels.items() if rng.random() > 0.01]
        if rng.random() < 0.2:
            scan.insert(rng.randrange(9), ("level", "t3", rng.choice([1, 2, 99])))
        source = rng.choice(["sensor"] * 9 + ["human:ops"])
        one, other = (a.step(at, scan, source=source, partial=True) for a in (whole, short))
        assert (one.raw, one.next_wake) == (other.raw, other.next_wake)
    short.close()
    assert bdi.replay(tmp_path / "run.db").divergence is None


def test_steady_readings_stay_fresh_and_out_of_the_journal(tmp_path):
    scan = [("level", f"t{i}", 1) for i in range(100)]
    with PLANT.start(tmp_path / "run.db") as agent:
        for at in range(10):
            agent.step(at, scan, partial=True)
        assert len(agent.query("level(t, m)")) == 100
    with bdi.Journal(tmp_path / "run.db") as journal:
        scans = [part for step in journal.steps() for part in step if isinstance(part, Scan)]
    assert scans[1:] == [Scan(at * 1_000_000, steady=True) for at in range(1, 10)]


@pytest.mark.parametrize(
    "line",
    [
        'partial ; sense level("a", 11)',
        'steady from sensor "plc"',
        'steady ; sense stop ; bad level("a", _) "no signal"',
        'bad stop "timeout"',
    ],
)
def test_in_events_files(line):
    scan = parse_line(line)
    assert isinstance(scan, Scan)
    assert format_entry(scan) == line
    assert parse_line(format_json_line(scan)) == scan
