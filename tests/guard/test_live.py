"""Attempts on the real clock, where calls overlap."""

import anyio
import pytest

import bdi
from tests.guard.support import PROGRAM, tools

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_an_attempt_waits_for_its_result_but_not_for_a_person(tmp_path):
    made = []
    async with bdi.live.start(PROGRAM, tmp_path / "run.db", actions=tools(made)) as agent:
        assert (await agent.attempt("get_order", ["mine"])).status == "refused"
        assert (await agent.attempt("login", ["ada"])).result == "ada"
        assert (await agent.attempt("get_order", ["lost"])).status == "failed"
        await agent.attempt("get_order", ["mine"])
        outcome = await agent.attempt("cancel", ["mine", "mistake"])
        assert (outcome.awaits, made) == ("confirmation", [])
        await agent.approve(outcome.id)
        assert (await agent.outcome(outcome.id)).result["status"] == "cancelled"
    assert bdi.replay(tmp_path / "run.db").divergence is None


async def test_calls_that_are_under_way_count_against_a_limit():
    release, statuses = anyio.Event(), []

    async def tip(amount):
        await release.wait()

    async def attempt():
        statuses.append((await agent.attempt("tip", [1])).status)
        if len(statuses) == 3:
            release.set()

    with anyio.fail_after(20):
        async with (
            bdi.live.start(PROGRAM, actions={"tip": tip}) as agent,
            anyio.create_task_group() as tasks,
        ):
            for _ in range(5):
                tasks.start_soon(attempt)
    assert statuses == ["refused"] * 3 + ["done"] * 2


async def test_a_tool_that_hangs_fails_at_its_timeout():
    program = bdi.loads("agent A { action a timeout 20ms }")
    async with bdi.live.start(program, actions={"a": anyio.sleep_forever}) as agent:
        assert await agent.attempt("a") == bdi.Outcome("failed", None, ["timeout"], 1)
