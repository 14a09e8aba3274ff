"""The runs of a cluster, as the `Backend` of `bdi serve --temporal`.

Whose a run is and which keys it has answered are in its history, so any number of these may front
one cluster. A request is one update, which the workflow takes whole (`requests`). Temporal pushes
nothing to a client, so what others do to a run is found by polling.
"""

from __future__ import annotations

import asyncio
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import anyio.from_thread
from msgspec.structs import replace

from bdi.connectors.temporal import requests
from bdi.connectors.temporal.connection import TemporalError
from bdi.connectors.temporal.directory import TERMINATED, KnownRun, RunDirectory
from bdi.connectors.temporal.fleet import Fleet
from bdi.connectors.temporal.messages import (
    InputBatch,
    RequestOutcome,
    ServerRequest,
    pack,
    unpack,
)
from bdi.connectors.temporal.run_client import Closed, records_of
from bdi.connectors.temporal.trace_reader import POLL_PAUSES
from bdi.core import rehearse
from bdi.hosts.serving.backend import (
    NoSuchItem,
    OutOfDate,
    RecordPage,
    Submission,
    Taken,
    is_wanted,
)
from bdi.hosts.serving.changes import ChangeEvents, wait_at_most
from bdi.hosts.serving.programs import ProgramCatalog, program_in
from bdi.hosts.serving.submitting import aimed_at, call_meant
from bdi.protocol.inputs import Decide, InputError, Upgrade
from bdi.protocol.plain import plain_record
from bdi.protocol.record import Record
from bdi.storage.journal import steering
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.shared.layout import Principal, RunEntry, RunFilter, RunStanding

PATIENCE = 15.0  # then the answer is 503
_WATCH_SECONDS = 1.0  # between looks at the runs of a tenant that has a console open


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except TemporalError as error:
        raise JournalError("Temporal", "busy", str(error)) from None


