"""The right side of `△` and each side of `□` must begin with an event."""

from __future__ import annotations

from collections.abc import Mapping, Set

from lang.analysis.reach import all_steps, plans_where
from lang.diagnostics import Reporter, quote
from lang.ir import processes as p

MAX_FIRST_EVENTS = 5000  # choices among plans that begin with choices multiply


def check_first_events(plans: Mapping[str, p.Plan], report: Reporter) -> None:
    sides = []
    for step in (step for plan in plans.values() for step in all_steps(plan)):
        if isinstance(step, p.Interrupt):
            sides.append((step.by, "the right side of `interrupt` (△)"))
        elif isinstance(step, p.Choice):
            sides += [(side, "each side of `[]` (□)") for side in step.sides]
    if not sides:
        return
    counts: dict[int, int] = {}  # of first events, for the body of each plan that has them

    def count(first: p.Process) -> int:
        if isinstance(first, p.PlanCall):
            return counts.get(id(plans[first.plan].body), 0) if first.plan in plans else 1
        return isinstance(first, (p.Receive, p.Await, p.Wait))

    def begins(body: p.Process, _: Set[str]) -> bool:
        found = [count(first) for first in _firsts(body)]
        if all(found):
            counts[id(body)] = min(sum(found), MAX_FIRST_EVENTS + 1)
        return all(found)

    plans_where(plans, begins)
    for side, what in sides:
        first = _firsts(side)[0]  # any other is the first of a side of its own
        if count(first) > MAX_FIRST_EVENTS:
            message = f"this can begin in more ways than the limit of {MAX_FIRST_EVENTS:,}"
            report.error(first.span, message, "wait for one event, and then branch on it")
        elif not count(first):
            advice = "put the event that it waits for first; `wait 0s` can always begin"
            if isinstance(first, p.PlanCall):
                advice = f"make {quote(first.plan)} begin with one, or put one before the call"
            report.error(first.span, f"{what} must begin with a receive, `await` or `wait`", advice)


def _firsts(process: p.Process) -> list[p.Process]:
    match process:
        case p.Sequence(steps):
            return _firsts(steps[0])
        case p.Try(body):
            return _firsts(body)
        case p.Interrupt(body, by):
            return _firsts(body) + _firsts(by)
        case p.Choice(sides):
            return [first for side in sides for first in _firsts(side)]
    return [process]
