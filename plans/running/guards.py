"""The events that a task waits on at an interrupt, a choice, an `await` or a `wait`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, Protocol

from lang.values import Row, Value, show
from plans.clock import Timer
from plans.compiling.code import Opening
from plans.running.tasks import Task

if TYPE_CHECKING:
    from plans.running.scheduler import Scheduler


class Keys(Protocol):
    rows: dict[Row, Any]

    def add(self, row: Row) -> None: ...
    def remove(self, row: Row) -> None: ...


class Lookout:
    """The tasks at one `await`, by the values that they bring to it.

    The keys in `awaited` are given to the rule engine, which keeps in `met` those for which
    the condition holds. So a change wakes only the tasks that it concerns.
    """

    def __init__(self, awaited: Keys, met: Keys, solve: Callable[[Row], Collection[Row]]) -> None:
        self.awaited = awaited
        self.met = met
        self.solve = solve
        self.guards: dict[Row, dict[Condition, None]] = {}


class Guard:
    """`operand` is all that a snapshot needs of it."""

    __slots__ = ("opening", "operand", "scheduler", "task")

    def __init__(self, scheduler: Scheduler, task: Task, opening: Opening, operand: Any) -> None:
        self.scheduler = scheduler
        self.task = task
        self.opening = opening
        self.operand = operand

    def possible(self) -> bool:
        raise NotImplementedError

    def take(self) -> Value:
        """Makes the event happen. Only right after `possible`."""

    def arm(self) -> None:
        """Has the task woken when the event can happen."""

    def disarm(self) -> None:
        pass

    def snapshot(self) -> Value:
        return self.operand

    def describe(self) -> str:
        raise NotImplementedError


class Arrival(Guard):
    __slots__ = ()

    def possible(self) -> bool:
        return bool(self.scheduler.inlets[self.operand].offers)

    def take(self) -> Value:
        return self.scheduler.inlets[self.operand].take(self.task)

    def arm(self) -> None:
        self.scheduler.inlets[self.operand].join(self.task)

    def disarm(self) -> None:
        self.scheduler.inlets[self.operand].leave(self.task)

    def describe(self) -> str:
        return f"{show(self.task.value)} came on {self.operand}"


class Condition(Guard):
    __slots__ = ("_found", "_lookout", "trusts_rules")

    def __init__(self, scheduler: Scheduler, task: Task, opening: Opening, operand: Any) -> None:
        super().__init__(scheduler, task, opening, operand)
        self._lookout = scheduler.lookouts[opening.watch]
        self._found: Collection[Row] = ()
        self.trusts_rules = False  # not before it is armed, nor after the rules met an error

    def possible(self) -> bool:
        if self.trusts_rules:
            self.scheduler.world.settle()
            if self.trusts_rules and self.operand not in self._lookout.met.rows:
                return False
        self._found = self._lookout.solve(self.operand)
        return bool(self._found)

    def take(self) -> Value:
        return min(self._found)

    def arm(self) -> None:
        self._lookout.guards.setdefault(self.operand, {})[self] = None
        self._lookout.awaited.add(self.operand)
        self.trusts_rules = True

    def disarm(self) -> None:
        guards = self._lookout.guards[self.operand]
        del guards[self]
        if not guards:
            del self._lookout.guards[self.operand]
            self._lookout.awaited.remove(self.operand)

    def describe(self) -> str:
        return "the awaited condition holds"


class Delay(Guard):
    """`operand` is the time left while no timer runs, and None once it has passed."""

    __slots__ = ("_timer",)

    def __init__(self, scheduler: Scheduler, task: Task, opening: Opening, operand: Any) -> None:
        super().__init__(scheduler, task, opening, operand)
        self._timer: Timer | None = None

    def possible(self) -> bool:
        return self.operand is None

    def arm(self) -> None:
        if self.operand is not None:
            clock = self.scheduler.clock
            self._timer = clock.set(clock.now + max(self.operand, 0), self._ring)

    def disarm(self) -> None:
        if self._timer is not None:
            self.operand = self._timer.left
            self._timer.cancel()
            self._timer = None

    def _ring(self) -> None:
        self.operand = self._timer = None
        self.scheduler.wake(self.task)

    def snapshot(self) -> Value:
        return self.operand if self._timer is None else self._timer.left

    def describe(self) -> str:
        return "the wait is over"


GUARDS: dict[str, type[Guard]] = {"receive": Arrival, "await": Condition, "wait": Delay}


class Scope:
    """A site in force in the task's frame at `depth`, after `level` outer scopes."""

    __slots__ = ("armed", "depth", "guards", "level", "site", "task")

    def __init__(self, task: Task, site: int, guards: list[Guard], depth: int) -> None:
        self.task = task
        self.site = site
        self.guards = guards
        self.depth = depth
        self.level = len(task.scopes)
        self.armed = False

    def arm(self) -> None:
        self.armed = True
        for guard in self.guards:
            guard.arm()

    def disarm(self) -> None:
        if self.armed:
            self.armed = False
            for guard in self.guards:
                guard.disarm()