class ClusterFront:
    def __init__(self, fleet: Fleet, programs: ProgramCatalog) -> None:
        self._fleet, self._programs = Fleet(fleet.client, fleet.task_queue, PATIENCE), programs
        self._run_changes, self._tenant_changes = ChangeEvents(), ChangeEvents()
        self._directory = RunDirectory(self._fleet, self._tenant_changes.announce)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watching.cancel()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            for tenant in self._tenant_changes.awaited():
                with suppress(JournalError):
                    await self.counts(tenant)

    def _run(self, id: str) -> KnownRun:
        if (run := self._directory.known.get(id)) is None:
            raise NoSuchItem("there is no such run")
        return run

    async def start(self, agent: str | None, starter: Principal, id: str | None) -> RunEntry:
        program = self._programs.named(agent)
        with _reaching():
            run = await self._directory.named(id) if id else None
            if run is None:
                name = await self._fleet.start_for(program, starter, id)
                if (run := await self._directory.named(name)) is None:
                    raise TemporalError(f"{name} was started, and cannot be found")
        if run.entry.agent != program.unit.name:
            raise InputError(f"this Idempotency-Key has started a run of {run.entry.agent}")
        self._tenant_changes.announce(starter.tenant)
        return run.entry

    async def find(self, id: str) -> RunEntry | None:
        with _reaching():
            run = await self._directory.find(id)
        return None if run is None else run.entry

    async def runs(self, wanted: RunFilter) -> list[tuple[RunEntry, RunStanding]]:
        found: list[tuple[RunEntry, RunStanding]] = []
        with _reaching():
            runs = await self._directory.of(wanted.tenant)
            if wanted.after is not None:
                ids = [run.entry.id for run in runs]
                runs = runs[ids.index(wanted.after) + 1 :] if wanted.after in ids else []
            runs = [run for run in runs if is_wanted(wanted, run.entry)]
            while runs and len(found) < wanted.limit:
                asked, runs = runs[: wanted.limit], runs[wanted.limit :]
                standings = await self._directory.standings(asked)
                found += [each for each in standings if is_wanted(wanted, *each)]
        return found[: wanted.limit]

    async def state(self, id: str, beliefs: bool) -> dict[str, Any]:
        run = self._run(id)
        with _reaching():
            report = await run.report(beliefs)
        state = report.state.as_dict() | {"tenant": run.entry.starter.tenant}
        state |= {"pending": report.pending, "goals": report.goals}
        return state | ({"beliefs": report.beliefs} if beliefs else {})

    async def submit(self, id: str, submission: Submission) -> Taken:
        run, first, keyed = self._run(id), submission.inputs[0], submission.keyed
        request = ServerRequest(*keyed) if keyed else ServerRequest()
        batch = InputBatch(list(submission.inputs), lines=list(submission.lines), request=request)
        with _reaching():
            if isinstance(first, Upgrade) and submission.dry_run:
                return await self._rehearse(run, first)
            refusal = None
            if isinstance(first, Decide):
                refusal = await self._aim(run, first, submission, batch)
            unpack(pack(batch, "the request"), InputBatch)  # or the worker could not read it
            outcome, records = await self._post(run, batch)
            if refusal is not None and outcome.refusal == requests.NOT_PERMITTED:
                raise refusal
            if outcome.refusal is not None:
                raise requests.REFUSALS.get(outcome.kind, InputError)(outcome.refusal)
            self._run_changes.announce(id)
            self._tenant_changes.announce(run.entry.starter.tenant)
            count = outcome.last - outcome.preceding
            while len(records) < count:
                records += await run.client.records(outcome.preceding + len(records))
        return Taken(list(map(plain_record, records[:count])), outcome.taken, outcome.repeated)

    async def _aim(
        self, run: KnownRun, given: Decide, submission: Submission, batch: InputBatch
    ) -> InputError | None:
        """Have the batch name the call that may be decided, or give why there is none.

        It is sent all the same, since it may repeat a request that was taken.
        """
        assert batch.request is not None
        batch.entries = [replace(given, args=None)]
        try:
            if call := call_meant((await run.client.report(False)).pending, given):
                batch.entries = [aimed_at(call, given, submission)]
                batch.request.permitted = call.id, call.needs
        except InputError as error:
            return error
        return None

    async def _post(self, run: KnownRun, batch: InputBatch) -> tuple[RequestOutcome, list[Record]]:
        """With the first of its records, if the receipt has them."""
        try:
            while True:  # while the history turns over, there is no outcome
                receipt = await run.client.post(batch)
                if receipt.refusal is not None:
                    raise InputError(receipt.refusal)
                if (outcome := receipt.outcome) is not None:
                    skipped = outcome.preceding - receipt.page.first
                    return outcome, records_of(receipt.page)[skipped:] if skipped >= 0 else []
        except Closed:
            run_state = (await run.client.copy()).run_state
            if outcome := requests.earlier_outcome(run_state, batch):
                return outcome, []
            ending = run_state.run.ending
            because = ending.because if ending else TERMINATED
            raise OutOfDate(f"the run has ended ({because})") from None

    async def _rehearse(self, run: KnownRun, given: Upgrade) -> Taken:
        copy = (await run.client.copy()).run_state.run
        if copy.ended and copy.ending is not None:
            raise OutOfDate(f"the run has ended ({copy.ending.because})")
        admitted = await asyncio.to_thread(steering.addressed, copy, given, copy.now)
        return Taken(list(map(plain_record, await asyncio.to_thread(rehearse, copy, admitted))), 1)

    async def records(self, id: str, after: int, limit: int, wait: float = 0.0) -> RecordPage:
        run, deadline, pause = self._run(id), time.monotonic() + wait, POLL_PAUSES[0]
        steps = None
        with _reaching():
            while True:
                change = self._run_changes.next(id)
                page = await run.client.page(after)
                total, ended = page.standing.records, page.standing.ended
                if after < total:
                    found = records_of(page) or await run.client.records(after)
                    if page.continued:  # later executions have more
                        total += 1
                    return RecordPage(list(map(plain_record, found[:limit])), total, ended)
                left, now = deadline - time.monotonic(), (page.standing.now, page.standing.cycle)
                if ended or left <= 0 or steps not in (None, now):
                    return RecordPage([], total, ended or not await run.client.find())
                await wait_at_most(change, min(pause, left))
                steps, pause = now, min(2 * pause, POLL_PAUSES[1])

    def next_change(self, tenant: str) -> asyncio.Event:
        return self._tenant_changes.next(tenant)

    @asynccontextmanager
    async def journal(self, id: str) -> AsyncIterator[Path]:
        with tempfile.TemporaryDirectory(prefix="bdi-") as folder:
            yield await self._export(id, folder)

    async def _export(self, id: str, folder: str) -> Path:
        client, path = self._run(id).client, Path(folder, "run.db")
        with _reaching():
            await client.find()
            await client.histories.export(client.execution, path)
        return path

    def recent_journal(self, id: str, back: int, after: int | None) -> Journal:
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        with tempfile.TemporaryDirectory(prefix="bdi-") as folder:
            path = anyio.from_thread.run(self._export, id, folder)
            with closing(sqlite3.connect(path)) as exported:
                exported.backup(copy)
        return Journal(f"run {id}", copy)

    async def program(self, agent: str) -> tuple[str, dict[str, str], str | None]:
        offered = self._programs.offered.get(agent)
        return await asyncio.to_thread(program_in, offered.path if offered else None, agent)

    def agents(self) -> list[str]:
        return list(self._programs.offered)

    async def counts(self, tenant: str) -> Mapping[str, int]:
        with _reaching():
            standings = await self._directory.standings(await self._directory.of(tenant))
        return Counter(standing.status for _, standing in standings)

    def gauges(self) -> Mapping[str, tuple[str, float]]:
        return {"runs_known": ("Runs of the namespace that are known.", len(self._directory.known))}

    async def check(self) -> None:
        with _reaching():
            if not await self._fleet.has_workers():
                raise TemporalError(f"no worker serves {self._fleet.task_queue}")
