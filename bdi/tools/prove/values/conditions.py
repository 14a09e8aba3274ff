"""Notes the flow of values in one rule or plan, and hands its computations to sites."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Set

from msgspec.structs import replace

from bdi.tools.prove.values.flow import Flow, Place
from bdi.tools.prove.values.sites import Operand, Site
from lang.ir import logic
from lang.ir.logic import Aggregate, Apply, Atom, Cond, Const, Expr, Now, Pattern, Span, Test, Var
from lang.ir.walk import children, conjuncts, free
from lang.types import BOOL, CHANNEL, INT, STRING, ChannelType

MIRRORED = {"=": "=", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_DIVISIONS = ("/", "//", "%")


class ValueScope:
    """`owner` is the agent's name. `column` gives the place of a relation's column."""

    def __init__(
        self, flow: Flow, owner: str, column: Callable[[str, int], Place], span: Span, rule: bool
    ) -> None:
        self.flow = flow
        self.owner = owner
        self.column = column
        self.span = span
        self.in_rule = rule
        self.computes = False
        self._bound: Set[str] = frozenset()

    def variable(self, name: str) -> Place:
        return self, name

    def row(self, exprs: Iterable[Expr], places: Iterable[Place]) -> tuple[Expr, ...]:
        return tuple(self.value(expr, place) for expr, place in zip(exprs, places, strict=True))

    def pattern(self, args: Pattern, place: Callable[[int], Place]) -> Pattern:
        """Arguments that are matched against what a place holds."""
        for i, arg in enumerate(args):
            if isinstance(constant := unconverted(arg), Const) and constant.base != BOOL:
                self.flow.compare(place(i), "=", constant.value)
        return tuple(arg and self.value(arg, place(i)) for i, arg in enumerate(args))

    # Values

    def value(self, expr: Expr, place: Place | None = None) -> Expr:
        """The expression, whose value goes to `place`, or nowhere that matters."""
        place = object() if place is None else place
        match expr:
            case _ if expr.base == BOOL:
                return self.test(expr)
            case Const(name, ChannelType()):
                self.flow.join(place, (self.owner, "port", name))
            case Const(value):
                self.flow.at(place).constants.add(value)
            case Var(name):
                self.flow.join(place, self.variable(name))
            case Apply("float", (number,)):
                return replace(expr, args=(self.value(number, place),))
            case Aggregate("min" | "max") if expr.base != STRING:
                return self._aggregate(expr, [place])
            case _:
                return self.site(expr, place)
        return expr

    def test(self, expr: Expr) -> Expr:
        if isinstance(expr, Aggregate):
            return self._aggregate(expr, [object()])
        if isinstance(expr, Var):
            self.flow.at(self.variable(expr.name)).tested = True
        if not isinstance(expr, Apply):
            return expr
        if expr.args[0].base == BOOL:
            return replace(expr, args=tuple(map(self.test, expr.args)))
        if expr.args[0].base == CHANNEL:
            return expr
        op, (left, right) = expr.op, map(unconverted, expr.args)
        if op in MIRRORED and isinstance(left, Const):
            op, left, right = MIRRORED[op], right, left
        if op in MIRRORED and isinstance(left, Var):
            place = self.variable(left.name)
            if _cuts_regions(op, right):
                assert isinstance(right, Const)
                self.flow.compare(place, op, right.value)
                return expr
            if isinstance(right, Var) and op in ("=", "!="):
                self.flow.join(place, self.variable(right.name))
                self.flow.match([place])
                return expr
        return self.site(expr, None)

    def site(self, expr: Expr, target: Place | None) -> Expr:
        operands: dict[object, tuple[Operand, Expr, list[Place]]] = {}

        def hollow(part: Expr, divides: bool) -> Expr:
            if isinstance(part, Const):
                return part
            if isinstance(part, Apply):
                by = part.op in _DIVISIONS
                args = (hollow(arg, divides or (by and i > 0)) for i, arg in enumerate(part.args))
                return replace(part, args=tuple(args))
            key = part.name if isinstance(part, Var) else id(part)
            if key not in operands:
                operands[key] = self._operand(part, Var(f"x{len(operands)}", part.base))
            for place in operands[key][2] if divides else ():
                self.flow.feed(place, None, exactly=operands[key][0].kind != "value")
            return operands[key][0].var

        shape, found = hollow(expr, False), operands.values()
        if not found and expr.base != BOOL and target is None:
            return expr
        where = f"line {self.span.line} of {self.span.file}"
        site = Site(shape, [each[0] for each in found], self.flow.oracle, where, self.in_rule)
        self.flow.add(site, [each[2] for each in found], target)
        self.computes = True
        return Apply("outside", (Const(site, expr.base), *(each[1] for each in found)), expr.base)

    def _operand(self, part: Var | Now | Aggregate, var: Var) -> tuple[Operand, Expr, list[Place]]:
        if isinstance(part, Now):
            return Operand(var, "now"), part, []
        if isinstance(part, Var):
            self.flow.at(self.variable(part.name)).tested = True
            places = [] if part.base in (BOOL, CHANNEL) else [self.variable(part.name)]
            return Operand(var, "value"), part, places
        places = [object() for _ in part.terms]
        rewritten = self._aggregate(part, places)
        if part.op == "sum":
            places += [self.variable(local.name) for local in part.locals]
            return Operand(var, "sum"), rewritten, places
        if part.op == "count":
            return Operand(var, "count"), rewritten, places
        if part.base == STRING:
            self.flow.match(places)
        return Operand(var, "value"), rewritten, places

    def _aggregate(self, expr: Aggregate, places: list[Place]) -> Aggregate:
        where = self.condition(expr.where, free(expr).keys())
        return replace(expr, where=where, terms=self.row(expr.terms, places))

    # Conditions

    def condition(self, cond: Cond, bound: Set[str] = frozenset()) -> Cond:
        """`bound` are the variables that have values before it."""
        outer = self._bound
        atoms = [part for part in conjuncts(cond) if isinstance(part, Atom)]
        self._bound = {*bound, *(a.name for atom in atoms for a in atom.args if isinstance(a, Var))}
        uses = self._uses(cond) + Counter(bound)
        self.flow.match(self.variable(name) for name, count in uses.items() if count > 1)
        self.flow.together(map(self.variable, uses))
        rewritten = self._condition(cond)
        self._bound = outer
        return rewritten

    def _uses(self, cond: Cond) -> Counter[str]:
        """How often each variable stands where it would be bound, or else matched."""
        uses: Counter[str] = Counter()
        match cond:
            case Atom() | logic.Proposed():
                lone = map(unconverted, cond.args)
                uses.update(arg.name for arg in lone if isinstance(arg, Var))
            case Test(expr) if (sides := self._binding(expr)) is not None:
                if not any(isinstance(side, Const) for side in sides):
                    uses.update(side.name for side in sides if isinstance(side, Var))
            case logic.Held(_, atom) | logic.Sourced(atom):
                return self._uses(atom)
            case logic.Or(parts):
                for part in parts:
                    uses |= self._uses(part)
            case logic.And() | logic.Not() | logic.Exists():
                for inner in children(cond):
                    uses += self._uses(inner)  # type: ignore[arg-type]
        return uses

    def _binding(self, expr: Expr) -> tuple[Expr, ...] | None:
        """The sides of an `=` that may bind a variable, with such a variable first."""
        if isinstance(expr, Apply) and expr.op == "=":
            for sides in (expr.args, expr.args[::-1]):
                if isinstance(sides[0], Var) and sides[0].name not in self._bound:
                    return sides
        return None

    def _condition(self, cond: Cond) -> Cond:
        match cond:
            case Atom():
                return self._atom(cond)
            case Test(expr) if (sides := self._binding(expr)) is not None:
                assert isinstance(expr, Apply) and isinstance(sides[0], Var)
                place = self.variable(sides[0].name)
                other = self.pattern(sides[1:], lambda _: place)[0]
                assert other is not None
                return replace(cond, expr=replace(expr, args=(sides[0], other)))
            case Test(expr):
                return replace(cond, expr=self.test(expr))
            case logic.And(parts) | logic.Or(parts):
                return replace(cond, parts=tuple(map(self._condition, parts)))
            case logic.Not(inner) | logic.Exists(_, inner):
                return replace(cond, cond=self._condition(inner))
            case logic.Held(seconds, atom):
                place = (self.owner, "held", atom.relation)
                named = (i for i, arg in enumerate(atom.args) if not isinstance(arg, Const))
                for i in named:
                    column = self.column(atom.relation, i)
                    if atom.args[i] is not None or column not in self.flow.latest:
                        self.flow.match([column])
                self.flow.match([place])
                return logic.Held(self.value(seconds, place), self._atom(atom))
            case logic.Sourced(atom, kind, name, trust):
                places = [(self.owner, "source"), (self.owner, "trust")]
                name, trust = self.pattern((name, trust), places.__getitem__)
                return logic.Sourced(self._atom(atom), kind, name, trust)
            case logic.Proposed(goal, plan, args):
                place_of = self.flow.proposal_places[self.owner, goal, plan].__getitem__
                return replace(cond, args=self.pattern(args, place_of))
        return cond

    def _atom(self, atom: Atom) -> Atom:
        for i, arg in enumerate(atom.args):
            if not isinstance(unconverted(arg), (Var, Const, type(None))):
                self.flow.match([self.column(atom.relation, i)])
        return replace(atom, args=self.pattern(atom.args, lambda i: self.column(atom.relation, i)))


def _cuts_regions(op: str, mark: Expr | None) -> bool:
    """Strings have no regions in order, and a very large Int is rounded on its way to a Float."""
    if not isinstance(mark, Const):
        return False
    return op in ("=", "!=") if mark.base == STRING else mark.base == INT or abs(mark.value) < 2**53


def unconverted(expr: Expr | None) -> Expr | None:
    """An Int lies in the same region as the Float that it is converted to."""
    return expr.args[0] if isinstance(expr, Apply) and expr.op == "float" else expr
