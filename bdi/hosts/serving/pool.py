"""The runs of a store, as a `Backend`. A run that waits is only rows, and perhaps a timer here.

    stored -> loading -> loaded -> leaving -> stored

A request or a timer loads a run. It leaves when it has ended or been idle, or when a commit has
failed. One task takes it through all of that, and holds its `_Residence` meanwhile; so a run is
never in memory twice, and whoever finds it leaving waits and loads it again.

Nothing here blocks the event loop for long: steps, reads and commits each have their threads.
"""

from __future__ import annotations

import asyncio
import logging
import math
import tempfile
import time
import weakref
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from bdi.hosts.agent import Agent
from bdi.hosts.live.commits import GroupCommit
from bdi.hosts.serving.backend import RecordPage, Submission, Taken
from bdi.hosts.serving.loaded import LoadedRun, NewRun, RunServices, StoredRun, Unloaded, rebuilt
from bdi.hosts.serving.programs import ProgramCatalog, program_in
from bdi.hosts.serving.step_threads import StepThreads
from bdi.hosts.serving.submitting import KEY_REUSED, state_of, take
from bdi.protocol.inputs import InputError
from bdi.protocol.plain import plain_record
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.format import new_header
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.shared.database import Database
from bdi.storage.journal.shared.layout import Principal, RunEntry, RunFilter, RunStanding
from bdi.storage.journal.shared.reading import FirstAnswer, StoreReader
from bdi.storage.journal.shared.writing import write_group
from bdi.support.redaction import reason_for

T = TypeVar("T")

IDLE_SECONDS = 10.0
MAX_LOADED = 1_000  # beyond so many, runs that wait are unloaded at once
GRACE_SECONDS = 10.0  # for the actions under way when the server stops
PASSING = ("unreadable", "unwritable", "busy")  # the problems that are worth another try

_LEAD_SECONDS = 0.25  # a run is loaded so long before its timer
_RETRY_SECONDS = 2.0  # also between looks for what other servers have written or left
_KNOWN_ENTRIES = 20_000

log = logging.getLogger("bdi.server")


class _Residence:
    def __init__(self) -> None:
        self.run: LoadedRun | None = None
        self.failure: Exception | None = None
        self.settled = asyncio.Event()  # it is loaded, or could not be
        self.gone = asyncio.Event()
        self.arriving = 0  # requests that wait for it to be loaded


