"""Shows that a loop cannot come round at one instant, because its conditions exclude each other.

    plan Regulate := await low ; … ; await not room ; … ; Regulate

Between one input or timer and the next, a belief that no plan writes is the same wherever it is
read. So if plans go round without end, all the conditions along some cycle of calls hold of
those beliefs at once.
"""

from __future__ import annotations

from collections.abc import Set
from itertools import islice

import networkx

from bdi.tools.prove.induction.conditions import Evaluator, some
from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.rounding import rounding_facts
from bdi.tools.prove.induction.solving import CountedSolver, Effort
from bdi.tools.prove.induction.symbols import (
    NO,
    YES,
    Symbols,
    Term,
    all_of,
    any_of,
    negated,
    simplified,
)
from bdi.tools.prove.induction.theory import Theory
from lang.ir import processes as p
from lang.ir.logic import Attending, Query
from lang.ir.walk import descendants, free, subprocesses
from lang.types import CHANNEL
from plans.proving.control_flow import takes_no_time
from plans.proving.cross_reference import CrossReference

MAX_CYCLES = 200


class InstantLoops:
    """`instant` are the plans that can end with no time passing."""

    def __init__(self, xref: CrossReference, effort: Effort) -> None:
        self._xref, self._effort = xref, effort
        self._symbols = Symbols()
        self._theory = Theory(xref, self._symbols)
        self._calls: dict[tuple[str, str], list[Term]] = {}

    def impossible(self, plans: Set[str], instant: Set[str]) -> bool:
        self._instant = instant
        for name in sorted(plans):
            self._plan, self._names = name, dict[str, Term]()
            plan = self._xref.agent.plans[name]
            for part in (plan.body, *plan.handlers.values()):
                self._walk(part, YES)
        cycles = list(islice(networkx.simple_cycles(networkx.DiGraph([*self._calls])), MAX_CYCLES))
        rounds = [zip(cycle, [*cycle[1:], cycle[0]], strict=True) for cycle in cycles]
        ways = (all_of(*(any_of(*self._calls[call]) for call in each)) for each in rounds)
        formula = simplified(any_of(*ways))
        facts = [formula, *rounding_facts([formula]), *self._symbols.facts]
        return len(cycles) < MAX_CYCLES and not CountedSolver(self._effort, facts).possible()

    def _walk(self, process: p.Process, reached: Term) -> Term:
        """When the process ends at the instant at which it is reached."""
        match process:
            case p.Sequence():
                for step in process.steps:
                    reached = self._walk(step, reached)
                return reached
            case p.Await():
                return all_of(reached, self._test(process.query)[0])
            case p.PlanCall():
                if reached is not NO:
                    self._calls.setdefault((self._plan, process.plan), []).append(reached)
                return reached if process.plan in self._instant else NO
            case p.If():
                ends = []
                for query, body in process.arms:
                    found, none = self._test(query)
                    ends.append(self._walk(body, all_of(reached, found)))
                    reached = all_of(reached, none)
                return any_of(*ends, self._walk(process.otherwise, reached))
        ends = [self._walk(part, reached) for part in subprocesses(process)]
        if isinstance(process, (p.Try, p.Interrupt, p.Choice)):
            return any_of(*ends)
        if isinstance(process, p.For):
            return reached
        return (
            all_of(*ends) if ends else reached if takes_no_time(process, self._xref.agent) else NO
        )

    def _test(self, query: Query) -> tuple[Term, Term]:
        """When it may have a solution, and when it may have none."""
        variables = free(query.cond)
        for variable in query.binds:
            self._names.pop(variable.name, None)
        if any(each.base == CHANNEL for each in variables.values()):
            return YES, YES
        bound = {}
        for name, variable in variables.items():
            if variable not in query.binds:
                bound[name] = self._names.setdefault(name, self._symbols.value(variable.base))
        changing = self._xref.beneath([query.cond]) & self._xref.written
        if changing & self._xref.introspected or Attending in map(type, descendants(query.cond)):
            return YES, YES
        path = self._theory.anything(Path(), sorted(changing))
        cases = Evaluator(self._theory, path).cases(query.cond, bound)
        holds = some(cases)
        return holds, negated(holds)
