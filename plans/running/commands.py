"""What deliberation can tell a plan: start, abort, suspend, resume.

A command takes hold at once. Its handlers go to the intention's steward, which runs them from
the next React on; when none is left, the intention moves on by this table.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from lang.values import Fault
from plans.running.tasks import FINISHED, FROZEN, PLACE, TIDYING, Intention, Role, State, Task
from plans.running.unwinding import queue, unwind

if TYPE_CHECKING:
    from plans.running.scheduler import Scheduler

AFTER_HANDLERS = {
    State.SUSPENDING: State.SUSPENDED,
    State.RESUMING: State.RUNNING,
    State.ABORTING: State.ENDED,
}


def start(scheduler: Scheduler, intention: Intention) -> None:
    intention.root = root = scheduler.new_task(intention, Role.ROOT, None)
    try:
        scheduler.enter(root, intention.plan, intention.args, False)
    except Fault as fault:
        root.failure, root.blocked = str(fault), TIDYING
    scheduler.wake(root)


def abort(scheduler: Scheduler, intention: Intention, after: Iterable[Intention] = ()) -> None:
    """`after` are intentions whose own handlers must end first."""
    root = intention.root
    unwind(scheduler, root, 0, 0, ("abort", "exit"))
    chores, root.chores, root.due = root.chores or [], None, FINISHED
    _command(scheduler, intention, State.ABORTING, chores, after)


def suspend(scheduler: Scheduler, intention: Intention, after: Iterable[Intention] = ()) -> None:
    under_way: list[Task] = []  # exit handlers are never suspended
    for task in intention.root.tree():
        under_way += task.chores or ()
        task.chores = None
        if task.due != FROZEN:
            _freeze(task)
    chores = under_way + _handlers(scheduler, intention, "suspend")
    _command(scheduler, intention, State.SUSPENDING, chores, after)


def resume(scheduler: Scheduler, intention: Intention) -> None:
    _command(scheduler, intention, State.RESUMING, _handlers(scheduler, intention, "resume")[::-1])


def obey(scheduler: Scheduler, intention: Intention) -> None:
    intention.steward = None
    intention.state = AFTER_HANDLERS[intention.state]
    if intention.state is State.RUNNING:
        for task in intention.root.tree():
            _thaw(scheduler, task)
    scheduler.world.obeyed(intention)


def _handlers(scheduler: Scheduler, intention: Intention, kind: str) -> list[Task]:
    return [
        handler
        for task in intention.root.tree()
        for frame in reversed(task.frames)
        for handler in scheduler.handlers(task, frame, (kind,), intention.root)
    ]


def _command(
    scheduler: Scheduler,
    intention: Intention,
    state: State,
    chores: list[Task],
    after: Iterable[Intention] = (),
) -> None:
    intention.state = state
    first = [other.steward for other in after if other.steward and not other.steward.parent]
    if not (first or chores or intention.steward):
        obey(scheduler, intention)
        return
    if intention.steward is None:
        place = intention.root.order >> PLACE
        intention.steward = scheduler.new_task(intention, Role.STEWARD, None, place)
        intention.steward.blocked, intention.steward.began = TIDYING, scheduler.round
    queue(intention.steward, first + chores)
    scheduler.wake(intention.steward)


def _freeze(task: Task) -> None:
    task.due = FROZEN
    if task.listening is not None:
        task.listening.leave(task)
        task.listening = None
    for scope in task.scopes:
        scope.disarm()
    if task.blocked is not None:
        task.blocked.suspend()


def _thaw(scheduler: Scheduler, task: Task) -> None:
    task.due = 0
    scheduler.wake(task)
    for scope in task.scopes:
        if scope.task is task:
            scope.arm()
    if task.blocked is not None:
        task.blocked.resume()
