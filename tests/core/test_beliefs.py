import pytest

from bdi.core import list_beliefs, snapshot
from bdi.protocol.inputs import InputError
from tests.core.driver import agent, main


def test_a_belief_carries_its_provenance_and_a_refresh_renews_it():
    a = agent('belief level(latest m: Float) expires 5s trust sensor "spare" 0.5')
    a.sense(("level", 3), at=1, source="sensor:spare")
    assert a.sense(("level", 3), at=4, source="human:ops") == []
    (belief,) = list_beliefs(a.run)
    assert (belief["source"], belief["trust"], belief["at"]) == ("human:ops", 1.0, 4.0)
    assert a.run.query("level(m) trust w") == [{"m": 3.0, "w": 1.0}]
    a.step(20)
    assert a.timed("forget") == [(9, "-level(3.0)")]


def test_a_less_trusted_write_is_refused_but_a_fact_yields():
    a = agent('belief open(door: String) fact open("hall") trust human 0.5')
    a.sense(("open", "yard"))
    assert a.retract(("open", None), source="human") == [
        '-open("hall")',
        'refuse -open("yard") (open("yard") is from sensor, trusted 1.0)',
    ]


def test_beliefs_that_expire_together_go_in_sorted_order():
    a = agent("belief b(n: Int) expires 1s  belief a(n: Int) expires 1s")
    a.sense(("b", 2), ("b", 1), ("a", 9))
    assert a.step(1) == ["-a(9)", "-b(1)", "-b(2)"]


def test_a_models_belief_does_not_hold_while_it_is_refuted():
    a = agent("""
      belief cause(what: String)  belief pressure(latest bar: Int)
      refute cause("leak") when pressure(p) and p > 3 because "it holds pressure"
    """)
    assert a.run.truth('cause("leak")') == "unknown"
    assert a.sense(("cause", "leak"), source="model") == ['+cause("leak")']
    assert a.sense(("pressure", 5)) == ["+pressure(5)", '-cause("leak")']
    assert a.run.truth('cause("leak")') == "false"
    assert a.sense(("pressure", 1))[-1] == '+cause("leak")'
    a.sense(("pressure", 5))
    assert a.sense(("cause", "leak")) == ['+cause("leak")']


def test_held_takes_its_time_from_a_belief_and_starts_again_after_a_break():
    a = agent("""
      belief over(tag: String)  belief delay(tag: String, latest seconds: Float)
      fact delay("a", 5), delay("b", 10)
      law late = delay(t, d) and held d over(t) => alarm(t)
      desire Said(t: String) while alarm(t)
      intend Say(t) for Said(t) when true
      plan Say(t: String) := t -> say
    """)
    a.sense(("over", "a"), ("over", "b"))
    a.retract(("over", "b"), at=7)
    a.sense(("over", "b"), at=8)
    a.step(30)
    assert a.timed("output") == [(5, 'output say "a"'), (18, 'output say "b"')]
    a.sense(("delay", "a", 40))
    assert a.run.query("alarm(t)") == [{"t": "b"}]
    assert a.run.next_wake == 40_000_000


def test_a_plan_can_await_and_test_held():
    a = main("""
      belief reading(latest v: Int)
      plan Main := await held 3s reading(_) ; if held 3s reading(_) { "steady" -> say }
    """)
    for t in range(1, 9):
        a.sense(("reading", t), at=t)
    assert a.timed("output") == [(4, 'output say "steady"')]


def test_an_error_in_a_law_falsifies_one_solution_and_is_recorded():
    a = agent("belief n(v: Int)  law inverse = n(v) and r = 10 // v => share(r)")
    assert a.sense(("n", 0), ("n", 5))[-1] == "error in law inverse (division by zero)"
    assert a.run.query("share(r)") == [{"r": 2}]


def test_a_sum_of_floats_is_exact_in_any_order():
    a = agent("belief x(k: Int, v: Float)  law s = t = sum(v | x(_, v)) => total(t)")
    a.sense(("x", 1, 1e20))
    a.sense(("x", 2, 0.1), ("x", 3, 0.1))
    a.retract(("x", 1, None))
    assert a.run.query("total(t)") == [{"t": 0.2}]


def test_a_belief_may_be_both_asserted_and_derived():
    a = agent("""
      belief live(bus: String)  belief line(a: String, b: String)
      law on = live(a) and line(a, b) => live(b)
    """)
    a.sense(("live", "x"), ("line", "x", "y"), ("line", "y", "x"))
    assert a.run.holds('live("y") and not live("y") from sensor')
    a.retract(("live", "x"))
    assert not a.run.holds("live(_)")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"sense": [("level", 1), ("levle", 2)]}, "did you mean level"),
        (
            {"sense": [("level", 1), ("level", "high")]},
            'm of level must be Float in 0..9, not "high"',
        ),
        ({"sense": [("level", float("nan"))]}, "must be Float"),
        ({"sense": [("level", True)]}, "must be Float"),
        ({"sense": [("level", 10)]}, "not 10"),
        ({"sense": [("level", 1, 2)]}, r"level takes 1 value \(m\), not 2"),
        ({"sense": [("high",)]}, "laws derive it"),
        ({"sense": [("level", 1)], "send": [("parts", 2**63)]}, "parts must be Int"),
        ({"sense": [("level", 1)], "send": [("parts", 1)] * 4}, "queue of parts is full"),
        ({"sense": [("level", 1)], "source": "rumour"}, "not a source"),
        ({"sense": "level"}, "takes a list"),
        ({"at": 0}, "time cannot go backwards"),
    ],
)
def test_a_bad_step_changes_nothing(step, message):
    a = agent(
        "belief level(latest m: Float in 0..9) input parts: Int law h = level(m) and m > 5 => high",
        queue=3,
    )
    a.step(1)
    before = snapshot(a.run)
    with pytest.raises(InputError, match=message):
        a.step(**{"at": 2, **step})
    assert snapshot(a.run) == before
