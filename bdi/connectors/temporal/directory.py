"""The runs of a namespace, as a server knows them. Nothing here outlasts the process.

Temporal's index names the runs, a moment late, and each run's `Start` says whose it is. A worker
is asked where a run stands only if its history has grown since the last time.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable

from msgspec.structs import replace

from bdi.connectors.temporal.connection import NoAnswer, TemporalError
from bdi.connectors.temporal.fleet import Fleet
from bdi.connectors.temporal.messages import Start, StatusReport
from bdi.connectors.temporal.run_client import RunClient
from bdi.protocol.inputs import InputError
from bdi.storage.journal.shared.layout import Principal, RunEntry, RunStanding
from bdi.storage.journal.shared.tokens import DEFAULT_TENANT

TERMINATED = "terminated in Temporal"
_SCAN_SECONDS = 2.0
_AT_ONCE = 16


class KnownRun:
    def __init__(self, client: RunClient, start: Start, on_change: Callable[[str], None]) -> None:
        header, (name, role) = start.header, start.starter or ("", "operator")
        starter = Principal(name, role, header.tenant or DEFAULT_TENANT)
        self.client = client
        self.entry = RunEntry(header.run_id, header.agent, header.created, starter)
        self.closed = False
        self._on_change = on_change
        self._seen: tuple[tuple[str, int], RunStanding] | None = None

    async def report(self, beliefs: bool) -> StatusReport:
        going = await self.client.find()
        report = await self.client.report(beliefs)
        if not going and report.state.status != "ended":
            state = replace(report.state, status="ended", reason=TERMINATED, live=False, pending=[])
            return replace(report, state=state, pending=[])
        return report

    async def standing(self) -> RunStanding:
        if self._seen is not None and self.closed:
            return self._seen[1]
        going = await self.client.find()
        mark = self.client.execution, self.client.history_length
        if self._seen is None or self._seen[0] != mark or not going:
            report = await self.report(False)
            now = report.state
            place = now.status, now.reason, now.fault, now.steps, now.at
            self._seen, self.closed = (mark, RunStanding(*place, None, report.pending)), not going
            self._on_change(self.entry.starter.tenant)
        return self._seen[1]


class RunDirectory:
    """`on_change` is given the tenant of a run that is seen to have moved."""

    def __init__(self, fleet: Fleet, on_change: Callable[[str], None]) -> None:
        self.known: dict[str, KnownRun] = {}  # by id
        self._fleet, self._on_change = fleet, on_change
        self._listed: set[tuple[str, str]] = set()
        self._scanned, self._scanning = -math.inf, asyncio.Lock()
        self._asking = asyncio.Semaphore(_AT_ONCE)

    async def find(self, id: str) -> KnownRun | None:
        """By its id, or by its name in Temporal, which is usually the same."""
        if id not in self.known and (named := await self.named(id)):
            return named
        if id not in self.known:
            await self._scan()
        return self.known.get(id)

    async def named(self, name: str) -> KnownRun | None:
        client = RunClient(self._fleet.client, name, "", self._fleet.patience)
        try:
            async with self._asking:
                await client.find()
                start = await client.histories.start_of(client.execution)
        except NoAnswer:
            raise
        except (TemporalError, InputError):  # there is none, or none that this bdi can read
            return None
        return self.known.setdefault(start.header.run_id, KnownRun(client, start, self._on_change))

    async def of(self, tenant: str) -> list[KnownRun]:
        """Newest first."""
        await self._scan()
        runs = [run for run in self.known.values() if run.entry.starter.tenant == tenant]
        return sorted(runs, key=lambda run: (run.entry.created, run.client.began), reverse=True)

    async def standings(self, runs: list[KnownRun]) -> list[tuple[RunEntry, RunStanding]]:
        """A run that is past its retention, or whose history does not replay, is left out."""

        async def ask(run: KnownRun) -> tuple[RunEntry, RunStanding] | None:
            try:
                async with self._asking:
                    return run.entry, await run.standing()
            except NoAnswer:
                raise
            except TemporalError:
                return None

        return [found for found in await asyncio.gather(*map(ask, runs)) if found]

    async def _scan(self) -> None:
        async with self._scanning:
            if time.monotonic() < self._scanned + _SCAN_SECONDS:
                return
            listed = await self._fleet.listed_ids()
            new = {name for name, id in listed - self._listed if id not in self.known}
            await asyncio.gather(*map(self.named, new))
            for _, id in self._listed - listed:
                if id in self.known and self.known[id].closed:  # it is past its retention
                    del self.known[id]
            self._listed, self._scanned = listed, time.monotonic()
