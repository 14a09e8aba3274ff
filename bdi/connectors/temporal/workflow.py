"""The workflow of one run. Posts wait in an inbox, and one loop takes them in order.

An activity cannot outlive its execution, so a history turns over by how worn it is:

    1      continue as new as soon as no activity is awaited
    2      if a `down` line has kept it from that, refuse all inputs but `up`
    2.5    send no new ones; if some then wait longer than `failover`, continue anyway
    3.5    continue anyway; what is still flying counts as if its worker were lost

A batch that is not wholly taken says so in its receipt, and the client sends the rest to the
next execution. Signals have no sender to tell, so they are all taken first.
"""

from __future__ import annotations

import asyncio
import math
from collections import deque
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace
from temporalio import workflow
from temporalio.exceptions import ApplicationError

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.clocks import HostClock, RealClock, Test, unix_time
from bdi.connectors.temporal.effects import Effects
from bdi.connectors.temporal.messages import (
    PRESENT,
    BatchReceipt,
    InputBatch,
    RequestOutcome,
    Start,
    clipped,
    pack,
    unpack,
)
from bdi.connectors.temporal.requests import earlier_outcome, take_request
from bdi.connectors.temporal.sizes import Outbox, Uploads
from bdi.connectors.temporal.workflow_state import WorkflowState
from bdi.core import admit
from bdi.protocol.inputs import Cancel, Downtime, Input, InputError, Tick
from bdi.storage.events.entries import Entry, Expect, ExpectFailed, located
from bdi.storage.journal.steering import addressed

DOWN, HOLD, LAST = 2.0, 2.5, 3.5


