"""One task of a plan, as others may read it: the root, a branch of a `||`, or a handler."""

from __future__ import annotations

from typing import Literal

from bdi.core.deliberation.table import SubgoalWait, instance_of
from bdi.core.views import GoalView, PlanView
from lang.ir.logic import Cond, Span
from lang.values import Row
from plans.compiling.code import LOCALS, POSITION
from plans.running.guards import Arrival, Condition
from plans.running.ports import Channel
from plans.running.scheduler import Scheduler
from plans.running.tasks import CHOOSING, FINISHED, FROZEN, JOINING, Task

Peers = Literal["send", "receive", "await", "achieve", "frozen"]


class TaskView:
    """Live. `number` is unique in its member, and lower for an older task."""

    def __init__(self, task: Task, scheduler: Scheduler) -> None:
        self._task, self._scheduler = task, scheduler
        self.number = task.order

    @property
    def plan(self) -> PlanView:
        return instance_of(self._task.intention)

    @property
    def ready(self) -> bool:
        return self._task.due > 0

    @property
    def suspended(self) -> bool:
        return self._task.due == FROZEN

    @property
    def joining(self) -> bool:
        """It waits for its branches."""
        return self._task.blocked is JOINING

    @property
    def interruptible(self) -> bool:
        return len(self._task.scopes) > (self._task.blocked is CHOOSING)

    @property
    def places(self) -> tuple[tuple[str, Span], ...]:
        """For each open plan, outermost first, its name and where the task stands in it."""
        labels = (self._scheduler.labels[frame[POSITION]] for frame in self._task.frames)
        return tuple([(label.plan.name, label.span) for label in labels])

    @property
    def values(self) -> Row:
        """Of the names in scope, the innermost plan's parameters first."""
        frame = self._task.frames[-1]
        return tuple(frame[LOCALS : LOCALS + self._scheduler.labels[frame[POSITION]].live])

    @property
    def wait_token(self) -> object:
        """It compares equal only while the task has not moved, or has only used a channel."""
        return self._task.blocked, self._task.scopes, self._task.due == FINISHED

    @property
    def subgoal(self) -> GoalView | None:
        blocked = self._task.blocked
        return blocked.goal if isinstance(blocked, SubgoalWait) else None

    @property
    def awaited(self) -> list[Cond]:
        """The conditions of the `await` or the choice at which it stands."""
        task, watches = self._task, self._scheduler.code.watches
        guards = task.scopes[-1].guards if task.blocked is CHOOSING else ()
        return [watches[each.opening.watch].cond for each in guards if isinstance(each, Condition)]

    def wait_for_peers(self) -> tuple[Peers, tuple[str, ...]] | None:
        """How, and at which channels, it has a wait that no input, result or timer will end.

        None too for a handler, which its grace ends.
        """
        task, inlets = self._task, self._scheduler.inlets
        blocked = task.blocked
        if not task.frames or task.protected:
            return None
        if isinstance(blocked, Channel):
            return "send", (blocked.port.name,)
        if isinstance(task.listening, Channel):
            return "receive", (task.listening.port.name,)
        if isinstance(blocked, SubgoalWait):
            return "achieve", ()
        if blocked is CHOOSING:
            guards = task.scopes[-1].guards
            ports = [guard.operand for guard in guards if isinstance(guard, Arrival)]
            channels = tuple(port for port in ports if isinstance(inlets[port], Channel))
            if len(channels) + sum(isinstance(each, Condition) for each in guards) == len(guards):
                return "receive" if channels else "await", channels
        # A suspended task has stopped listening, but may be at a receive still.
        return ("frozen", ()) if blocked is None and task.due == FROZEN else None
