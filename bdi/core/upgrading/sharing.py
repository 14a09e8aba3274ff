"""Carries over the requests for the resources that the members of a system share."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.core.deliberation.options import Key
from bdi.core.deliberation.sharing import ResourceRequest
from bdi.core.state import AgentSnapshot, RunSnapshot
from bdi.core.upgrading.findings import Findings
from lang.ir.agents import Unit
from lang.values import Row, show_term
from plans.compiling.code import RETIRED


def carry_requests(state: RunSnapshot, before: Unit, after: Unit) -> Row:
    """`state` has the new program's members already. A goal keeps its place in the queue."""
    if not (state.shared_requests and after.shared):
        return ()
    places = {agent.name: place for place, agent in enumerate(after.agents)}
    goals = {
        (place, goal.name, goal.args)
        for place, member in enumerate(state.interpreters)
        for goal in member.goals.goals
    }

    def still_shared(resources: tuple[Key, ...]) -> tuple[Key, ...]:
        return tuple(resource for resource in resources if resource[0] in after.shared)

    ticket, requests = state.shared_requests
    kept = []
    for (was, *goal), parts in requests:
        place = places.get(before.agents[was].name)
        if (asker := (place, *goal)) in goals:
            rank, plan, claims, denied = ResourceRequest(*parts)
            kept.append((asker, ((*rank[:3], place), plan, *map(still_shared, (claims, denied)))))
    return ticket, tuple(sorted(kept))


def check_holders(members: dict[str, AgentSnapshot], after: Unit, findings: Findings) -> None:
    """A resource cannot become shared while plans of several members hold it."""
    holders: dict[Key, dict[str, str]] = {}
    for name, member in members.items():
        for resource, plan in _held(member):
            if resource[0] in after.shared:
                holders.setdefault(resource, {}).setdefault(name, f"{name}.{plan}")
    for resource, plans in holders.items():
        if len(plans) > 1:
            first, *others = plans.values()
            advice = " ".join(f"--restart {plan}" for plan in others)
            findings.refuse(
                f"{show_term(*resource)} would be shared, and is held by {first} and "
                f"{' and '.join(others)}; `{advice}` leaves it to one"
            )


def _held(member: AgentSnapshot) -> Iterator[tuple[Key, str]]:
    for each in member.goals.instances:
        if not each.plan.endswith(RETIRED):  # which is being aborted
            for resource in each.resources if each.holds else each.kept:
                yield resource, each.plan
