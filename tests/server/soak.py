"""Kill a server under load, again and again, and then check what its clients were told.

Each run has senders, who repeat an order under its idempotency key until it is acknowledged, and
a reader, who resumes the stream from the last event. Every order leads to one call of an action
that is not idempotent. Each server is forked from a process that has done the imports.
"""

import asyncio
import itertools
import multiprocessing
import os
import random
import sys
from collections import Counter
from contextlib import suppress

from bdi.cli import main
from bdi.journal import Journal, replay
from tests.server.load import Connection
from tests.server.postgres import free_port
from tests.server.rig import PATIENCE, Served, eventually

RUNS, SENDERS = 8, 2


def _serve(folder, arguments):
    os.chdir(folder)
    log = os.open("server.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.argv = ["bdi", "serve", *arguments]
    main()


class Forked(Served):
    def start(self):
        context = multiprocessing.get_context("forkserver")
        preloaded = ["bdi.commands.cli.serve", "bdi.commands.server.listening", "psycopg", __name__]
        context.set_forkserver_preload(preloaded)
        arguments = [*map(str, self.arguments), "--port", str(self.port)]
        self.process = context.Process(target=_serve, args=(self.folder, arguments))
        self.process.start()
        self.address = f"http://127.0.0.1:{self.port}"
        eventually(self._is_ready)

    def _is_ready(self):
        assert self.process.is_alive(), self.log
        with suppress(Exception):
            return self.http.get(f"{self.address}/health").status_code == 200

    def kill(self):
        self.process.kill()
        self.process.join()


def soak(folder, store, kills, postgres=None, seed=0):
    """With `postgres`, that is crashed and restarted too. Gives what was counted."""
    with Forked(folder, store, "--idle", "0.02", port=free_port()) as served:
        admin = served.client()
        runs = [admin.start("Till") for _ in range(RUNS)]
        told, streamed = asyncio.run(_load(served, runs, kills, postgres, random.Random(seed)))
        counts = Counter(kills=kills)
        for run in runs:
            counts += _check(served, run, told[run], streamed[run])
        assert "Traceback" not in served.log
    return dict(counts)


async def _load(served, runs, kills, postgres, chance):
    told, streamed = {run: {} for run in runs}, {run: [] for run in runs}
    orders, done, progress = itertools.count(1), asyncio.Event(), asyncio.Event()

    async def send(run):
        connection = Connection(served.port, served.token())
        while not done.is_set():
            order = next(orders)
            while order not in told[run]:
                status, events = 503, f"send orders {order}"
                with suppress(OSError, EOFError):
                    status, answer = await connection.post(f"{run}/inputs", order, events=events)
                assert status in (200, 503), answer
                if status == 200:
                    told[run][order] = answer["records"]
                    progress.set()
                await asyncio.sleep(chance.choice([0.02, 0.02, 0.1]))  # a pause unloads the run
        connection.close()

    async def read(run):
        connection, seen = Connection(served.port, served.token()), streamed[run]
        while not (seen and seen[-1][1]["kind"] == "end"):
            with suppress(OSError, EOFError):
                async for event in connection.events(run, seen[-1][0] if seen else 0):
                    seen.append(event)
            await asyncio.sleep(0.02)

    async def acknowledged(count):
        wanted = sum(map(len, told.values())) + count
        while sum(map(len, told.values())) < wanted:
            progress.clear()
            await asyncio.wait_for(progress.wait(), PATIENCE)

    readers = asyncio.gather(*map(read, runs))
    senders = asyncio.gather(*map(send, runs * SENDERS))
    for kill in range(kills):
        if kill % 4:  # the others come while it recovers
            await acknowledged(chance.randrange(1, 40))
        await asyncio.sleep(chance.uniform(0, 0.1))
        if postgres is not None and kill % 50 == 1:
            await asyncio.to_thread(postgres.stop)
            await asyncio.to_thread(postgres.start)
            await acknowledged(40)  # it goes on without a restart of its own
        served.kill()
        await asyncio.to_thread(served.start)
    done.set()
    await asyncio.wait_for(senders, PATIENCE)
    admin = served.client()
    for run in runs:
        await asyncio.to_thread(eventually, lambda run=run: not admin.get(run).json()["calls"])
        assert admin.post(f"{run}/cancel").status_code == 200
    await asyncio.wait_for(readers, PATIENCE)
    return told, streamed


def _check(served, run, told, streamed):
    path = served.folder / "exported.db"
    path.write_bytes(served.client().get(f"{run}/journal").content)
    assert replay(path).ok
    with Journal(path) as journal:
        sent = [value for input in journal.inputs() for _, value in getattr(input, "send", ())]
        records = list(journal.records())
    assert sorted(sent) == sorted(told), "an input was lost or taken twice"
    journaled = [(record.cycle, record.text) for record in records]
    answered = {(r["cycle"], r["text"]) for answer in told.values() for r in answer}
    assert answered <= set(journaled), "an answer had records that the journal has not"
    assert [(n, (r["cycle"], r["text"])) for n, r in streamed] == list(enumerate(journaled, 1))
    charged = Counter(effect[2] for effect in served.effects if effect[0] in run)
    results = {record.args[0]: record.error for record in records if record.kind == "result"}
    doubtful = {order for order, error in results.items() if error == "in doubt"}
    assert set(charged.values()) == {1}, "an effect was doubled"
    assert results.keys() == charged.keys() | doubtful == told.keys(), "an effect was lost"
    return Counter(inputs=len(told), records=len(records), in_doubt=len(doubtful))