class RunPool:
    def __init__(
        self,
        database: Database,
        programs: ProgramCatalog,
        services: RunServices,
        idle: float = IDLE_SECONDS,
        most_loaded: int = MAX_LOADED,
    ) -> None:
        self._database, self._reader = database, StoreReader(database)
        self._programs, self._services = programs, services
        self._idle, self._most_loaded = idle, most_loaded
        self._commits = GroupCommit(write_group)
        self._offload = StepThreads().run
        self._read_threads = ThreadPoolExecutor(8, "bdi read")
        self._rebuild_threads = ThreadPoolExecutor(8, "bdi rebuild")
        self._residences: OrderedDict[str, _Residence] = OrderedDict()  # least recently used first
        self._entries: OrderedDict[str, RunEntry] = OrderedDict()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._changes = weakref.WeakValueDictionary[str, asyncio.Event]()
        self._tenant_changes = weakref.WeakValueDictionary[str, asyncio.Event]()
        self._damaged: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._occupied = asyncio.Event()
        self._waking = asyncio.Semaphore(16)  # many timers at one instant load their runs in turn
        self._loads = 0
        self._closing = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving the block lets go of every run, without ending any."""
        await self._rebuild(self._programs.compile)
        await self._set_timers(math.inf)
        chores = [self._unload_idle(), *([self._adopt()] if self._database.shared else [])]
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield
        finally:
            self._closing = True
            for each in (*tasks, *self._timers.values()):
                each.cancel()  # type: ignore[attr-defined]
            deadline = time.monotonic() + GRACE_SECONDS
            while self._residences:
                for run in [each.run for each in self._residences.values() if each.run]:
                    if run.seconds_until_due != 0 or time.monotonic() > deadline:
                        run.host.stop()
                await asyncio.sleep(0.01)

    # Threads

    async def _read(self, read: Callable[..., T], *args: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._read_threads, read, *args)

    async def _rebuild(self, work: Callable[..., T], *args: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._rebuild_threads, work, *args)

    def _spawn(self, work: Any) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    # Loading and unloading

    async def _do(
        self, id: str, work: Callable[[LoadedRun, Agent], T], new: NewRun | None = None
    ) -> T:
        while True:
            residence = self._residences.get(id) or self._admit(id, new)
            self._residences.move_to_end(id)
            if not residence.settled.is_set():
                residence.arriving += 1
                try:
                    await residence.settled.wait()
                finally:
                    residence.arriving -= 1
            if residence.failure is not None:
                raise residence.failure
            if (run := residence.run) is not None:
                with suppress(Unloaded):
                    return await run.do(partial(work, run))
            await residence.gone.wait()
            if new is not None and await self.find(id):
                new = None

    def _admit(self, id: str, new: NewRun | None = None) -> _Residence:
        if self._closing:
            raise JournalError(f"run {id}", "busy", "the server is stopping")
        if timer := self._timers.pop(id, None):
            timer.cancel()
        if len(self._residences) >= self._most_loaded:
            self._make_room()
        residence = self._residences[id] = _Residence()
        self._occupied.set()
        self._spawn(self._reside(id, residence, new))
        return residence

    def _claim(self, id: str) -> StoredRun:
        if not self._database.claim(id):
            raise JournalError(f"run {id}", "busy", "another server has it at present")
        return rebuilt(self._reader, self._programs, id)

    async def _reside(self, id: str, residence: _Residence, new: NewRun | None) -> None:
        due: float | None = None

        def ready() -> None:
            residence.run = run
            residence.settled.set()
            self._announce(id)

        try:
            source = await self._rebuild(self._claim, id) if new is None else new
            run = LoadedRun(source, self._database, self._services, self._commits, self._offload)
            del source
            run.host.on_step = partial(self._announce, id)
            self._loads += 1
            self._damaged.discard(id)
            await run.serve(ready)
            if run.host.failure is not None and not run.journal.durable.ended:
                raise run.host.failure
            due = run.next_due()
        except Exception as error:
            due = self._note_failure(id, error)
            if not residence.settled.is_set():
                residence.failure = error
        residence.run = None
        if self._database.shared and residence.failure is None:
            with suppress(JournalError):
                await self._rebuild(self._database.release, id)
        del self._residences[id]
        residence.settled.set()
        residence.gone.set()
        if due is not None:
            self._wake_in(id, due)

    def _note_failure(self, id: str, error: Exception) -> float | None:
        """Gives the seconds after which to try again, if that may help."""
        problem = error.problem if isinstance(error, JournalError) else None
        if problem == "busy":
            return None  # its owner looks after it, and else `_adopt` does
        log.warning("%s", error if problem else f"run {id}: {reason_for(error)}")
        if problem in PASSING:
            return _RETRY_SECONDS
        self._damaged.add(id)
        return None

    def _unload(self, residence: _Residence, margin: float) -> bool:
        run = residence.run
        if run is None or residence.arriving or run.host.stopped:
            return False
        if (due := run.seconds_until_due) is not None and due <= margin:
            return False
        run.host.stop()
        return True

    def _make_room(self) -> None:
        for id, residence in list(islice(self._residences.items(), 64)):
            self._residences.move_to_end(id)
            if self._unload(residence, 4 * _LEAD_SECONDS):
                return

    async def _unload_idle(self) -> None:
        while True:
            await self._occupied.wait()
            await asyncio.sleep(self._idle / 4)
            since = time.monotonic() - self._idle
            for residence in list(self._residences.values()):
                if residence.run is not None and residence.run.used < since:
                    self._unload(residence, max(self._idle, 2 * _LEAD_SECONDS))
            if not self._residences:
                self._occupied.clear()

    # Timers

    def _wake_in(self, id: str, seconds: float) -> None:
        if self._closing or id in self._residences or id in self._damaged:
            return
        if earlier := self._timers.get(id):
            earlier.cancel()
        delay = min(max(seconds - _LEAD_SECONDS, 0.0), 86_400.0)
        self._timers[id] = asyncio.get_running_loop().call_later(delay, self._ring, id)

    def _ring(self, id: str) -> None:
        self._spawn(self._wake(id))

    async def _wake(self, id: str) -> None:
        async with self._waking:
            self._timers.pop(id, None)
            if id not in self._residences and not self._closing and await self._is_stored(id):
                with suppress(Exception):  # `_reside` has reported it
                    await self._do(id, lambda *_: None)

    async def _is_stored(self, id: str) -> bool:
        """A new run whose first commit failed is not."""
        try:
            return await self.find(id) is not None
        except JournalError:
            self._wake_in(id, _RETRY_SECONDS)
            return False

    async def _set_timers(self, before: float) -> None:
        for id, due in await self._read(self._reader.due, before):
            self._wake_in(id, due - time.time())

    async def _adopt(self) -> None:
        """Take the runs that are due, and whose server may be gone."""
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(JournalError):
                await self._set_timers(time.time())

    # The backend

    async def start(self, agent: str | None, starter: Principal, id: str | None) -> RunEntry:
        program = self._programs.named(agent)
        name = program.unit.name
        if id is None or (entry := await self.find(id)) is None:
            header = new_header(
                program.checked, name, tenant=starter.tenant, file=program.path, run_id=id
            )
            entry = RunEntry(header.run_id, name, header.created, starter)
            new = NewRun(program, header, entry)
            await self._do(entry.id, lambda _, agent: agent.run.started or agent.poll(), new)
        if entry.agent != name:
            raise InputError(f"this Idempotency-Key has started a run of {entry.agent}")
        return self._remember(entry)

    def _remember(self, entry: RunEntry) -> RunEntry:
        self._entries[entry.id] = entry
        if len(self._entries) > _KNOWN_ENTRIES:
            self._entries.popitem(last=False)
        return entry

    async def find(self, id: str) -> RunEntry | None:
        if (entry := self._entries.get(id)) is not None:
            return entry
        entry = await self._read(self._reader.find, id)
        return entry and self._remember(entry)

    async def runs(self, wanted: RunFilter) -> list[tuple[RunEntry, RunStanding]]:
        return await self._read(self._reader.runs, wanted)

    def _loaded(self, id: str) -> LoadedRun | None:
        residence = self._residences.get(id)
        run = residence.run if residence else None
        return None if run is None or run.host.stopped else run

    async def state(self, id: str, beliefs: bool) -> dict[str, Any]:
        if (run := self._loaded(id)) is not None:
            with suppress(Unloaded):
                return await run.do(lambda agent: state_of(agent.run, agent.header, beliefs))

        def stored() -> dict[str, Any]:
            rebuild = rebuilt(self._reader, self._programs, id).rebuild
            return state_of(rebuild.run, rebuild.journal.header, beliefs)

        return await self._rebuild(stored)

    async def submit(self, id: str, submission: Submission) -> Taken:
        keyed = submission.keyed

        def work(run: LoadedRun, agent: Agent) -> Taken | FirstAnswer:
            # In the run's turn, so a repeat that came while the first was at work finds it.
            if keyed is not None and (first := self._reader.answer(id, keyed.key)):
                return first
            taken = take(agent, submission, self._services.actions)
            if keyed is not None and not submission.dry_run:
                run.journal.remember(keyed, taken.inputs)
            return taken

        outcome = await self._do(id, work)
        if isinstance(outcome, Taken):
            return outcome
        if keyed is not None and outcome.request != keyed.request:
            raise InputError(KEY_REUSED)
        records = await self._read(self._reader.records, id, outcome.preceding, outcome.last)
        return Taken(list(map(plain_record, records)), outcome.taken, True)

    def _announce(self, id: str) -> None:
        if (change := self._changes.pop(id, None)) is not None:
            change.set()
        if self._tenant_changes:
            entry = self._entries.get(id)
            for tenant in [entry.starter.tenant] if entry else list(self._tenant_changes):
                if (change := self._tenant_changes.pop(tenant, None)) is not None:
                    change.set()

    def next_change(self, tenant: str) -> asyncio.Event:
        return self._tenant_changes.setdefault(tenant, asyncio.Event())

    def recent_journal(self, id: str, back: int, after: int | None) -> Journal:
        return self._reader.journal(id, back=back, after=after)[0]

    async def records(self, id: str, after: int, limit: int, wait: float = 0.0) -> RecordPage:
        change = self._changes.setdefault(id, asyncio.Event())
        if (run := self._loaded(id)) is not None:
            total, latest, ended = run.journal.durable
        else:
            (total, ended), latest = await self._read(self._reader.progress, id), ()
        if after >= total and wait and not ended:
            with suppress(TimeoutError):
                elsewhere = self._database.shared and run is None
                async with asyncio.timeout(min(wait, _RETRY_SECONDS) if elsewhere else wait):
                    await change.wait()
            return await self.records(id, after, limit)
        if (skipped := after - (total - len(latest))) >= 0:
            found = latest[skipped : skipped + limit]
        else:
            found = await self._read(self._reader.records, id, after, min(after + limit, total))
        return RecordPage(list(map(plain_record, found)), total, ended)

    @asynccontextmanager
    async def journal(self, id: str) -> AsyncIterator[Path]:
        with tempfile.TemporaryDirectory(prefix="bdi-") as folder:
            path = Path(folder, f"{id}.db")
            await self._rebuild(self._reader.export, id, path)
            yield path

    async def program(self, agent: str) -> tuple[str, dict[str, str], str | None]:
        offered = self._programs.offered.get(agent)
        return await self._rebuild(program_in, offered.path if offered else None, agent)

    def agents(self) -> list[str]:
        return list(self._programs.offered)

    async def counts(self, tenant: str) -> Mapping[str, int]:
        return await self._read(self._reader.counts, tenant)

    def gauges(self) -> Mapping[str, tuple[str, float]]:
        return {
            "runs_loaded": ("Runs in memory.", len(self._residences)),
            "run_timers": ("Stored runs that a timer will load.", len(self._timers)),
            "runs_damaged": ("Runs that could not be loaded.", len(self._damaged)),
            "run_loads_total": ("Times that a run was put in memory.", self._loads),
        }

    async def check(self) -> None:
        await self._read(self._database.query, "SELECT version FROM bdi_layout")
