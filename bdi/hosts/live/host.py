"""The live host: one task that keeps time for an agent and brings it what comes from outside.

Every input goes through the synchronous Agent, on the event loop's thread, so a live run is
journaled and replayed like any other. A step never awaits: actions and models work elsewhere,
and their outcomes come back as later inputs.

    serving -> ending (handlers still act) -> stopped
            -> stopped (detached, or the journal failed)
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
from anyio.abc import TaskGroup

from bdi.hosts.live.calls import Caller
from bdi.hosts.live.inbox import Inbox
from bdi.hosts.live.late import LateCallbacks
from bdi.hosts.live.streams import RecordStream
from bdi.protocol.inputs import Cancel, InputError
from bdi.protocol.model_records import AskRecord
from bdi.protocol.record import Record
from bdi.protocol.records import CancelRecord
from bdi.support.callbacks import notifier, output_notifier
from lang.values import SECOND

if TYPE_CHECKING:
    from bdi.core.calls import Call
    from bdi.hosts.agent import Agent
    from bdi.services.models.consultant import Consultant

T = TypeVar("T")

MAIL_SECONDS = 0.05


class LiveHost:
    """`open_agent` starts or resumes the Agent with the options that it is given."""

    def __init__(
        self,
        open_agent: Callable[..., Agent],
        *,
        threads: int = 64,
        queue: int = 1_000,
        **options: Any,
    ) -> None:
        for name, number in (("threads", threads), ("queue", queue)):
            if type(number) is not int or number < 1:
                raise InputError(f"{name} must be a whole number, 1 or more")
        self.failure: Exception | None = None
        self.on_failure: Callable[[], None] = lambda: None
        self.on_stop: Callable[[], None] = lambda: None
        self.stopped = False
        self.streams: weakref.WeakSet[RecordStream] = weakref.WeakSet()
        self._threads, self._options = threads, options
        self._late = LateCallbacks(self._fail)
        self._on_record = None
        if (on_record := options.pop("on_record", None)) is not None:
            checked = notifier("on_record", on_record, "record", finish=self._late.add)
            self._on_record = self._guarded(checked)
        self._owed: list[tuple[list[Call], list[Record]]] = []  # effects from before `attach`
        self._caller: Caller | None = None
        self._consultant: Consultant | None = None
        self._nap: anyio.CancelScope | None = None
        self._nap_until: int | None = None
        self._change: anyio.Event | None = None
        self._end_request: str | None = None
        self._stop_request = False
        if options.get("model") is not None:
            from bdi.services.models.choosing import resolve

            options["model"] = resolve(options["model"])  # a bad one must leave no journal
        if (on_output := options.get("on_output")) is not None:
            options["on_output"] = self._guarded(output_notifier(on_output, self._late.add))
        self.agent = open_agent(
            **options, clock="real", dispatch=self._dispatch, on_record=self._publish
        )
        self.inbox = Inbox(queue)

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
        for stream in self.streams:
            stream.offer(record)

    def attach(self, tasks: TaskGroup) -> None:
        run, options = self.agent.run, self._options
        self._late.attach(tasks)
        self._caller = Caller(self.agent.actions, tasks, self._threads, self.inbox.ring)
        if any(interpreter.agent.prompts for interpreter in run.interpreters.values()):
            from bdi.services.models.choosing import resolve
            from bdi.services.models.consultant import Consultant

            by_hand = options.get("model") is None and options.get("wait_for_answers")
            model = None if by_hand else resolve(options.get("model"))
            memory, tenant = options.get("memory"), self.agent.header.tenant
            self._consultant = Consultant(model, memory, self.inbox.ring, tenant)
        # What a resume owes: its calls first, and only the asks that were open before it.
        fresh = {r.id for _, records in self._owed for r in records if type(r) is AskRecord}
        if self._consultant is not None and run.asks.keys() - fresh:
            self._consultant.resume(run)
            self._owed = [(calls, []) for calls, _ in self._owed]
        for calls, records in self._owed:
            self._dispatch([call for call in calls if call.id in run.calls], records)

    def _dispatch(self, calls: list[Call], records: list[Record]) -> None:
        """Called after each step, once it is on disk."""
        if self._caller is None:
            self._owed.append((calls, records))
            return
        run = self.agent.run
        for id in [record.id for record in records if type(record) is CancelRecord]:
            self._caller.cancel(id)
        for call in calls:
            self._caller.start(call)
        if self._consultant is not None:
            self._consultant.serve(run, records)
            if self._consultant.busy:
                self.inbox.ring()
        if self._nap is not None and (run.ended or run.next_wake != self._nap_until):
            self._nap.cancel()
        self._announce()

    # Inputs

    def do(self, work: Callable[[], T]) -> T:
        """Use the agent. Any error but a refusal means that it can take no further step."""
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
                    self.do(self._attend)
                    if self.agent.ended:
                        break
                    await self._rest()
            except Exception as error:
                self._fail(error)
            finally:
                self.stop()
                self.inbox.close()

    def _attend(self) -> None:
        """One of each kind of input, so that none can crowd out the others, or the loop."""
        agent = self.agent
        if self._end_request is not None:
            self.end(self._end_request, False)
        if len(self.inbox):
            self.inbox.work()
        if self._caller and not agent.ended and (reply := self._caller.take(agent.present)):
            agent.feed(reply)
        if self._consultant is not None and not agent.ended:
            self._consultant.collect()
            if self._consultant.busy and (response := self._consultant.take(agent.present())):
                agent.feed(response)
                self.inbox.ring()
        if not agent.ended:
            agent.poll()

    async def _rest(self) -> None:
        if len(self.inbox) or (self._caller is not None and self._caller.ready):
            await anyio.lowlevel.checkpoint()
            return
        wake = self._nap_until = self.agent.run.next_wake
        seconds = math.inf if self.agent.journal is None else MAIL_SECONDS
        if wake is not None:
            seconds = min(seconds, (wake - self.agent.present()) / SECOND)
        with anyio.move_on_after(seconds) as self._nap:
            await self.inbox.rung()
        self._nap = None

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

    def end(self, reason: str, fault: bool) -> None:
        """Begin the end, unless it has begun."""
        if not self.stopped and self.agent.ending is None:
            self.do(lambda: self.agent.feed(Cancel(self.agent.present(), reason, fault)))

    def request_end(self, reason: str) -> None:
        """As `end`, from a signal handler or any thread."""
        self._end_request = self._end_request or reason
        self.inbox.ring()

    def request_stop(self) -> None:
        self._stop_request = True
        self.inbox.ring()

    def stop(self) -> None:
        """Let go of the run as it stands."""
        if self.stopped:
            return
        self.stopped = True
        try:
            self.agent.detach()
        except Exception as error:
            self._fail(error)
        if self._caller is not None:
            self._caller.cancel_all()
        if self._consultant is not None:
            self._consultant.close()
        for stream in self.streams:
            stream.close()
        self.inbox.ring()
        self._announce()
        self.on_stop()
