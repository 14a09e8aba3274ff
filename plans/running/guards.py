"""The events that a task waits on at an interrupt, a choice, an `await` or a `wait`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, Protocol

from lang.values import Row, Value, show
from plans.clock import Clock, Timer
from plans.compiling.code import Opening
from plans.running.ports import PortQueue
from plans.running.tasks import Guard, Task


class Keys(Protocol):
    rows: dict[Row, Any]

    def add(self, row: Row) -> None: ...
    def remove(self, row: Row) -> None: ...


class AwaitIndex:
    """The tasks at one `await`, by the values that they bring to it.

    The keys in `awaited` are given to the rule engine, which keeps in `met` those for which
    the condition holds. So a change wakes only the tasks that it concerns.
    """

    def __init__(self, awaited: Keys, met: Keys, solve: Callable[[Row], Collection[Row]]) -> None:
        self.awaited = awaited
        self.met = met
        self.solve = solve
        self.guards: dict[Row, dict[Condition, None]] = {}


class Arrival(Guard):
    __slots__ = ("_inlet",)

    def __init__(self, task: Task, opening: Opening, operand: Any, inlet: PortQueue) -> None:
        super().__init__(task, opening, operand)
        self._inlet = inlet

    def possible(self) -> bool:
        return bool(self._inlet.offers)

    def take(self) -> Value:
        return self._inlet.take(self.task)

    def arm(self) -> None:
        self._inlet.join(self.task)

    def disarm(self) -> None:
        self._inlet.leave(self.task)

    def describe(self) -> str:
        return f"{show(self.task.value)} came on {self.operand}"


class Condition(Guard):
    __slots__ = ("_await_index", "_found", "_settle", "trusts_rules")

    def __init__(
        self,
        task: Task,
        opening: Opening,
        operand: Any,
        await_index: AwaitIndex,
        settle: Callable[[], None],
    ) -> None:
        super().__init__(task, opening, operand)
        self._await_index = await_index
        self._settle = settle
        self._found: Collection[Row] = ()
        self.trusts_rules = False  # not before it is armed, nor after the rules met an error

    def possible(self) -> bool:
        if self.trusts_rules:
            self._settle()
            if self.trusts_rules and self.operand not in self._await_index.met.rows:
                return False
        self._found = self._await_index.solve(self.operand)
        return bool(self._found)

    def take(self) -> Value:
        return min(self._found)

    def arm(self) -> None:
        self._await_index.guards.setdefault(self.operand, {})[self] = None
        self._await_index.awaited.add(self.operand)
        self.trusts_rules = True

    def disarm(self) -> None:
        guards = self._await_index.guards[self.operand]
        del guards[self]
        if not guards:
            del self._await_index.guards[self.operand]
            self._await_index.awaited.remove(self.operand)

    def describe(self) -> str:
        return "the awaited condition holds"


class Delay(Guard):
    """`operand` is the time left while no timer runs, and None once it has passed."""

    __slots__ = ("_clock", "_timer", "_wake")

    def __init__(
        self, task: Task, opening: Opening, operand: Any, clock: Clock, wake: Callable[[Task], None]
    ) -> None:
        super().__init__(task, opening, operand)
        self._clock = clock
        self._wake = wake
        self._timer: Timer | None = None

    def possible(self) -> bool:
        return self.operand is None

    def arm(self) -> None:
        if self.operand is not None:
            clock = self._clock
            self._timer = clock.set(clock.now + max(self.operand, 0), self._ring)

    def disarm(self) -> None:
        if self._timer is not None:
            self.operand = self._timer.left
            self._timer.cancel()
            self._timer = None

    def _ring(self) -> None:
        self.operand = self._timer = None
        self._wake(self.task)

    def snapshot(self) -> Value:
        return self.operand if self._timer is None else self._timer.left

    def describe(self) -> str:
        return "the wait is over"


class NextRound(Delay):
    """The next round of an `every`. Its grid does not stand still in a suspension.

    `operand` has the period and the times of the first and the last round; None once it is due.
    """

    __slots__ = ()

    def arm(self) -> None:
        if self.operand is not None:
            period, first, last = self.operand
            earliest = max(self._clock.now, last + 1)
            self._timer = self._clock.set(earliest + (first - earliest) % period, self._ring)

    def disarm(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def snapshot(self) -> Value:
        return self.operand
