"""Makes the fixtures of `test_stored.py`. Run it only while their formats are unreleased:

python -m tests.operating.stored
"""

import asyncio
import gzip
import json
import re
import tempfile
from pathlib import Path

import bdi
from tests.temporal.cluster import Server
from tests.temporal.programs import texts
from tests.values.shop import SHOP, order

FIXTURES = Path(__file__).with_name("fixtures")
JOURNAL = FIXTURES / "format-2-upgraded.db"
HISTORIES = FIXTURES / "version-2-upgraded.json.gz"

STRICTER = SHOP.replace("i.price > 100", "i.price > 1")
WIDER = STRICTER.replace("  input wanted", "  belief gift(item: Item)\n  input wanted")
ACTIONS = {"fetch": lambda id, hint: order(id), "refund": lambda items: None}


def moves():
    """Structured values stand in beliefs, an output and a pending call at both upgrades."""
    yield "step", {"at": 1, "sense": [("order", "b", order("b"))], "send": [("wanted", ["a"])]}
    yield "upgrade", {"program": bdi.loads(STRICTER), "who": "operator"}
    yield "step", {"at": 2, "sense": [("order", "c", order("c")), ("tag", None)]}
    yield "upgrade", {"program": bdi.loads(WIDER), "who": "operator"}
    yield "step", {"at": 3, "sense": [("gift", {"item_id": "cup", "price": 4})]}


def write_journal():
    JOURNAL.unlink(missing_ok=True)
    agent = bdi.loads(SHOP).start(JOURNAL, actions=ACTIONS)
    for number, (method, arguments) in enumerate(moves()):
        getattr(agent, method)(**arguments)
        if number == 1:  # so that one upgrade is in a snapshot, and the other in a step
            agent.compact()
    agent.detach()


async def write_histories(address):
    from bdi.temporal import Turnover, connect

    fleet = await connect(address, task_queue="stored")
    async with fleet.worker(ACTIONS):
        run = await fleet.start(bdi.loads(SHOP), clock="host", turnover=Turnover(updates=2))
        trace = []
        for method, arguments in moves():
            trace += texts((await getattr(run, method)(**arguments)).records)
        trace += texts((await run.cancel()).records)
        await run.follow()
    await store_histories(HISTORIES, fleet.client, run.name, trace)


async def store_histories(path, client, name, trace):
    histories, execution = [], None
    while execution != "":
        history = await client.get_workflow_handle(name, run_id=execution).fetch_history()
        histories.insert(0, history.to_json_dict())
        began = history.events[0].workflow_execution_started_event_attributes
        execution = began.continued_execution_run_id
    stored = json.dumps({"histories": histories, "trace": trace})
    stored = re.sub(r'"\d+@[^"]*"', '"worker"', stored)  # identities, which name the machine
    path.write_bytes(gzip.compress(stored.encode(), mtime=0))


if __name__ == "__main__":
    write_journal()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        asyncio.run(write_histories(server.address))
