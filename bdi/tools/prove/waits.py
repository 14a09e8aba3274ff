"""Tasks that wait for other plans, and when such waits, if they never end, are a deadlock.

They are if one is on a channel, or if they wait for one another in a ring. A plan that waits
for one that holds on with `STOP`, or for the world, is not deadlocked.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bdi.core import GoalView, MemberView, PlanView, Run, TaskView
from lang.ir.logic import Span
from lang.types import CHANNEL
from lang.values import Row, show_term
from plans.proving.cross_reference import CrossReference, in_rings


class BlockedTask(NamedTuple):
    """A task that waits for other plans. `place` and `values` stay as long as the wait lasts."""

    place: Row
    values: Row
    kind: str
    channels: tuple[str, ...]
    member: MemberView
    task: TaskView

    @property
    def key(self) -> Row:
        return self.place, self.values

    @property
    def goal(self) -> GoalView:
        return self.task.plan.goal

    @property
    def span(self) -> Span:
        return self.task.places[-1][1]


def blocked_tasks(run: Run) -> Iterator[BlockedTask]:
    for member in run.members.values():
        for task in member.tasks():
            if wait := task.wait_for_peers():
                goal = task.plan.goal
                place = ((member.label, goal.name, goal.args), task.places)
                yield BlockedTask(place, task.values, *wait, member, task)


def deadlocked(
    endless: Sequence[BlockedTask], xrefs: dict[str, CrossReference]
) -> list[BlockedTask]:
    """Those among waits that never end which make a deadlock."""
    live = [each for each in endless if not each.task.suspended]
    needs = {
        str(i): [str(j) for j, other in enumerate(live) if _waits_for(each, other, xrefs)]
        for i, each in enumerate(live)
    }
    rings = in_rings(needs)
    return [each for i, each in enumerate(live) if each.channels or str(i) in rings]


def _waits_for(one: BlockedTask, other: BlockedTask, xrefs: dict[str, CrossReference]) -> bool:
    if (subgoal := one.task.subgoal) is not None:
        holders = (holder.goal for _, holder in _obstacles(one.member, subgoal))
        return any(goal is other.goal for goal in (subgoal, *holders))
    if one.kind != "await" or other is one:
        return False
    writer = xrefs[other.member.agent.name]
    plans = writer.within(name for name, _ in other.task.places)
    written = writer.writes(plans) if other.member is one.member else writer.tells(plans)
    return not written.isdisjoint(xrefs[one.member.agent.name].beneath(one.task.awaited))


def _obstacles(member: MemberView, subgoal: GoalView) -> Iterator[tuple[str, PlanView]]:
    """The resources that a subgoal lacks, and who holds each."""
    if subgoal.plan is None or not subgoal.plan.running:
        wanted = [subgoal.plan.resources] if subgoal.plan else []
        for resources in wanted or [option.resources for option in subgoal.licensed]:
            for resource in resources:
                if held := member.rival_holder(subgoal, [resource]):
                    yield show_term(*resource), held[1]


def describe(blocked: BlockedTask) -> str:
    """Who waits for what, in words."""
    member, plan = blocked.member, blocked.task.places[-1][0]
    args = [
        str(value) if param.type.base == CHANNEL else show_term("", (value,))[1:-1]
        for param, value in zip(member.agent.plans[plan].params, blocked.values, strict=False)
    ]
    who = member.qualified(plan) + (f"({', '.join(args)})" if args else "")
    if (subgoal := blocked.task.subgoal) is not None:
        held = (
            f", which needs {resource}, held by {show_term(*holder.key)} for {holder.goal}"
            for resource, holder in _obstacles(member, subgoal)
        )
        what = f"waits for the subgoal {subgoal}{next(held, '')}"
    elif blocked.channels:
        verb = "send on" if blocked.kind == "send" else "receive from"
        what = f"waits to {verb} {' or '.join(blocked.channels)}"
    else:
        what = "awaits what only another waiting plan could bring about"
    return f"{who} for {blocked.goal} {what}"
