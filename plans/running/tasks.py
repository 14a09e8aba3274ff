"""A running plan as data: an intention, and the tree of tasks beneath it."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import TYPE_CHECKING

from lang.values import Fault, Row, Value
from plans.clock import Timer
from plans.compiling.code import Frame, PlanCode

if TYPE_CHECKING:
    from plans.running.guards import Scope
    from plans.running.ports import Inlet

PLACE = 48  # a task's `order` is its place among the ready, shifted by this, and its own number
FROZEN, FINISHED = -1, -2


class Role(Enum):
    ROOT = "root"
    BRANCH = "branch"
    HANDLER = "handler"
    STEWARD = "steward"  # has no frames: it sees a command's handlers through


class State(Enum):
    RUNNING = "running"
    SUSPENDING = "suspending"
    SUSPENDED = "suspended"
    RESUMING = "resuming"
    ABORTING = "aborting"
    ENDED = "ended"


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


class Pause(Waiting):
    """A wait that the scheduler itself ends."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def snapshot(self) -> Row:
        return (self.name,)


STOPPED, CHOOSING, JOINING, TIDYING = map(Pause, ("stop", "choice", "branches", "handlers"))


class Intention:
    __slots__ = ("args", "plan", "root", "state", "steward")

    def __init__(self, plan: PlanCode, args: Row) -> None:
        self.plan = plan
        self.args = args
        self.state = State.RUNNING
        self.root: Task
        self.steward: Task | None = None


class Task:
    __slots__ = (
        "began", "blocked", "branches", "chores", "depth", "due", "failure", "frames", "grace",
        "intention", "listening", "order", "parent", "protected", "rests", "role", "scopes",
        "value",
    )  # fmt: skip

    def __init__(self, intention: Intention, role: Role, order: int, parent: Task | None) -> None:
        self.intention = intention
        self.role = role
        self.order = order
        self.parent = parent
        self.frames: list[Frame] = []
        self.depth = 0  # of the frames in the tasks above
        self.protected = role is Role.HANDLER  # is, or is a branch of, a handler
        self.scopes: tuple[Scope, ...] = ()  # outermost first, those of the tasks above included
        self.branches: dict[Task, None] | None = None
        self.chores: list[Task] | None = None  # handlers that must end before it goes on
        self.due = 0  # the React in which it takes a turn; 0 for none, FROZEN or FINISHED
        self.blocked: Waiting | None = None
        self.listening: Inlet | None = None
        self.value: Value = None
        self.failure: str | None = None
        self.rests = False  # its turn ends once its chores are done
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
