"""What is to be proved of a program, and what its control flow alone proves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from bdi.tools.prove.report import Finding, Property
from lang.analysis.outputs import interlocks
from lang.ir.agents import Unit
from lang.ir.logic import Const
from plans.proving import control_flow
from plans.proving.cross_reference import CrossReference

DEADLOCK = Property("deadlock", "no deadlock")
GOALS = Property("goals", "goals are reachable")
CYCLING = Property("cycling", "no endless cycling without input")

_QUICK_PROOFS = {
    DEADLOCK: (control_flow.free_of_deadlock, "no plans can wait for one another"),
    GOALS: (
        control_flow.goals_reachable,
        "each goal is a service, lapses with the readings, or has a plan that must get done",
    ),
    CYCLING: (control_flow.always_waits, "every loop waits for the world"),
}


def properties_of(unit: Unit, long_pauses: bool) -> Iterator[Property]:
    yield from (DEADLOCK, GOALS)
    for agent in unit.agents:
        label = agent.name if unit.system else ""
        interlocked = interlocks(agent)
        for number, never in enumerate(agent.nevers):
            because = never.because.value if isinstance(never.because, Const) else ""
            title = f"never at line {never.span.line}" + (label and f" in {label}")
            title += because and f": {because}"
            lasting = long_pauses or number in interlocked
            yield Property("never", title, label, number, never.span, lasting)
    yield CYCLING


def by_control_flow(
    wanted: Iterable[Property], xrefs: Sequence[CrossReference]
) -> Iterator[Finding]:
    for each in wanted:
        if each in _QUICK_PROOFS:
            holds, reason = _QUICK_PROOFS[each]
            if all(map(holds, xrefs)):
                yield Finding(each, "proved", f"by the control flow: {reason}")
