"""Splits rules into pieces that can each be kept up to date at the cost of the change.

A negation, disjunction, aggregate or `_` would make a rule look again at all its solutions
whenever any row beneath it changed. Where such a part binds its own variables it becomes a
helper relation, whose rows change only when the part's answer does.
"""

from __future__ import annotations

from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from experts.rules.projections import projection
from lang.emit.expressions import aggregated
from lang.emit.lowering import Lowering
from lang.emit.planning import PARTIAL, binds_itself
from lang.ir.logic import Aggregate, And, Apply, Atom, Cond, Exists, Expr, Not, Or, Test, Var
from lang.ir.walk import atoms, conjuncts, descendants, free
from lang.types import Type


class Rule(Struct, frozen=True):
    """`label` names the rule in the report of an error."""

    head: Atom
    body: Cond
    label: str


class Aggregation(Struct, frozen=True):
    """`result` has a row for each group of `members`: its first `width` columns, and `op`."""

    result: str
    members: str
    width: int
    op: str
    base: Type


class Normalizer:
    def __init__(self, lowering: Lowering) -> None:
        self.rules: list[Rule] = []
        self.aggregations: list[Aggregation] = []
        self._lowering = lowering
        self._numbers = count()

    def add(self, rule: Rule) -> None:
        head, definitions = self._lowering.plain_args(rule.head)
        body = And((self._lowering.condition(rule.body), *definitions.values()))
        self._add(head, body, rule.label)

    def _add(self, head: Atom, body: Cond, label: str) -> None:
        parts = conjuncts(body)
        alone = len(atoms(body)) == 1
        if not alone:
            parts = self._projected(parts, label)
        parts = [
            self._name_blanks(part) if alone and isinstance(part, Atom) else self._part(part, label)
            for part in parts
        ]
        self.rules.append(Rule(head, And(tuple(parts)), label))

    def _projected(self, parts: list[Cond], label: str) -> list[Cond]:
        for atom in [part for part in parts if isinstance(part, Atom)]:
            if taken := projection(atom, parts):
                helper = self._helper(*free(atom, *taken).values())
                self._add(helper, And((atom, *taken)), label)
                parts = [helper if part is atom else part for part in parts if part not in taken]
        return parts

    def _name_blanks(self, atom: Atom) -> Atom:
        return replace(atom, args=tuple(arg or self._lowering.variable() for arg in atom.args))

    def _part(self, cond: Cond, label: str) -> Cond:
        if isinstance(cond, Test):
            return replace(cond, expr=self._expression(cond.expr, label))
        if isinstance(cond, Not):
            return Not(self._part(cond.cond, label))
        if isinstance(cond, Atom) and None not in cond.args:
            return cond
        shared = free(cond)
        sides = cond.parts if isinstance(cond, Or) else (cond,)
        if atoms(cond) and all(_stands_alone(side, shared) for side in sides):
            helper = self._helper(*shared.values())
            for side in sides:
                self._add(helper, side, label)
            return helper
        if isinstance(cond, Exists):
            return replace(cond, cond=self._part(cond.cond, label))
        assert isinstance(cond, (And, Or))
        return replace(cond, parts=tuple(self._part(part, label) for part in cond.parts))

    def _expression(self, expr: Expr, label: str) -> Expr:
        if isinstance(expr, Apply):
            return replace(expr, args=tuple(self._expression(arg, label) for arg in expr.args))
        if not isinstance(expr, Aggregate) or not _stands_alone(expr.where, free(expr)):
            return expr
        group = tuple(free(expr).values())
        members = self._helper(*group, *aggregated(expr))
        self._add(members, expr.where, label)
        if expr.op == "list":  # making it costs its length anyway
            return replace(expr, where=members)
        value = self._lowering.variable(expr.base)
        result = self._helper(*group, value)
        self.aggregations.append(
            Aggregation(result.relation, members.relation, len(group), expr.op, expr.base)
        )
        # Aggregating the one result row again gives an empty group its 0, or no solution.
        op = "sum" if expr.op == "count" else expr.op
        return Aggregate(op, (value,), (value,), result, expr.base)

    def _helper(self, *args: Expr) -> Atom:
        return Atom(f"@helper {next(self._numbers)}", args)


def _stands_alone(cond: Cond, shared: dict[str, Var]) -> bool:
    # A division may rely on the rest of its rule to keep a zero away.
    if shared and any(isinstance(e, Apply) and e.op in PARTIAL for e in descendants(cond)):
        return False
    return binds_itself(cond, set(), shared.keys())
