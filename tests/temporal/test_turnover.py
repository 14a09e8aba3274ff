"""Continuing as new, made to happen every few steps."""

import asyncio
import os
from pathlib import Path

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

import bdi
from bdi.connectors.temporal import messages
from bdi.events import EventsFile, Player
from bdi.temporal import Turnover
from tests.temporal.programs import (
    COUNTER,
    believed,
    desk,
    eventually,
    executions,
    exported,
    scale,
    texts,
)

pytestmark = pytest.mark.anyio

POLLER = """
agent Poller {
  belief last(latest n: Int)
  action read(n: Int) : Int
  commit single_minded
  desire Polled
  intend Poll(0) for Polled when true
  plan Poll(n: Int) := a <- do read(n) ; b <- do read(a) ; believe last(b) ; wait 1s ; Poll(b)
}
"""


async def test_one_line_of_events_can_span_many_executions(fleet):
    program, actions = bdi.loads(POLLER), {"read": lambda n: n + 1}
    Path("poll.events").write_text("at 4s expect last(10) and call read(9)\nat 5s\n")
    events, local, shown = EventsFile(Path("poll.events"), program.unit), [], []
    Player(program.start(actions=actions, on_record=local.append), print).play_file(events)
    async with fleet.worker(actions):
        run = await fleet.start(program, clock="host", turnover=Turnover(events=20))
        await run.play(events, events.name, shown.append)
        again = []
        await (await fleet.run(run.name)).show_new(again.append)
    assert shown == local == again == await exported(run)
    assert len(await executions(fleet, run)) > 3


async def test_clients_that_post_at_once_lose_and_repeat_nothing(fleet):
    async def post(name, part):
        run = await fleet.run(name)
        for _ in range(6):
            await run.step(send=[("parts", part)])

    async with fleet.worker():
        run = await fleet.start(bdi.loads(COUNTER), turnover=Turnover(updates=4))
        await asyncio.gather(*(post(run.name, part) for part in (1, 10, 100, 1000)))
        assert await believed(run, "total") == [(6666,)]
    assert len(await executions(fleet, run)) > 2


async def test_an_input_whose_answer_was_lost_is_not_taken_again_by_the_next_execution(
    fleet, monkeypatch
):
    execute, lost = WorkflowHandle.execute_update, []

    async def lose_the_first_answer(handle, *args, **options):
        answer = await execute(handle, *args, **options)
        if not lost:
            lost.append(answer)
            await eventually(lambda: continued(handle))
            raise RPCError("connection reset", RPCStatusCode.UNAVAILABLE, b"")
        return answer

    async def continued(handle):
        return (await handle.describe()).status.name == "CONTINUED_AS_NEW"

    monkeypatch.setattr(WorkflowHandle, "execute_update", lose_the_first_answer)
    async with fleet.worker():
        run = await fleet.start(bdi.loads(COUNTER), turnover=Turnover(updates=1))
        assert "+total(1)" in texts((await run.step(send=[("parts", 1)])).records)
        assert "+total(11)" in texts((await run.step(send=[("parts", 10)])).records)


@pytest.mark.parametrize("taken", [False, True])
async def test_an_overdue_input_goes_to_the_next_execution_only_if_the_last_missed_it(
    fleet, monkeypatch, taken
):
    execute, held = WorkflowHandle.execute_update, []

    async def hold_the_first(handle, *args, **options):
        if held:
            return await execute(handle, *args, **options)
        held.append(handle)
        if not taken:
            await asyncio.Event().wait()  # as the client does while told "workflow is closing"
        answer = await execute(handle, *args, **options)
        await asyncio.sleep(3)
        return answer

    monkeypatch.setattr(WorkflowHandle, "execute_update", hold_the_first)
    async with fleet.worker():
        run = await fleet.start(bdi.loads(COUNTER), turnover=Turnover(updates=1))
        overdue = asyncio.create_task(run.step(send=[("parts", 1)]))
        await eventually(lambda: held)
        await (await fleet.run(run.name)).step(send=[("parts", 10)])
        await overdue
        assert await believed(run, "total") == [(11,)]


