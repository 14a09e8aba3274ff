"""Structured values from and to Python, and through a journal."""

import dataclasses
import enum
import json
import random

import pydantic
import pytest

import bdi
from tests.values.shop import INK, PEN, SHOP, order

PROGRAM = bdi.loads(SHOP)


@dataclasses.dataclass
class Line:
    item_id: str
    price: float
    weight: int = 0


class Status(enum.Enum):
    WAITING = "pending"


class Stored(pydantic.BaseModel):
    id: str
    status: Status = Status.WAITING
    items: list[Line]
    paid: dict[str, float] = {"card": 4}
    secret: str = "dropped"


def test_dataclasses_and_models_go_in_and_dicts_come_out():
    agent = PROGRAM.start()
    step = agent.step(sense=[("order", "a", Stored(id="a", items=[Line("pen", 2)]))])
    assert agent.query("order(_, o)") == [{"o": order(items=[PEN])}]
    (record,) = (each for each in step.records if each.kind == "believe")
    assert record.args == ("a", order(items=[PEN]))
    assert json.loads(json.dumps(record.as_dict()))["args"] == ["a", order(items=[PEN])]
    assert record.text == f'+order("a", {json.dumps(order(items=[PEN]))})'


def circle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (order(items=[PEN, PEN, INK | {"price": "1"}]), r"o.items\[2\].price of order must be"),
        (order(items=[{"item_id": "x"}]), r"o.items\[0\].price of order is missing"),
        (order(items=[PEN | {"price": 1001}]), "must be Float in 0..1000, not 1001"),
        (order(paid={"cash": float("nan")}), r'paid\["cash"\] of order must be Float'),
        (order(paid={1: 2.0}), "a key of o.paid of order must be String"),
        (order(status="lost"), 'o.status of order must be "pending" . "delivered"'),
        (order() | {"items": "pen"}, r'items of order must be \[Item\], not "pen"'),
        (order() | {"items": circle()}, r"o.items\[0\] of order must be Item, not a list"),
        (order() | {"items": range(10**12)}, "at most 1,000,000 bytes"),
        (order(id="x" * 1_000_000), "at most 1,000,000 bytes"),
        (None, "o of order must be Order, not nothing"),
    ],
)
def test_a_bad_value_is_named_by_its_path_and_changes_nothing(value, message):
    agent = PROGRAM.start()
    with pytest.raises(bdi.InputError, match=message):
        agent.step(sense=[("tag", "seen"), ("order", "a", value)])
    assert not agent.holds("tag(_)")


def test_actions_outputs_and_approvals(tmp_path):
    calls, outputs, records = [], [], []
    actions = {
        "fetch": lambda id, hint: calls.append((id, hint)) or order(id, extra=1),
        "refund": calls.append,
    }
    journal = tmp_path / "run.db"
    agent = PROGRAM.start(
        actions=actions,
        journal=journal,
        on_output=lambda *sent: outputs.append(sent),
        on_record=records.append,
    )
    assert agent.step(send=[("wanted", ("a",))]).outputs == outputs == [("dearest", PEN)]
    assert [each.args for each in agent.pending] == [([PEN, INK],)]
    agent.compact()
    agent.detach()
    with bdi.resume(journal, actions=actions) as agent:
        assert agent.outputs == {"dearest": PEN}
        assert agent.query("dear(id, what) and large(id)") == [{"id": "a", "what": "ink"}]
        agent.approve("refund", [[Line("pen", 1)]])
        assert agent.close().outputs == [("dearest", None)]
    assert calls == [("a", None), [PEN | {"price": 1.0}]]
    assert [each.value for each in records if each.kind == "result"] == [order()]
    assert bdi.replay(journal).ok


@pytest.mark.parametrize(
    ("result", "why"),
    [(order(items=[]), "there is no index 0"), (order(items=[INK]), "600.0 < 500.0")],
)
def test_a_guard_that_meets_a_missing_index_lets_no_call_through(result, why):
    refunds = []
    agent = PROGRAM.start(actions={"fetch": lambda id, hint: result, "refund": refunds.append})
    (refusal,) = (r for r in agent.step(send=[("wanted", ["a"])]).records if r.kind == "refuse")
    assert why in refusal.because
    assert agent.query("tag(why)") == [{"why": "refused"}]
    assert not refunds


def test_a_wrong_result_fails_the_call_and_names_the_path():
    agent = PROGRAM.start(actions={"fetch": lambda id, hint: order(items=[{}]), "refund": print})
    (result,) = (r for r in agent.step(send=[("wanted", ["a"])]).records if r.kind == "result")
    assert "items[0].item_id in the result of fetch is missing" in result.error


def test_a_large_value_is_stored_once(tmp_path):
    program = bdi.loads("agent A { belief seen(latest n: Int, latest rows: [String]) }")
    rows = [random.Random(n).randbytes(200).hex() for n in range(250)]
    assert len(json.dumps(rows)) > 100_000
    with program.start(journal=tmp_path / "run.db", durability="batch") as agent:
        for n in range(1000):
            agent.step(at=n, sense=[("seen", n, rows)])
    assert (tmp_path / "run.db").stat().st_size < 1_000_000
