"""A running plan as data: an intention, and the tree of tasks beneath it."""

from __future__ import annotations

from collections.abc import Iterator, MutableSequence
from enum import Enum
from typing import Any, Final

from lang.ir.agents import Port
from lang.native import mypyc_attr
from lang.values import Fault, Row, Value
from plans.clock import Timer
from plans.compiling.code import Frame, Opening, PlanCode
from plans.running.life_cycle import TRANSITIONS, PlanEvent, PlanState

# A task's `order` is its place among the ready, shifted by this, and its own number.
PLACE: Final = 48
FROZEN: Final = -1
FINISHED: Final = -2


class Role(Enum):
    """The values are stored in snapshots."""

    ROOT = "root"
    BRANCH = "branch"
    HANDLER = "handler"
    SUPERVISOR = "steward"  # has no frames: it sees a command's handlers through


@mypyc_attr(allow_interpreted_subclasses=True)
class Waiting:
    """What a task is blocked on."""

    __slots__ = ()

    def cancel(self, task: Task) -> None:
        """The task has been abandoned or aborted."""

    def suspend(self) -> None:
        pass

    def resume(self) -> None:
        pass

    def take_turn(self) -> None:
        """The task has a turn while it waits, as after a suspension, and no interrupt took it."""

    def snapshot(self) -> Row:
        raise NotImplementedError


class WaitQueue(Waiting):
    """A port, as the tasks that wait to receive from it know it."""

    __slots__ = ("port",)

    def __init__(self, port: Port) -> None:
        self.port = port

    def leave(self, task: Task) -> None:
        raise NotImplementedError


class SchedulerWait(Waiting):
    """A wait that the scheduler itself ends."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def snapshot(self) -> Row:
        return (self.name,)


STOPPED: Final = SchedulerWait("stop")
CHOOSING: Final = SchedulerWait("choice")
JOINING: Final = SchedulerWait("branches")
IN_HANDLERS: Final = SchedulerWait("handlers")


class Intention:
    __slots__ = ("args", "plan", "root", "state", "supervisor")
    __deletable__ = ("root",)

    def __init__(self, plan: PlanCode, args: Row) -> None:
        self.plan = plan
        self.args = args
        self.state = PlanState.RUNNING
        self.root: Task
        self.supervisor: Task | None = None

    def change(self, event: PlanEvent) -> None:
        self.state = TRANSITIONS[self.state][event]


class Task:
    __slots__ = (
        "began", "blocked", "branches", "depth", "due", "failure", "frames", "grace", "handlers",
        "intention", "listening", "order", "parent", "protected", "role", "scopes", "value",
        "yields",
    )  # fmt: skip

    def __init__(self, intention: Intention, role: Role, order: int, parent: Task | None) -> None:
        self.intention = intention
        self.role = role
        self.order = order
        self.parent = parent
        self.frames: list[Frame] = []
        self.depth = 0  # of the frames in the tasks above
        self.protected = role is Role.HANDLER  # is, or is a branch of, a handler
        self.scopes: tuple[
            GuardScope, ...
        ] = ()  # outermost first, those of the tasks above included
        self.branches: dict[Task, None] | None = None
        self.handlers: list[Task] | None = None  # that must end before it goes on
        self.due = 0  # the React in which it takes a turn; 0 for none, FROZEN or FINISHED
        self.blocked: Waiting | None = None
        self.listening: WaitQueue | None = None
        self.value: Value = None
        self.failure: str | None = None
        self.yields = False  # its turn ends once its handlers have ended
        self.began = 0  # the React in which a handler started
        self.grace: Timer | None = None

    def result(self) -> Value:
        """What the task was resumed with."""
        value, failure, self.value, self.failure = self.value, self.failure, None, None
        if failure is not None:
            raise Fault(failure)
        return value

    def tree(self) -> Iterator[Task]:
        """Its branches, innermost first and from left to right, then itself."""
        found, pending = [], [self]
        while pending:
            found.append(pending.pop())
            pending += found[-1].branches or ()
        return reversed(found)


class Guard:
    """An event that a task waits on. `operand` is all that a snapshot needs of it."""

    __slots__ = ("opening", "operand", "task")

    def __init__(self, task: Task, opening: Opening, operand: Any) -> None:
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


class GuardScope:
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


class TaskPool:
    """Makes an agent's tasks, and keeps those that are ready for the next React."""

    __slots__ = ("_ready", "branches", "made", "ready", "round")

    def __init__(self, ready: list[Task] | None = None) -> None:
        self.ready: list[Task] = [] if ready is None else ready
        self._ready: MutableSequence[Task] = self.ready  # compiled, a `list` skips its own `append`
        self.round = 1  # counts the Reacts
        self.made = 0
        self.branches = 0  # that are alive

    def wake(self, task: Task) -> None:
        if not task.due:
            task.due = self.round + 1
            self._ready.append(task)

    def new_task(
        self, intention: Intention, role: Role, parent: Task | None, place: int = 0
    ) -> Task:
        self.made += 1
        return Task(intention, role, (place or self.made) << PLACE | self.made, parent)

    def clear(self) -> None:
        self.ready.clear()
        self.round, self.made, self.branches = 1, 0, 0
