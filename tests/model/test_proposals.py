import json

import pytest

from tests.model.support import Session

PLANT = """
theory T { def note(text: String)  law rude = note("rude") => gap("note", "be polite") }
agent Plant {
  belief hot(tank: String) belief sealed(tank: String) belief valve(tank: String, percent: Int)
  belief note(text: String)
  output vent: Int
  prompt Advise { text "What now?" answer optional note proposes Vent, Flood
    judged by T attempts 2 }
  commit single_minded
  desire Advised
  intend Consult for Advised when true
  desire Safe(t: String) while hot(t) reachable by [Vent]
  intend Vent(t, p) for Safe(t) when valve(t, p) and proposed
  impossible Safe(t) when sealed(t) because "it is sealed"
  plan Consult := _ <- ask Advise
  plan Vent(t: String, p: Int in 0..100) := p -> vent ; STOP
  plan Flood := 999 -> vent
}
"""
WORLD = [("hot", "a"), ("hot", "b"), ("sealed", "b"), *(("valve", t, 40) for t in "abc")]


def vent(tank="a", percent=40, **changes):
    args = {"t": tank, "p": percent}
    proposal = {"plan": "Vent", "args": args, "goal": "Safe", "goal_args": {"t": tank}}
    return {"proposal": proposal | changes}


@pytest.mark.parametrize(
    ("answer", "law"),
    [
        (vent(plan="Consult"), "declared"),
        (vent(plan="Flood", args={}), "declared"),
        (vent(goal="Rich"), "declared"),
        (vent(percent=250), "declared"),
        (vent("c"), "desired"),
        (vent("b"), "possible"),
        (vent(percent=90), "licensed"),
    ],
)
def test_a_proposal_is_refused_with_the_law_it_fails(answer, law):
    session = Session(PLANT, WORLD)
    assert session.answer(answer) == [("gap", "proposal")]
    assert session.last("correction").law == session.last("proposal").law == law
    assert session.texts("start") == ["start Consult for Advised (adopted)"]
    session.answer(vent())
    assert session.outputs == {"vent": 40}


def test_a_lawful_proposal_in_an_unsound_answer_is_not_run():
    session = Session(PLANT, WORLD)
    session.answer(vent() | {"note": [{"text": "rude"}]})
    assert session.texts("proposal") == ['proposal Vent("a", 40) for Safe("a") (set aside)']
    assert session.outputs == {}


def test_a_proposal_is_required_and_its_arguments_may_be_listed():
    session = Session(PLANT, WORLD)
    schema = json.loads(session.last("ask").schema)
    assert schema["required"] == ["note", "proposal"]
    assert session.answer({"note": []}) == [("missing", "proposal")]
    assert session.answer(vent(args=["a", 40], goal_args=["a"])) == []
    assert session.last("proposal").admitted
