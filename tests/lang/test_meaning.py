"""What accepted programs mean, seen by running them."""

from itertools import permutations

import pytest

import bdi
from lang.diagnostics import ProgramError
from lang.ir.logic import Const, Var
from lang.ir.walk import steps
from lang.loader import loads
from lang.queries import check_query
from lang.syntax.table import table
from lang.syntax.tokens import RESERVED
from lang.types import FLOAT, INT
from tests.lang.helpers import agent, lowered, plan

FACTS = """fact level("a", 2), level("b", 2), level("c", 7.5), stock("a", 2), stock("b", 5), hot
  refute valve("open") when hot because "it is seized"
  refute level(t, m) when stock(t, n) and m > n because "more than was delivered"
  refute stock(t, 0) when level(t, _) from fact because "it has a level"
"""


def answers(query, declarations=""):
    with bdi.loads(agent(FACTS + declarations)).start() as running:
        running.step(at=0)
        return sorted(repr(tuple(row.values())) for row in running.query(query))


def said(process, declarations="", outside=""):
    text = plan(process, f"{FACTS} output say: String {declarations}", outside)
    with bdi.loads(text).start() as running:
        return [value for _, value in running.step(at=0).outputs]


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("1 + 2 * 3 - -4", "11"),
        ("7 / 2", "3.5"),
        ("7 // 2 * 2.0", "6.0"),
        ("10 - 1 + 2 - 3 + 4 - 0.5", "11.5"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("1_000 + 1e3", "2000.0"),
        ("9ms", "0.009"),
        ("1d + 2h + 20min", "94800.0"),
        ("min(3, 2.5, 4) + max(1, 2) + abs(-1) + round(2.6)", "8.5"),
        ("round(2.567, 1)", "2.6"),
        ('length(lower("ÄB") + "c")', "3"),
        ('contains("abc", "b") and not 1 < 2 < 2', "true"),
        ("3<-1", "false"),
        (r'"\u00e9\ud83d\ude00\t{{}} {self}"', "é😀\t{} A"),
        ('"""two "quoted"\nlines"""', 'two "quoted"\nlines'),
        ("sum(m | level(_, m))", "11.5"),
        ("count(m | level(_, m))", "2"),
        ("count(_ | level(_, _))", "3"),
        ("sum(m | level(t, m) and not stock(t, _))", "7.5"),
        ("sum(m | level(_, m) or stock(_, m))", "18.5"),
        ('sum(m | level(t, m) and (hot or t = "a"))', "11.5"),
        ("count(_ | level(t, 2) or stock(_, _))", "4"),
        ("hot and not valve(_)", "true"),
    ],
)
def test_the_value_of_an_expression(expression, shown):
    assert said(f'let x = {expression} ; "{{x}}" -> say') == [shown]


@pytest.mark.parametrize(
    ("conjuncts", "expected"),
    [
        (["level(t, x)", "stock(t, x)", "y = x"], ["('a', 2, 2)"]),
        (["x + 1 = y", "stock(t, x)", "not level(t, x)"], ["('b', 5, 6)"]),
        (["(level(t, x) or stock(t, x))", 't = "b"', "y = 1"], ["('b', 2.0, 1)", "('b', 5.0, 1)"]),
        (
            ["(x = y or x = y + 1)", "(y = 1 or y = 1)", "t = x > 1"],
            ["(False, 1, 1)", "(True, 2, 1)"],
        ),
        (["y = count(k | stock(t, k))", "level(t, x)", "x > 3"], ["('c', 7.5, 0)"]),
        (
            ['(stock(t, z) and z > 3 or t = "c")', "level(t, x)", "y = 0"],
            ["('b', 2.0, 0)", "('c', 7.5, 0)"],
        ),
    ],
)
def test_the_order_of_conjuncts_changes_neither_values_nor_types(conjuncts, expected):
    for order in permutations(conjuncts):
        body = " and ".join(order).replace("t = x > 1", "t = (x > 1)")
        assert answers("r(t, x, y)", f"law l = {body} => r(t, x, y)") == expected, body


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("refuted valve(v)", ["('open',)"]),
        ('refuted level("a", 3)', ["()"]),
        ('refuted level("b", 3)', []),
        ("refuted stock(t, 0)", ["('a',)", "('b',)", "('c',)"]),
        ('unknown valve("shut")', ["()"]),
        ('unknown valve("open")', []),
        ('level("c", m) from fact trust w', ["(7.5, 1.0)"]),
        ("B(self) hot and not hot from sensor", ["()"]),
    ],
)
def test_the_forms_of_an_atom(query, expected):
    assert answers(query) == expected


