"""Tasks that wait for other plans, and when such waits, if they never end, are a deadlock.

They are if one is on a channel, or if they wait for one another in a ring. A plan that waits
for one that holds on with `STOP`, or for the world, is not deadlocked.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from bdi.core.deliberation.table import Goal, PlanInstance, SubgoalWait
from bdi.core.interpreter import Interpreter
from lang.ir.logic import Span
from lang.types import CHANNEL
from lang.values import Row, show_term
from plans.compiling.code import LOCALS, POSITION
from plans.proving.cross_reference import CrossReference, in_rings
from plans.running.guards import Arrival, Condition
from plans.running.ports import Channel
from plans.running.snapshot import tasks_of
from plans.running.tasks import CHOOSING, FINISHED, FROZEN, Task


class Stay(NamedTuple):
    """A task's wait for other plans. `key` is the same for as long as it lasts."""

    key: Row
    kind: Literal["send", "receive", "await", "achieve", "frozen"]
    channels: tuple[str, ...]
    interpreter: Interpreter
    task: Task

    @property
    def goal(self) -> Goal:
        assert isinstance(self.task.intention, PlanInstance)
        return self.task.intention.goal

    @property
    def span(self) -> Span:
        return self.interpreter.scheduler.labels[self.task.frames[-1][POSITION]].span

    @property
    def footing(self) -> Row:
        """Compares equal only while the task has not moved, or has only used a channel."""
        return self.task.blocked, self.task.scopes, self.task.due == FINISHED


def stays(interpreter: Interpreter) -> Iterator[Stay]:
    labels = interpreter.scheduler.labels
    for instance in interpreter.goals.instances.values():
        goal = (interpreter.label, instance.goal.kind.name, instance.goal.args)
        for task in tasks_of(instance):
            if task.frames and not task.protected and (found := _kind(interpreter, task)):
                frames = task.frames
                places = tuple([labels[frame[POSITION]].span for frame in frames])
                values = tuple(frames[-1][LOCALS : LOCALS + labels[frames[-1][POSITION]].live])
                yield Stay(((goal, places), values), *found, interpreter, task)


def _kind(interpreter: Interpreter, task: Task) -> tuple[Any, tuple[str, ...]] | None:
    blocked = task.blocked
    if isinstance(blocked, Channel):
        return "send", (blocked.port.name,)
    if isinstance(task.listening, Channel):
        return "receive", (task.listening.port.name,)
    if isinstance(blocked, SubgoalWait):
        return "achieve", ()
    if blocked is CHOOSING:
        guards, inlets = task.scopes[-1].guards, interpreter.scheduler.inlets
        ports = [guard.operand for guard in guards if isinstance(guard, Arrival)]
        channels = tuple(port for port in ports if isinstance(inlets[port], Channel))
        if len(channels) + sum(isinstance(guard, Condition) for guard in guards) == len(guards):
            return "receive" if channels else "await", channels
    # A suspended task has stopped listening, but may be at a receive still.
    return ("frozen", ()) if blocked is None and task.due == FROZEN else None


def watch_channels(interpreter: Interpreter, used: set[object]) -> None:
    """Has each value taken put its channel, and the task that took it, into `used`."""

    def note(name: str, task: Task) -> None:
        used.update(((interpreter.label, name), task))

    for inlet in interpreter.scheduler.inlets.values():
        if isinstance(inlet, Channel):
            inlet.on_take = partial(note, inlet.port.name)


def deadlocked(endless: Sequence[Stay], xrefs: dict[str, CrossReference]) -> list[Stay]:
    """Those among waits that never end which make a deadlock."""
    live = [stay for stay in endless if stay.task.due != FROZEN]
    needs = {
        str(i): [str(j) for j, other in enumerate(live) if _waits_for(stay, other, xrefs)]
        for i, stay in enumerate(live)
    }
    rings = in_rings(needs)
    return [stay for i, stay in enumerate(live) if stay.channels or str(i) in rings]


def _waits_for(stay: Stay, other: Stay, xrefs: dict[str, CrossReference]) -> bool:
    if isinstance(stay.task.blocked, SubgoalWait):
        subgoal = stay.task.blocked.goal
        return other.goal is subgoal or any(
            h.goal is other.goal for _, h in _obstacles(stay, subgoal)
        )
    if stay.kind != "await" or other is stay:
        return False
    writer = xrefs[other.interpreter.agent.name]
    plans = {
        other.interpreter.scheduler.labels[frame[POSITION]].plan.name for frame in other.task.frames
    }
    plans = writer.within(plans)
    written = writer.writes(plans) if other.interpreter is stay.interpreter else writer.tells(plans)
    return not written.isdisjoint(_awaited(stay, xrefs[stay.interpreter.agent.name]))


def _awaited(stay: Stay, xref: CrossReference) -> set[str]:
    watches = stay.interpreter.compiled.plans.watches
    guards = stay.task.scopes[-1].guards
    return xref.beneath(watches[guard.opening.watch].cond for guard in guards)


def _obstacles(stay: Stay, subgoal: Goal) -> Iterator[tuple[str, PlanInstance]]:
    """The resources that a subgoal lacks, and who holds each."""
    if subgoal.plan is None or not subgoal.plan.running:
        wanted = [subgoal.plan.resources] if subgoal.plan else []
        for resources in wanted or [option.resources for option in subgoal.kind.options(subgoal)]:
            for resource in resources:
                if held := stay.interpreter.goals.resources.rival_holder(subgoal, [resource]):
                    yield show_term(*resource), held[1]


def describe(stay: Stay) -> str:
    """Who waits for what, in words."""
    frame = stay.task.frames[-1]
    plan = stay.interpreter.scheduler.labels[frame[POSITION]].plan
    params = stay.interpreter.agent.plans[plan.name].params
    args = [
        str(value) if param.type.base == CHANNEL else show_term("", (value,))[1:-1]
        for param, value in zip(params, frame[LOCALS:], strict=False)
    ]
    who = stay.interpreter.recorder.qualified(plan.name) + (f"({', '.join(args)})" if args else "")
    if isinstance(stay.task.blocked, SubgoalWait):
        subgoal = stay.task.blocked.goal
        held = (
            f", which needs {resource}, held by {show_term(*holder.key)} for {holder.goal}"
            for resource, holder in _obstacles(stay, subgoal)
        )
        what = f"waits for the subgoal {subgoal}{next(held, '')}"
    elif stay.channels:
        verb = "send on" if stay.kind == "send" else "receive from"
        what = f"waits to {verb} {' or '.join(stay.channels)}"
    else:
        what = "awaits what only another waiting plan could bring about"
    return f"{who} for {stay.goal} {what}"
