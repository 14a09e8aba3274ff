"""Faults that lie beyond small bounds. A run shows each, and no means proves it away."""

import pytest

import bdi
from bdi.prove import Prover, Settings
from tests.prove.proving import doing, replay
from tests.prove.soundness import by_induction

BAD = 'belief bad  never bad because "bad"\n'
ANY = "theory Any { }"
FAULTS = {
    "four names": (
        "Take ; Take ; Take ; Take ; if count(w | seen(w)) > 3 { believe bad }",
        "input i: String  belief seen(w: String)  plan Take := w <- i ; believe seen(w)",
        'send i "a"\nsend i "b"\nsend i "c"\nsend i "d"',
    ),
    "three names in turn": (
        "await at(a) ; await at(b) and b != a ; await at(c) and c != a and c != b ; believe bad",
        "belief at(latest place: Int)",
        "sense at(1)\nsense at(2)\nsense at(3)",
    ),
    "names that a plan goes through": (
        "believe n(0) ; wait 1s ; for here(w) { if n(k) { believe n(k + 1) } } ;"
        " if n(4) { believe bad }",
        "belief here(who: String)  belief n(latest k: Int)",
        'sense here("a"), here("b"), here("c"), here("d")\nat 1s',
    ),
    "a queue of five": (
        "wait 1s ; Now ; Now ; Now ; Now ; Now ; believe bad",
        "input i: Bool  plan Now := _ <- i [] wait 0s ; STOP",
        "send i true\n" * 5 + "at 1s",
    ),
    "a batch of four": (
        "await a or b or c or d ; if a and b and c and d { believe bad }",
        "belief a  belief b  belief c  belief d",
        "sense a, b, c, d",
    ),
    "four rows in an answer": (
        "_ <- ask Q ; if count(n | pick(n)) >= 4 { believe bad }",
        'belief pick(n: Int)  prompt Q { text "?" answer pick judged by Any }',
        'answer Q {"pick": [{"n": 1}, {"n": 2}, {"n": 3}, {"n": 4}]}',
    ),
    "overflow of a value that is only logged": (
        'n <- i ; try { let m = n + 1 ; log "{m}" } else { believe bad }',
        "input i: Int",
        "send i 9223372036854775807",
    ),
    "overflow of a Float": (
        "x <- i ; try { x * 2.0 -> o } else { believe bad }",
        "input i: Float  output o: Float",
        "send i 1.0e308",
    ),
    "a fact that is replaced": (
        "await limit(n) and n > 10 ; believe bad",
        "belief limit(latest n: Int)  fact limit(10)",
        "sense limit(11)",
    ),
    "a name that sorts first": (
        'await here("b") ; if here(w) { if w != "b" { believe bad } }',
        "belief here(who: String)",
        'sense here("a"), here("b")',
    ),
    "a string between two others": (
        's <- i ; if s > "a" and s < "aa" { believe bad }',
        "input i: String",
        'send i "a0"',
    ),
    "a wait that is rounded to none": (
        "x <- i ; if x > 0 { let t = now ; wait x ; if now = t { believe bad } }",
        "input i: Float in 0..1",
        "send i 0.0000001",
    ),
    "timers that tie": (
        "(wait 1s ; wait 1s ; believe late) || (wait 2s ; if late { believe bad })",
        "belief late",
        "at 2s",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_beyond_small_bounds_is_not_proved(name):
    plan, rules, events = FAULTS[name]
    program = bdi.loads(doing(plan, BAD + rules, ANY))
    assert "never" in replay(program, events)
    (found,) = Prover(program.unit, Settings(steps=3000)).prove(["never"]).findings
    assert found.verdict != "proved"
    assert by_induction(program.unit, found.property).proof is None
