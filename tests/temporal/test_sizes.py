"""Steps, records, inputs and states around Temporal's limits of size."""

import asyncio
import base64
import random
import zlib

import pytest

import bdi
from bdi.connectors.temporal import messages
from bdi.temporal import Turnover
from tests.temporal.cluster import PATIENCE
from tests.temporal.programs import believed, exported, texts

pytestmark = pytest.mark.anyio

PRESS = bdi.loads("""
agent Press {
  input jobs: String
  belief draft(n: Int, text: String)
  belief sent(n: Int, how: String)
  belief noise(latest text: String)
  output banner: String safe ""
  output lamp: Bool safe false
  action post(n: Int, text: String) : String
  commit single_minded
  desire Shown
  intend Show for Shown when true
  plan Show := true -> lamp ; t <- jobs ; t -> banner ; Show
  desire Sent(n: Int) while draft(n, _)
  achieved Sent(n) when sent(n, _)
  intend Send(n, t) for Sent(n) when draft(n, t)
  plan Send(n: Int, t: String) :=
    try { r <- do post(n, t) ; believe sent(n, "ok") } else why { believe sent(n, why) }
}
""")
SAFE = {"banner": "", "lamp": False}


def noise(size, seed=0):
    """A text that compresses to about that many bytes."""
    return base64.b64encode(random.Random(seed).randbytes(size)).decode()


async def ends_safely(fleet, run, outputs):
    await run.cancel()
    await fleet.client.get_workflow_handle(run.name).result()
    assert outputs == SAFE


@pytest.mark.slow
async def test_large_inputs_that_wait_for_one_task_are_each_taken_once(fleet):
    run, outputs, shown = await fleet.start(PRESS), {}, []
    jobs = [noise(1_400_000, seed) for seed in range(4)]
    steps = [asyncio.create_task(run.step(send=[("jobs", job)])) for job in jobs]
    await asyncio.sleep(1)

    def on_output(name, value):
        outputs[name] = value
        shown.append(value)

    async with fleet.worker(on_output=on_output):
        await asyncio.gather(*steps)
        await ends_safely(fleet, run, outputs)
    assert [shown.count(job) for job in jobs] == [1, 1, 1, 1]


@pytest.mark.slow
async def test_large_calls_of_one_step_are_spread_over_tasks(fleet):
    outputs, text = {}, noise(1_400_000)
    source = PRESS.checked.sources[next(iter(PRESS.checked.sources))]
    program = bdi.loads(source.replace("when draft(n, t)", "when draft(n, _) and noise(t)"))
    async with fleet.worker({"post": lambda n, text: ""}, on_output=outputs.__setitem__):
        run = await fleet.start(program)
        await run.step(sense=[("noise", text), *(("draft", n, "") for n in range(3))])
        assert {how for _, how in await believed(run, "sent", 3)} == {"ok"}
        assert (await run.report(True)).state.live
        await ends_safely(fleet, run, outputs)


async def test_a_record_larger_than_a_message_comes_whole(fleet):
    facts = [("noise", "é" * 1_700_000)]
    async with fleet.worker():
        run = await fleet.start(PRESS, clock="host")
        assert (await run.step(sense=facts)).records == PRESS.start().step(sense=facts).records


async def test_an_output_that_cannot_be_sent_ends_the_run_with_its_safe_outputs(fleet, monkeypatch):
    monkeypatch.setattr(messages, "MAX_PAYLOAD", 6_000)
    source = PRESS.checked.sources[next(iter(PRESS.checked.sources))]
    program = bdi.loads(source.replace("t -> banner", "u <- jobs ; t + u -> banner"))
    outputs = {}
    async with fleet.worker(on_output=outputs.__setitem__):
        run = await fleet.start(program)
        for seed in range(2):
            await run.step(send=[("jobs", noise(4_000, seed))])
        ending = await fleet.client.get_workflow_handle(run.name).result()
    assert ending["fault"] and "banner: the output is too large" in ending["because"]
    assert outputs == SAFE


async def test_a_reason_larger_than_a_result_still_completes_the_workflow(fleet):
    async with fleet.worker():
        run = await fleet.start(PRESS)
        await run.cancel("no" * 1_500_000)
        ending = await fleet.client.get_workflow_handle(run.name).result()
    assert ending["because"].startswith("nono")


@pytest.mark.slow
async def test_results_that_would_fill_a_history_leave_the_run_going(fleet):
    outputs, result, began = {}, noise(1_500_000), asyncio.Barrier(40)

    async def post(n, text):
        await began.wait()
        return result

    async with fleet.worker({"post": post}, on_output=outputs.__setitem__):
        run = await fleet.start(PRESS, failover=120)
        await run.step(sense=[("draft", n, "") for n in range(40)])
        assert {how for _, how in await believed(run, "sent", 40)} == {"ok", "in doubt"}
        await ends_safely(fleet, run, outputs)


@pytest.mark.slow
async def test_outputs_that_would_fill_a_history_give_way_to_the_safe_ones(fleet):
    source = PRESS.checked.sources[next(iter(PRESS.checked.sources))]
    burst = 't -> banner ; "-" -> banner ; ' * 40
    program, outputs = bdi.loads(source.replace("t -> banner ; ", burst)), {}
    async with fleet.worker(on_output=outputs.__setitem__):
        run = await fleet.start(program, failover=120)
        handle = fleet.client.get_workflow_handle(run.name)
        post = messages.InputBatch([run.observation(send=[("jobs", noise(1_400_000))])])
        await handle.signal(messages.POST, messages.pack(post, ""))  # `step` would fetch 75 MB
        ending = await asyncio.wait_for(handle.result(), PATIENCE)
    assert "state is too large" in ending["because"]
    assert outputs == SAFE


@pytest.mark.parametrize(("level", "other", "how"), [(1, 0, "ok"), (0, 1, "too large")])
async def test_a_history_replays_where_zlib_compresses_otherwise(
    fleet, monkeypatch, level, other, how
):
    compress = zlib.compress
    monkeypatch.setattr(messages, "MAX_PAYLOAD", 6_000)
    source = PRESS.checked.sources[next(iter(PRESS.checked.sources))]
    program = bdi.loads(source.replace("do post(n, t)", "do post(n, t + t + t + t)"))
    monkeypatch.setattr(zlib, "compress", lambda data, _: compress(data, level))
    async with fleet.worker({"post": lambda n, text: ""}):
        run = await fleet.start(program, turnover=Turnover(updates=2))
        await run.step(sense=[("draft", 1, "a" * 3_000)])
        [(_, outcome)] = await believed(run, "sent")
        await run.step()
        await run.cancel()
        shown = []
        await run.show_new(shown.append)
    assert how in outcome
    monkeypatch.setattr(zlib, "compress", lambda data, _: compress(data, other))
    assert texts(await exported(run)) == texts(shown)
