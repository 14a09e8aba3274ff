"""Conditions inside values: the aggregates, and whether a condition has a solution."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

from lang.check.binding import mentions
from lang.check.context import WRONG, Scope
from lang.check.memberships import Memberships
from lang.check.rewriting import exists
from lang.check.structures import within_levels
from lang.check.typing_rules import MAY_BE_NONE, describe, fits
from lang.diagnostics import quote
from lang.ir.logic import Aggregate, Apply, Cond, Const, Expr, Var
from lang.syntax.tree import Node
from lang.types import (
    BOOL,
    FLOAT,
    INT,
    NOTHING,
    UNKNOWN,
    ListType,
    OptionalType,
)

_AGGREGATES = ("count", "sum", "min", "max", "list")


class Aggregates(Memberships):
    @abstractmethod
    def solve(self, node: Node, scope: Scope, shared: dict[str, str] | None = None) -> Cond: ...

    def aggregate(self, node: Node, scope: Scope) -> Expr:
        op, (*terms, where) = node.name, node.args
        if op not in _AGGREGATES:
            self.report.unknown(node.head.span, "aggregate", op, _AGGREGATES, "use count or sum")
            return WRONG
        counts_matches = op == "count" and [term.kind for term in terms] == ["WILD"]
        inner, outer_named = Scope(scope), self._named
        named: list[Var] = []
        self._named = named if op in ("sum", "list") or counts_matches else None
        cond = self.solve(where, inner)
        self._named = outer_named
        own = (*inner.variables(), *named)
        values: Sequence[Expr] = own or (Const(True, BOOL),)
        if not counts_matches:
            values = [self.value(term, inner) for term in terms]
        self.lapsed |= dict.fromkeys(inner.own, f"it is bound only inside the `{op}`")
        is_outer = len(terms) == 1 and terms[0].kind == "NAME" and scope.get(terms[0].name)
        if is_outer and any(name.name == terms[0].name for name in mentions(where)):
            message = f"{quote(terms[0].name)} is already bound, so `{op}` sees only that value"
            self.report.warn(terms[0].span, message, f"use a new name inside the `{op}`")
        if op == "count":
            return Aggregate(op, tuple(values), own, cond, INT)
        base = values[0].base
        if len(values) > 1:
            self.report.error(node.span, f"`{op}` takes one value", f"write `{op}(x | condition)`")
        elif op == "list":
            gathered = Aggregate(op, (values[0],), own, cond, ListType(base))
            return WRONG if base == UNKNOWN else within_levels(self, gathered, node)
        elif isinstance(base, OptionalType):
            self.report.error(terms[0].span, f"`{op}` cannot take what may be `none`", MAY_BE_NONE)
            base = UNKNOWN
        elif (op, base) == ("sum", NOTHING):
            base = INT
        elif base == BOOL or (op == "sum" and not fits(base, FLOAT)):
            message = f"`{op}` needs a number, but this is {describe(base)}"
            self.report.error(terms[0].span, message, "to count the matches, use `count`")
            base = UNKNOWN
        return Aggregate(op, (values[0],), own, cond, base)

    def truth(self, node: Node, scope: Scope) -> Expr:
        cond = self._private(node, scope, "inside a condition that is used as a value")
        found = Aggregate("count", (Const(True, BOOL),), (), cond, INT)
        return Apply(">", (found, Const(0, INT)), BOOL)

    def _private(self, node: Node, scope: Scope, where: str) -> Cond:
        """A condition that binds nothing outside itself."""
        inner, named, self._named = Scope(scope), self._named, None
        cond = self.solve(node, inner)
        self._named = named
        reason = f"a name {where} binds nothing outside it; bind it by another atom"
        self.lapsed |= dict.fromkeys(inner.own, reason)
        return exists(inner.variables(), cond)
