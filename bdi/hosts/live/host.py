"""The anyio face of the driver: one task that sleeps until a timer is due or it is woken.

Every input goes through the driver on the event loop's thread, so a live run is journaled and
replayed like any other. A step never awaits: actions and models work elsewhere, and their
outcomes come back as later inputs. With a `GroupCommit`, the disk is waited for in a thread too;
the run takes no other input meanwhile, though questions already see the step. Such a host may
also `offload` its steps to a thread, so that a long one does not hold up the loop. That much needs
asyncio.

    serving -> ending (handlers still act) -> stopped
            -> pausing (handlers still act) -> stopped
            -> stopped (detached, or the journal failed)
"""

from __future__ import annotations

import asyncio
import math
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
from anyio.abc import TaskGroup

from bdi.core import unit_after
from bdi.hosts.dispatch import model_service
from bdi.hosts.live.calls import Caller
from bdi.hosts.live.commits import GroupCommit
from bdi.hosts.live.jobs import JobQueue
from bdi.hosts.live.late import LateCallbacks
from bdi.hosts.live.streams import RecordStream
from bdi.protocol.inputs import Cancel, InputError, Pause, Upgrade
from bdi.protocol.model_records import AskRecord
from bdi.protocol.record import Record
from bdi.protocol.records import CancelRecord
from bdi.support.callbacks import notifier, output_notifier

if TYPE_CHECKING:
    from bdi.core import CallView
    from bdi.hosts.agent import Agent
    from bdi.hosts.asks import ModelService
    from bdi.storage.journal.store import Commit

T = TypeVar("T")


def _settled(work: Callable[[], T]) -> Callable[[], T]:
    """Do the work now. The function returned gives its result, or raises its error."""
    try:
        result = work()
    except BaseException as error:
        failed: Future[T] = Future()
        failed.set_exception(error)
        return failed.result
    return lambda: result