# The core reads no clock and does no I/O, and a sandbox would compile the program for each run.
@workflow.defn(name=messages.WORKFLOW, sandboxed=False)
class RunWorkflow:
    @workflow.init
    def __init__(self, payload: bytes) -> None:
        start = unpack(payload, Start)
        self.run_state = run_state = WorkflowState(start, unix_time())
        self._outbox, self._uploads = Outbox(payload[0]), Uploads(start.failover)
        self.effects = Effects(run_state, start.carried.jobs if start.carried else [], self._outbox)
        run_state.listeners.append(self.effects.note)
        clock = RealClock if start.clock == "real" else HostClock
        self._clock = clock(run_state, self.effects, self._worn, self._wait)
        self._inbox: deque[tuple[InputBatch, asyncio.Future[BatchReceipt] | None]] = deque()
        self._updates = 0
        self._work = max(start.turnover.work, len(payload))  # a large state is saved less often
        self._bar = 1.0  # raised while the state is too large to carry
        self._patience: asyncio.Task[None] | None = None

    @workflow.run
    async def run(self, payload: bytes) -> dict[str, Any]:
        run, effects, clock = self.run_state.run, self.effects, self._clock
        self.run_state.set_date()
        while True:
            self._hold_if_due()
            await clock.settle()
            if self._inbox:
                await self._take_next()
                continue
            clock.keep_time()
            if run.ended and not (effects.awaited or effects.waiting):
                break
            if self._worn():
                await self._turn_over()
            else:
                self._hold_if_due()
                await self._wait(self._stirred)
        await self._see_handlers_out()
        assert run.ending is not None
        return {"because": clipped(run.ending.because), "fault": run.ending.fault}

    def _stirred(self) -> bool:
        effects = self.effects
        due = self._inbox or effects.landed or self._clock.rung or self._worn()
        return bool(due) or effects.can_launch()

    async def _wait(self, test: Test) -> None:
        try:
            await workflow.wait_condition(test)
        except asyncio.CancelledError:
            if workflow.cancellation_reason() is None:
                raise  # the worker is only dropping the run from its cache
            self._inbox.append((InputBatch([Cancel(PRESENT, "cancelled in Temporal")]), None))

    async def _see_handlers_out(self) -> None:
        while self._inbox or not workflow.all_handlers_finished():
            if self._inbox:
                await self._take_next()
            await self._wait(lambda: bool(self._inbox) or workflow.all_handlers_finished())

    # Posts

    @workflow.update(name=messages.POST)
    async def post(self, payload: bytes) -> bytes:
        receipt: asyncio.Future[BatchReceipt] = asyncio.Future()
        self._inbox.append((self._read(payload), receipt))
        return messages.pack_receipt(await receipt)

    def _read(self, payload: bytes) -> InputBatch:
        """If its upload has lapsed, a batch is empty. None of it is taken, so it comes again."""
        batch = unpack(payload, InputBatch)
        uploaded = self._uploads.get(batch.upload)
        return (
            batch
            if uploaded is None
            else replace(unpack(uploaded, InputBatch), upload=batch.upload)
        )

    @post.validator
    def _check(self, payload: bytes) -> None:
        try:
            batch = self._read(payload)
        except InputError as error:
            raise ApplicationError(str(error)) from None
        if batch.file and len(batch.lines) != len(batch.entries):
            raise ApplicationError("each entry of a file needs its line")

    @workflow.signal(name=messages.POST)
    def leave(self, payload: bytes) -> None:
        try:
            self._inbox.append((replace(unpack(payload, InputBatch), file=""), None))
        except InputError as error:
            workflow.logger.warning("a signal was dropped: %s", error)

    @workflow.update(name=messages.RESERVE)
    def reserve(self, key: str, size: int) -> bool:
        self._updates += 1
        self._uploads.release()
        # Uploads put off a turnover, so when one is due they do not overlap.
        due = self._due() and bool(self._uploads)
        return not (due or self._worn()) and self._uploads.reserve(key, size)

    @workflow.signal(name=messages.UPLOAD)
    def upload(self, key: str, payload: bytes) -> None:
        self._uploads.put(key, payload)

    async def _take_next(self) -> None:
        batch, sender = self._inbox.popleft()
        run_state = self.run_state
        first, taken, refusal, failed = run_state.records, 0, None, None
        run_state.deliberated = False
        outcome = None
        try:
            if batch.request is not None:
                outcome, taken = self._take_request(batch), len(batch.entries)
            elif batch.id and batch.id in run_state.mail_ids:
                taken = len(batch.entries)
            while taken < len(batch.entries) and await self._take(batch, taken, sender is None):
                taken += 1
        except InputError as error:
            placed = located(error, batch.file, batch.lines[taken]) if batch.file else error
            refusal = clipped(str(placed))
        except ExpectFailed as error:
            failed = clipped(str(error))
        if sender is not None:
            if not self._inbox:
                self._clock.come_up()
            settled = await self._clock.settle() or isinstance(self._clock, RealClock)
            self._updates += 1
            page = run_state.page(first, workflow.info().continued_run_id)
            told = run_state.deliberated, run_state.warnings[:1000], refusal, failed
            image = None if batch.file else run_state.image()
            sender.set_result(BatchReceipt(page, taken, settled, *told, image, outcome))
        elif refusal:
            workflow.logger.warning("a signal was refused: %s", refusal)
        run_state.warnings.clear()
        self._uploads.release(batch.upload)

    async def _take(self, batch: InputBatch, index: int, insist: bool) -> bool:
        """False if the history must turn over first. Only timers have then fired for it."""
        run_state, clock, entry = self.run_state, self._clock, batch.entries[index]
        if isinstance(entry, Downtime) and isinstance(clock, RealClock):
            raise InputError("on Temporal's clock, a downtime is when no worker is there")
        if entry.at == PRESENT or isinstance(clock, RealClock):
            entry = replace(entry, at=clock.present(batch.sent))
        self._check_room_for(entry)
        if self._worn() and not insist:
            return False
        if batch.file:
            inputs = run_state.script.inputs(entry, batch.file, batch.lines[index])
        else:
            inputs = self._inputs(entry)
        for input in inputs:
            early = isinstance(input, Tick) and input != entry
            if batch.id and not early:
                run_state.remember(batch.id)
            run_state.step(admit(run_state.run, input))
            if not await clock.settle() and not insist and (early or isinstance(entry, Expect)):
                return False
        return True

    def _check_room_for(self, entry: Entry) -> None:
        if self._stays_down() and self._wear() >= DOWN and not isinstance(entry, Downtime | Cancel):
            raise InputError("this downtime has taken all the inputs that it can: end it with `up`")

    def _take_request(self, batch: InputBatch) -> RequestOutcome | None:
        """None if the history must turn over first."""
        run_state = self.run_state
        if earlier := earlier_outcome(run_state, batch):
            return earlier
        if not batch.entries or any(isinstance(each, Expect | Downtime) for each in batch.entries):
            raise InputError("a request holds inputs, and no `expect`, `down` or `up`")
        self._check_room_for(batch.entries[0])
        at = self._clock.present()
        if self._worn():
            return None

        def feed(given: Input) -> None:
            for input in self._inputs(given):
                run_state.step(admit(run_state.run, input))

        return take_request(run_state, batch, at, feed)

    def _inputs(self, entry: Entry) -> Iterator[Input]:
        run = self.run_state.run
        if isinstance(entry, Expect):
            raise InputError("`expect` belongs in an events file")
        admit(run, entry)  # bad input changes nothing, not even the time
        yield from run.ticks_before(entry.at)
        yield addressed(run, entry, entry.at)  # type: ignore[arg-type]

    # Queries

    @workflow.query(name=messages.STATUS)
    def status(self, beliefs: bool = False) -> bytes:
        report = self.run_state.report(beliefs, live=True, queued=len(self._inbox))
        try:
            return pack(report, "the status", messages.MAX_ANSWER)
        except messages.TooLarge:
            return pack(None, "the status")  # the client then reads the history

    @workflow.query(name=messages.TRACE)
    def trace(self, first: int) -> bytes:
        page = self.run_state.page(first, workflow.info().continued_run_id)
        return pack(page, "the trace", messages.MAX_ANSWER)

    @workflow.query(name=messages.RECORD)
    def record(self, place: list[int]) -> bytes:
        return pack(self.run_state.piece(*place), "the record", messages.MAX_ANSWER)

    # Turning over

    def _wear(self) -> float:
        info, most = workflow.info(), self.run_state.start.turnover
        return max(
            self._updates / most.updates,
            info.get_current_history_length() / most.events,
            info.get_current_history_size() / most.size,
            self.run_state.work / (10 * self._work),  # not a limit of Temporal, so it can wait
        )

    def _due(self) -> bool:
        wear = self._wear()
        last_try = wear >= LAST and self._bar != math.inf and not self._outbox.legacy
        return last_try or max(wear, self.run_state.work / self._work) >= self._bar

    def _stays_down(self) -> bool:
        """Until an `up` line. No snapshot can be taken meanwhile."""
        return self.run_state.run.clock.down and not isinstance(self._clock, RealClock)

    def _worn(self) -> bool:
        """Whether to continue as new now."""
        if not self._due() or self._stays_down():
            return False
        out_of_patience = self._patience is not None and self._patience.done()
        quiet = not (self.effects.awaited or self._uploads)
        return quiet or self._wear() >= LAST or out_of_patience

    def _hold_if_due(self) -> None:
        effects = self.effects
        effects.held = self._bar == 1 and self._wear() >= HOLD
        if effects.held and effects.waiting and self._patience is None:
            self._patience = asyncio.create_task(workflow.sleep(self.run_state.start.failover))

    async def _turn_over(self) -> None:
        run_state, effects, outbox = self.run_state, self.effects, self._outbox
        effects.held = True
        await self._see_handlers_out()
        while not outbox.has_room(messages.MAX_PAYLOAD):
            await self._wait(lambda: not outbox.paused)
            await self._see_handlers_out()
        while effects.landed or effects.abandon():
            self._clock.take_outcome()
        self._clock.come_up()
        try:
            successor, _ = outbox.pack(run_state.successor(effects.unsent()), "the run's state")
        except InputError as error:
            self._stay(str(error))
            return
        run_state.continued = True
        workflow.continue_as_new(successor)

    def _stay(self, because: str) -> None:
        """Try again later, in case the state shrinks, or end while the history has room."""
        run_state = self.run_state
        if self._wear() < HOLD:
            self._bar = max(self._wear(), run_state.work / self._work) + 0.25
        else:
            if self._outbox.legacy:
                self._inbox.append((InputBatch([Cancel(PRESENT, because, True)]), None))
            elif not run_state.run.ended:  # at once, since the calls that wait could fill it
                self._clock.take(Cancel(0, because, True))
            self._bar = math.inf
        self.effects.held, self._patience = False, None
