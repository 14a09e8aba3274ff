"""The scheduler's state between steps, as tuples.

Times are counted from now and tasks are numbered by age alone, so two runs whose plans stand
alike give equal snapshots.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lang.values import Row, Value
from plans.compiling.code import INSIDE, LAST, LOCALS, POSITION, Frame
from plans.running.ports import Channel, Queue
from plans.running.scheduler import Scheduler
from plans.running.tasks import (
    CHOOSING,
    FINISHED,
    FROZEN,
    IN_HANDLERS,
    JOINING,
    PLACE,
    STOPPED,
    GuardScope,
    Intention,
    Role,
    Task,
    Waiting,
)

_PAUSES = {pause.name: pause for pause in (STOPPED, CHOOSING, JOINING, IN_HANDLERS)}


class TaskState(NamedTuple):
    intention: int
    role: str
    place: int
    parent: int | None
    frames: Row  # of (label, called in last position, locals in scope)
    outside: Row  # the plans that are open beneath its first frame
    depth: int
    scopes: Row  # of (site, depth, each guard's operand)
    handlers: Row
    blocked: Row | None
    listening: str | None
    value: Value
    failure: str | None
    yields: bool
    began: bool
    grace: int | None
    protected: bool
    due: int


class PlansState(NamedTuple):
    tasks: tuple[TaskState, ...]
    offers: Row  # of (port, its senders or its (value, time left) pairs)


def tasks_of(intention: Intention) -> list[Task]:
    found = [task for task in (intention.root, intention.supervisor) if task is not None]
    for task in found:
        found += task.branches or ()
        found += (handler for handler in task.handlers or () if handler.role is not Role.SUPERVISOR)
    return found


def snapshot(scheduler: Scheduler, intentions: Sequence[Intention]) -> PlansState:
    owned = sorted((t.order, i, t) for i, each in enumerate(intentions) for t in tasks_of(each))
    number = {task: i for i, (_, _, task) in enumerate(owned)}
    places: dict[int, int] = {}
    tasks = tuple(
        _task(scheduler, task, owner, places.setdefault(order >> PLACE, len(places)), number)
        for order, owner, task in owned
    )
    offers = tuple(
        (
            name,
            tuple(
                number[offer] if isinstance(inlet, Channel) else _queued(*offer)
                for offer in inlet.offers
            ),
        )
        for name, inlet in scheduler.inlets.items()
        if inlet.offers
    )
    return PlansState(tasks, offers)


def _queued(value: Value, timer: Value) -> Row:
    return value, None if timer is None else timer.left


def _task(
    scheduler: Scheduler, task: Task, owner: int, place: int, number: dict[Task, int]
) -> TaskState:
    code = scheduler.code
    frames = []
    for frame in task.frames:
        label = code.labels[frame[POSITION]]
        frames.append((label.name, frame[LAST], tuple(frame[LOCALS : LOCALS + label.live])))
    inside = task.frames[0][INSIDE] if task.frames and task.role is not Role.ROOT else 0
    scopes = tuple(
        (code.sites[scope.site].name, scope.depth, tuple(g.snapshot() for g in scope.guards))
        for scope in task.scopes
        if scope.task is task
    )
    return TaskState(
        owner,
        task.role.value,
        place,
        None if task.parent is None else number[task.parent],
        tuple(frames),
        code.plans_among(inside),
        task.depth,
        scopes,
        tuple(number[handler] for handler in task.handlers or ()),
        None if task.blocked is None else task.blocked.snapshot(),
        None if task.listening is None else task.listening.port.name,
        task.value,
        task.failure,
        task.yields,
        bool(task.began),
        None if task.grace is None else task.grace.left,
        task.protected,
        min(task.due, 0),
    )


def clear(scheduler: Scheduler) -> None:
    scheduler.pool.clear()
    for inlet in scheduler.inlets.values():
        inlet.clear()
    for await_index in scheduler.await_indexes:
        await_index.guards.clear()


def restore(scheduler: Scheduler, intentions: Sequence[Intention], data: Row) -> None:
    """Into a cleared scheduler."""
    state = PlansState(*data)
    states = [TaskState(*each) for each in state.tasks]
    tasks = [
        Task(intentions[each.intention], Role(each.role), (each.place + 1) << PLACE | i, None)
        for i, each in enumerate(states, 1)
    ]
    scheduler.pool.made = len(tasks)
    for task, each in zip(tasks, states, strict=True):
        task.parent = None if each.parent is None else tasks[each.parent]
        task.handlers = [tasks[handler] for handler in each.handlers] or None
        _restore_task(scheduler, task, each)
    for name, offers in state.offers:
        inlet = scheduler.inlets[name]
        for offer in offers:
            if isinstance(inlet, Queue):
                inlet.put(*offer)
            else:
                inlet.offers.append(tasks[offer])
                tasks[offer].blocked = inlet


def _restore_task(scheduler: Scheduler, task: Task, state: TaskState) -> None:
    """A branch is younger than the task that forked it, so that one is restored by now."""
    code = scheduler.code
    task.depth, task.value, task.failure = state.depth, state.value, state.failure
    task.yields, task.began, task.protected = state.yields, int(state.began), state.protected
    task.due = state.due
    if task.role is Role.ROOT:
        task.intention.root = task
    elif task.role is Role.SUPERVISOR:
        task.intention.supervisor = task
    elif task.role is Role.BRANCH:
        assert task.parent is not None
        task.parent.branches = task.parent.branches or {}
        task.parent.branches[task] = None
        task.scopes = task.parent.scopes
        scheduler.pool.branches += 1

    inside = sum(code.plans[name].bit for name in state.outside)
    for name, last, values in state.frames:
        position = code.positions[name]
        plan = code.labels[position].plan
        inside |= plan.bit
        frame: Frame = [position, inside, last, *values]
        task.frames.append(frame + [None] * (plan.size - len(values)))
    for name, depth, operands in state.scopes:
        site = code.site_numbers[name]
        pairs = zip(code.sites[site].openings, operands, strict=True)
        guards = [scheduler.new_guard(task, each, operand) for each, operand in pairs]
        task.scopes += (GuardScope(task, site, guards, depth),)
        if task.due not in (FROZEN, FINISHED):
            task.scopes[-1].arm()
    if state.listening is not None:
        scheduler.inlets[state.listening].listen(task)
    if state.grace is not None:
        scheduler.unwinder.time_handler(task, state.grace)
    task.blocked = _restore_wait(scheduler, task, state.blocked)


def _restore_wait(scheduler: Scheduler, task: Task, data: Row | None) -> Waiting | None:
    if data is None or data[0] == "send":  # a sender is blocked when its offer is put back
        return None
    return _PAUSES.get(data[0]) or scheduler.world.restore_wait(task, data)
