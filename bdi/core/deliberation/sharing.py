"""The resources that the members of a system share.

Each member deliberates on its own, and then publishes a request for each goal that claims a shared
resource or waits for one. A claim yields to another member's by the usual rank, in which age is a
ticket: drawn when the goal first asks, and again when its plan starts.

When a claim changes, the goals of other members that want the resource are served again. The claim
is not acted on until the next cycle, by when every member has had its say. So which member comes
first in the system never decides against priority or age.

Claims within a member are worked out again after a restore, but only when it next deliberates.
The requests are therefore in the snapshot.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Protocol

from bdi.core.deliberation.options import Key
from bdi.core.deliberation.resources import Resources
from bdi.core.deliberation.table import Goal, GoalKind, PlanInstance
from bdi.core.progress import RunProgress
from lang.values import Row

Asker = tuple[int, str, Row]  # a member's place, and its goal

_BEFORE_FIRST_TICKET = -(2**62)  # tickets are negative, so that a goal with none (0) comes last


class ResourceRequest(NamedTuple):
    rank: Row  # minus the priority; running, suspended or neither; the ticket; the member's place
    plan: int  # 0 if there is none
    claims: tuple[Key, ...]
    denied: tuple[Key, ...]

    @property
    def ticket(self) -> int:
        return int(self.rank[2])


class GoalTable(Protocol):
    kinds: dict[str, GoalKind]
    urgent: bool

    def touch(self, goal: Goal) -> None: ...


class SharedRequests:
    """One for the whole system."""

    def __init__(self, names: Collection[str], progress: RunProgress) -> None:
        self.names, self.progress = frozenset(names), progress
        self.members: list[tuple[str, GoalTable]] = []
        self.requests: dict[Asker, ResourceRequest] = {}
        self.claimers: defaultdict[Key, set[Asker]] = defaultdict(set)
        self.waiting: defaultdict[Key, set[Asker]] = defaultdict(set)
        self.holders: dict[Key, list[tuple[int, PlanInstance]]] = {}
        self._ticket, self._stirred = _BEFORE_FIRST_TICKET, False

    def next_ticket(self) -> int:
        self._ticket += 1
        return self._ticket

    def goal(self, asker: Asker) -> Goal:
        return self.members[asker[0]][1].kinds[asker[1]].goals[asker[2]]

    def publish(self, asker: Asker, request: ResourceRequest | None) -> None:
        if before := self.requests.pop(asker, None):
            for table, resources in ((self.claimers, before.claims), (self.waiting, before.denied)):
                for resource in resources:
                    table[resource].remove(asker)
                    if not table[resource]:
                        del table[resource]
        if request is not None:
            self.requests[asker] = request
            for resource in request.claims:
                self.claimers[resource].add(asker)
            for resource in request.denied:
                self.waiting[resource].add(asker)

    def serve_again(self, asker: Asker) -> None:
        goals = self.members[asker[0]][1]
        goals.touch(self.goal(asker))
        goals.urgent = self._stirred = True

    def tell_others(self, place: int, resources: Iterable[Key]) -> None:
        for resource in resources:
            for asker in (*self.claimers.get(resource, ()), *self.waiting.get(resource, ())):
                if asker[0] != place:
                    self.serve_again(asker)

    def end_cycle(self) -> bool:
        """Whether another cycle must follow."""
        stirred, self._stirred = self._stirred, False
        return stirred

    def clear(self) -> None:
        for table in (self.requests, self.claimers, self.waiting, self.holders):
            table.clear()

    def snapshot(self) -> Row:
        return self._ticket, tuple((a, tuple(self.requests[a])) for a in sorted(self.requests))

    def restore(self, data: Row) -> None:
        """After the goals."""
        for asker in list(self.requests):
            self.publish(asker, None)
        self._ticket, self._stirred = data[0], False
        for asker, parts in data[1]:
            self.publish(asker, request := ResourceRequest(*parts))
            self.goal(asker).ticket = 0 if request.plan else request.ticket


class SharedResources(Resources):
    """A member's resources, where some are shared."""

    def __init__(self, shared: SharedRequests, place: int) -> None:
        super().__init__()
        self._shared, self._place = shared, place
        self._served: dict[Goal, None] = {}  # in this deliberation
        self._new_claims: set[Goal] = set()

    def _asker(self, goal: Goal) -> Asker:
        return self._place, goal.kind.name, goal.args

    def _of_all(self, resources: Iterable[Key]) -> tuple[Key, ...]:
        return tuple([resource for resource in resources if resource[0] in self._shared.names])

    def clear(self) -> None:
        super().clear()
        self._shared.clear()
        self._new_claims.clear()

    def name_of(self, goal: Goal) -> str:
        for place, (label, goals) in enumerate(self._shared.members):
            if place != self._place and goals.kinds.get(goal.kind.name) is goal.kind:
                return f"{label}.{goal}"
        return str(goal)

    def hold(self, instance: PlanInstance, resources: tuple[Key, ...] | None = None) -> None:
        super().hold(instance, resources)
        shared, goal, holder = self._shared, instance.goal, (self._place, instance)
        held = self._of_all(instance.resources if resources is None else resources)
        for resource in held:
            if holder not in shared.holders.setdefault(resource, []):
                shared.holders[resource].append(holder)
        goal.ticket = 0
        before = shared.requests.get(self._asker(goal))
        if before is not None and before.plan != instance.id:
            rank = (before.rank[0], 0, shared.next_ticket(), self._place)
            shared.publish(self._asker(goal), before._replace(rank=rank, plan=instance.id))

    def _let_go(self, instance: PlanInstance, resources: list[Key]) -> None:
        super()._let_go(instance, resources)
        holders = self._shared.holders
        for resource in self._of_all(resources):
            holders[resource].remove((self._place, instance))
            if not holders[resource]:
                del holders[resource]
        self._shared.tell_others(self._place, self._of_all(resources))

    def _held_by_others(self, resources: Iterable[Key]) -> Iterator[tuple[Key, PlanInstance]]:
        for resource in resources:
            for place, holder in self._shared.holders.get(resource, ()):
                if place != self._place:
                    yield resource, holder

    def rival_holder(self, goal: Goal, resources: Iterable[Key]) -> tuple[Key, PlanInstance] | None:
        return super().rival_holder(goal, resources) or next(self._held_by_others(resources), None)

    def must_wait(self, goal: Goal) -> bool:
        return goal in self._new_claims or super().must_wait(goal)

    def rival_claim(self, goal: Goal, resources: Iterable[Key]) -> tuple[Key, Goal] | None:
        if rival := super().rival_claim(goal, resources):
            return rival
        shared, wanted = self._shared, self._of_all(resources)
        for resource, holder in self._held_by_others(wanted):
            if resource in holder.kept:
                return resource, holder.goal
        rank = (*goal.rank[:2], self._ticket_of(goal), self._place)
        for resource in wanted:
            others = (a for a in shared.claimers.get(resource, ()) if a[0] != self._place)
            first = min(((shared.requests[asker].rank, asker) for asker in others), default=None)
            if first is not None and first[0] < rank and resource not in self.keepers:
                return resource, shared.goal(first[1])
        return None

    def _ticket_of(self, goal: Goal) -> int:
        before = self._shared.requests.get(self._asker(goal))
        is_same = before is not None and before.plan == (goal.plan.id if goal.plan else 0)
        return before.ticket if before is not None and is_same else 0

    def withdraw(self, goal: Goal) -> None:
        super().withdraw(goal)
        self._served.setdefault(goal)

    def serving_order(self, changed: list[Goal]) -> Iterable[Goal]:
        self._new_claims.clear()
        for goal in super().serving_order(changed):
            self._served.setdefault(goal)
            yield goal
        served, self._served = self._served, {}
        for goal in sorted(served, key=lambda goal: goal.rank):
            self._publish(goal)

    def _publish(self, goal: Goal) -> None:
        shared, asker, plan = self._shared, self._asker(goal), goal.plan
        before, ticket = shared.requests.get(asker), self._ticket_of(goal)
        claims, denied = self._of_all(goal.claims), self._of_all(goal.denied)
        if plan is not None:
            stays = bool(self._of_all(plan.resources))
        else:  # it keeps its place while it waits for anything
            stays = bool(ticket and goal.desired and (goal.denied or shared.progress.paused))
        request = None
        if claims or denied or stays:
            rank = (*goal.rank[:2], ticket or shared.next_ticket(), self._place)
            request = ResourceRequest(rank, plan.id if plan else 0, claims, denied)
        if request == before:
            return
        shared.publish(asker, request)
        old = (before.rank, before.claims) if before and before.claims else None
        is_new = old != ((request.rank, claims) if request and claims else None)
        if is_new:
            shared.tell_others(self._place, {*claims, *(before.claims if before else ())})
        if is_new and claims:
            self._new_claims.add(goal)
        waited, goal.ticket = goal.ticket, request.ticket if request and not plan else 0
        is_kept = goal.kind.goals.get(goal.args) is goal
        if is_kept and (goal in self._new_claims or waited != goal.ticket):
            shared.serve_again(asker)
