"""Inputs a second on Temporal beside a bare workflow, and what a waiting run costs.

    python -m benchmarks.fleet [--runs 2000] [--updates 300] [--batched 20000]

It starts a development server of its own, so `temporal` must be on PATH. Each worker is a
process, and its memory is read from /proc, which needs Linux.
"""

import argparse
import asyncio
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import Worker

import bdi
from bdi.temporal import Fleet
from tests.temporal.cluster import BINARY, MISSING, Server, WorkerProcess
from tests.temporal.programs import COUNTER

DESK = Path(__file__).parents[1] / "examples" / "refund_desk" / "desk.bdi"
ROUNDS = 3


@workflow.defn(sandboxed=False)
class Bare:
    total = 0

    @workflow.run
    async def run(self):
        await workflow.wait_condition(lambda: False)

    @workflow.update
    def add(self, number):
        self.total += number
        return self.total


async def serve_bare(address):
    await Worker(await Client.connect(address), task_queue="bare", workflows=[Bare]).run()


async def rate(count, work):
    began = time.perf_counter()
    await work
    return count / (time.perf_counter() - began)


async def repeat(count, request):
    await request()
    return await rate(count, _in_turn(count, request))


async def _in_turn(count, request):
    for _ in range(count):
        await request()


async def one_round(fleet, number, options):
    bare = await fleet.client.start_workflow(Bare.run, id=f"bare-{number}", task_queue="bare")
    program = bdi.loads(COUNTER)
    single, batched = await fleet.start(program), await fleet.start(program)
    inputs = [batched.observation(send=[("parts", 1)])] * options.batched
    rates = {
        "a bare workflow, one update at a time": await repeat(
            options.updates, lambda: bare.execute_update(Bare.add, 1)
        ),
        "a run, one input at a time": await repeat(
            options.updates, lambda: single.step(send=[("parts", 1)])
        ),
        "a run, inputs in batches": await rate(len(inputs), batched.feed(inputs)),
    }
    assert await batched.query("total(n)") == [{"n": len(inputs)}]
    return rates


async def throughput(server, options):
    fleet = Fleet(await Client.connect(server.address), "inputs")
    command = [sys.executable, "-m", "benchmarks.fleet", "--serve-bare", server.address]
    with subprocess.Popen(command) as bare, WorkerProcess(server.address, "inputs", server.folder):
        try:
            rounds = [await one_round(fleet, number, options) for number in range(ROUNDS)]
        finally:
            bare.kill()
    for name in rounds[0]:
        rates = [each[name] for each in rounds]
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
        print(f"{name}: {statistics.median(rates):,.0f} a second ({spread})", flush=True)


def resident(worker):
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024


def processor_seconds(worker):
    ticks = Path(f"/proc/{worker.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / 100


async def waiting_runs(server, count, cached):
    """Refund desks, each with one claim that waits for a person."""
    queue, program, few = f"waiting-{cached}", bdi.load(DESK), asyncio.Semaphore(16)
    fleet = Fleet(await Client.connect(server.address), queue, patience=600)

    async def begin():
        async with few:
            run = await fleet.start(program)
            await run.step(sense=[("claim", "B2", 250)])
            assert run.standing.status == "awaiting a person"
            return run

    with WorkerProcess(server.address, queue, server.folder, "--cached-runs", cached) as worker:
        first = await begin()
        memory, seconds = resident(worker), processor_seconds(worker)
        runs = await asyncio.gather(*(begin() for _ in range(count)))
        grown, spent = resident(worker) - memory, processor_seconds(worker) - seconds
        print(
            f"{count:,} waiting runs, {min(cached, count):,} cached: the worker has "
            f"{(memory + grown) / 1e6:.0f} MB, from {memory / 1e6:.0f} MB with one; "
            f"{grown / min(cached, count) / 1e3:.0f} kB a cached run; "
            f"{spent / count * 1e3:.1f} ms of its CPU to start one and bring its claim"
        )
        seconds = processor_seconds(worker)
        await asyncio.sleep(5)
        print(f"  idle: {(processor_seconds(worker) - seconds) / 5:.1%} of a core")
        if cached < count:
            oldest, seconds = iter(runs), processor_seconds(worker)
            woken = min(100, count - cached)
            pace = await rate(woken, _in_turn(woken, lambda: next(oldest).step()))
            each = (processor_seconds(worker) - seconds) / woken
            print(f"  an input to an uncached run: {1e3 / pace:.0f} ms, {each * 1e3:.1f} ms of CPU")
    history = await fleet.client.get_workflow_handle(first.name).fetch_history()
    size = sum(event.ByteSize() for event in history.events)
    print(f"  one history: {len(history.events)} events, {size / 1e3:.1f} kB", flush=True)


def database_size(folder):
    return sum(file.stat().st_size for file in Path(folder).glob("temporal.db*"))


async def measure(options):
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        await throughput(server, options)
        before = database_size(folder)
        await waiting_runs(server, options.runs, options.runs + 1)
        stored = (database_size(folder) - before) / options.runs
        print(f"  the server's database: {stored / 1e3:.0f} kB a run")
        await waiting_runs(server, options.runs, max(options.runs // 10, 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=2_000)
    parser.add_argument("--updates", type=int, default=300)
    parser.add_argument("--batched", type=int, default=20_000)
    parser.add_argument("--serve-bare", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if BINARY is None:
        sys.exit(MISSING)
    asyncio.run(serve_bare(options.serve_bare) if options.serve_bare else measure(options))


if __name__ == "__main__":
    main()
