"""Killed workers, a restarted server, and long runs. Every process is real."""

import asyncio
import json
from collections import Counter
from pathlib import Path

import pytest

import bdi
from bdi.temporal import connect
from tests.cli import shell
from tests.temporal.cluster import BINARY, MISSING, Server, WorkerProcess, wait_for
from tests.temporal.programs import COUNTER, DESK, believed, eventually, executions, exported

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

CASES = Path(__file__).parents[3] / "shared" / "conformance" / "cases"
RUNS, ORDERS = 200, 3

PAYER = """
agent Payer {
  input orders: Int
  belief paid(order: Int, how: String)
  action look_up(order: Int) : Int idempotent
  action pay(order: Int)
  commit single_minded
  desire Paid
  intend Pay(1) for Paid when true
  plan Pay(n: Int) :=
    o <- orders ; p <- do look_up(o) ;
    try { do pay(p) ; believe paid(o, "done") } else why { believe paid(o, why) } ;
    if n < 3 { Pay(n + 1) }
}
"""

# An action takes effect, and then stays under way for as long as a file says so.
HOST = """
    import os, time
    import bdi

    def _take_effect(action):
        with open("effects", "a") as file:
            file.write(f"{action} {bdi.current_call().key} {os.getpid()}\\n")
        while os.path.exists(f"hold-{os.getpid()}-{action}"):
            time.sleep(0.05)

    def look_up(order):
        _take_effect("look_up")
        return order

    def pay(order):
        _take_effect("pay")

    def refund(order, amount):
        _take_effect("refund")
"""


def effects():
    path = Path("effects")
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


@pytest.mark.skipif(BINARY is None, reason=MISSING)
async def test_two_hundred_runs_survive_a_killed_worker_and_a_restarted_server(tmp_path):
    flags = "--host", shell.write("host.py", HOST)
    with (
        Server(tmp_path) as server,
        WorkerProcess(server.address, "pay", tmp_path, *flags) as doomed,
        WorkerProcess(server.address, "pay", tmp_path, *flags),
    ):
        fleet = await connect(server.address, task_queue="pay", patience=240)
        program, acknowledged, few = bdi.loads(PAYER), Counter(), asyncio.Semaphore(25)

        async def order(run):
            for number in range(ORDERS):
                async with few:
                    await run.step(send=[("orders", number)])
                acknowledged[run.name] += 1

        def held(action):
            mine = [action, str(doomed.process.pid)]
            return {key for name, key, pid in effects() if [name, pid] == mine}

        runs = [await fleet.start(program, stay=False, failover=10) for _ in range(RUNS)]
        Path(f"hold-{doomed.process.pid}-pay").touch()
        ordering = asyncio.gather(*map(order, runs))
        await eventually(lambda: len(held("pay")) >= 5)
        before = held("look_up")
        Path(f"hold-{doomed.process.pid}-look_up").touch()
        await eventually(lambda: len(held("look_up") - before) >= 3)
        doomed.kill()
        await eventually(lambda: acknowledged.total() >= RUNS * ORDERS // 2)
        server.kill()
        assert acknowledged.total() < RUNS * ORDERS
        await asyncio.to_thread(server.start)
        await ordering

        doubted, done = set(), set()
        for number, run in enumerate(runs):
            await run.follow()
            records = await exported(run, f"{number}.db")
            assert records[-1].text == "end (no plan is left)"
            assert [r.args[0] for r in records if r.kind == "believe"] == list(range(ORDERS))
            for result in (r for r in records if r.kind == "result" and r.action == "pay"):
                assert result.error in (None, "in doubt")
                (doubted if result.error else done).add(f"{run.header.run_id}:{result.id}")

    payments = Counter(key for action, key, _ in effects() if action == "pay")
    assert set(payments.values()) == {1}
    assert done <= payments.keys() <= done | doubted
    assert held("pay") <= doubted
    assert max(Counter(key for action, key, _ in effects() if action == "look_up").values()) > 1


def test_an_approval_waits_out_a_time_with_no_worker(server, queue, tmp_path):
    where = "--temporal", server.address, "--task-queue", queue
    flags = "--host", shell.write("host.py", HOST)
    program = shell.write("desk.bdi", DESK % ("1h", "timeout 5s"))
    with WorkerProcess(server.address, queue, tmp_path, *flags):
        shell.bdi("run", program, *where, "--name", queue, "--wait", "--detach")
        assert shell.bdi("tell", queue, 'claim("A", 200), claim("B", 300)', *where).status == 0
        wait_for(lambda: "awaiting a person" in shell.bdi("status", queue, *where).out, "a call")

    def state():
        return json.loads(shell.bdi("status", queue, "--json", "--beliefs", *where).out)

    assert "no worker answered" in shell.bdi("approve", queue, "1", *where).err
    assert "not waiting for a decision" in shell.bdi("reject", queue, "1", *where).err
    stopped = state()
    assert (stopped["status"], stopped["live"], stopped["queued"]) == (
        "awaiting a person",
        False,
        1,
    )
    assert effects() == []

    # The approval is now older than the action's timeout, which must not count against it.
    with WorkerProcess(server.address, queue, tmp_path, *flags):
        wait_for(lambda: len(state()["beliefs"]) == 3, "the first refund")
        assert shell.bdi("approve", queue, *where).status == 0
        wait_for(lambda: len(state()["beliefs"]) == 4, "the second refund")
        assert [b["args"][1] for b in state()["beliefs"][2:]] == ["refunded", "refunded"]
    assert len(effects()) == 2


async def test_twenty_thousand_inputs_cross_continuations_and_replay(fleet, server, tmp_path):
    program = bdi.loads(COUNTER)
    with WorkerProcess(server.address, fleet.task_queue, tmp_path):
        run = await fleet.start(program, clock="host")
        inputs = [run.observation(at=n, send=[("parts", 1)]) for n in range(20_000)]
        for input in inputs[:600]:
            await run.feed([input])
        await run.feed(inputs[600:])
        assert await believed(run, "total") == [(20_000,)]
    lengths = await executions(fleet, run)
    assert len(lengths) >= 4
    assert max(lengths) < 5_000
    local = program.start()
    assert await exported(run) == [r for input in inputs for r in local.feed(input).records]
    with bdi.resume("exported.db") as agent:
        assert "+total(20001)" in [r.text for r in agent.step(send=[("parts", 1)]).records]


@pytest.mark.skipif(not CASES.is_dir(), reason="the conformance cases are not beside the checkout")
def test_every_conformance_case_gives_its_local_trace(server, queue, tmp_path):
    cases = sorted(CASES.glob("*.bdi"))
    assert cases
    with WorkerProcess(server.address, queue, tmp_path):
        for case in cases:
            command = "run", case, "--events", case.with_suffix(".events"), "--json"
            local = shell.bdi(*command)
            remote = shell.bdi(*command, "--temporal", server.address, "--task-queue", queue)
            assert local.out
            assert (remote.status, remote.out) == (local.status, local.out), case.name
