"""Calls that leave beliefs behind. Anybody may attempt any, so a plan's own need no other form.

A call is let through at a moment when its `requires` holds, whoever made or approved it. Its result
may come at any later time, or more than once, and be any value of its type.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

import z3

from bdi.tools.prove.induction.conditions import Evaluator, some
from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.symbols import YES, Term, all_of
from bdi.tools.prove.induction.tallies import Tally
from bdi.tools.prove.induction.theory import Theory
from lang.ir.agents import RESULT, Action, GivenFact
from lang.ir.called import called_relation
from lang.ir.logic import TRUE, And, Cond, Test
from lang.ir.walk import atoms, conjuncts, free
from lang.types import BOOL, INT


class ModelledCalls:
    """With `relevant`, only what bears on those relations is followed."""

    def __init__(self, theory: Theory, relevant: Collection[str] | None) -> None:
        self._theory, self._symbols, self._xref = theory, theory.symbols, theory.xref
        self._relevant = relevant

    def _matters(self, relation: str) -> bool:
        return self._relevant is None or relation in self._relevant

    def _arguments(self, action: Action) -> dict[str, Term]:
        found = {param.name: self._symbols.value(param.type) for param in action.params}
        self._symbols.arrivals += [
            ((f"{action.name}()", i), x) for i, x in enumerate(found.values())
        ]
        return found

    def _requires(self, action: Action) -> Cond:
        """Leaving out a part lets more calls through."""
        params = {param.name for param in action.params}
        parts = conjuncts(action.requires or TRUE)
        if self._relevant is None:
            return And(tuple(parts))
        kept = [part for part in parts if any(map(self._matters, self._xref.beneath([part])))]
        known = params | free(*kept).keys()
        tests = (part for part in parts if isinstance(part, Test) and not atoms(part))
        return And((*kept, *(part for part in tests if free(part).keys() <= known)))

    def _passes(self, action: Action, args: dict[str, Term], path: Path) -> Term:
        cases = Evaluator(self._theory, path).cases(self._requires(action), args)
        return z3.Or([case.holds for case in cases])  # their free keys are choices

    def let_through(self) -> Iterator[Path]:
        theory = self._theory
        for action in self._xref.agent.actions.values():
            if (relation := called_relation(action.name)) not in self._xref.agent.relations:
                continue
            if self._matters(relation):
                args = self._arguments(action)
                path = Path(self._passes(action, args, Path()))
                yield theory.tallies.add(path, relation, list(args.values()))
            else:
                yield theory.anything(Path(), [relation])

    def result(self, path: Path, when: Term) -> Path:
        """One result at most."""
        theory, symbols, before = self._theory, self._symbols, path
        which = symbols.choice(INT)
        for name in sorted(name for name in self._xref.given if not self._matters(name)):
            path = theory.tables[name].change(path, when)
        for number, action in enumerate(self._xref.agent.actions.values()):
            if not (facts := [each for each in action.gives if self._matters(each.atom.relation)]):
                continue
            args = self._arguments(action)
            comes = all_of(when, which == number, self._was_made(action, args, before))
            if action.result is not None:
                args[RESULT] = symbols.value(action.result)
                symbols.arrivals.append(((action.name, 0), args[RESULT]))
            for fact in facts:
                path = self._give(fact, args, comes, before, path)
        return path

    def _was_made(self, action: Action, args: dict[str, Term], now: Path) -> Term:
        theory = self._theory
        relation = called_relation(action.name)
        whole = Tally(relation, tuple(range(len(args))))
        made = theory.tallies.any_call(now, whole, list(args.values()))
        lasting = [
            part
            for part in conjuncts(self._requires(action))
            if isinstance(part, Test) and not atoms(part) and free(part).keys() <= args.keys()
        ]
        return all_of(made, Evaluator(theory, now).holds(And(tuple(lasting)), args))

    def _give(
        self, fact: GivenFact, args: dict[str, Term], comes: Term, before: Path, path: Path
    ) -> Path:
        symbols, table = self._symbols, self._theory.tables[fact.atom.relation]
        errors: list[Term] = []
        rule = Evaluator(self._theory, before, errors)
        cases, rows = [], []
        for case in rule.cases(fact.when, args):
            row = [rule.value(arg, case) for arg in fact.atom.args if arg is not None]
            rows.append([each.value for each in row])
            fits = symbols.narrowly_fits(rows[-1], [column.type for column in table.columns])
            cases.append(case.also(*(each.ok for each in row), fits))
        if len(cases) == 1 and not cases[0].open:
            spoiled = symbols.choice() if errors else YES
            return table.believe(path, rows[0], all_of(comes, cases[0].holds, spoiled))
        # Each key that some solution has may get any values, or stay as it is.
        keys = table.anywhere
        matching = [
            case.also(*(key == row[i] for i, key in zip(table.keys, keys, strict=True)))
            for case, row in zip(cases, rows, strict=True)
        ]
        new = dict(zip(table.keys, keys, strict=True))
        for i in table.values:
            kind = table.columns[i].type
            new[i] = symbols.choice(kind, keys) if keys else symbols.value(kind)
        there = all_of(comes, symbols.choice(BOOL, keys), some(matching))
        return table.put(path, [new[i] for i in sorted(new)], there)
