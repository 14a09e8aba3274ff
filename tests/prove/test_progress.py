"""Deadlock, goals that cannot be reached, and cycling."""

from pathlib import Path

import pytest

import bdi
from bdi.prove import Prover
from tests.prove.proving import agent, doing, finding, prove, verdict

EXAMPLES = Path(__file__).parents[2] / "examples"
CHANNELS = "channel c: Int  channel d: Int  input i: Int\n"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("philosophers/symmetric.bdi", "refuted"),
        ("philosophers/left_handed.bdi", "proved"),
        ("philosophers/butler.bdi", "proved"),
        pytest.param("production_line/line.bdi", "proved", marks=pytest.mark.slow),
        ("production_line/safe_stop.bdi", "proved"),
    ],
)
def test_examples(path, expected):
    assert Prover(bdi.load(EXAMPLES / path).unit).prove().verdict == expected


def test_a_deadlock_says_who_waits_for_what():
    story = finding(doing("(1 -> c ; _ <- d) || (1 -> d ; _ <- c)", CHANNELS), "deadlock").reason
    assert "P for G waits to send on c" in story
    assert "P for G waits to send on d" in story


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ("(1 -> c ; _ <- d) || (_ <- c ; 1 -> d)", "proved"),
        ("(1 -> c || _ <- d) interrupt _ <- i", "proved"),
        ("(_ <- c [] wait 1s) ; P", "proved"),
        ("(_ <- c interrupt wait 1s) ; P", "proved"),
        ("STOP", "proved"),
        ("(1 -> c ; 1 -> d) || (_ <- d ; _ <- c) || Tick", "refuted"),
        ("(x <- i ; if x != 77 { 1 -> c }) || _ <- c", "refuted"),
        ("Give(0) || Take || Take", "proved"),
        ("Give(0) || Some(3)", "refuted"),
        ("Give(0) || Some(40)", "refuted"),
    ],
)
def test_channels(plan, expected):
    helpers = """plan Tick := (STOP interrupt wait 1s) ; Tick
      plan Give(n: Int) := wait 1s ; n -> c ; Give(n + 1)
      plan Take := _ <- c ; Take
      plan Some(k: Int) := n <- c ; if n < k { Some(k) }"""
    assert verdict(doing(plan, CHANNELS + helpers), "deadlock") == expected


def crossing(second):
    return agent(
        f"""desire One  desire Two
        intend First for One when true uses left
        intend Second for Two when true uses {second}
        intend Use for Right when true uses right
        intend Use for Left when true uses left
        plan First := wait 1s ; achieve Right
        plan Second := wait 1s ; achieve Left
        plan Use := wait 1s"""
    )


def test_subgoals_that_need_each_others_resources():
    story = finding(crossing("right"), "deadlock").reason
    assert "waits for the subgoal Right, which needs right, held by Second for Two" in story
    assert prove(crossing("left, right")).verdict == "proved"


def test_plans_that_await_each_other():
    rules = """belief taken(fork: Int)
      plan Dine(a: Int, b: Int) := await not taken(a) ; believe taken(a) ; wait 1s ;
        await not taken(b) ; believe taken(b) ; wait 1s ; forget taken(a) ; forget taken(b) ;
        wait 1s ; Dine(a, b)"""
    assert verdict(doing("Dine(0, 1) || Dine(1, 0)", rules), "deadlock") == "refuted"
    assert verdict(doing("Dine(0, 1) || Dine(0, 1)", rules), "deadlock") == "proved"


def test_an_interlock_that_holds_on_is_no_deadlock():
    text = agent(
        """belief smoke  belief tripped
        desire Run  intend Work for Run when true uses power
        desire Safe while smoke priority 9  intend Trip for Safe when true uses power
        plan Work := await tripped ; wait 1s ; Work
        plan Trip := believe tripped ; STOP"""
    )
    assert prove(text).verdict == "proved"


@pytest.mark.parametrize(
    ("plan", "rules", "expected"),
    [
        ("wait 1s ; believe x", "achieved G when x", "proved"),
        ("wait 1s ; believe x", "achieved G when x and y fact y", "proved"),
        ("wait 1s ; believe x ; forget y", "achieved G when x and y fact y", "refuted"),
        ("STOP", "achieved G when y", "proved"),
        ("STOP", "achieved G when not y fact y", "refuted"),
        ("STOP", 'achieved G when not y fact y impossible G when x because "x"', "proved"),
        ("do act", "", "refuted"),
        ("try { do act } else { SKIP }", "", "proved"),
        ("do act ; P", "", "proved"),
        ("n <- i ; if n = 5 { await not y }", "fact y", "refuted"),
        ("n <- i ; let q = 10 // n", "", "refuted"),
        ("n <- i ; n -> dial", "", "refuted"),
        ("n <- i ; min(max(n, 0), 9) -> dial", "", "proved"),
        ("await held 10s fresh", "", "proved"),
        ("(wait 1d ; believe x) || Beat", "achieved G when x", "proved"),
        ("((wait 5s ; believe x) interrupt wait 3s) ; P", "achieved G when x", "refuted"),
        ("((wait 3s ; believe x) interrupt wait 5s) ; P", "achieved G when x", "proved"),
        ("Count(0)", "achieved G when made(n) and n >= 100", "proved"),
        ("Count(0)", "achieved G when made(n) and n < 0", "refuted"),
    ],
)
def test_goals(plan, rules, expected):
    declared = """belief x  belief y  belief fresh expires 3s  belief made(latest n: Int)
      action act  input i: Int  output dial: Int in 0..9
      plan Beat := wait 1s ; Beat
      plan Count(n: Int) := believe made(n) ; wait 1s ; Count(n + 1)\n"""
    sensed = " sensed fresh" if "fact y" in rules and "impossible" not in rules else ""
    assert verdict(doing(plan, declared + rules + sensed), "goals") == expected


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        pytest.param("Int in 0..100", "proved", marks=pytest.mark.slow),
        pytest.param("Int in 1..3", "proved", marks=pytest.mark.slow),
        ("Int in -3..0", "refuted"),
    ],
)
def test_a_target_that_inputs_add_up_to(declared, expected):
    rules = f"""input i: {declared}  belief made(latest n: Int)  achieved G when made(n) and n >= 12
      plan Count(n: Int) := k <- i ; believe made(n + k) ; Count(n + k)"""
    assert verdict(doing("Count(0)", rules), "goals") == expected


