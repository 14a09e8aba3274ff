"""One run of a store, from when it is put in memory until it is taken out again.

Unloading is not downtime. A run is unloaded only while it waits for an input or a timer, and is
back before that timer is due, so its trace is the one that it would have had in memory. A run that
did miss something, because its server was killed or was away, is taken up as by `bdi resume`.
"""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar, Unpack

import anyio

from bdi.core import Run
from bdi.hosts.agent import Agent, Program
from bdi.hosts.driver import Driver
from bdi.hosts.host import Host, RunOptions
from bdi.hosts.live.commits import GroupCommit
from bdi.hosts.live.host import LiveHost
from bdi.hosts.recovery import take_up, wake_up
from bdi.hosts.serving.backend import Overloaded
from bdi.hosts.serving.programs import ProgramCatalog
from bdi.hosts.serving.submitting import Functions, declared, standing_of
from bdi.protocol.inputs import InputError
from bdi.services.memory import Memory
from bdi.storage.journal.elapsed import elapsed
from bdi.storage.journal.format import Header
from bdi.storage.journal.recovery import Rebuild
from bdi.storage.journal.shared.database import Database
from bdi.storage.journal.shared.layout import RunEntry, RunStanding
from bdi.storage.journal.shared.reading import StoreReader
from bdi.storage.journal.shared.writing import Durable, SharedJournal
from bdi.storage.journal.writer import Writer
from bdi.support.redaction import reason_for
from bdi.tools.status import seconds
from lang.values import SECOND

T = TypeVar("T")

MAX_WAITING = 1_000  # requests to one run
_LATE_SECONDS = 2.0  # a timer that is later than this was missed
_REPLAY_WEIGHT = 40  # a run that is loaded often pays for its replay often, so snapshots sooner


class Unloaded(InputError):
    """The run left memory before the request had its turn, so it can be made again."""


@dataclass(frozen=True)
class RunServices:
    """With no `model`, asks wait for their `answer` lines."""

    actions: Functions
    model: object = None
    memory: Memory | None = None
    on_output: Callable[..., object] | None = None


class NewRun(NamedTuple):
    program: Program
    header: Header
    entry: RunEntry


class StoredRun(NamedTuple):
    program: Program
    rebuild: Rebuild
    records: int


def rebuilt(reader: StoreReader, programs: ProgramCatalog, id: str) -> StoredRun:
    """The run as of its last commit. This blocks."""
    for whole in (False, True):
        journal, records = reader.journal(id, whole=whole)
        with journal:
            program = programs.of(journal.header)
            rebuild = Rebuild(journal, program.compiled)
            if whole or rebuild.step or not journal.snapshots():  # else that is of another version
                rebuild.advance()
                break
    return StoredRun(program, rebuild, records)


