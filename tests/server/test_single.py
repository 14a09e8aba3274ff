"""The idempotency keys of `bdi run --console`, which are kept in the run's journal file."""

import shutil
from contextlib import asynccontextmanager
from functools import partial

import pytest

import bdi
from bdi.hosts.live.host import LiveHost
from bdi.hosts.live.opening import hosting
from bdi.hosts.serving.backend import Submission
from bdi.hosts.serving.single import SingleRun
from bdi.storage.events.lines import parse_line
from bdi.storage.journal.file_store import FileStore
from bdi.storage.journal.shared.writing import KeyedRequest
from tests.server.rig import HERE

pytestmark = pytest.mark.anyio

GAUGE = bdi.load(HERE / "programs.bdi", "Gauge")
LINES = "sense mark(1)", "sense level(60)"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def console(open_agent, **options):
    """Gives the agent, and a function that sends lines under a key. The run is left unended."""
    backend, host = SingleRun(), LiveHost(open_agent, **options)

    async def give(key, *lines):
        keyed = KeyedRequest(key, "\n".join(lines).encode())
        taken = await backend.submit("", Submission(list(map(parse_line, lines)), keyed=keyed))
        return [record.text for record in taken.records], taken.inputs, taken.repeated

    async with hosting(host) as agent:
        backend.attach(host, {})
        yield agent, give
        agent.detach()


@pytest.mark.parametrize("durability", ["step", "batch"])
async def test_a_key_is_committed_with_all_its_lines_and_outlasts_the_process(
    tmp_path, monkeypatch, durability
):
    path, commits, write = tmp_path / "run.db", [], FileStore.write
    monkeypatch.setattr(FileStore, "write", lambda s, c: commits.append(c) or write(s, c))
    async with console(partial(GAUGE.start, path), durability=durability) as (agent, give):
        await agent.step(sense=[("mark", 0)])  # in a batch it shares the request's commit
        texts, taken, repeated = await give(b"k", *LINES)
        assert (texts[0], texts[-1], taken, repeated) == ("+mark(1)", "output pump 1", 2, False)
        (commit,) = [commit for commit in commits if commit.requests]
        assert [r.text for _, records in commit.taken[-2:] for r in records] == texts
        await give(b"other", "retract mark(1)")
    async with console(partial(bdi.resume, path)) as (agent, give):
        assert await give(b"k", *LINES) == (texts, 2, True)
        assert not agent.holds("mark(1)")
    assert bdi.replay(path).ok


async def test_a_refused_request_leaves_its_key_free(tmp_path):
    async with console(partial(GAUGE.start, tmp_path / "run.db")) as (_, give):
        with pytest.raises(bdi.InputError, match="nope"):
            await give(b"k", "sense mark(1)", "sense nope")
        assert await give(b"k", "sense mark(1)") == (["+mark(1)"], 1, False)


async def test_a_stored_key_is_answered_and_after_compaction_is_not_taken_again(tmp_path):
    path = shutil.copy(HERE / "fixtures/format-2-requests.db", tmp_path)
    async with console(partial(bdi.resume, path)) as (_, give):
        texts, _, repeated = await give(b"k", *LINES)
        assert (texts[-1], repeated) == ("output pump 1", True)
    bdi.compact(path)
    async with console(partial(bdi.resume, path)) as (agent, give):
        with pytest.raises(bdi.JournalError, match="taken before"):
            await give(b"k", *LINES)
        assert not agent.holds("mark(1)")
        assert await give(b"new", "sense mark(2)") == (["+mark(2)"], 1, False)
