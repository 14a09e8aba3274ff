"""Histories that earlier releases wrote must still replay, or their runs would be stranded."""

import gzip
import json
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory

import bdi
from bdi.connectors.temporal.messages import VERSION, InputBatch, pack, unpack
from bdi.connectors.temporal.worker import replay
from tests.server.fixtures.make_histories import HISTORIES, LINES, OWNER

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.anyio
@pytest.mark.parametrize("version", range(1, VERSION + 1))
async def test_the_histories_of_each_version_replay(version):
    stored = json.loads(gzip.decompress((FIXTURES / f"version-{version}.json.gz").read_bytes()))
    texts = []

    def note(_, raws):
        texts.extend(bdi.Record(raw).text for raw in raws)

    for history in stored["histories"]:
        history = WorkflowHistory.from_json("stored", history)
        await replay(history, lambda run: run.run_state.listeners.append(note))
    assert len(stored["histories"]) > 1
    assert texts == stored["trace"]


def test_a_newer_or_damaged_message_is_refused_in_words():
    message = pack(InputBatch([]), "the input")
    with pytest.raises(bdi.InputError, match=f"has format {VERSION + 1}"):
        unpack(bytes([VERSION + 1]) + message[1:], InputBatch)
    with pytest.raises(bdi.InputError, match="cannot be read"):
        unpack(message[:-3], InputBatch)


@pytest.mark.anyio
async def test_the_histories_of_a_servers_run_replay_with_its_starter_and_keys():
    stored, states, texts = json.loads(gzip.decompress(HISTORIES.read_bytes())), [], []

    def follow(run):
        states.append(run.run_state)
        run.run_state.listeners.append(lambda _, made: texts.extend(r.text for r in made))

    for history in stored["histories"]:
        await replay(WorkflowHistory.from_json("stored", history), follow)
    assert len(states) > 1 and texts == stored["trace"]
    assert states[-1].start.starter == (OWNER.name, OWNER.role)
    assert list(states[-1].answers) == [line.encode() for line in LINES]
