"""The contract of `bdi.core` with the packages above it."""

import re
from pathlib import Path

import pytest

import bdi
from bdi.core import Observer, list_goals, restore, snapshot
from bdi.protocol.inputs import CallAttempt, Upgrade
from tests.core.driver import Driver

TANK = """agent Tank {
  commit single_minded
  belief level(latest v: Int)
  output pump: Bool
  channel on_off: Bool
  action page(v: Int) requires v < 9
  law low = level(v) and v < 5 => is_low
  desire Filled when is_low
  achieved Filled when level(v) and v > 8
  intend Fill for Filled when true
  plan Fill := await is_low ; { true -> on_off || v <- on_off ; v -> pump } ; do page(1) ; wait 1s
}
system Plant { north = Tank  south = Tank }"""

HOOKS = [name for name in vars(Observer) if not name.startswith("_")]


def listener(heard, *hooks):
    def hook(name):
        def note(self, *what):
            heard.append((name, *[sorted(w) if isinstance(w, (set, list)) else w for w in what]))

        return note

    return type("Listener", (Observer,), {name: hook(name) for name in hooks})()


def play(driver):
    driver.sense(("north.level", 3), ("south.level", 7))
    driver.sense(("north.level", 3), at=1)
    driver.reply(1)
    driver.sense(("north.level", 9), at=1.5)
    driver.feed(CallAttempt(driver.run.now, "north.page", (9,)))
    driver.feed(Upgrade(driver.run.now, "tank.bdi", {"tank.bdi": TANK + "\n"}))
    driver.cancel()
    return driver.records


def test_every_hook_is_called_and_none_changes_the_run():
    heard, observed = [], Driver(TANK)
    observed.run.add_observer(listener(heard, *HOOKS))
    assert play(observed) == play(Driver(TANK))
    assert {each[0] for each in heard} == set(HOOKS)
    made = [each for each in observed.records if each.kind != "upgrade"]  # program_changed has it
    assert [each[1] for each in heard if each[0] == "record_made"] == made
    assert [each[1:] for each in heard if each[0] == "relation_changed" and "is_low" in each] == [
        ("north", "is_low", [()], []),
        ("north", "is_low", [], [()]),
    ]
    assert ("belief_refreshed", "north", "level", (3,)) in heard
    assert ("goals_reviewed", "north", [("Filled", ())]) in heard
    assert ("plans_reacting", "north", [1]) in heard
    assert ("plan_entered", "north", "Fill", None) in heard


def test_an_observer_of_one_member_hears_of_no_other():
    heard, driver = [], Driver(TANK)
    driver.run.add_observer(listener(heard, "record_made"), "south")
    play(driver)
    assert [record.agent for _, record in heard] == ["south"]


def test_an_observer_may_remove_itself_and_the_next_still_hears():
    heard, driver = [], Driver(TANK)

    class Once(Observer):
        def cycle_ended(self):
            heard.append("once")
            driver.run.remove_observer(self)

    driver.run.add_observer(Once())
    driver.run.add_observer(listener(heard, "cycle_ended"))
    driver.sense(("north.level", 3))
    assert heard == ["once", *[("cycle_ended",)] * driver.run.cycle]


def test_views_are_live_across_steps_and_a_restore():
    driver = Driver(TANK)
    run, start = driver.run, snapshot(driver.run)
    north, outputs, calls = run.members["north"], run.outputs, run.calls
    level = north.asserted("level")
    driver.sense(("north.level", 3))
    busy = snapshot(run)
    restore(run, start)
    assert not (level or outputs or calls or north.plans or list_goals(run))
    restore(run, busy)
    assert list(level) == [(3,)] and outputs == {"north.pump": True}
    assert north.goal("Filled", ()).plan is north.plans[calls[1].plan_id]


@pytest.mark.parametrize("gate", ["", "needs approval"])
def test_a_call_that_was_cut_short_is_not_open_after_a_restore(gate):
    source = f"""agent A {{ commit blind  action close() {gate}  desire G  intend P for G when true
      plan P {{ body := STOP  on abort := do close() }} }}"""
    driver, again = Driver(source), Driver(source)
    driver.step()
    driver.cancel()
    restore(again.run, snapshot(driver.run))
    assert driver.texts("cancel") and not driver.run.calls and not again.run.calls


def test_only_the_core_reaches_inside_a_run():
    root = Path(bdi.__file__).parent
    inside = [
        path for path in root.rglob("*.py") if re.search(r"\.internals\b", path.read_text("utf-8"))
    ]
    rooms = {path.relative_to(root).parts[0] for path in inside}
    assert rooms == {"core"}
