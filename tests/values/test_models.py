"""Structured values in a model's answers and tool calls."""

import json

import pytest

import bdi
from tests.model.support import Session

PACKER = """
record Line "A line of the order." { sku: String, count: Int in 1..9, note: String? }
theory Stock {
  def basket(lines: [Line], extras: {String: Float})
  law sold_out = basket(lines, _) and l in lines and l.sku = "ink" => gap("basket", "no {l.sku}")
}
agent Packer {
  belief basket(lines: [Line], extras: {String: Float})
  action price(line: Line, coupon: String?) : {String: Float}
  prompt Pack { text "Pack." answer basket judged by Stock TOOLS }
  commit blind  desire Packed  intend Go for Packed when true
  plan Go := ask Pack
}
"""
PEN = {"sku": "pen", "count": 2}


def basket(*lines):
    return {"basket": [{"lines": list(lines), "extras": {"tip": 1}}]}


def packing():
    return Session(PACKER.replace("TOOLS", ""))


def test_the_model_is_shown_the_whole_shape():
    ask = packing().last("ask")
    columns = json.loads(ask.schema)["properties"]["basket"]["items"]["properties"]
    line = columns["lines"]["items"]
    assert (line["description"], line["additionalProperties"]) == ("A line of the order.", False)
    assert line["properties"]["note"] == {"anyOf": [{"type": "string"}, {"type": "null"}]}
    assert columns["extras"] == {"type": "object", "additionalProperties": {"type": "number"}}
    assert '"count": <Int in 1..9>, "note": <String> or null}, ...]' in ask.messages[0][1]


@pytest.mark.parametrize(
    ("line", "correction", "words"),
    [
        (
            PEN | {"cuont": 1},
            "malformed",
            'lines[1] in item 1 of "basket" has the unknown field "cuont"',
        ),
        ({"sku": "pen"}, "malformed", "lines[1].count in item 1"),
        (PEN | {"count": 10}, "gap", "lines[1].count in basket must be Int in 1..9"),
        (PEN | {"sku": "ink"}, "gap", "no ink"),
    ],
)
def test_a_wrong_answer_is_corrected_by_its_path(line, correction, words):
    session = packing()
    assert [kind for kind, _ in session.answer(basket(PEN, line))] == [correction]
    assert words in session.last("correction").reason
    assert not session.agent.holds("basket(_, _)")


def test_a_sound_answer_is_believed():
    session = packing()
    assert session.answer(basket(PEN | {"count": 2.0})) == []
    (found,) = session.agent.query("basket(lines, extras) from model")
    assert found == {"lines": [PEN | {"note": None}], "extras": {"tip": 1.0}}


def test_a_tool_call_meets_the_ranges_inside_a_record_and_survives_a_snapshot(tmp_path):
    calls = []
    actions = {"price": lambda *args: calls.append(args) or {"net": 2}}
    session = Session(
        PACKER.replace("TOOLS", "tools price"), actions=actions, journal=tmp_path / "run.db"
    )
    session.answer({"tool": "price", "args": {"line": PEN | {"count": 99}}})
    assert "must be Int in 1..9" in session.last("ask").messages[-1][1]
    session.answer({"tool": "price", "args": {"line": PEN}})
    assert calls == [(PEN | {"note": None}, None)]
    assert '= {"net": 2.0}' in session.last("ask").messages[-1][1]
    session.agent.compact()
    session.agent.detach()
    with bdi.resume(tmp_path / "run.db", actions=actions, wait_for_answers=True) as agent:
        agent.answer("Pack", json.dumps({"tool": "price", "args": {"line": PEN}}))
        assert len(calls) == 1  # it is still known to be a repeat
