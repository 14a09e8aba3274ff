"""Who holds, claims and waits for each resource.

Goals are served in order of rank, and each may claim what no earlier goal has claimed. Claims
last from one deliberation to the next, so a round serves only the goals that changed and those
that their claims then displace or let in.

A resource that a plan `keeps` is denied to every rival, whatever its rank, until that plan ends.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from operator import attrgetter

from bdi.core.deliberation.options import Key
from bdi.core.deliberation.table import Goal, PlanInstance
from lang.values import Row
from plans.running.life_cycle import PlanState

_RANK = attrgetter("rank")


class Resources:
    def __init__(self) -> None:
        self.holders: dict[
            Key, list[PlanInstance]
        ] = {}  # several only among subgoals and their askers
        self.keepers: dict[Key, list[PlanInstance]] = {}  # oldest first
        self._claimers: dict[Key, list[Goal]] = {}
        self._denied: dict[Key, list[Goal]] = {}  # in order of rank
        self._freed: list[Key] = []
        self._queue: list[tuple[Row, Goal]] = []
        self._queued: set[Goal] = set()

    def clear(self) -> None:
        for table in (self.holders, self.keepers, self._claimers, self._denied, self._freed):
            table.clear()

    # Holding: from a plan's start or resumption until its last handler ends

    def hold(self, instance: PlanInstance, resources: tuple[Key, ...] | None = None) -> None:
        """All that it uses, unless told which."""
        for resource in instance.resources if resources is None else resources:
            if resource in instance.kept:
                if instance in self.keepers.setdefault(resource, []):
                    continue
                self.keepers[resource].append(instance)
            self.holders.setdefault(resource, []).append(instance)

    def holds(self, instance: PlanInstance) -> bool:
        """Whether it holds more than it keeps."""
        given_up = (resource for resource in instance.resources if resource not in instance.kept)
        return any(instance in self.holders.get(resource, ()) for resource in given_up)

    def give_up(self, instance: PlanInstance) -> list[Goal]:
        """Returns the goals that may have been waiting for it to."""
        kept = () if instance.state is PlanState.ENDED else instance.kept
        holders = self.holders
        held = [r for r in instance.resources if r not in kept and instance in holders.get(r, ())]
        if not held:
            return []
        self._let_go(instance, held)
        return [goal for resource in held for goal in self._claimers.get(resource, ())]

    def _let_go(self, instance: PlanInstance, resources: list[Key]) -> None:
        for resource in resources:
            _discard(self.holders, resource, self.holders[resource].index(instance))
            if resource in instance.kept:
                _discard(self.keepers, resource, self.keepers[resource].index(instance))
        self._freed += resources

    def must_wait(self, goal: Goal) -> bool:
        """Whether it cannot act on its claims yet. It is touched when it can."""
        return bool(goal.claims) and self.rival_holder(goal, goal.claims) is not None

    def name_of(self, goal: Goal) -> str:
        return str(goal)

    def rival_holder(self, goal: Goal, resources: Iterable[Key]) -> tuple[Key, PlanInstance] | None:
        for resource in resources:
            for holder in self.holders.get(resource, ()):
                if not goal.shares_with(holder.goal):
                    return resource, holder
        return None

    # Claiming

    def rival_claim(self, goal: Goal, resources: Iterable[Key]) -> tuple[Key, Goal] | None:
        for resource in resources:
            if self.keepers and resource in self.keepers:
                for keeper in self.keepers[resource]:
                    if keeper.goal is goal:
                        break
                    if not goal.shares_with(keeper.goal):
                        return resource, keeper.goal
                if goal.plan in self.keepers[resource]:
                    continue
            for other in sorted(self._claimers.get(resource, ()), key=_RANK):
                if other.rank < goal.rank and not goal.shares_with(other):
                    return resource, other
        return None

    def claim(self, goal: Goal, resources: tuple[Key, ...]) -> None:
        goal.claims = resources
        for resource in resources:
            claimers = self._claimers.setdefault(resource, [])
            for other in claimers:
                if other.rank > goal.rank:
                    self._enqueue(other)
            claimers.append(goal)

    def deny(self, goal: Goal, resource: Key) -> None:
        """Has the goal served again when the resource may be free."""
        if resource not in goal.denied:
            goal.denied += (resource,)
            insort(self._denied.setdefault(resource, []), goal, key=_RANK)

    def withdraw(self, goal: Goal) -> None:
        """Must come before the goal's rank changes."""
        if goal.claims or goal.denied:
            self._freed += self._withdraw(goal)

    def _withdraw(self, goal: Goal) -> tuple[Key, ...]:
        for resource in goal.claims:
            _discard(self._claimers, resource, self._claimers[resource].index(goal))
        for resource in goal.denied:
            place = bisect_left(self._denied[resource], goal.rank, key=_RANK)
            _discard(self._denied, resource, place)
        concerned, goal.claims, goal.denied = goal.claims + goal.denied, (), ()
        return concerned

    def serving_order(self, changed: list[Goal]) -> Iterable[Goal]:
        """Each goal that needs serving, with its claims withdrawn, for it to claim anew."""
        if self._claimers or self._denied or self._freed:
            return self._with_displaced(changed)
        return sorted(changed, key=_RANK) if len(changed) > 1 else changed

    def _with_displaced(self, changed: list[Goal]) -> Iterator[Goal]:
        for goal in changed:
            self._enqueue(goal)
        freed, self._freed = self._freed, []
        for resource in freed:
            self._offer(resource, ())
        while self._queue:
            rank, goal = heappop(self._queue)
            self._queued.remove(goal)
            concerned = self._withdraw(goal) if goal.claims or goal.denied else ()
            yield goal
            for resource in concerned + goal.denied:
                self._offer(resource, rank)

    def _offer(self, resource: Key, after: Row) -> None:
        """Lets in the next goal that was denied the resource, unless it is claimed again."""
        waiting = self._denied.get(resource)
        if not waiting or (place := bisect_right(waiting, after, key=_RANK)) == len(waiting):
            return
        served = [other for other in self._claimers.get(resource, ()) if other.rank <= after]
        if resource in self.keepers:
            served = [self.keepers[resource][0].goal]
            if served[0].rank > after and resource in served[0].denied:
                self._enqueue(served[0])
        if not served:
            self._enqueue(waiting[place])
            return
        for relative in served[0].ancestors() | served[0].descendants():  # they may share it
            if relative.rank > after and resource in relative.denied:
                self._enqueue(relative)

    def _enqueue(self, goal: Goal) -> None:
        if goal not in self._queued:
            self._queued.add(goal)
            heappush(self._queue, (goal.rank, goal))


def _discard(
    table: dict[Key, list[Goal]] | dict[Key, list[PlanInstance]], key: Key, place: int
) -> None:
    del table[key][place]
    if not table[key]:
        del table[key]
