"""Leaving plans early, and the handlers that are owed for it.

Handlers are tasks of their own, queued as the `handlers` of the task that waits for them. That
keeps them out of reach of whatever abandons or freezes the plan.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lang.values import SECOND, show
from plans.clock import GRACE, Clock
from plans.compiling.code import INSIDE, LOCALS, POSITION, Frame, Label
from plans.running.tasks import FINISHED, IN_HANDLERS, PLACE, Role, Task, TaskPool


class Unwinder:
    """`name` is the agent's, and `grace` the microseconds that one handler may take."""

    def __init__(
        self,
        pool: TaskPool,
        labels: list[Label],
        clock: Clock,
        name: str,
        grace: int,
        handler_failed: Callable[[str, str], None],
    ) -> None:
        self._pool, self._labels, self._clock = pool, labels, clock
        self._name, self._grace, self._handler_failed = name, grace, handler_failed

    def handlers_for(
        self, task: Task, frame: Frame, kinds: tuple[str, ...], owner: Task | None = None
    ) -> list[Task]:
        label = self._labels[frame[POSITION]]
        plan = label.plan
        if not (plan.handlers and label.activation):
            return []
        found = []
        for entry in (plan.handlers[kind] for kind in kinds if kind in plan.handlers):
            handler = self._pool.new_task(
                task.intention, Role.HANDLER, None, (owner or task).order >> PLACE
            )
            handler.frames.append([entry, frame[INSIDE], False, *frame[LOCALS:]])
            handler.depth = task.depth + len(task.frames) + 1
            found.append(handler)
        return found

    def fail(self, task: Task, reason: str) -> Task:
        """Abandons all up to the nearest `try`, or else the whole plan or handler.

        Gives the task that is to go on.
        """
        catcher = task
        while (depth := self._catching(catcher)) is None and catcher.role is Role.BRANCH:
            assert catcher.parent is not None
            catcher = catcher.parent
        if depth is None:
            self._abandon(catcher, reason)
        else:
            catch = self._labels[catcher.frames[depth][POSITION]].catch
            assert catch is not None
            outer = sum(s.task is not catcher or s.depth < depth for s in catcher.scopes)
            self.unwind(catcher, depth + 1, outer + catch.interrupts)
            catcher.frames[depth][POSITION], catcher.value = catch.position, reason
        return catcher

    def _catching(self, task: Task) -> int | None:
        for depth in reversed(range(len(task.frames))):
            if self._labels[task.frames[depth][POSITION]].catch is not None:
                return depth
        return None

    def _abandon(self, task: Task, reason: str) -> None:
        if task.role is Role.HANDLER:
            plan = self._labels[task.frames[0][POSITION]].plan
            self._handler_failed(f"a handler of {plan.name}", reason)
        self.unwind(task, 0, 0)
        task.failure = reason

    def unwind(
        self, task: Task, frames: int, scopes: int, kinds: tuple[str, ...] = ("exit",)
    ) -> None:
        """Cuts the task back to that many frames and scopes, and queues the handlers owed."""
        handlers: list[Task] = []
        for inner in task.tree() if task.branches else (task,):
            if inner.blocked is not None:
                inner.blocked.cancel(inner)
            if inner.listening is not None:
                inner.listening.leave(inner)
            for scope in inner.scopes[scopes:]:
                scope.disarm()
            kept = frames if inner is task else 0
            handlers += inner.handlers or ()
            while len(inner.frames) > kept:
                handlers += self.handlers_for(inner, inner.frames.pop(), kinds, task)
            inner.blocked = inner.listening = inner.branches = inner.handlers = None
            if inner is not task:
                inner.due, inner.scopes = FINISHED, ()
                self._pool.branches -= 1
        task.scopes = task.scopes[:scopes]
        task.value, task.failure, task.yields = None, None, False
        queue(task, handlers)

    def begin_handler(self, handler: Task) -> Task:
        handler.began = self._pool.round
        self.time_handler(handler, self._grace)
        return handler

    def time_handler(self, handler: Task, left: int) -> None:
        ring = partial(self._outlasted, handler)
        handler.grace = self._clock.set(
            self._clock.now + left, ring, (GRACE, self._name, handler.order)
        )

    def _outlasted(self, handler: Task) -> None:
        handler.grace = None
        if handler.frames:
            self._abandon(handler, f"it outlasted its grace of {show(self._grace / SECOND)}s")
            handler.blocked = IN_HANDLERS
            self._pool.wake(handler)


def queue(task: Task, handlers: list[Task]) -> None:
    if handlers:
        for handler in handlers:
            handler.parent = task
        task.handlers = [*(task.handlers or ()), *handlers]
