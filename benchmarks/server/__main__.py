"""Measure `bdi serve`, a process of its own, over HTTP on loopback.

    python -m benchmarks.server [chat] [waiting] [inputs] [kills] [--postgres]

`--postgres` starts a PostgreSQL in a temporary folder. Memory and CPU time are read from /proc.
"""

import argparse
import asyncio
import json
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.server.load import Connection
from tests.server.postgres import Postgres
from tests.server.rig import Served
from tests.server.soak import soak

USERS, TURNS, MODEL_SECONDS = 100, 3, 1.0
WAITING, QUIET_SECONDS = 10_000, 30
RUNS, SENDERS, INPUTS = 200, 50, 20_000
KILLS = 200


def cpu_seconds(served):
    fields = Path(f"/proc/{served.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(served):
    status = Path(f"/proc/{served.process.pid}/status").read_text()
    return round(int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6)


async def slow_model(reader, writer):
    """An OpenAI-compatible server that takes a second over each answer."""
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": "Hi"},
    }
    body = json.dumps({"id": "1", "model": "slow", "choices": [choice]}).encode()
    try:
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            await asyncio.sleep(MODEL_SECONDS)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n")
            writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    except (EOFError, OSError, asyncio.CancelledError):
        writer.close()


async def chat(folder, store):
    """Each user starts a run, and says the next thing once the reply has come on its stream."""
    model = await asyncio.start_server(slow_model, "127.0.0.1", 0, backlog=USERS)
    url = f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"
    with Served(folder, store, "--model", "slow", "--model-url", url) as served:
        tokens = [served.token("user", f"user {n}") for n in range(USERS)]

        async def talk(token):
            connection = Connection(served.port, token)
            run = await connection.start("Shop")
            events = Connection(served.port, token).events(run)
            for turn in range(TURNS):
                status, _ = await connection.post(f"{run}/inputs", events=f'say "turn {turn}"')
                assert status == 200
                while (await anext(events))[1]["kind"] != "said":
                    pass
            await events.aclose()

        began, cpu = time.perf_counter(), cpu_seconds(served)
        await asyncio.gather(*map(talk, tokens))
        seconds = time.perf_counter() - began
        return {"seconds": round(seconds, 2), "server_cpu": round(cpu_seconds(served) - cpu, 2)}


async def waiting(folder, store):
    """Half of the runs wait for an approver, and half for a timer an hour away."""
    with Served(folder, store) as served:
        kinds = iter(
            [("Desk", 'sense claim("A", 500)'), ("Alarm", "send seconds 3600")] * (WAITING // 2)
        )

        async def fill():
            connection = Connection(served.port, served.token())
            for agent, events in kinds:
                run = await connection.start(agent)
                assert (await connection.post(f"{run}/inputs", events=events))[0] == 200

        began = time.perf_counter()
        await asyncio.gather(*(fill() for _ in range(SENDERS)))
        made, cpu = time.perf_counter() - began, cpu_seconds(served)
        await asyncio.sleep(QUIET_SECONDS)
        share = (cpu_seconds(served) - cpu) / QUIET_SECONDS
        return {
            "made_in_seconds": round(made, 1),
            "peak_megabytes": peak_megabytes(served),
            "percent_of_a_core": round(100 * share, 2),
        }


async def inputs(folder, store):
    """Each input is a reading under an idempotency key. A sender waits for each answer."""
    with Served(folder, store) as served:
        first = Connection(served.port, served.token())
        runs = [await first.start("Gauge") for _ in range(RUNS)]
        numbers, waits = iter(range(1, INPUTS + 1)), []

        async def send():
            connection = Connection(served.port, served.token())
            for n in numbers:
                sent, events = time.perf_counter(), f"sense level({n % 101})"
                status, _ = await connection.post(f"{runs[n % RUNS]}/inputs", n, events=events)
                assert status == 200
                waits.append(time.perf_counter() - sent)

        began, cpu = time.perf_counter(), cpu_seconds(served)
        await asyncio.gather(*(send() for _ in range(SENDERS)))
        seconds = time.perf_counter() - began
        waits.sort()
        return {
            "a_second": round(INPUTS / seconds),
            "median_ms": round(1000 * waits[INPUTS // 2], 1),
            "p99_ms": round(1000 * waits[INPUTS * 99 // 100], 1),
            "server_cpu_ms_each": round(1000 * (cpu_seconds(served) - cpu) / INPUTS, 3),
        }


def main():
    cases = {"chat": chat, "waiting": waiting, "inputs": inputs}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(cases)}, kills")
    parser.add_argument("--postgres", action="store_true")
    given = parser.parse_args()
    with ExitStack() as cleanup:
        postgres = cleanup.enter_context(Postgres()) if given.postgres else None
        for name in given.cases or [*cases, "kills"]:
            store = postgres and postgres.new_database()
            with tempfile.TemporaryDirectory() as folder:
                if name == "kills":
                    figures = soak(folder, store, KILLS, postgres)
                else:
                    figures = asyncio.run(cases[name](folder, store))
            print(name, json.dumps(figures | {"load": round(os.getloadavg()[0], 1)}), flush=True)


if __name__ == "__main__":
    main()
