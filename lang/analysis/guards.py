"""The right side of `△` and each side of `□` must begin with an event."""

from __future__ import annotations

from collections.abc import Mapping, Set

from lang.analysis.reach import all_steps, plans_where
from lang.diagnostics import Report, quote
from lang.ir import processes as p


def check_first_events(plans: Mapping[str, p.Plan], report: Report) -> None:
    def begins(process: p.Process, guarded: Set[str]) -> bool:
        first = _first(process)
        if isinstance(first, p.Choice):
            return all(begins(side, guarded) for side in first.sides)
        if isinstance(first, p.Call):
            return first.plan in guarded or first.plan not in plans
        return isinstance(first, (p.Receive, p.Await, p.Wait))

    sides = []
    for step in (step for plan in plans.values() for step in all_steps(plan)):
        if isinstance(step, p.Interrupt):
            sides.append((step.by, "the right side of `interrupt` (△)"))
        elif isinstance(step, p.Choice):
            sides += [(side, "each side of `[]` (□)") for side in step.sides]
    guarded = plans_where(plans, begins) if sides else set()
    for side, what in sides:
        first = _first(side)
        if not isinstance(first, p.Choice) and not begins(first, guarded):
            advice = "put the event that it waits for first; `wait 0s` can always begin"
            if isinstance(first, p.Call):
                advice = f"make {quote(first.plan)} begin with one, or put one before the call"
            report.error(first.span, f"{what} must begin with a receive, `await` or `wait`", advice)


def _first(process: p.Process) -> p.Process:
    while isinstance(process, p.Sequence):
        process = process.steps[0]
    return process
