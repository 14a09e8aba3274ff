"""`intending` and `running`."""

import random

import pytest

from bdi.core import state
from tests.core.driver import Driver, agent
from tests.lang import helpers

TANKS = """belief dirty(t: String)  belief pause  belief broken(t: String)
  desire Clean(t: String) while dirty(t)
  intend Wash(t, 2) for Clean(t) when not broken(t) retry 1 after 1s
  suspend Clean(_) while pause because "paused"
  plan Wash(t: String, n: Int) := wait n ; if t = "bad" { fail "no" } ; forget dirty(t)
"""
WATCHED = (
    TANKS
    + """desire Lit(t) while intending Clean(t) and not running Wash(t, _)
  intend Light(t) for Lit(t) when true
  plan Light(t: String) := t -> say ; await running Wash(t, n) ; "again {n}" -> say
"""
)


@pytest.mark.parametrize("policy", ["on change", "cautious"])
def test_a_suspended_plan_is_intended_but_not_running(policy):
    driver = agent(f"{WATCHED} reconsider {policy}")
    driver.sense(("dirty", "a"))
    assert driver.said == []
    driver.sense(("pause",), at=1)
    assert driver.said == ["a"]
    driver.retract(("pause",), at=5)
    assert driver.said == ["a", "again 2"]
    driver.step(at=9)
    assert not driver.run.holds("intending Clean(_) or running Wash(_, _)")


@pytest.mark.parametrize("policy", ["on change", "cautious", "bold", "every 3"])
def test_the_end_of_a_plan_is_seen_in_the_same_step(policy):
    driver = agent(f"""reconsider {policy}  belief met  belief begun
      desire A  intend P for A when true  achieved A when met
      plan P := believe begun ; wait 1s ; fail
      desire B while begun and not running P  intend Q for B when true  plan Q := "after" -> say""")
    driver.step()
    driver.step(at=1)
    assert driver.said == ["after"]


def test_a_plan_runs_while_any_goal_has_it():
    driver = agent("""belief want(n: Int)  desire G(n: Int) while want(n)
      intend P for G(_) when true
      achieved G(n) when not want(n)  plan P := STOP
      action go requires running P""")
    driver.sense(("want", 1), ("want", 2))
    driver.retract(("want", 1))
    assert driver.run.holds("running P")
    driver.retract(("want", 2))
    assert not driver.run.holds("running P")


def test_never_ends_the_run_and_nothing_runs_after():
    driver = agent(f'{TANKS} never count(_ | running Wash(_, _)) > 1 because "one hose"')
    driver.sense(("dirty", "a"), ("dirty", "b"))
    assert "one hose" in driver.texts("never")[0]
    assert not driver.run.holds("running Wash(_, _)")


def test_a_program_that_reads_neither_keeps_nothing_and_can_still_be_asked():
    driver = agent(TANKS)
    driver.sense(("dirty", "a"))
    assert not driver.run.internals.members.by_name["A"].introspection.kept
    assert driver.run.query("running Wash(t, n)") == [{"t": "a", "n": 2}]
    driver.step(at=3)
    assert driver.run.query("running Wash(t, n)") == []


@pytest.mark.parametrize("policy", ["on change", "bold", "every 2"])
@pytest.mark.parametrize("seed", range(4))
def test_they_agree_with_the_trace_and_survive_snapshots(seed, policy):
    draw = random.Random(seed)
    plain, restored = (agent(f"{WATCHED} reconsider {policy}") for _ in range(2))
    running = {}
    for at in range(60):
        tank = draw.choice(["a", "b", "bad"])
        fact = draw.choice([("dirty", tank), ("dirty", tank), ("broken", tank), ("pause",)])
        change = {draw.choice(["sense", "retract"]): [fact]}
        saved, restored = state.snapshot(restored.run), agent(f"{WATCHED} reconsider {policy}")
        state.restore(restored.run, saved)
        assert plain.step(at, **change) == restored.step(at, **change)
        for record in plain.records:
            if record.kind in ("start", "resume") and record.plan == "Wash":
                running[record.id] = record.args[0]
            elif record.kind in ("done", "fail", "abort", "suspend"):
                running.pop(record.id, None)
        assert [row["t"] for row in plain.run.query("running Wash(t, _)")] == sorted(
            running.values()
        )


def test_a_reset_forgets_them():
    driver = agent(WATCHED)
    driver.sense(("dirty", "a"))
    driver.reset()
    assert not driver.run.holds("intending Clean(_)")
    driver.sense(("dirty", "a"))
    assert driver.run.holds('intending Clean("a") and running Wash("a", 2)')


def test_a_goals_types_may_come_through_another():
    driver = Driver("""agent A { commit blind  belief n(x: Int)  fact n(3)
      desire C(x) while intending B(x)  desire B(x) while n(x)
      intend P(x) for B(x) when true  intend P(x + 1) for C(x) when true
      plan P(x: Int) := STOP }""")
    driver.step()
    assert driver.run.query("running P(x)") == [{"x": 3}, {"x": 4}]


ASKING = """belief claim(x: Int)  prompt Q { text "q" answer claim judged by T }
  desire Pay(x: Int) while claim(x)  intend Do for Pay(_) when true  plan Do := ask Q
  action pay(x: Int) requires """
JUDGE = "theory T { def claim(x: Int) }"


@pytest.mark.parametrize(
    ("declarations", "words"),
    [
        ("law l = «intending G» => busy", "cannot be used in a law"),
        ("attention F initially when «running P» attend F", "cannot be used in an `attend` rule"),
        ('never intending «P» because "x"', "is a plan, not a goal"),
        ('never running «G» because "x"', "is a goal, not a plan"),
        ('never running «P(1)» because "x"', "takes no arguments"),
        (ASKING + "«intending Pay(x)»", "`accept claim from model`"),
        (ASKING + "«running Do»", "a model can influence"),
    ],
)
def test_errors(declarations, words):
    helpers.assert_only("error", helpers.plan("SKIP", declarations, JUDGE), words)


def test_what_is_accepted_from_a_model_may_shape_a_guard():
    helpers.lowered(helpers.plan("SKIP", ASKING + "running Do  accept claim from model", JUDGE))


def test_a_plan_that_is_only_called_gets_a_warning():
    text = helpers.plan("Q", 'plan Q := STOP  never «running Q» because "x"')
    helpers.assert_only("warning", text, "never holds")


def test_a_desire_that_its_own_adoption_ends_gets_a_warning():
    rules = """commit open_minded to H  desire H(t) while level(t, _) and not «intending H(_)»
      intend P for H(_) when true"""
    helpers.assert_only("warning", helpers.plan("STOP", rules), "a resource")
