"""A guard on a cluster."""

import pytest

import bdi
from bdi.temporal import Turnover
from tests.guard.support import PROGRAM, tools

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("clock", ["host", "real"])
async def test_attempts_have_their_local_outcomes_across_turnovers(fleet, clock):
    made, local = [], PROGRAM.start(actions=tools([]))
    attempts = [
        ("get_order", ["mine"]),
        ("login", {"name": "ada"}),
        ("get_order", '{"order_id": "mine"}'),
        ("tip", {"amount": object()}),
        ("refund", [200, ["pen"]]),
    ]
    async with fleet.worker(tools(made)):
        run = await fleet.start(PROGRAM, clock=clock, turnover=Turnover(updates=2))
        for attempt in attempts:
            outcome = await run.attempt(*attempt)
            assert outcome == local.attempt(*attempt)
        for _ in range(2):
            await run.approve(outcome.id)
            local.approve(outcome.id)
            assert await run.outcome(outcome.id) == local.outcome(outcome.id)
        assert (await run.attempt("refund", [101])).reasons == ["at most 300 in all"]
        assert await run.outcome(1) == local.outcome(1)
        with pytest.raises(bdi.InputError, match="no attempt has the id 99"):
            await run.outcome(99)
        await run.cancel()
    assert made == [("refund", 200)]
