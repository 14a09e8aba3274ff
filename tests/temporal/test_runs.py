"""Runs on a real server, with the worker in this process."""

import asyncio
import json
import os
import threading

import pytest

import bdi
from bdi.temporal import TemporalError, Turnover, current_run
from tests.model.test_memory import LIBRARY, scholar
from tests.temporal.programs import (
    ADVISER,
    SCALE,
    believed,
    desk,
    eventually,
    exported,
    scale,
    texts,
)

pytestmark = pytest.mark.anyio


async def test_steps_on_the_hosts_clock_give_the_local_trace(fleet):
    def weigh(crate):
        if crate == "bad":
            raise ValueError("jammed")
        return "heavy" if crate == "odd" else 2

    steps = [
        {"at": 1, "send": [("crates", "a"), ("crates", "bad"), ("crates", "odd")]},
        {"at": 5.5, "sense": ["stop"]},
    ]
    local = scale().start(actions={"weigh": weigh})
    async with fleet.worker({"weigh": weigh}):
        run = await fleet.start(scale(), clock="host")
        for step in steps:
            assert (await run.step(**step)).records == local.step(**step).records
        assert await run.query("trouble(c, why)") == local.query("trouble(c, why)")
        assert len(await run.query("trouble(c, why)")) == 2


async def test_an_action_gets_its_key_and_is_not_retried_when_it_fails(fleet):
    seen = []

    async def weigh(crate):
        seen.append((bdi.current_call(), current_run()))
        raise OSError("no power")

    async with fleet.worker({"weigh": weigh}):
        run = await fleet.start(scale("idempotent"), "scale-" + fleet.task_queue)
        await run.step(send=[("crates", "a")])
        assert await believed(run, "trouble") == [("a", "no power")]
    assert seen == [((1, f"{run.header.run_id}:1", "weigh", ("a",), False), run.name)]


async def test_bad_input_is_refused_and_changes_nothing(fleet):
    async with fleet.worker():
        run = await fleet.start(scale(), clock="host")
        await run.step(at=10)
        before = await run.state()
        for bad, why in (
            (run.step(at=11, sense=[("wieght", "a", 1)]), "did you mean weight"),
            (run.step(at=9), "cannot go backwards"),
            (run.reply(7, 1.0), "no call or ask has the id 7"),
            (run.approve("weigh"), "no call of weigh is waiting"),
            (run.step(send=[("crates", os.urandom(1_900_000).hex())]), "too large for Temporal"),
        ):
            with pytest.raises(bdi.InputError, match=why):
                await bad
        handle = fleet.client.get_workflow_handle(run.name)
        await handle.signal("post", b"\x01 not a post")
        await handle.signal("post", {"not": "bytes"})
        await run.step()
        assert (await run.state()).steps == before.steps + 1


async def test_a_timeout_on_the_real_clock_stops_an_async_action(fleet):
    stopped = asyncio.Event()

    async def weigh(crate):
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    async with fleet.worker({"weigh": weigh}):
        run = await fleet.start(scale("timeout 2s"))
        await run.step(send=[("crates", "a")])
        assert await believed(run, "trouble") == [("a", "timeout")]
        await eventually(stopped.is_set)
    call, result = (r for r in await exported(run) if r.kind in ("call", "result"))
    assert result.at - call.at == pytest.approx(2)


async def test_the_late_result_of_an_aborted_call_is_recorded_and_ignored(fleet):
    began, finish = threading.Event(), threading.Event()

    def weigh(crate):
        began.set()
        return finish.wait() and 3

    async with fleet.worker({"weigh": weigh}):
        run = await fleet.start(scale())
        await run.step(send=[("crates", "a")])
        await eventually(began.is_set)
        assert 'cancel weigh("a")' in texts((await run.tell("stop")).records)
        finish.set()
        shown = []
        await run.follow(shown.append, lambda _: shown and shown[-1].kind == "late")
        assert await run.query("weight(c, k)") == []


async def test_a_call_waits_for_a_worker_that_has_its_action(fleet):
    async with fleet.worker():
        run = await fleet.start(scale(), failover=5)
        await run.step(send=[("crates", "a"), ("crates", "b")])
        await run.reply("weigh", 7)
    async with fleet.worker({"weigh": lambda crate: 8}):
        assert await believed(run, "weight", 2) == [("a", 7.0), ("b", 8.0)]


