"""Upgrades of programs with signals, calendars, driven outputs and shared resources."""

import pytest

import bdi
from tests.cli import shell
from tests.operating.test_upgrade import changed, texts
from tests.operating.test_upgrade_property import reformatted, with_more

UNIT = """
agent Unit {
  calendar "Europe/Berlin"
  belief temperature(latest c: Float) expires 1h
  belief smooth(latest c: Float) = mean of temperature over 30s
  belief hold
  output steam: Float in 0..100 safe 0 restore
  output valve(tag: String): Bool safe false
  output horn: Bool safe false
  output lamp: Bool safe false
  output beat: Int safe 0
  drive horn = true while smooth(c) and c > 95
  drive lamp = true while clock(_, h, _) and h >= 6
  never sent steam(s) and s > 0 and sent valve("drain", true) because "blows through"
  commit open_minded
  desire Hot
  suspend Hot while hold because "held"
  desire Beating
  intend Heat for Hot uses steam, valve("inlet") keeps vessel
  intend Beat for Beating uses beat
  plan Heat := 60 -> steam ; true -> valve("inlet") ; STOP
  plan Beat := every 7s { if sent beat(n) { n + 1 -> beat } }
}
"""
MOVES = [
    {"at": 0, "sense": [("temperature", 80)]},
    {"at": 10, "sense": [("temperature", 120)]},
    {"at": 20, "sense": [("temperature", 120), "hold"]},
    {"at": 30, "sense": [("temperature", 90)]},
    {"at": 40, "retract": ["hold"]},
    {"at": 70, "sense": [("temperature", 90)]},
]


def new(*pairs, text=UNIT):
    return changed(*pairs, text=text)


def begun(text=UNIT, moves=2, journal="run.db"):
    agent = bdi.loads(text).start(journal, start="2026-03-02T07:00" if "calendar" in text else None)
    for move in MOVES[:moves]:
        agent.step(**move)
    return agent


@pytest.fixture
def unit():
    agent = begun()
    yield agent
    agent.detach()
    assert bdi.replay("run.db").ok
    assert shell.bdi("view", "run.db", "-o", "run.html").status == 0
    assert bdi.compact("run.db") > 0
    assert bdi.replay("run.db").ok


@pytest.mark.parametrize("rewrite", [reformatted, with_more])
def test_the_same_program_changes_nothing(rewrite):
    plain, upgraded, same = begun(UNIT, 0, None), begun(UNIT, 0), bdi.loads(rewrite(UNIT))
    for move in MOVES:
        one, other = plain.step(**move), upgraded.step(**move)
        step = upgraded.upgrade(same)
        assert (texts(other), step.image, step.outputs) == (texts(one), one.image, [])
        assert upgraded.query("smooth(c)") == plain.query("smooth(c)")


@pytest.mark.parametrize(
    ("pairs", "value"),
    [(("30s", "15s"), 320 / 3), (("mean", "min"), 80), (("mean", "integral"), 2000)],
)
def test_a_changed_window_keeps_its_readings(unit, pairs, value):
    unit.upgrade(new(*pairs))
    unit.step(at=20, sense=[("temperature", 120)])
    assert unit.query("smooth(c)") == [{"c": pytest.approx(value)}]


def test_a_sensed_belief_that_becomes_a_window_must_be_dropped():
    agent = begun(UNIT.replace(" = mean of temperature over 30s", ""))
    agent.tell(("smooth", 3))
    with pytest.raises(bdi.UpgradeRefused, match="--drop smooth"):
        agent.upgrade(new())
    agent.upgrade(new(), drop=["smooth"])
    assert agent.query("smooth(c)") == [{"c": 120}]


def test_a_drive_rule_takes_effect_at_once(unit):
    assert unit.upgrade(new("c > 95", "c > 50")).outputs == [("horn", True)]
    assert "> 50" in str(unit.why("sent horn(true)"))
    assert unit.upgrade(new()).outputs == [("horn", False)]


def test_an_output_that_loses_its_drive_is_not_left_standing(unit):
    undriven = new("drive lamp = true while clock(_, h, _) and h >= 6", "")
    with pytest.raises(bdi.UpgradeRefused, match=r"lamp stands at true.*--drop lamp"):
        unit.upgrade(undriven)
    assert unit.upgrade(undriven, drop=["lamp"]).outputs == [("lamp", False)]


def test_a_new_safe_value_moves_nothing_until_it_is_needed():
    text = UNIT.replace("  output beat", "  output vent: Bool safe false\n  output beat")
    agent = begun(text)
    before = agent.image
    step = agent.upgrade(new("vent: Bool safe false", "vent: Bool safe true", text=text))
    assert (step.image, step.outputs) == (before, [])
    assert step.records[0].notes == ("vent goes to true when next it is made safe",)
    assert agent.pause().image["vent"] is True