@pytest.mark.parametrize("how", ["", "idempotent"])
async def test_an_action_that_outlasts_a_history_is_never_silently_run_again(fleet, how):
    resent = []

    async def weigh(crate):
        resent.append(bdi.current_call().resent)
        if len(resent) == 1:
            await asyncio.Event().wait()
        return 5

    async with fleet.worker({"weigh": weigh}):
        run = await fleet.start(scale(how), turnover=Turnover(updates=2))
        await run.step(send=[("crates", "a")])
        await eventually(lambda: resent)
        for _ in range(5):
            await run.step()
        assert len(await executions(fleet, run)) == 1  # it waits for the action as long as it can
        await run.step()
        if how:
            assert await believed(run, "weight") == [("a", 5.0)]
        else:
            assert await believed(run, "trouble") == [("a", "in doubt")]
    assert resent == ([False, True] if how else [False])


async def test_a_state_too_large_to_carry_ends_the_run_in_order(fleet, monkeypatch):
    monkeypatch.setattr(messages, "MAX_PAYLOAD", 6_000)
    async with fleet.worker():
        run = await fleet.start(scale(), turnover=Turnover(updates=4))
        with pytest.raises(bdi.InputError, match="state is too large for Temporal"):
            for _ in range(40):
                await run.step(sense=[("trouble", os.urandom(2_000).hex(), "")])
        assert (await run.state()).fault
    assert "output lamp false" in texts(await exported(run))


async def test_a_step_with_more_records_than_a_message_holds(fleet):
    facts = [("trouble", str(n), "x" * 100_000) for n in range(25)]
    async with fleet.worker():
        run = await fleet.start(scale(), clock="host")
        assert (await run.step(sense=facts)).records == scale().start().step(sense=facts).records


@pytest.mark.slow
async def test_an_export_begins_with_a_snapshot_if_the_first_history_is_gone(fleet):
    async with fleet.worker():
        run = await fleet.start(bdi.loads(COUNTER), clock="host", turnover=Turnover(updates=2))
        first = fleet.client.get_workflow_handle(run.name)
        first = WorkflowExecution(workflow_id=run.name, run_id=(await first.describe()).run_id)
        for _ in range(3):
            await run.step(send=[("parts", 1)])
    await fleet.client.workflow_service.delete_workflow_execution(
        DeleteWorkflowExecutionRequest(namespace="default", workflow_execution=first)
    )

    async def gone():
        try:
            await executions(fleet, run)
        except RPCError:
            return True

    await eventually(gone)
    assert texts(await exported(run)) == ["-total(2)", "+total(3)"]


async def test_a_new_call_is_not_held_back_for_ever_by_an_old_one(fleet):
    began = asyncio.Event()

    async def refund(order, amount):
        if order == "slow":
            began.set()
            await asyncio.Event().wait()

    async with fleet.worker({"refund": refund}):
        run = await fleet.start(desk(), failover=5, turnover=Turnover(updates=2))
        await run.step(sense=[("claim", "slow", 1)])
        await began.wait()
        for _ in range(4):
            await run.step()
        await run.step(sense=[("claim", "quick", 1)])
        assert await believed(run, "outcome", 2) == [("quick", "refunded"), ("slow", "in doubt")]


@pytest.mark.slow
async def test_more_calls_at_once_than_temporal_allows_each_run_once(fleet):
    orders, paid = [str(n) for n in range(2_100)], []

    async def refund(order, amount):
        paid.append(order)

    async with fleet.worker({"refund": refund}):
        run = await fleet.start(desk(), failover=60)
        await run.step(sense=[("claim", order, 1) for order in orders])
        await run.follow(until=lambda standing: standing.idle)
        assert await run.query('outcome(o, how) and how != "refunded"') == []
    assert sorted(paid) == sorted(orders)
