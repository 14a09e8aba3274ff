"""The right side of `△` and each side of `□` must begin with an event."""

from __future__ import annotations

from collections.abc import Mapping, Set

from lang.analysis.reach import all_steps, plans_where
from lang.diagnostics import Reporter, quote
from lang.ir import processes as p
from lang.ir.logic import DRAW
from lang.ir.walk import descendants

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
    _check_draws([side for side, _ in sides], plans, report)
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


def _check_draws(sides: list[p.Process], plans: Mapping[str, p.Plan], report: Reporter) -> None:
    """The arguments of a call on the way to a first event are worked out again when it comes."""
    entered: set[str] = set()
    while sides:
        for call in (first for first in _firsts(sides.pop()) if isinstance(first, p.PlanCall)):
            if any(part is DRAW for arg in call.args for part in descendants(arg)):
                message = "`random` cannot be an argument of a call that waits for a first event"
                report.error(call.span, message, "name the number earlier, with `let`")
            if call.plan in plans and call.plan not in entered:
                entered.add(call.plan)
                sides.append(plans[call.plan].body)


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