def test_nothing_is_refuted_of_a_belief_with_no_refute_rule():
    declarations = "belief b(n: Int) law l = refuted b(n) and n < 9 => r(n)"
    assert answers("r(n)", declarations) == answers("refuted b(n)", declarations) == []


def test_a_derived_column_is_as_wide_as_its_widest_law_in_any_order():
    laws = ["law a = r(x) => s(x)", "law b = stock(_, x) => r(x)", 'law c = level("c", x) => r(x)']
    for order in permutations(laws):
        assert answers("s(x)", " ".join(order)) == ["(2.0,)", "(5.0,)", "(7.5,)"]


def test_a_fact_can_start_off_a_relation_that_has_no_declaration():
    assert answers("n(x)", "fact n(0) law l = n(x) and x < 1 => n(x + 1)") == ["(0,)", "(1,)"]


def test_a_second_binding_of_a_name_is_a_new_variable():
    assert said('let x = 1 ; (let x = "in" ; x -> say) ; let x = x + 1 ; "{x}" -> say') == [
        "in",
        "2",
    ]


def test_solutions_are_ordered_by_the_names_as_they_first_appear():
    assert said("for 0 > m and level(t, k) and m = -k { t -> say }") == ["c", "a", "b"]


def test_the_operators_of_processes_bind_in_order():
    body = (
        lowered(plan("SKIP ; SKIP △ wait 1 △ wait 2 || wait 3 ; SKIP [] wait 4 ; SKIP"))
        .plans["P"]
        .body
    )
    assert [type(step).__name__ for step in steps(body)] == [
        *("Parallel", "Interrupt", "Interrupt", "Sequence", "Skip", "Skip", "Wait", "Wait"),
        *("Choice", "Sequence", "Wait", "Skip", "Sequence", "Wait", "Skip"),
    ]


@pytest.mark.parametrize("word", sorted(table().keywords - RESERVED - {"B", "self"}))
def test_any_keyword_but_the_reserved_can_be_a_name(word):
    text = """agent A {
      belief W(W: Int) belief flag_W output W: Int input in_W: Int action W(W: Int) : Int
      fact flag_W, W(1)
      law W = forall W, W(W) and W > 0 and not W(7) => seen(W)
      commit blind
      desire G(W: Int) while W(W) and W < 2 priority W
      intend P(W) for G(W) when W(W) worth W uses arm, W
      plan P(W: Int) := W -> W ; let W = W + 1 ; if W(_) { believe W(W) } ; W <- do W(W) ;
        W <- in_W ; forget W(W)
    }"""
    nullary = """agent A {
      belief W
      desire G while W
      commit blind
      intend P for G when not W uses arm
      impossible G when W because "r"
      when W attend F
      attention F initially
      plan P := await W ; if W { forget W } else { believe W }
    }"""
    with bdi.loads(text.replace("W", word)).start() as running:
        assert running.step(at=0).outputs == [(word, 1)]
    intend = lowered(nullary.replace("W", word)).goals["G"].intends[0]
    assert (intend.when.cond.relation, intend.uses[0].name) == (word, "arm")


def test_clauses_come_in_any_order_and_the_next_declaration_is_not_swallowed():
    found = lowered(
        plan(
            "fail",
            """const base = 2 type Percent = Float in -base..100
            attention N initially attention S
            intend P for G uses arm, retry base after base * 1min, worth 3 when hot
            when hot attend S
            desire H priority base while hot
            trust sensor "backup" 0.8 trust model Why 0.2
            action a(x: Percent) within 2h timeout 5s needs approval idempotent
            budget asks 5 time 8h
            grace 10s""",
        )
    )
    intend, action = found.goals["G"].intends[0], found.actions["a"]
    assert (intend.retries, intend.retry_after, intend.worth) == (2, 120.0, Const(3.0, FLOAT))
    assert [attend.focus for attend in found.attends] == ["S"]
    assert found.trusts == {"sensor:backup": 0.8, "model:Why": 0.2}
    assert (action.within, action.timeout, action.idempotent) == (7200.0, 5.0, True)
    assert str(action.params[0].type) == "Float in -2..100"
    assert (found.budget, found.grace) == ({"asks": 5, "time": 28800.0}, 10.0)