class LoadedRun:
    def __init__(
        self,
        source: NewRun | StoredRun,
        database: Database,
        services: RunServices,
        commits: GroupCommit,
        offload: Callable[[Callable[[], Any]], Awaitable[Any]],
    ) -> None:
        self.used = time.monotonic()
        self._services, self._commits = services, commits
        self._waiting = 0
        self._held_outputs: list[tuple[Any, Any]] | None = []
        if isinstance(source, NewRun):
            id, durable, unit = source.header.run_id, Durable(), source.program.unit
            open_agent = partial(self._start, source)
        else:
            run, id = source.rebuild.run, source.rebuild.journal.header.run_id
            durable, unit = Durable(source.records, (), run.ended), run.compiled.unit
            open_agent = partial(self._take_up, source)
        self.journal = SharedJournal(database, id, durable, self._standing)
        self.host = LiveHost(
            open_agent,
            commits=commits,
            offload=offload,
            actions=declared(unit, services.actions),
            model=services.model,
            memory=services.memory,
            wait_for_answers=True,
            on_output=services.on_output and self._send_output,
        )
        self.agent = self.host.agent
        self.agent.driver.releaser.step()  # what recovery recorded answers no request

    def _start(self, new: NewRun, **options: Unpack[RunOptions]) -> Agent:
        def journaled(run: Run) -> Writer:
            return Writer(self.journal, *self.journal.create(new.entry, new.header), run, "step")

        driver = new.program.new_driver(new.header, Host.of(options), None, journaled)
        return Agent(new.program, driver, None)

    def _take_up(self, stored: StoredRun, **options: Unpack[RunOptions]) -> Agent:
        rebuild = stored.rebuild
        run, journal, head = rebuild.run, rebuild.journal, rebuild.journal.head
        driver = Driver(run, journal.header, Host.of(options))
        writer = Writer(self.journal, journal.root, head, run, "step")
        writer.expect_snapshot(rebuild.snapshot_size, rebuild.work * _REPLAY_WEIGHT)
        owed = any(not call.pending and call.name in head.hosted for call in run.calls.values())
        due = self._due(driver)
        if run.ended or not (owed or due == 0 or (due and due < elapsed(head) - _LATE_SECONDS)):
            wake_up(driver, writer)
        else:
            take_up(driver, writer, [], False)
        return Agent(stored.program, driver, None)

    def _send_output(self, name: Any, value: Any) -> object:
        if self._held_outputs is not None:
            self._held_outputs.append((name, value))
        elif self._services.on_output is not None:
            return self._services.on_output(name, value)
        return None

    def _due(self, driver: Driver) -> float | None:
        """When the run next needs its host, by its clock: 0 while it has work under way."""
        run, functions = driver.run, driver.actions.functions
        if run.ended:
            return None
        served = self._services.model is not None
        if (
            run.clock.down
            or any(not call.pending and call.name in functions for call in run.calls.values())
            or any(served or ask.request is None for ask in run.asks.values())
        ):
            return 0.0
        return seconds(run.next_wake)

    def _standing(self) -> RunStanding:
        return standing_of(self.agent.run, self._due(self.agent.driver))

    @property
    def seconds_until_due(self) -> float | None:
        """0 while a request, a step, an action or a model is at work."""
        return 0.0 if self._waiting or self.host.in_turn else self.next_due()

    def next_due(self) -> float | None:
        """In seconds from now. No thread may be using the run."""
        due = self._due(self.agent.driver)
        return due and max(due - self.agent.present() / SECOND, 0.0)

    async def serve(self, on_ready: Callable[[], None]) -> None:
        """Until the run has ended, has failed or is stopped."""
        host, stopped = self.host, anyio.Event()
        commit = self.journal.last_held()
        if commit and (failure := await self._commits.commit(self.journal, commit)):
            self.agent.driver.drop()
            raise failure
        self.journal.opened()
        async with anyio.create_task_group() as tasks:

            def end() -> None:
                assert host.failure is not None
                tasks.start_soon(self._end, f"error in the host: {reason_for(host.failure)}")

            host.on_stop, host.on_failure = stopped.set, end
            host.attach(tasks)
            held, self._held_outputs = self._held_outputs or [], None
            if (on_output := self.agent.driver.host.on_output) is not None:
                for output in held:
                    on_output(*output)
            on_ready()
            if not self.agent.driver.closed and self.agent.ended:
                await stopped.wait()  # it is here for a rating, or to repeat an answer
            await host.serve()

    async def _end(self, reason: str) -> None:
        try:
            await self.host.end(reason, True)
        except Exception:
            self.host.stop()

    async def do(self, work: Callable[[Agent], T]) -> T:
        """Use the agent in its turn. What the work raises leaves the run as it is."""
        if self._waiting >= MAX_WAITING:
            raise Overloaded(f"{MAX_WAITING:,} requests are already waiting for this run")
        driver = self.agent.driver

        def guarded() -> tuple[T] | Exception:
            if driver.closed:
                raise Unloaded
            try:
                return (work(self.agent),)
            except Exception as error:
                if driver.closed:  # it was a step that failed
                    raise
                return error

        self._waiting += 1
        try:
            outcome = await self.host.do(guarded)
        finally:
            self._waiting -= 1
            self.used = time.monotonic()
            if driver.closed:
                self.host.stop()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome[0]
