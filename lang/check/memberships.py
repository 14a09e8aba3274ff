"""`x in xs`, `(i, x) in xs`, `k in m` and `(k, v) in m`."""

from __future__ import annotations

from collections.abc import Set

from lang.check.binding import PartChecker
from lang.check.context import WRONG, Context, Scope
from lang.check.expressions import sought
from lang.check.rewriting import exists
from lang.check.structures import refuse
from lang.check.typing_rules import common, describe, widened
from lang.ir.logic import Apply, Cond, Expr, Test, Var
from lang.syntax.tree import Node
from lang.types import BOOL, INT, STRING, UNKNOWN, ListType, MapType, Type


class Memberships(PartChecker):
    def __init__(self, context: Context, *, in_plan: bool = False) -> None:
        super().__init__(context, in_plan=in_plan)
        self._named: list[Var] | None = None  # where each `_` counts as a match, their variables
        self._looped: set[int] = set()  # the conjuncts of the `for` that is being lowered
        self._positions: dict[Var, Var] = {}  # of the elements that those bind

    def _wildcard(self, base: Type) -> Var | None:
        if self._named is None:
            return None
        self._named.append(self.fresh("_", base))
        return self._named[-1]

    def unpacked(self, node: Node, scope: Scope) -> tuple[Expr, tuple[Type, ...]]:
        whole, count = self.value(node.parts[1], scope), len(sought(node))
        if isinstance(whole.base, ListType):
            return whole, (INT, whole.base.item)[-count:]
        if isinstance(whole.base, MapType):
            return whole, (STRING, whole.base.item)[:count]
        advice = "write `contains(text, part)`" if whole.base == STRING else "give one of those"
        refuse(self, whole, node.parts[1], "`in` needs a list or a map", advice)
        return WRONG, (UNKNOWN,) * count

    def membership(self, node: Node, scope: Scope) -> Expr:
        whole = self.unpacked(node, scope)[0]
        key, part, whole = self._operands(node, whole, scope)
        return _applied(key, part, whole)

    def member_of(self, node: Node, whole: Expr, scope: Scope, new: Set[str]) -> Cond:
        """A position that is not written gets a variable where matches are told apart by it."""
        key, part, whole = self._operands(node, whole, scope)
        if not isinstance(whole.base, (ListType, MapType)):
            return Test(WRONG, node.span)
        is_list, own = isinstance(whole.base, ListType), []
        if key is None:
            base, last = INT if is_list else STRING, sought(node)[-1]
            if id(node) in self._looped and last.kind == "NAME" and last.name in new:
                key = self._positions[scope.own[last.name].var] = self.fresh("_", base)
            else:
                key = self._wildcard(base)
            if key is None and (part is None or not is_list):
                own.append(key := self.fresh("_", base))
        if part is None and is_list:
            own.append(part := self.fresh("_", whole.base.item))
        return exists(own, Test(_applied(key, part, whole), node.span))

    def _operands(
        self, node: Node, whole: Expr, scope: Scope
    ) -> tuple[Expr | None, Expr | None, Expr]:
        """The key or position and the element, None for `_`, and what they are sought in."""
        if not isinstance(whole.base, (ListType, MapType)):
            return None, None, WRONG
        sides: list[Node | None] = [None if side.kind == "WILD" else side for side in sought(node)]
        is_list = isinstance(whole.base, ListType)
        if len(sides) == 1:
            sides.insert(0 if is_list else 1, None)
        first, second = sides
        kind, what = (INT, "a position") if is_list else (STRING, "a key")
        key = self.typed(first, scope, kind, what) if first else None
        if second is None:
            return key, None, whole
        part = self.value(second, scope)
        item = common(part.base, whole.base.item)
        if item is None:
            message = f"cannot look for {describe(part.base)} in {describe(whole.base)}"
            self.report.error(node.span, message, f"give {describe(whole.base.item)}")
            return None, None, WRONG
        return key, widened(part, item), widened(whole, type(whole.base)(item))


def _applied(key: Expr | None, part: Expr | None, whole: Expr) -> Expr:
    if whole == WRONG:
        return WRONG
    return Apply("in", (*(side for side in (key, part) if side is not None), whole), BOOL)
