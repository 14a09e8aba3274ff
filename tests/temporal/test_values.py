"""Structured values in a workflow's inputs, activities, trace and carried state."""

import pytest

import bdi
from bdi.temporal import Turnover
from tests.values.shop import INK, PEN, SHOP, order
from tests.values.test_hosts import Line, Stored

pytestmark = pytest.mark.anyio


async def test_a_run_with_structured_values_gives_the_local_trace(fleet):
    refunds = []
    actions = {"fetch": lambda id, hint: order(id, hint=hint), "refund": refunds.append}
    steps = [
        {"at": 1, "sense": [("order", "b", Stored(id="b", items=[Line("pen", 2)])), ("tag", None)]},
        {"at": 2, "send": [("wanted", ["a"])]},
    ]
    program = bdi.loads(SHOP)
    local = program.start(actions=actions)
    async with fleet.worker(actions):
        run = await fleet.start(program, clock="host", turnover=Turnover(updates=1))
        for step in steps:
            assert (await run.step(**step)).records == local.step(**step).records
        assert await run.query("order(id, o)") == local.query("order(id, o)")
        assert [call.args for call in (await run.state()).pending] == [([PEN, INK],)]
        await run.approve("refund", [[Line("pen", 1)]])
        await run.step(at=3)
    assert refunds == [[PEN | {"price": 1.0}]]
