"""Which variables a conjunction binds, and their types, whatever the order of its parts.

Atoms bind first, all at once. Then each `x = e` binds as soon as the variables of `e` are known.
An `in`, an `or` or a `refuted` binds only what is still open after that.
"""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict, deque
from collections.abc import Iterator, Set

from msgspec import Struct

from lang.check.context import WRONG, Binding, Columns, Scope
from lang.check.expressions import Expressions, sought
from lang.check.narrowing import is_none
from lang.check.typing_rules import narrowest
from lang.diagnostics import quote
from lang.ir.logic import Cond, Expr, Test, Var
from lang.ir.processes import Column
from lang.syntax.tree import Node
from lang.types import UNKNOWN, Type


class PartChecker(Expressions):
    """What a conjunction needs to know of its parts, which may hold conjunctions in turn."""

    @abstractmethod
    def could_bind(self, node: Node, scope: Scope) -> dict[str, Node]: ...

    @abstractmethod
    def matched(self, node: Node, scope: Scope) -> list[tuple[Node, Column]]: ...

    @abstractmethod
    def columns_of(self, term: Node) -> Columns: ...

    @abstractmethod
    def part(self, node: Node, scope: Scope) -> Cond: ...

    @abstractmethod
    def disjunction(
        self, node: Node, scope: Scope, shared: dict[str, str]
    ) -> tuple[Cond, dict[str, Type]]: ...

    @abstractmethod
    def unpacked(self, node: Node, scope: Scope) -> tuple[Expr, tuple[Type, ...]]:
        """What follows an `in`, and the type of each thing before it."""

    @abstractmethod
    def member_of(self, node: Node, whole: Expr, scope: Scope, new: Set[str]) -> Cond: ...

    @abstractmethod
    def refuted(self, term: Node, scope: Scope, new: Set[str]) -> Cond: ...

    @abstractmethod
    def expect_use(self, name: str, binding: Binding) -> None: ...


def conjuncts(node: Node) -> list[Node]:
    if node.kind != "and":
        return [node]
    return [inner for part in node.parts for inner in conjuncts(part)]


def mentions(*nodes: Node) -> Iterator[Node]:
    """The names that stand where a variable could, in reading order."""
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        if node.kind == "NAME":
            yield node
        is_named = node.kind in ("term", "aggregate", "source", "assignment")
        if node.kind == "sent":
            node, is_named = node.parts[0], True
        parts = node.parts[:1] if node.kind == "select" else node.args if is_named else node.parts
        pending += reversed(parts)


def equated(node: Node) -> list[tuple[Node, Node]]:
    """For `a = b`: each side that is a lone name, with the other side."""
    if node.kind != "comparison" or len(node.parts) != 3 or node.parts[1].kind != "=":
        return []
    left, _, right = node.parts
    if is_none(right) or (is_none(left) and right.kind in ("NAME", "select", "index")):
        other = left if is_none(right) else right
        return [(other, right if other is left else left)] if other.kind == "NAME" else []
    return [(a, b) for a, b in ((left, right), (right, left)) if a.kind == "NAME"]


class _Offer(Struct):
    """A part that can bind `names` once the variables in `needs` are known."""

    index: int
    names: list[Node]
    needs: set[str]
    value: Node | None = None


