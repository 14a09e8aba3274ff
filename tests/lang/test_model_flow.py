"""A guard may not rest on what a model said."""

import pytest

from lang.analysis.model_flow import influenced
from lang.loader import loads
from tests.lang.helpers import assert_only, plan

ASKS = """belief cause(what: String) belief noted(what: String) channel words: String
  prompt Why { text "Why?" answer cause judged by T }
"""
GUARD = 'never «noted("leak")» because "r"\n'


def asking(declarations, process="SKIP"):
    return plan(f"ask Why ; ({process})", ASKS + declarations, "theory T { }")


FLOWS = {
    "requires": asking('action vent requires «cause("leak")»'),
    "approval": asking("action vent needs approval if not «cause(_)»"),
    "impossible": asking('impossible G when «cause(_)» because "r"'),
    "suspend": asking('suspend G while count(c | «cause(c)») > 0 because "r"'),
    "from model": asking('never «cause(_)» from model because "r"'),
    "trust alone": asking('never «cause(_)» trust w and w > 0.4 because "r"'),
    "unknown": asking('never unknown «cause("x")» because "r"'),
    "laws": asking('law a = not cause(_) => calm law b = calm => idle never «idle» because "r"'),
    "believe": asking(GUARD, "if cause(c) { let d = lower(c) ; believe noted(d) }"),
    "forget": asking(GUARD, "for cause(c) { forget noted(c) }"),
    "from plan": asking(
        'never «noted(_)» from plan because "r"', "await cause(c) ; believe noted(c)"
    ),
    "join": asking(GUARD, 'if cause(c) and stock(c, n) { believe noted("{n}") }'),
    "call": asking(GUARD + "plan N(w: String) := believe noted(w)", "await cause(c) ; N(c)"),
    "channel": asking(GUARD, "await cause(c) ; c -> words || w <- words ; believe noted(w)"),
    "channel parameters": asking(
        GUARD + "plan Put(o: chan String) := await cause(c) ; c -> o\n"
        "plan Get(i: chan String) := w <- i ; believe noted(w)",
        "Put(words) || Get(words)",
    ),
    "desire": asking(
        GUARD + "desire H(c: String) while cause(c) intend N(c) for H(c) when true\n"
        "plan N(w: String) := believe noted(w)"
    ),
    "subgoal": asking(
        GUARD + "intend N(c) for H(c) when true plan N(w: String) := believe noted(w)",
        "await cause(c) ; achieve H(c)",
    ),
    "failure": asking(
        GUARD + "plan F := await cause(c) ; fail c", "try { F } else why { believe noted(why) }"
    ),
    "tell": f"""theory T {{ }}
      agent Asker {{ {ASKS} commit blind desire G intend P for G when true
        plan P := ask Why ; await cause(c) ; tell boss noted(c) }}
      agent Boss {{ belief noted(what: String) {GUARD} }}
      system S {{ asker = Asker boss = Boss }}""",
}

SAFE = {
    "another source": asking('never cause("leak") from sensor because "r"'),
    "a law on another source": asking('law l = cause(_) from human => bad never bad because "r"'),
    "accepted": asking('accept cause from model law l = cause(_) => bad never bad because "r"'),
    "accepted later": asking('accept bad from model law l = cause(_) => bad never bad because "r"'),
    "a branch": asking(GUARD, 'if cause("leak") and level(t, _) { believe noted(t) }'),
    "the verdict": asking(GUARD, "v <- ask Why ; believe noted(v)"),
    "not a guard": asking('achieved G when cause("leak")'),
}


@pytest.mark.parametrize("name", FLOWS)
def test_a_guard_that_a_model_can_reach_is_an_error(name):
    assert_only("error", FLOWS[name], "a model can influence")


@pytest.mark.parametrize("name", SAFE)
def test_a_guard_out_of_its_reach_is_accepted(name):
    assert loads(SAFE[name].replace("«", "").replace("»", "")).unit().agents[0].prompts


def test_the_way_of_the_flow_is_named():
    assert_only("error", FLOWS["laws"], "through cause -> calm -> idle")


def test_influence_includes_what_is_accepted():
    assert influenced(loads(SAFE["accepted"]).unit()) == {"A": {"cause", "bad"}}


def test_a_focus_that_a_model_can_shift_under_a_guard_is_a_warning():
    foci = """attention Calm initially attention Alert attention Idle
      when «cause("leak")» attend Alert when cause("rest") attend Idle
      suspend G while attending Alert because "r" """
    assert_only("warning", asking(foci), "a focus that a guard tests")
