"""The one run of `bdi run --console`, as a `Backend`.

Inputs go to its live host, on the loop that it shares with the routes. All that looks back reads
its journal file, as another process would.
"""

from __future__ import annotations

import asyncio
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any, TypeVar

from bdi.hosts.live.host import LiveHost
from bdi.hosts.serving.backend import OutOfDate, RecordPage, Submission, Taken, is_wanted
from bdi.hosts.serving.changes import ChangeEvents, wait_at_most
from bdi.hosts.serving.programs import program_in
from bdi.hosts.serving.submitting import (
    KEY_REUSED,
    Functions,
    standing_of,
    state_of,
    take,
)
from bdi.protocol.inputs import InputError, Upgrade
from bdi.storage.journal import database
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.format import TakenRequest
from bdi.storage.journal.numbering import NumberedRecords
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.shared.layout import Principal, RunEntry, RunFilter, RunStanding
from bdi.storage.journal.shared.tokens import DEFAULT_TENANT
from bdi.storage.journal.shared.writing import KeyedRequest
from bdi.storage.journal.steering import person

T = TypeVar("T")


class SingleRun:
    """It can be served before it has its run, so that a port in use is found before any effect."""

    def __init__(self) -> None:
        self.entry: RunEntry | None = None
        self._changes = ChangeEvents()
        self._compiling = asyncio.Lock()

    def attach(self, host: LiveHost, functions: Functions) -> RunEntry:
        agent, header, earlier = host.agent, host.agent.header, host.on_step
        assert agent.journal is not None
        self._host, self._agent, self._functions = host, agent, functions
        self._path, self._numbered = agent.journal, NumberedRecords(agent.journal)
        starter = Principal(person(""), "operator", header.tenant or DEFAULT_TENANT)
        self.entry = RunEntry(header.run_id, header.agent, header.created, starter)

        def on_step() -> None:
            earlier()
            self._changes.announce(starter.tenant)

        host.on_step = on_step
        self._changes.announce(starter.tenant)
        return self.entry

    async def _do(self, work: Callable[[], T]) -> T:
        """Once the steps so far are on disk. What the work raises leaves the run as it is."""
        driver = self._agent.driver

        def guarded() -> tuple[T] | Exception:
            was_open = not driver.closed
            try:
                result = work()
            except Exception as error:
                if was_open and driver.closed:  # it was a step that failed
                    raise
                return error
            if not driver.closed and driver.releaser.writer is not None:
                driver.releaser.writer.flush()  # for --durability batch
            return (result,)

        outcome = await self._host.do(guarded)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome[0]

    async def start(self, agent: str | None, starter: Principal, id: str | None) -> RunEntry:
        raise OutOfDate("this console has one run; `bdi serve` starts others")

    async def find(self, id: str) -> RunEntry | None:
        return self.entry if self.entry and self.entry.id == id else None

    async def runs(self, wanted: RunFilter) -> list[tuple[RunEntry, RunStanding]]:
        if self.entry is None or wanted.after is not None:
            return []
        standing = standing_of(self._agent.run)
        return [(self.entry, standing)] if is_wanted(wanted, self.entry, standing) else []

    async def state(self, id: str, beliefs: bool) -> dict[str, Any]:
        assert self.entry is not None
        state = state_of(self._agent.run, self._agent.header, beliefs)
        return state | {"tenant": self.entry.starter.tenant}

    async def submit(self, id: str, submission: Submission) -> Taken:
        keyed, releaser = submission.keyed, self._agent.driver.releaser
        if isinstance(given := submission.inputs[0], Upgrade):
            async with self._compiling:  # which a run with devices does beside its scans
                while not releaser.is_ready_for(given):
                    await asyncio.sleep(0.02)

        def work() -> Taken:
            if keyed is not None and (first := self._first_answer(keyed)):
                return first
            if self._host.stopped:
                ending = self._agent.ending
                how = f"ended ({ending.because})" if ending else "stopped"
                raise OutOfDate(f"the run has {how}")
            releaser.step()  # what was recorded before is no part of this answer
            run, writer = self._agent.run, releaser.writer
            with self._agent.driver.one_commit():
                preceding = run.steps
                taken = take(self._agent, submission, self._functions)
                if keyed is not None and writer is not None and not submission.dry_run:
                    writer.remember(TakenRequest(*keyed, taken.inputs, preceding, run.steps))
            return taken

        return await self._do(work)

    def _first_answer(self, keyed: KeyedRequest) -> Taken | None:
        """Not in a thread, or a repeat could come between this look and the first's commit."""
        with Journal(self._path) as journal:
            if (first := journal.request(keyed.key)) is None:
                return None
            if first.request != keyed.request:
                raise InputError(KEY_REUSED)
            return Taken(journal.answer_to(first), first.taken, True)

    def next_change(self, tenant: str) -> asyncio.Event:
        return self._changes.next(tenant)

    def recent_journal(self, id: str, back: int, after: int | None) -> Journal:
        return Journal(self._path)

    async def records(self, id: str, after: int, limit: int, wait: float = 0.0) -> RecordPage:
        assert self.entry is not None
        change = self._changes.next(self.entry.starter.tenant)
        ended = await self._do(lambda: self._agent.ended)
        found, total = await asyncio.to_thread(self._numbered.read, after, limit)
        if found or ended or not wait:
            return RecordPage(found, total, ended)
        await wait_at_most(change, wait)
        return await self.records(id, after, limit)

    @asynccontextmanager
    async def journal(self, id: str) -> AsyncIterator[Path]:
        await self._do(lambda: None)
        with tempfile.TemporaryDirectory(prefix="bdi-") as folder:
            path = Path(folder, f"{id}.db")
            await asyncio.to_thread(self._copy_to, path)
            yield path

    def _copy_to(self, path: Path) -> None:
        """The file alone lacks what is still in its write-ahead log."""
        try:
            with (
                closing(database.open_to_read(self._path)) as source,
                closing(sqlite3.connect(path)) as copy,
            ):
                source.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            raise JournalError(self._path, "unwritable", f"cannot export it: {error}") from None

    async def program(self, agent: str) -> tuple[str, dict[str, str], str | None]:
        upgraded = self._agent.run.upgraded
        file = (upgraded and upgraded.sources.file) or self._agent.header.file
        return await asyncio.to_thread(program_in, file, agent)

    def agents(self) -> list[str]:
        return []

    async def counts(self, tenant: str) -> Mapping[str, int]:
        return {standing.status: 1 for _, standing in await self.runs(RunFilter(tenant))}

    def gauges(self) -> Mapping[str, tuple[str, float]]:
        return {}

    async def check(self) -> None:
        if self.entry is None or self._host.stopped:
            raise JournalError("the run", "busy", "it is not going")