class Conjunction:
    """Lowers one conjunction and adds what it binds to `scope`.

    `shared` has the variables that the sides of an enclosing `or` must have in common.
    """

    def __init__(self, rule: PartChecker, node: Node, scope: Scope, shared: dict[str, str]) -> None:
        self.rule, self.scope, self.shared = rule, scope, shared
        self.parts = conjuncts(node)
        self.offered = [rule.could_bind(part, scope) for part in self.parts]
        self.open = {name: at for names in reversed(self.offered) for name, at in names.items()}
        self.lowered: dict[int, Cond] = {}
        self.waiting: defaultdict[str, list[_Offer]] = defaultdict(list)
        self.equations: list[_Offer] = []
        self.others: deque[_Offer] = deque()

    def lower(self) -> tuple[Cond, ...]:
        self._bind_by_atoms()
        if self.open:
            self._gather_offers()
            while self.equations or self.others:
                if self.equations:
                    self._bind_by_equations()
                else:
                    self._bind_by_other(self.others.popleft())
            self._report_open()
        parts = []
        for index, part in enumerate(self.parts):
            parts.append(self.lowered.get(index) or self.rule.part(part, self.scope))
        return tuple(parts)

    def _declare(self, node: Node, base: Type, kind: Type | None = None) -> Var:
        name = node.name
        var = Var(self.shared[name], base) if name in self.shared else self.rule.fresh(name, base)
        self.scope.own[name] = Binding(var, "condition", node.span, kind)
        self._close(name)
        return var

    def _close(self, name: str) -> None:
        del self.open[name]
        for offer in self.waiting.pop(name, ()):
            offer.needs.discard(name)
            if not offer.needs:
                self._ready(offer)

    def _ready(self, offer: _Offer) -> None:
        (self.others if offer.value is None else self.equations).append(offer)

    def _bind_by_atoms(self) -> None:
        types: defaultdict[str, list[Type]] = defaultdict(list)
        for part in self.parts:
            for arg, column in self.rule.matched(part, self.scope):
                is_reading = part.kind == "held" and column.latest
                if arg.kind == "NAME" and arg.name in self.open and not is_reading:
                    types[arg.name].append(column.type)
        for name, found in types.items():
            self._declare(self.open[name], narrowest([kind.base for kind in found]), found[0])

    def _gather_offers(self) -> None:
        offers = []
        for index, part in enumerate(self.parts):
            for name, value in equated(part):
                offers.append(_Offer(index, [name], self._needs(value), value))
            names = self.offered[index]
            if part.kind == "in":
                given = [side for side in sought(part) if side.kind != "NAME"]
                offers.append(_Offer(index, [*names.values()], self._needs(part.parts[1], *given)))
            elif part.kind in ("or", "refuted"):
                offers.append(_Offer(index, [*names.values()], self._needs(part) - names.keys()))
        # An `or` with `x = y` in it may need either name, so it comes after the rest.
        offers.sort(key=lambda o: any(len(equated(n)) == 2 for n in self.parts[o.index].walk()))
        for offer in offers:
            for needed in offer.needs:
                self.waiting[needed].append(offer)
            if not offer.needs:
                self._ready(offer)

    def _needs(self, *nodes: Node) -> set[str]:
        return {name.name for name in mentions(*nodes) if name.name in self.open}

    def _bind_by_equations(self) -> None:
        values: defaultdict[str, list[tuple[_Offer, Expr]]] = defaultdict(list)
        for offer in self.equations:
            if offer.value is not None and offer.names[0].name in self.open:
                value = self.rule.value(offer.value, self.scope)
                values[offer.names[0].name].append((offer, value))
        self.equations = []
        for name, found in values.items():
            var = self._declare(found[0][0].names[0], narrowest([v.base for _, v in found]))
            if name not in self.shared:
                self.rule.expect_use(name, self.scope.own[name])
            for offer, value in found:
                part = self.parts[offer.index]
                self.lowered[offer.index] = Test(
                    self.rule.compare("=", var, value, part), part.span
                )

    def _bind_by_other(self, offer: _Offer) -> None:
        names = [name for name in offer.names if name.name in self.open]
        if not names:
            return
        part = self.parts[offer.index]
        if part.kind == "or":
            shared = {
                name.name: self.shared.get(name.name) or self.rule.fresh(name.name, UNKNOWN).name
                for name in names
            }
            self.lowered[offer.index], bases = self.rule.disjunction(part, self.scope, shared)
            for name in names:
                var = Var(shared[name.name], bases[name.name])
                self.scope.own[name.name] = Binding(var, "condition", name.span)
                self._close(name.name)
            return
        atom, new = part.parts[0], set()
        if part.kind == "in":
            whole, types = self.rule.unpacked(part, self.scope)
            for side, kind in zip(sought(part), types, strict=True):
                if side.kind == "NAME" and side.name in new:
                    self.rule.report.error(side.span, "one new name is given twice", "rename one")
                    whole = WRONG
                elif side.kind == "NAME" and side.name in self.open:
                    self._declare(side, kind)
                    new.add(side.name)
            self.lowered[offer.index] = self.rule.member_of(part, whole, self.scope, new)
            return
        for arg, column in zip(atom.args, self.rule.columns_of(atom), strict=True):
            if arg.kind == "NAME" and arg.name in self.open:
                new.add(self._declare(arg, column.type.base).name)
        self.lowered[offer.index] = self.rule.refuted(atom, self.scope, new)

    def _report_open(self) -> None:
        report = self.rule.report
        for part in self.parts:
            if part.kind != "held":
                continue
            for arg, column in self.rule.matched(part, self.scope):
                if column.latest and arg.kind == "NAME" and arg.name in self.open:
                    report.error(
                        arg.span,
                        f"`held` cannot bind the new name {quote(arg.name)} in a `latest` column: "
                        "each new reading would start the time again",
                        "derive the condition by a law, and hold that",
                    )
                    self._declare(arg, column.type.base)
        for node in list(self.open.values()):
            self.rule.report_unbound(node, self.scope)
            self._declare(node, UNKNOWN)
