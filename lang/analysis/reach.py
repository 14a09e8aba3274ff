"""Reachability, and properties of plans that pass through calls."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from typing import TypeVar

from lang.ir.processes import Plan, PlanCall, Process
from lang.ir.walk import steps

Key = TypeVar("Key", bound=Hashable)


def reach(starts: Iterable[Key], edges: Mapping[Key, Iterable[Key]]) -> dict[Key, Key | None]:
    """All that the edges lead to, each with what comes before it on a shortest way there."""
    found: dict[Key, Key | None] = dict.fromkeys(starts)
    pending = deque(found)
    while pending:
        key = pending.popleft()
        for following in edges.get(key, ()):
            if following not in found:
                found[following] = key
                pending.append(following)
    return found


def way_to(key: Key, found: Mapping[Key, Key | None]) -> list[Key]:
    way = [key]
    while (before := found[way[-1]]) is not None:
        way.append(before)
    return way[::-1]


def spread(starts: Mapping[str, int], edges: Mapping[str, Iterable[str]]) -> dict[str, int]:
    """For all that the edges lead to, the union of the bits of the starts that lead there."""
    finished: list[str] = []
    seen: set[str] = set()
    path = [("", iter(starts))]
    while path:
        following = next((key for key in path[-1][1] if key not in seen), None)
        if following is None:
            finished.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, iter(edges.get(following, ()))))
    # In this order, only an edge that closes a circle brings a key round again.
    bits = {key: starts.get(key, 0) for key in reversed(finished[:-1])}
    pending = deque(bits)
    while pending:
        seen.remove(key := pending.popleft())
        for following in edges.get(key, ()):
            if bits[key] & ~bits[following]:
                bits[following] |= bits[key]
                if following not in seen:
                    seen.add(following)
                    pending.append(following)
    return bits


def callees(plans: Mapping[str, Plan]) -> dict[str, list[str]]:
    return {
        name: [step.plan for step in all_steps(plan) if isinstance(step, PlanCall)]
        for name, plan in plans.items()
    }


def all_steps(plan: Plan) -> Iterator[Process]:
    for process in (plan.body, *plan.handlers.values()):
        yield from steps(process)


def plans_where(plans: Mapping[str, Plan], holds: Callable[[Process, Set[str]], bool]) -> set[str]:
    """The least set of plans whose body `holds`, given that it holds for the plans in the set."""
    callers: defaultdict[str, set[str]] = defaultdict(set)
    for name, plan in plans.items():
        for step in steps(plan.body):
            if isinstance(step, PlanCall):
                callers[step.plan].add(name)
    found: set[str] = set()
    pending, queued = deque(plans), set(plans)
    while pending:
        queued.remove(name := pending.popleft())
        if name not in found and holds(plans[name].body, found):
            found.add(name)
            pending += callers[name] - queued
            queued |= callers[name]
    return found
