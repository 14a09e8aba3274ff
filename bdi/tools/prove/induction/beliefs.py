"""An agent's asserted beliefs, as tables from their keys to whether they hold, and their values."""

from __future__ import annotations

from collections.abc import Sequence

import z3

from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.symbols import (
    NO,
    YES,
    Symbols,
    Term,
    Variable,
    all_of,
    any_of,
    at,
    negated,
    sort_of,
)
from lang.ir.agents import RelationSchema
from lang.types import BOOL
from lang.values import Row
from plans.proving.cross_reference import CrossReference

Match = Sequence[Term | None]  # None matches anything


class BeliefTable:
    def __init__(self, relation: RelationSchema, xref: CrossReference, symbols: Symbols) -> None:
        self.name = name = relation.name
        self.columns = columns = relation.columns
        self.keys = [i for i, column in enumerate(columns) if not column.latest]
        self.facts: list[Row] = [row for each, row in xref.agent.facts if each == name]
        shared = name in (*xref.sensed, *xref.told, *xref.answered, *xref.given)
        changing = shared or name in xref.written or relation.expires is not None
        self.fixed = relation.declared and not changing
        sources = [source for source in xref.agent.trusts if not source.startswith("model")]
        self._contested = any(shared or source.startswith("plan:") for source in sources)
        self._symbols = symbols
        sorts = [sort_of(columns[i].type) for i in self.keys]
        self.anywhere = [z3.Const(f"key {i} of {name}", sort) for i, sort in enumerate(sorts)]
        self.held = symbols.variable(name, BOOL, sorts)
        self.values = {
            i: symbols.variable(f"{name}.{column.name}", column.type, sorts)
            for i, column in enumerate(columns)
            if column.latest
        }

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.held, *self.values.values()

    def row_at(self, path: Path, keys: Sequence[Term]) -> tuple[Term, list[Term]]:
        """Whether a fact with these keys holds, and its row."""
        cells = dict(zip(self.keys, keys, strict=True))
        cells |= {i: at(path.read(variable), keys) for i, variable in self.values.items()}
        row = [cells[i] for i in range(len(self.columns))]
        ranges = self._symbols.narrowly_fits(row, [c.type for c in self.columns]) if keys else YES
        return all_of(at(path.read(self.held), keys), ranges), row

    def update(self, path: Path, variable: Variable, where: Term, value: Term) -> Path:
        if not self.keys:
            return path.write_if(where, variable, value)
        old = at(path.read(variable), self.anywhere)
        return path.write(variable, z3.Lambda(self.anywhere, z3.If(where, value, old)))

    def put(self, path: Path, row: Sequence[Term], allowed: Term) -> Path:
        pairs = zip(self.keys, self.anywhere, strict=True)
        same = (key == row[i] for i, key in pairs if key is not row[i])
        where = all_of(allowed, *same)
        for i, variable in self.values.items():
            path = self.update(path, variable, where, row[i])
        return self.update(path, self.held, where, YES)

    def believe(self, path: Path, row: Sequence[Term], allowed: Term = YES) -> Path:
        if self._contested:
            held = at(path.read(self.held), [row[i] for i in self.keys])
            allowed = all_of(allowed, any_of(negated(held), self._symbols.choice()))
        return self.put(path, row, allowed)

    def forget(self, path: Path, pattern: Match) -> Path:
        _, row = self.row_at(path, self.anywhere)
        same = (a == b for a, b in zip(row, pattern, strict=True) if b is not None)
        allowed = self._symbols.choice(BOOL, self.anywhere) if self._contested else YES
        return self.update(path, self.held, all_of(allowed, *same), NO)

    def start(self, path: Path) -> Path:
        path = path.write(self.held, z3.Lambda(self.anywhere, NO) if self.keys else NO)
        for fact in self.facts:
            pairs = zip(fact, self.columns, strict=True)
            path = self.put(path, [self._symbols.constant(v, c.type) for v, c in pairs], YES)
        return path

    def expire(self, path: Path, when: Term) -> Path:
        stale = self._symbols.choice(BOOL, self.anywhere)
        return self.update(path, self.held, all_of(when, stale), NO)

    def change(self, path: Path, when: Term) -> Path:
        """Any facts at all."""
        sorts = [key.sort() for key in self.anywhere]
        kinds = [BOOL, *(self.columns[i].type for i in self.values)]
        for variable, kind in zip(self.variables, kinds, strict=True):
            new = self._symbols.variable("any", kind, sorts, kept=False)
            path = path.write_if(when, variable, new.term)
        return path
