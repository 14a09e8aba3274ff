"""`bdi why` on a journal."""

import json
from pathlib import Path

import pytest

import bdi as api
from bdi.journal import Journal
from tests.cli.shell import bdi, play, write

EVENTS = """
sense level("north", 1), feeds("P1", "north")
at 5s sense permit("north")
at 20s sense breached("north")
at 5min
"""


@pytest.fixture
def why():
    assert play("plant.bdi", EVENTS, "--journal", "run.db").status == 0
    Path("plant.bdi").unlink()
    before = Path("run.db").read_bytes()
    yield lambda *arguments: bdi("why", "run.db", *arguments)
    assert Path("run.db").read_bytes() == before


def test_at_asks_about_an_earlier_time_even_between_inputs(why):
    assert why('low("north")', "--at", "59s").out.startswith('low("north") holds')
    late = why('low("north")', "--at", "1min")
    assert late.status == 0 and late.out.startswith('low("north") does not hold')
    assert '-level("north", 1.0)  -- at 1min, expired' in late.out


def test_a_goal_comes_with_what_happened_to_it_up_to_then(why):
    out = why('Filled("north")', "--at", "20s").out
    past = [
        line.split()[0]
        for line in out.partition("what happened")[2].split("\n")
        if line[4:5].strip()
    ]
    assert past[1:] == ["start", "fail", "start", "release", "abort", "start"]
    assert 'breached("north")  -- from sensor at 20s' in out
    assert "release" not in why("Filled", "--at", "19s").out


def test_a_record_can_be_asked_about(why):
    assert "tank north is breached" in why("abort Pump").out
    assert why("abort", 'Filled("north")').out == why("abort Pump").out
    assert 'it is refused: it lacks permit("north")' in why("prime", "--at", "1").out
    never = why("start Spray").out
    assert "no such records" in never and "it is not desired: it lacks fire" in never


def test_json_is_the_flat_graph(why):
    data = json.loads(why("low(_)", "--at", "3", "--json").out)
    assert (data["version"], data["at"], data["holds"], data["model"]) == (1, 3.0, True, False)
    assert [(node["kind"], node["children"]) for node in data["nodes"]] == [
        ("law", [1, 2]),
        ("fact", []),
        ("test", []),
    ]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["nonsense"], "unknown belief"),
        (["peak", "--at", "noon"], "is not a time"),
        (["peak", "--agent", "Other"], "there is no agent Other"),
        ([], "Missing argument"),
    ],
)
def test_bad_usage_is_status_two(why, arguments, complaint):
    result = why(*arguments)
    assert result.status == 2 and complaint in result.err and not result.out


def test_a_missing_or_foreign_journal_is_named():
    for name in ("absent.db", "plant.bdi"):
        result = bdi("why", name, "peak")
        assert result.status == 2 and name in result.err


def test_the_past_is_proved_across_snapshots_and_compaction_is_admitted():
    agent = api.load("plant.bdi").start("long.db", durability="batch")
    for i in range(6000):
        fire = [("fire",)] if i % 2500 < 2000 else []
        agent.step(i, [("level", "north", 3 + i % 4), *fire], [] if fire else ["fire"])
    agent.detach()
    with Journal("long.db") as journal:
        assert journal.snapshots()
    out = bdi("why", "long.db", "Doused").out
    for at in ("0s", "2500s", "5000s"):
        assert f"fire  -- from sensor at {at}," in out
    api.compact("long.db")
    assert "the journal was compacted at" in bdi("why", "long.db", "Doused").out
    assert bdi("why", "long.db", "Doused", "--at", "5").status == 2


def test_each_member_of_a_system_has_its_own_past():
    cell = Path("plant.bdi").read_text() + "system Site { east = Plant  west = Plant }"
    events = "sense east.fire\nat 5s retract east.fire"
    assert play(write("site.bdi", cell), events, "--journal", "site.db").status == 0
    east, west = bdi("why", "site.db", "Doused").out.split("west:")
    assert "release Doused (Achieved)" in east and "no plan was started for it" in west
    assert "no such records" in bdi("why", "site.db", "start west.Spray").out
