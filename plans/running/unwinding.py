"""Leaving plans early, and the handlers that are owed for it.

Handlers are tasks of their own, queued as the `chores` of the task that waits for them. That
keeps them out of reach of whatever abandons or freezes the plan.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from lang.values import SECOND, show
from plans.clock import GRACE
from plans.compiling.code import POSITION
from plans.running.tasks import FINISHED, TIDYING, Role, Task

if TYPE_CHECKING:
    from plans.running.scheduler import Scheduler


def fail(scheduler: Scheduler, task: Task, reason: str) -> Task | None:
    """Abandons all up to the nearest `try`, or else the whole plan or handler."""
    catcher = task
    while (depth := _catching(scheduler, catcher)) is None and catcher.role is Role.BRANCH:
        assert catcher.parent is not None
        catcher = catcher.parent
    if depth is None:
        _abandon(scheduler, catcher, reason)
    else:
        catch = scheduler.labels[catcher.frames[depth][POSITION]].catch
        assert catch is not None
        outer = sum(s.task is not catcher or s.depth < depth for s in catcher.scopes)
        unwind(scheduler, catcher, depth + 1, outer + catch.interrupts)
        catcher.frames[depth][POSITION], catcher.value = catch.position, reason
    if catcher is task:
        return scheduler.proceed(task)
    catcher.blocked = TIDYING
    scheduler.wake(catcher)
    return None


def _catching(scheduler: Scheduler, task: Task) -> int | None:
    for depth in reversed(range(len(task.frames))):
        if scheduler.labels[task.frames[depth][POSITION]].catch is not None:
            return depth
    return None


def _abandon(scheduler: Scheduler, task: Task, reason: str) -> None:
    if task.role is Role.HANDLER:
        plan = scheduler.labels[task.frames[0][POSITION]].plan
        scheduler.world.handler_failed(f"a handler of {plan.name}", reason)
    unwind(scheduler, task, 0, 0)
    task.failure = reason


def unwind(
    scheduler: Scheduler, task: Task, frames: int, scopes: int, kinds: tuple[str, ...] = ("exit",)
) -> None:
    """Cuts the task back to that many frames and scopes, and queues the handlers owed."""
    chores: list[Task] = []
    for inner in task.tree() if task.branches else (task,):
        if inner.blocked is not None:
            inner.blocked.cancel(inner)
        if inner.listening is not None:
            inner.listening.leave(inner)
        for scope in inner.scopes[scopes:]:
            scope.disarm()
        kept = frames if inner is task else 0
        chores += inner.chores or ()
        while len(inner.frames) > kept:
            chores += scheduler.handlers(inner, inner.frames.pop(), kinds, task)
        inner.blocked = inner.listening = inner.branches = inner.chores = None
        if inner is not task:
            inner.due, inner.scopes = FINISHED, ()
            scheduler.branches -= 1
    task.scopes = task.scopes[:scopes]
    task.value, task.failure, task.rests = None, None, False
    queue(task, chores)


def queue(task: Task, chores: list[Task]) -> None:
    if chores:
        for chore in chores:
            chore.parent = task
        task.chores = [*(task.chores or ()), *chores]


def begin_chore(scheduler: Scheduler, handler: Task) -> Task:
    handler.began = scheduler.round
    time_handler(scheduler, handler, scheduler.grace)
    return handler


def time_handler(scheduler: Scheduler, handler: Task, left: int) -> None:
    ring = partial(_outlasted, scheduler, handler)
    handler.grace = scheduler.clock.set(
        scheduler.clock.now + left, ring, (GRACE, scheduler.name, handler.order)
    )


def _outlasted(scheduler: Scheduler, handler: Task) -> None:
    handler.grace = None
    if handler.frames:
        _abandon(scheduler, handler, f"it outlasted its grace of {show(scheduler.grace / SECOND)}s")
        handler.blocked = TIDYING
        scheduler.wake(handler)
