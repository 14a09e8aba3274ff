"""Stored runs of format 2 that hold structured values and upgrades. `stored.py` made them."""

import gzip
import json
import shutil

import pytest

import bdi
from tests.cli import shell
from tests.operating.stored import ACTIONS, HISTORIES, JOURNAL
from tests.values.shop import INK, PEN

CUP = {"item_id": "cup", "price": 4.0, "note": None}


def test_the_journal_replays_explains_and_resumes():
    shutil.copy(JOURNAL, "run.db")
    assert bdi.replay("run.db").ok
    assert bdi.status("run.db").upgrades == 2
    assert "> 1" in shell.bdi("why", "run.db", 'dear("c", "pen")').out
    refunds = []
    with bdi.resume("run.db", actions=ACTIONS | {"refund": refunds.append}) as agent:
        assert (agent.query("gift(i)"), agent.outputs) == ([{"i": CUP}], {"dearest": PEN})
        agent.approve("refund")
    assert refunds == [[PEN, INK]]
    assert bdi.replay("run.db").ok


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_the_temporal_histories_replay(anyio_backend):
    from temporalio.client import WorkflowHistory

    from bdi.connectors.temporal.worker import replay

    stored, texts, runs = json.loads(gzip.decompress(HISTORIES.read_bytes())), [], []

    def follow(workflow):
        runs.append(workflow.run_state.run)
        workflow.run_state.listeners.append(lambda _, made: texts.extend(r.text for r in made))

    for history in stored["histories"]:
        await replay(WorkflowHistory.from_json("stored", history), follow)
    assert len(runs) > 1
    assert (texts, texts.count("upgrade")) == (stored["trace"], 2)
    assert runs[-1].query("gift(i)") == [{"i": CUP}]