async def test_outputs_reach_the_host_in_order_and_the_end_sends_the_safe_ones(fleet):
    outputs = []
    async with fleet.worker({"weigh": len}, on_output=lambda *output: outputs.append(output)):
        run = await fleet.start(scale())
        await run.step(send=[("crates", "a")])
        handle = fleet.client.get_workflow_handle(run.name)
        await handle.cancel()
        assert await handle.result() == {"because": "cancelled in Temporal", "fault": False}
        with pytest.raises(bdi.InputError, match="has ended"):
            await run.step(sense=["stop"])
    assert outputs == [("lamp", True), ("lamp", False)]


async def test_a_model_is_asked_until_its_answer_is_sound(fleet):
    doses = iter([9, 4])

    def model(*_, **__):
        return json.dumps({"dose": [{"grams": next(doses)}]})

    async with fleet.worker(model=model):
        run = await fleet.start(bdi.loads(ADVISER), stay=False)
        await run.follow()
    records = await exported(run)
    assert [r.verdict for r in records if r.kind == "verdict"] == ["gaps", "sound"]
    assert texts(records)[-1] == "end (no plan is left)"


async def test_with_no_model_an_ask_is_unavailable_or_waits_for_its_answer(fleet):
    async with fleet.worker():
        assert await believed(await fleet.start(bdi.loads(ADVISER)), "said") == [("unavailable",)]
        run = await fleet.start(bdi.loads(ADVISER), clock="host")
        await run.step()
        assert "+dose(2)" in texts((await run.answer("Advise", '{"dose": [{"grams": 2}]}')).records)


async def test_people_decide_once_and_a_deadline_is_a_timer_of_temporals(fleet):
    paid = []
    async with fleet.worker({"refund": lambda *args: paid.append(args)}):
        run, hasty = await fleet.start(desk()), await fleet.start(desk("200ms"))
        await run.step(sense=[("claim", "A", 200), ("claim", "B", 300)])
        await hasty.step(sense=[("claim", "C", 400)])
        first, second = (await run.state()).pending
        await run.reject(second, "too old", who="kim")
        await run.approve(first, ("A", 150))
        with pytest.raises(bdi.InputError, match="not waiting for a decision"):
            await run.approve(first)
        assert await believed(run, "outcome", 2) == [("A", "refunded"), ("B", "rejected: too old")]
        assert await believed(hasty, "outcome") == [("C", "timeout")]
    assert paid == [("A", 150.0)]


async def test_a_name_is_for_one_run_at_a_time(fleet):
    name = "only-" + fleet.task_queue
    await fleet.start(scale(), name)
    with pytest.raises(TemporalError, match="already going"):
        await fleet.start(scale(), name)
    with pytest.raises(TemporalError, match="no such run"):
        await fleet.run("nobody")
    assert (await fleet.run(name)).header.agent == "Scale"


async def test_a_run_that_was_terminated_says_so_and_can_go_on_locally(fleet):
    async with fleet.worker():
        run = await fleet.start(desk())
        await run.step(sense=[("claim", "A", 200)])
        await fleet.client.get_workflow_handle(run.name).terminate()
        assert not (await run.state()).live
        for request in (run.approve(1), run.follow()):
            with pytest.raises(TemporalError, match="terminated"):
                await request
    await run.export("run.db")
    with bdi.resume("run.db", actions={"refund": lambda *_: None}) as agent:
        assert '+outcome("A", "refunded")' in texts(agent.approve(1).records)


@pytest.mark.parametrize("memory", [None, "memory.db"])
async def test_a_run_recalls_its_own_loops_and_with_a_memory_those_of_others(fleet, memory):
    async def recalled(run, topic):
        step = await run.step(sense=[("topic", topic)])
        return next(record.memories for record in step.records if record.kind == "recalled")

    async with fleet.worker(model=scholar, memory=memory):
        run = await fleet.start(bdi.loads(LIBRARY), clock="host", turnover=Turnover(updates=1))
        other = await fleet.start(bdi.loads(LIBRARY), clock="host")
        assert await recalled(run, "pump seal") == ()
        assert await recalled(run, "pump noise") == ("about pump seal",)
        assert await recalled(other, "seal") == (("about pump seal",) if memory else ())
        for known in [(), ("about pump leak",) if memory else ()]:
            tenants = await fleet.start(bdi.loads(LIBRARY), clock="host", tenant="north")
            assert await recalled(tenants, "pump leak") == known


async def test_a_member_of_a_system_can_have_a_function_of_its_own(fleet):
    program = bdi.loads(SCALE % "" + "system Line { north = Scale south = Scale }")
    async with fleet.worker({"weigh": lambda _: 1, "south.weigh": lambda _: 2}):
        run = await fleet.start(program, clock="host")
        step = await run.step(send=[("north.crates", "a"), ("south.crates", "a")])
    results = [(record.agent, record.value) for record in step.records if record.kind == "result"]
    assert results == [("north", 1.0), ("south", 2.0)]