def test_a_total_that_can_overflow_is_not_proved_to_reach_its_target():
    rules = """input i: Int  belief made(latest n: Int)  achieved G when made(n) and n >= 12
      plan Count(n: Int) := k <- i ; believe made(n + k) ; Count(n + k)"""
    assert verdict(doing("Count(0)", rules), "goals", steps=500) != "proved"


def test_a_goal_a_billion_steps_away_is_unknown():
    rules = """belief made(latest n: Int)  achieved G when made(1000000000)
      plan Count(n: Int) := believe made(n) ; wait 1s ; Count(n + 1)"""
    assert verdict(doing("Count(0)", rules), "goals", steps=500) == "unknown"


def test_a_plan_done_with_its_goal_unmet_goes_on_once_time_has_passed():
    rules = "belief x  belief y  achieved G when y"
    assert prove(doing("if x { believe y } else { believe x }", rules)).verdict == "proved"


@pytest.mark.parametrize(
    ("plan", "rules", "expected"),
    [
        ("P", "", "refuted"),
        ("wait 0s ; P", "", "refuted"),
        ("wait 1ms ; P", "", "proved"),
        ("await x ; P", "", "refuted"),
        ("await x ; forget x ; P", "", "proved"),
        pytest.param("n <- i ; if n = 3 { Spin(0) }", "", "refuted", marks=pytest.mark.slow),
        ("Down(500)", "", "proved"),
        ("if x { forget x } else { believe x }", "achieved G when y", "refuted"),
    ],
)
def test_cycling(plan, rules, expected):
    declared = """belief x  belief y  belief made(latest n: Int)  input i: Int
      plan Spin(n: Int) := Spin(n + 1)
      plan Down(n: Int) := if n > 0 { Down(n - 1) }\n"""
    assert verdict(doing(plan, declared + rules), "cycling") == expected


@pytest.mark.parametrize("bound", [{"states": 20}, {"seconds": 0}, {"steps": 20}])
def test_a_bound_gives_unknown(bound):
    rules = """belief made(latest n: Int)  never made(n) and n * n = 49 because "odd"
      plan Count(n: Int) := believe made(n) ; wait 1s ; Count((n + 2) % 100)"""
    found = finding(doing("Count(0)", rules), "never", **bound)
    assert found.verdict == "unknown"
    assert "bound" in found.reason
    assert verdict(doing("Count(0)", rules), "never") == "proved"


def test_a_goal_that_needs_many_named_facts():
    rules = """belief here(who: String)  achieved G when here("a") and here("b") and here("c")"""
    assert verdict(doing("STOP", rules), "goals") == "proved"


@pytest.mark.parametrize(
    ("rules", "lapses"),
    [
        ('impossible G when not t(_) because "x"', True),
        ("achieved G when not hot and not t(3)", True),
        ('impossible G when not t(_) because "x"  commit blind', False),
        ("achieved G when not cold", False),
        ("achieved G when not t(_)  belief other  sensed other", False),
        ('achieved G when not t(_)  assume t(_) because "x"', False),
        ("achieved G when not t(_) and not not t(_)", False),
    ],
)
def test_a_goal_that_lapses_with_the_readings_needs_no_search(rules, lapses):
    laws = """belief t(latest c: Int)  law h = t(c) and c > 5 => hot  law c = not hot => cold
      action act\n"""
    found = finding(doing("do act", laws + rules), "goals", steps=1)
    assert found.reason.startswith("by the control flow") == lapses


def test_a_goal_that_needs_a_model_is_lost_once_the_asks_are_spent():
    theory = """theory Rota { def on(who: String)  def staff(who: String)
      fact staff("a"), staff("b"), staff("c")
      law all = staff(w) and not on(w) => missing("on", "{w} has no shift") }"""
    rules = """belief on(who: String)  achieved G when on(_)
      prompt Q { text "?" answer on judged by Rota }"""
    assert verdict(doing("_ <- ask Q", rules + " budget asks 2", theory), "goals") == "refuted"


@pytest.mark.slow
def test_a_law_that_derives_more_than_the_search_allows_is_not_proved():
    rules = """belief n(v: Int)  law more = n(x) and x < 30000 => n(x + 1)
      never n(29999) because "far" """
    assert verdict(doing("believe n(1)", rules), "never") == "unknown"
