"""The two ways in which a run on Temporal moves on. This is workflow code.

`settle` takes what has happened, and says whether an input can follow. `present` is the time
for an input that has none. Both give way as soon as the history has to turn over.
"""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable

from msgspec.structs import replace
from temporalio import workflow

from bdi.connectors.temporal.effects import Effects
from bdi.connectors.temporal.workflow_state import WorkflowState
from bdi.core import admit
from bdi.protocol.inputs import Cancel, Downtime, Input, InputError, Tick
from lang.values import SECOND

Test = Callable[[], bool]

LATE = 2 * SECOND  # a timer or mail that has waited longer than this for a worker shows a downtime


def unix_time() -> int:
    return workflow.time_ns() // 1000


class HostClock:
    """Time comes only from inputs, and stands still while calls and asks are served."""

    def __init__(
        self,
        run_state: WorkflowState,
        effects: Effects,
        worn: Test,
        wait: Callable[[Test], Awaitable[None]],
    ) -> None:
        self._run_state, self._run, self._effects = run_state, run_state.run, effects
        self._worn, self._wait = worn, wait
        self.rung = False

    def present(self, sent: int | None = None) -> int:
        return self._run.now

    def come_up(self) -> None:
        """End a downtime that this clock began. Here only `down` begins one, and `up` ends it."""

    def take_outcome(self) -> None:
        if (input := self._effects.take()) is not None:
            self.take(input)

    def take(self, input: Input) -> None:
        self._step(input, self.present())

    def _step(self, input: Input, at: int) -> None:
        try:
            admitted = admit(self._run, replace(input, at=at))
        except InputError as error:  # the run has ended, or the worker is of another version
            workflow.logger.debug("an outcome was dropped: %s", error)
        else:
            self._run_state.step(admitted)

    async def settle(self) -> bool:
        run, effects = self._run, self._effects
        while not self._worn():
            effects.launch()
            if effects.landed:
                self.take_outcome()
            elif effects.awaited:
                await self._wait(lambda: bool(effects.landed))
            elif effects.outbox.paused:
                await self._wait(lambda: not effects.outbox.paused)
            elif effects.waiting:
                return False  # they are held for the next execution
            elif run.ending is not None and run.clock.down and not run.ended:
                self._run_state.step(Downtime(run.now, over=True))
            elif run.ending is not None and not run.ended:
                self._run_state.step(Tick(run.next_wake or run.now))
            else:
                return True
        return False

    def keep_time(self) -> None:
        """Fire the timers that are due, and set an alarm for the next. Here none ever is."""


class RealClock(HostClock):
    """Time is Temporal's. One timer of Temporal's stands for all of the core's.

    A run that no worker has looked at in time goes down as of its last step. It takes the results
    and the mail that wait, and comes up at the present, all in one workflow task.

    After a shorter delay, or in a history of format 1, it catches up one timer at a time. A call
    made on the way still gets the whole of its `timeout`: the clock waits just short of its
    deadline.
    """

    _alarm: tuple[int, asyncio.Task[None]] | None = None

    def present(self, sent: int | None = None) -> int:
        """Also fires the timers before that time. `sent` is when mail was sent."""
        run = self._run
        if self._is_down(sent):
            if sent is not None and unix_time() - sent > LATE:
                return self._time_at(sent)
            self.come_up()
        while True:
            unix = unix_time() if sent is None else min(sent, unix_time())
            short = [deadline - 1 for deadline, until in self._holds() if unix_time() < until]
            now = max(run.now, min([unix - self._run_state.origin, *short]))
            if run.ended or (wake := run.next_wake) is None or wake >= now:
                return now
            if self._worn():
                return run.now
            self._run_state.step(Tick(wake))
            self._effects.launch()

    def _time_at(self, unix: int) -> int:
        return max(self._run.now, unix - self._run_state.origin)

    def _is_down(self, sent: int | None = None) -> bool:
        """Begins the downtime, if what is due shows that there was one."""
        run = self._run
        if run.started and not (run.ended or run.clock.down or self._effects.outbox.legacy):
            dues: list[float] = [] if sent is None else [sent]
            if (wake := run.next_wake) is not None:
                dues.append(max(due for due in self._dues(wake) if due != math.inf))
            if any(unix_time() - due > LATE for due in dues):
                self._run_state.step(Downtime(run.now))
        return run.clock.down and not run.ended

    def come_up(self) -> None:
        if self._run.clock.down and not self._run.ended:
            self._run_state.step(Downtime(self._time_at(unix_time()), True, self._effects.queued()))

    def _dues(self, wake: int) -> list[float]:
        """The Unix times that must all have come before that timer rings."""
        waits = (until for deadline, until in self._holds() if deadline <= wake)
        return [self._run_state.origin + wake, *waits]

    def _holds(self) -> list[tuple[int, float]]:
        """Each sent call's deadline, and the Unix time until which its result is waited for."""
        calls, effects = self._run.calls, self._effects
        return [
            (call.deadline, sent + call.action.timeout * SECOND if flying else math.inf)
            for id, sent in effects.sent.items()
            if (call := calls.get(id)) and call.deadline and call.action.timeout is not None
            for flying in [id in effects.flying]
        ]

    def take_outcome(self) -> None:
        # Its time is read first, while its own deadline still holds the clock back.
        at = self._time_at(unix_time()) if self._is_down() else self.present()
        if (input := self._effects.take()) is not None:
            self._step(input, at)

    async def settle(self) -> bool:
        if not self._run.started and not self._run.ended:
            self._run_state.step(Tick(self._run.now))
        self._launch()
        while self._effects.landed:
            self.take_outcome()
            self._launch()
        return not self._worn()

    def _launch(self) -> None:
        if not self._run.clock.down:  # coming up may yet cancel a call
            self._effects.launch()

    def keep_time(self) -> None:
        run, self.rung = self._run, False
        now = self.present()
        if not run.ended and run.next_wake == now:
            self._run_state.step(Tick(now))
        if run.idle and run.ending is None and not self._run_state.start.stay:
            self._step(Cancel(0, "no plan is left"), now)
        self._effects.launch()
        if (wake := run.next_wake) is None:
            return
        due = max(self._dues(wake))
        # An alarm that is early only costs a look, and resetting it would cost two events.
        if due != math.inf and (self._alarm is None or due < self._alarm[0]):
            if self._alarm is not None:
                self._alarm[1].cancel()
            self._alarm = int(due), asyncio.create_task(self._ring(int(due)))

    async def _ring(self, due: int) -> None:
        milliseconds = math.ceil((due - unix_time()) / 1000)
        await workflow.sleep(min(max(milliseconds, 1) / 1000, 365 * 86_400))
        self._alarm, self.rung = None, True