@pytest.mark.parametrize(
    "definition",
    [
        'plan Q { "x" -> say }',
        'plan Q() => "x" -> say ;',
        'plan Q := { SKIP ; "x" -> say }',
        'plan Q := { body := SKIP ; on exit := "x" -> say ; }',
        'plan Q { on exit { "x" -> say } body := SKIP }',
        'plan Q := SKIP on exit := "x" -> say',
        'plan Q := match 2 { when 1, 2 => SKIP ; "x" -> say ; other => fail }',
    ],
)
def test_the_ways_to_write_a_plan(definition):
    assert said("Q", definition) == ["x"]


@pytest.mark.parametrize(
    "side",
    ['try { await hot ; fail } else { "x" -> say }', 'await hot ; "x" -> say interrupt wait 9s'],
)
def test_a_first_event_may_be_inside_a_try_or_an_interrupt(side):
    assert said(f"wait 1s [] {side}") == ["x"]


def test_a_goal_that_is_only_achieved_gets_its_types_from_its_askers():
    declarations = 'intend Q(x) for H(x) when true plan Q(x: Float) := "{x}" -> say'
    found = lowered(plan("achieve H(1) ; achieve H(2.5)", "output say: String " + declarations))
    assert (found.goals["H"].params[0].type.base, found.goals["H"].desires) == (FLOAT, ())
    assert said("achieve H(1) ; achieve H(2.5)", declarations) == ["1.0", "2.5"]


def test_an_agent_overrides_the_settings_and_constants_of_what_it_takes_in():
    found = lowered("""
      theory T { def t(c: Float) }
      agent Alarm(limit: Float) : T { const delay = 1s grace delay reconsider bold fact t(limit) }
      agent A : Alarm(50), T { const delay = 5s reconsider cautious belief t(latest c: Float) }""")
    assert (found.name, found.grace, found.reconsider) == ("A", 5.0, "cautious")
    assert found.facts == (("t", (50.0,)),)
    assert found.relations["t"].columns[0].latest


def test_a_theory_can_be_taken_in_and_be_an_expert():
    found = lowered("""
      theory T { def idea(n: Float)
        law l = subject(d) and idea(n) and not meter(d, n) => gap("idea", "not read on {d}") }
      agent A : T { action meter(day: String) : Int
        prompt Q(day: String) { text "{day}" answer optional idea judged by T tools meter recall 3
          example "u" => "m" } }""")
    prompt = found.prompts["Q"]
    assert set(prompt.experts[0].relations) == {"subject", "idea", "meter", "gap"}
    assert (prompt.steps, prompt.recall, prompt.examples) == (8, 3, (("u", "m"),))
    assert prompt.slots[0].optional


def test_proposed_binds_the_arguments_of_the_plan():
    found = lowered(
        agent(
            """desire G intend Q(x) for G when x < 5 and proposed plan Q(n: Int) := SKIP
            prompt Ask { text "t" proposes Q judged by T }""",
            "theory T { }",
        )
    )
    assert found.goals["G"].intends[0].when.parts[1].args == (Var("x", INT),)


def test_each_member_of_a_system_has_its_own_arguments():
    text = """agent S(peer: String, bid: Float) { belief offer(who: String, amount: Float)
        output heard: String commit blind desire G intend P for G when true
        plan P := tell peer offer(self, bid) ; await offer(w, a) from agent w ; "{w} {a}" -> heard }
      system Line { north = S(south, 1), south = S("north", 2) }"""
    assert loads(text).runnable == ["Line"]
    with bdi.loads(text).start() as running:
        heard = dict(running.step(at=0).outputs)
    assert heard == {"north.heard": "south 2.0", "south.heard": "north 1.0"}


@pytest.mark.parametrize("query", ["", "hot hot", "levl(_, _)", "x > 1", "hot }", "(" * 99])
def test_a_bad_query_is_a_located_error(query):
    with pytest.raises(ProgramError, match=r"<query>:1:\d+: error: "):
        check_query(lowered(agent("")), query)