def test_an_interlock_that_the_outputs_break_refuses(unit):
    with pytest.raises(bdi.UpgradeRefused, match=r"would end the run at once.*blows through"):
        unit.upgrade(new('"drain"', '"inlet"'))
    assert unit.image["steam"] == 60


def test_a_rule_that_would_end_a_stopped_run_on_its_resume_refuses():
    agent = bdi.loads(UNIT).start("run.db", clock="real")
    agent.step(sense=[("temperature", 80)])
    agent.detach()
    for pairs in (('"drain"', '"inlet"'), ("  commit", 'never temperature(_) because "x" commit')):
        with pytest.raises(bdi.UpgradeRefused, match="would end the run at once"):
            bdi.upgrade("run.db", new(*pairs))
    assert bdi.upgrade("run.db", new("c > 95", "c > 50")).records[-1].kind == "upgrade"
    with bdi.resume("run.db", clock="real") as agent:
        assert (agent.image["horn"], agent.image["steam"]) == (True, 60)


def test_a_value_to_restore_must_fit():
    text = UNIT.replace("60 -> steam", "if temperature(c) { c -> steam }")
    agent = begun(text, 3)
    with pytest.raises(bdi.UpgradeRefused, match=r"would restore steam to 80.*--restart Heat"):
        agent.upgrade(new("0..100", "0..70", text=text))


def test_an_output_that_gains_restore_has_its_present_value_restored():
    agent = begun(UNIT.replace(" restore", ""))
    agent.upgrade(new())
    agent.pause()
    assert agent.unpause().image["steam"] == 60


def test_another_zone_holds_from_the_upgrade_itself(unit):
    assert unit.upgrade(new("Europe/Berlin", "Asia/Tokyo")).outputs == []
    assert unit.holds("clock(_, 15, 0)")
    assert unit.upgrade(new("Europe/Berlin", "America/New_York")).outputs == [("lamp", False)]


def test_a_first_calendar_has_the_real_date_and_its_events_read_back():
    text = "agent A { commit blind  output lamp: Bool safe false }"
    dated = text.replace(
        "}", 'calendar "UTC"  drive lamp = true while date(y, _, _) and y > 2020 }'
    )
    agent = begun(text, 0)
    assert agent.upgrade(bdi.loads(dated)).records[0].kind == "upgrade"
    assert agent.step(at=1).image["lamp"]
    agent.detach()
    shell.bdi("export", "run.db", "--events", "-o", "all.events")
    again = shell.bdi("run", shell.write("a.bdi", text), "--events", "all.events", "--json")
    assert again.texts[:2] == ["upgrade", "output lamp true"]


LINE = """
agent Cell {
  belief go
  output busy: Bool safe false
  commit open_minded
  desire Fed while go
  intend Feed for Fed uses busy keeps feed
  plan Feed := true -> busy ; STOP
}
system Line { a = Cell  b = Cell  c = Cell  shared feed }
"""


def busy(agent):
    return [name[0] for name, value in sorted(agent.image.items()) if value]


@pytest.mark.parametrize(
    "members", ["c = Cell  b = Cell  a = Cell", "z = Cell a = Cell b = Cell c = Cell"]
)
def test_the_queue_for_a_shared_resource_keeps_its_order(members):
    agent = begun(LINE, 0)
    for at, name in enumerate("acb"):
        agent.step(at=at, sense=[f"{name}.go"])
    moved = new("a = Cell  b = Cell  c = Cell", members, text=LINE)
    assert texts(agent.upgrade(moved)) == ["2 upgrade"]
    for name in "acb":
        assert busy(agent) == [name]
        agent.step(retract=[f"{name}.go"])


def test_a_member_that_goes_leaves_the_queue():
    agent = begun(LINE, 0)
    for at, name in enumerate("abc"):
        agent.step(at=at, sense=[f"{name}.go"])
    agent.upgrade(
        new("a = Cell  b = Cell", "", text=LINE), restart=["a.Feed"], drop=["a.go", "b.go"]
    )
    assert busy(agent) == ["c"]


def test_a_resource_becomes_shared_only_with_one_holder():
    private = LINE.replace("shared feed", "")
    agent = begun(private, 0)
    agent.step(at=1, sense=["a.go", "b.go"])
    with pytest.raises(bdi.UpgradeRefused, match=r"feed would be shared.*--restart b.Feed"):
        agent.upgrade(bdi.loads(LINE))
    agent.upgrade(bdi.loads(LINE), restart=["b.Feed"])
    assert busy(agent) == ["a"]
    agent.upgrade(bdi.loads(private))
    assert busy(agent) == ["a", "b"]
