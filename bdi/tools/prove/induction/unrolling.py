"""Finds numbers with which the model comes to a breach, for a real run to try."""

from __future__ import annotations

from collections.abc import Iterator

import z3

from bdi.tools.prove.induction.model import TransitionSystem
from bdi.tools.prove.induction.rounding import ROUND
from bdi.tools.prove.induction.solving import CountedSolver, Effort
from bdi.tools.prove.induction.symbols import Term, all_of, simplified, subterms

MAX_DEPTH = 60

Suggestions = dict[
    tuple[str, int], list[float]
]  # by belief and column, or by input or action and 0


def suggestions(system: TransitionSystem, effort: Effort) -> Suggestions | None:
    """None if no short run of the model has a breach. Floats are taken to be exact."""
    symbols, step = system.symbols, system.step
    watched = list(_watched(system))
    # One term, so that one substitution makes each copy of it.
    parts = [all_of(step.guard, *symbols.facts), system.bad, *(term for _, term in watched)]
    parts += [step.read(each) for each in symbols.state]
    bundle = z3.Function("parts", *(part.sort() for part in parts), z3.BoolSort())(*parts)
    bundle = z3.substitute_funs(bundle, (ROUND, z3.Var(0, z3.RealSort())))
    solver = CountedSolver(effort, [z3.Not(system.begun.term)])
    state = [each.term for each in symbols.state]
    seen: list[tuple[tuple[str, int], Term]] = []
    for depth in range(MAX_DEPTH):
        renamed = [(term, _copy(term, depth)) for term in symbols.choices]
        renamed += [(each.term, term) for each, term in zip(symbols.state, state, strict=True)]
        guard, bad, *rest = z3.substitute(bundle, *renamed).children()
        seen += [(place, term) for (place, _), term in zip(watched, rest, strict=False)]
        solver.add(z3.Implies(mark := z3.Bool(f"bad after {depth}"), simplified(bad)))
        if solver.possible(mark):
            return _values(solver.model(), seen)
        solver.add(simplified(guard))
        state = rest[len(watched) :]
        for i, each in enumerate(symbols.state):
            if not z3.is_array(each.term):
                solver.add((copy := _copy(each.term, depth)) == simplified(state[i]))
                state[i] = copy
    return None


def _copy(term: Term, depth: int) -> Term:
    return z3.Const(f"{term.decl().name()} at {depth}", term.sort())


def _watched(system: TransitionSystem) -> Iterator[tuple[tuple[str, int], Term]]:
    yield from system.symbols.arrivals
    lookups = [each for each in subterms([system.breach], set()) if z3.is_select(each)]
    for name, table in system.theory.tables.items():
        for column, variable in table.values.items():
            if not table.keys:
                yield (name, column), variable.term
            yield from (((name, column), x) for x in lookups if x.arg(0).eq(variable.term))
        for lookup in (each for each in lookups if each.arg(0).eq(table.held.term)):
            yield from (
                ((name, i), k) for i, k in zip(table.keys, lookup.children()[1:], strict=True)
            )


def _values(model: Term, seen: list[tuple[tuple[str, int], Term]]) -> Suggestions:
    found: Suggestions = {}
    for place, term in seen:
        value = model.eval(term)
        if z3.is_int_value(value):
            found.setdefault(place, []).append(value.as_long())
        elif z3.is_rational_value(value) and abs(value.as_fraction()) < 2**1000:
            found.setdefault(place, []).append(float(value.as_fraction()))
    return {place: list(dict.fromkeys(values)) for place, values in found.items()}
