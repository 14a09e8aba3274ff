"""What deliberation can tell a plan: abort, suspend, resume.

A command takes hold at once. Its handlers go to the intention's supervisor, which runs them from
the next React on; when none is left, the intention moves on in its life cycle.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from plans.running.life_cycle import PlanEvent, PlanState
from plans.running.tasks import (
    FINISHED,
    FROZEN,
    IN_HANDLERS,
    PLACE,
    Intention,
    Role,
    Task,
    TaskPool,
)
from plans.running.unwinding import Unwinder, queue


class Commands:
    def __init__(
        self, pool: TaskPool, unwinder: Unwinder, obeyed: Callable[[Intention], None]
    ) -> None:
        self._pool, self._unwinder, self._obeyed = pool, unwinder, obeyed

    def abort(self, intention: Intention, after: Iterable[Intention] = ()) -> None:
        """`after` are intentions whose own handlers must end first."""
        intention.change(PlanEvent.ABORT)
        root = intention.root
        self._unwinder.unwind(root, 0, 0, ("abort", "exit"))
        handlers, root.handlers, root.due = root.handlers or [], None, FINISHED
        self._command(intention, handlers, after)

    def suspend(self, intention: Intention, after: Iterable[Intention] = ()) -> None:
        """Of a plan that is marked as `SUSPENDING`, which its subgoals must see first."""
        under_way: list[Task] = []  # exit handlers are never suspended
        for task in intention.root.tree():
            under_way += task.handlers or ()
            task.handlers = None
            if task.due != FROZEN:
                _freeze(task)
        handlers = under_way + self._handlers(intention, "suspend")
        self._command(intention, handlers, after)

    def resume(self, intention: Intention) -> None:
        intention.change(PlanEvent.RESUME)
        self._command(intention, self._handlers(intention, "resume")[::-1])

    def complete(self, intention: Intention) -> None:
        intention.supervisor = None
        intention.change(PlanEvent.HANDLERS_END)
        if intention.state is PlanState.RUNNING:
            for task in intention.root.tree():
                self._thaw(task)
        self._obeyed(intention)

    def _handlers(self, intention: Intention, kind: str) -> list[Task]:
        return [
            handler
            for task in intention.root.tree()
            for frame in reversed(task.frames)
            for handler in self._unwinder.handlers_for(task, frame, (kind,), intention.root)
        ]

    def _command(
        self, intention: Intention, handlers: list[Task], after: Iterable[Intention] = ()
    ) -> None:
        first = [
            other.supervisor for other in after if other.supervisor and not other.supervisor.parent
        ]
        if not (first or handlers or intention.supervisor):
            self.complete(intention)
            return
        if intention.supervisor is None:
            place = intention.root.order >> PLACE
            intention.supervisor = self._pool.new_task(intention, Role.SUPERVISOR, None, place)
            intention.supervisor.blocked, intention.supervisor.began = IN_HANDLERS, self._pool.round
        queue(intention.supervisor, first + handlers)
        self._pool.wake(intention.supervisor)

    def _thaw(self, task: Task) -> None:
        task.due = 0
        self._pool.wake(task)
        for scope in task.scopes:
            if scope.task is task:
                scope.arm()
        if task.blocked is not None:
            task.blocked.resume()


def _freeze(task: Task) -> None:
    task.due = FROZEN
    if task.listening is not None:
        task.listening.leave(task)
        task.listening = None
    for scope in task.scopes:
        scope.disarm()
    if task.blocked is not None:
        task.blocked.suspend()