class LiveHost:
    """`open_agent` starts or resumes the Agent with the other options, which it checks."""

    def __init__(
        self,
        open_agent: Callable[..., Agent],
        *,
        threads: int = 64,
        queue: int = 1_000,
        commits: GroupCommit | None = None,
        offload: Callable[[Callable[[], Any]], Awaitable[Any]] | None = None,
        **options: Any,
    ) -> None:
        for name, number in (("threads", threads), ("queue", queue)):
            if type(number) is not int or number < 1:
                raise InputError(f"{name} must be a whole number, 1 or more")
        self.failure: Exception | None = None
        self.on_failure: Callable[[], None] = lambda: None
        self.on_stop: Callable[[], None] = lambda: None
        self.on_step: Callable[[], None] = lambda: None  # once its outputs may go out
        self.stopped = False
        self.streams: weakref.WeakSet[RecordStream] = weakref.WeakSet()
        self._threads, self._commits, self._offload = threads, commits, offload
        self._turn = asyncio.Lock()  # held from a step until its commit
        self._turns: dict[asyncio.Future[Any], asyncio.Task[None]] = {}  # by their outcomes
        self._late = LateCallbacks(self._fail)
        self._on_record = None
        if (on_record := options.pop("on_record", None)) is not None:
            checked = notifier("on_record", on_record, "record", finish=self._late.add)
            self._on_record = self._guarded(checked)
        self._owed: list[tuple[list[CallView], list[Record]]] = []  # effects from before `attach`
        self._tasks: TaskGroup | None = None
        self._caller: Caller | None = None
        self._models: ModelService | None = None
        self._sleep: anyio.CancelScope | None = None
        self._change: anyio.Event | None = None
        self._end_request: str | None = None
        self._stop_request = self._writing = self._timer_unread = False
        if options.get("model") is not None:
            from bdi.services.models.choosing import resolve

            options["model"] = resolve(options["model"])  # a bad one must leave no journal
        if (on_output := options.get("on_output")) is not None:
            options["on_output"] = self._guarded(output_notifier(on_output, self._late.add))
        self.agent = open_agent(
            **options, clock="real", dispatch=self._dispatch, on_record=self._publish
        )
        self._driver = self.agent.driver
        self.jobs = JobQueue(queue)

    # Effects

    def _guarded(self, callback: Callable[..., object]) -> Callable[..., None]:
        """A callback that fails ends the run in order, here, without blocking the loop."""

        def call(*args: Any) -> None:
            try:
                callback(*args)
            except Exception as error:
                self._fail(error)

        return call

    def _fail(self, error: Exception) -> None:
        if self.failure is None:
            self.failure = error
            self.on_failure()

    def _publish(self, record: Record) -> None:
        if self._on_record is not None:
            self._on_record(record)
        if self.streams:  # to go through even an empty WeakSet costs more than a record does
            for stream in self.streams:
                stream.offer(record)

    def attach(self, tasks: TaskGroup) -> None:
        driver, run, wake = self._driver, self.agent.run, self.jobs.wake
        self._tasks = tasks
        self._late.attach(tasks)
        self._caller = Caller(driver.actions, tasks, self._threads, wake)
        self._models = model_service(run.compiled.unit, driver.host, driver.header.tenant, wake)
        driver.releaser.before_upgrade.append(self._prepare_upgrade)
        driver.releaser.deferred = self._commits is not None
        driver.wake_with(wake)
        # What a resume owes: its calls first, and only the asks that were open before it.
        fresh = {r.id for _, records in self._owed for r in records if type(r) is AskRecord}
        if self._models is not None and run.asks.keys() - fresh:
            self._models.resume(run)
            self._owed = [(calls, []) for calls, _ in self._owed]
        for calls, records in self._owed:
            self._dispatch([call for call in calls if call.id in run.calls], records)

    def _prepare_upgrade(self, given: Upgrade) -> Callable[[], None]:
        driver = self._driver
        unit = unit_after(driver.run.compiled.unit, given)
        models = self._models or model_service(
            unit, driver.host, driver.header.tenant, self.jobs.wake
        )

        def follow() -> None:
            self._models = models

        return follow

    def _dispatch(self, calls: list[CallView], records: list[Record]) -> None:
        """Called after each step, once it is on disk."""
        self.on_step()
        if self._caller is None:
            self._owed.append((calls, records))
            return
        run = self.agent.run
        for id in [record.id for record in records if type(record) is CancelRecord]:
            self._caller.cancel(id)
        for call in calls:
            self._caller.start(call)
        if self._models is not None:
            self._models.serve(run, records)
            if self._models.ready:
                self.jobs.wake()
        if self._sleep is not None:
            seconds = 0.0 if run.ended else self._driver.seconds_until_due()
            if (deadline := anyio.current_time() + seconds) < self._sleep.deadline:
                self._sleep.deadline = deadline
        self._announce()

    # Inputs

    async def do(self, work: Callable[[], T]) -> T:
        """Use the agent, and return once what it did is committed and released."""
        if self._commits is None or self._tasks is None or self.stopped:
            return self._do(work)
        # In a task of its own, since asyncio can cancel the caller's through any shield.
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[T] = loop.create_future()
        self._turns[outcome] = loop.create_task(self._take_turn(work, self._commits, outcome))
        return await outcome

    async def _take_turn(
        self, work: Callable[[], T], commits: GroupCommit, outcome: asyncio.Future[T]
    ) -> None:
        try:
            async with self._turn:
                result = await self._work_and_commit(work, commits)
            if not outcome.done():
                outcome.set_result(result)
        except Exception as error:
            if not outcome.done():
                outcome.set_exception(error)
        finally:
            outcome.cancel()  # unless it is settled
            del self._turns[outcome]
            if self._stop_request:
                self.stop()
            elif self._timer_unread:
                self._timer_unread = False
                self.jobs.wake()

    @property
    def in_turn(self) -> bool:
        """Whether a step or its commit is under way, so that a thread may be using the run."""
        return self._turn.locked()

    async def _work_and_commit(self, work: Callable[[], T], commits: GroupCommit) -> T:
        driver, failure = self._driver, None

        def both() -> tuple[Callable[[], T], Callable[[], Commit | None]]:
            return _settled(work), _settled(driver.seal)

        self._writing = True
        try:
            result, sealed = both() if self._offload is None else await self._offload(both)
            if (commit := self._do(sealed)) and (writer := driver.releaser.writer):
                failure = await commits.commit(writer.store, commit)
        finally:
            self._writing = False
        if not driver.closed:
            self._do(lambda: driver.written(failure))
        return self._do(result)

    def _do(self, work: Callable[[], T]) -> T:
        """Any error but a refusal means that it can take no further step."""
        try:
            return work()
        except InputError:
            raise
        except BaseException as error:
            if isinstance(error, Exception):
                self._fail(error)
            self.stop()
            raise

    async def serve(self) -> None:
        with anyio.CancelScope(shield=True):
            try:
                while not (self.stopped or self._stop_request):
                    await self._attend()
                    if self.agent.ended:
                        break
                    await self._rest()
            except Exception as error:
                self._fail(error)
            finally:
                self.stop()
                self.jobs.close()
                while self._turns:
                    await asyncio.wait(self._turns.values())

    async def _attend(self) -> None:
        """One of each kind of input, so that none can crowd out the others, or the loop."""
        if self._end_request is not None:
            await self.end(self._end_request, False)
        if len(self.jobs):
            await self.jobs.work(self.do)
        if self._caller is not None:
            self._caller.join_threads()
        await self.do(self._take_outcomes)
        if self.pausing and (paused := self.agent.run.paused) and paused.safe:
            self.request_stop()

    def _take_outcomes(self) -> None:
        agent = self.agent
        if self.stopped:
            return
        if self._caller and not agent.ended and (reply := self._caller.take(agent.present)):
            agent.feed(reply)
        if self._models is not None and not agent.ended:
            self._models.collect()
            if self._models.busy and (response := self._models.take(agent.present())):
                agent.feed(response)
                if self._models.ready:
                    self.jobs.wake()
        if not agent.ended:
            agent.poll()

    async def _rest(self) -> None:
        if len(self.jobs) or (self._caller is not None and self._caller.ready):
            await anyio.lowlevel.checkpoint()
            return
        self._timer_unread = self._writing  # a thread has the run, so look when its turn is over
        seconds = math.inf if self._writing else self._driver.seconds_until_due()
        with anyio.move_on_after(seconds) as self._sleep:
            await self.jobs.woken()
        self._sleep = None

    async def settle_resent(self) -> None:
        """After a resume, wait for the calls that it sent and that have a timeout."""
        calls = self.agent.run.calls
        sent = (c for c in calls.values() if not c.pending and self.agent.actions.function(c))
        if timed := [call.id for call in sent if call.deadline is not None]:
            await self.until(lambda: not any(id in calls for id in timed))

    # Waiting, and stopping

    def _announce(self) -> None:
        if self._change is not None:
            self._change.set()
            self._change = None

    async def until(self, test: Callable[[], bool]) -> bool:
        """Wait for the test to pass after a step; False if the run stops first."""
        await anyio.lowlevel.checkpoint()
        while not test():
            if self.stopped:
                return False
            self._change = self._change or anyio.Event()
            await self._change.wait()
        return True

    async def end(self, reason: str, fault: bool) -> None:
        """Begin the end, unless it has begun."""

        def cancel() -> None:
            if self.pausing and not fault:
                if not self.agent.paused:
                    self.agent.feed(Pause(self.agent.present(), signal=True))
            elif not self.stopped and self.agent.ending is None:
                self.agent.feed(Cancel(self.agent.present(), reason, fault))

        await self.do(cancel)

    @property
    def pausing(self) -> bool:
        """Whether SIGTERM has come, and is to leave the run paused instead of ended."""
        return self._end_request == "terminated" and self._driver.pauses_on_signal

    def request_end(self, reason: str) -> None:
        """As `end`, from a signal handler or any thread."""
        self._end_request = self._end_request or reason
        self.jobs.wake()

    def request_stop(self) -> None:
        self._stop_request = True
        self.jobs.wake()

    def stop(self) -> None:
        """Let go of the run as it stands, once a commit that is under way has been written."""
        self._stop_request = True
        if self.stopped or self._writing:
            return
        self.stopped = True
        try:
            self.agent.detach()
        except Exception as error:
            self._fail(error)
        if self._caller is not None:
            self._caller.cancel_all()
        if self._models is not None:
            self._models.close()
        for stream in self.streams:
            stream.close()
        self.jobs.wake()
        self._announce()
        self.on_stop()
