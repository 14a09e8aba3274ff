"""Finds the interlocks that the `drive` rules keep, whatever is believed or sent by plans."""

from __future__ import annotations

from contextlib import suppress

from bdi.tools.prove.induction.conditions import Evaluator
from bdi.tools.prove.induction.outputs import ModelledOutputs
from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.rounding import rounding_facts
from bdi.tools.prove.induction.solving import CountedSolver, Effort, Undecided
from bdi.tools.prove.induction.symbols import Symbols, Unmodelled, any_of, simplified
from bdi.tools.prove.induction.theory import Theory
from lang.analysis.outputs import interlocks
from plans.proving.cross_reference import CrossReference


def kept_by_drives(xref: CrossReference, effort: Effort) -> set[int]:
    """Their numbers among the agent's `never` rules."""
    found = set()
    for number in interlocks(xref.agent) if xref.agent.drives else ():
        with suppress(Undecided, Unmodelled, RecursionError):
            theory = Theory(xref, symbols := Symbols())
            driven = ModelledOutputs(theory).drive(Path(), resting=symbols.choice())
            rule = Evaluator(theory, driven, unknown=symbols.rigid)
            cases = rule.cases(xref.agent.nevers[number].when, {})
            breach = simplified(any_of(*(case.holds for case in cases)))
            facts = [breach, *rounding_facts([breach]), *symbols.facts]
            if not CountedSolver(effort, facts).possible():
                found.add(number)
    return found
