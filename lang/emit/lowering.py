"""Rewrites conditions to the few forms that joins are made of.

Afterwards the arguments of atoms and aggregates are variables, constants or `_`.
Provenance, `held`, attention and proposals are atoms over relations that the runtime keeps
beside the program's.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count

from msgspec.structs import replace

from lang.ir import logic
from lang.ir.agents import RelationSchema
from lang.ir.logic import And, Apply, Atom, Cond, Const, Exists, Expr, Not, Test, Var
from lang.ir.walk import atoms
from lang.types import BOOL, INT, STRING, Type

Keys = Mapping[str, tuple[int, ...]]  # for a relation, columns on which no two rows agree

FOCUS = "@focus"


def sources_of(relation: str) -> str:
    """Each asserted row, followed by its kind of source, the source's name and its trust."""
    return f"{relation}@source"


def proposals_of(goal: str, plan: str) -> str:
    return f"{goal}@proposed {plan}"


def ages_of(relation: str, columns: tuple[int, ...]) -> str:
    """Those columns of each row, followed by the time since which they have held."""
    return f"{relation}@since " + " ".join(map(str, columns))


def aged_by(name: str) -> tuple[str, tuple[int, ...]] | None:
    """The inverse of `ages_of`."""
    relation, found, columns = name.partition("@since ")
    return (relation, tuple(map(int, columns.split()))) if found else None


def equal(left: Expr, right: Expr) -> Test:
    return Test(Apply("=", (left, right), BOOL))


class Lowering:
    def __init__(self, relations: Mapping[str, RelationSchema] | None = None) -> None:
        self._relations = relations or {}
        self._numbers = count()

    def keys(self) -> Keys:
        """Of the beliefs that have a `latest` column."""
        return {
            name: tuple(i for i, column in enumerate(relation.columns) if not column.latest)
            for name, relation in self._relations.items()
            if any(column.latest for column in relation.columns)
        }

    def variable(self, base: Type = INT) -> Var:
        return Var(f"@{next(self._numbers)}", base)

    def condition(self, cond: Cond) -> Cond:
        match cond:
            case Atom():
                return self._with_plain_args(cond, lambda atom: atom)
            case Not(Atom() as atom):
                return self._with_plain_args(atom, Not)
            case Not(Test(expr, span)) if not atoms(expr):
                # Outside the negation, an error makes the solution false rather than true.
                return Test(Apply("not", (expr,), BOOL), span)
            case Not() | Exists():
                return replace(cond, cond=self.condition(cond.cond))
            case And() | logic.Or():
                return replace(cond, parts=tuple(map(self.condition, cond.parts)))
            case Test():
                return replace(cond, expr=self.expression(cond.expr))
            case logic.Held():
                return self._with_plain_args(cond.atom, lambda a: self._held(a, cond.seconds))
            case logic.Sourced(atom, kind, name, trust):
                args = (*atom.args, Const(kind, STRING) if kind else None, name, trust)
                return self.condition(Atom(sources_of(atom.relation), args))
            case logic.Attending(focus):
                return Atom(FOCUS, (Const(focus, STRING),))
            case logic.Proposed(goal, plan, args):
                return self.condition(Atom(proposals_of(goal, plan), args))

    def expression(self, expr: Expr) -> Expr:
        if isinstance(expr, Apply):
            return replace(expr, args=tuple(map(self.expression, expr.args)))
        if isinstance(expr, logic.Aggregate):
            named, definitions = self.plain_args(Atom("", expr.terms))
            where = And((self.condition(expr.where), *definitions.values()))
            terms = tuple(term for term in named.args if term is not None)
            return replace(expr, terms=terms, locals=(*expr.locals, *definitions), where=where)
        return expr

    def plain_args(self, atom: Atom) -> tuple[Atom, dict[Var, Test]]:
        """The atom with a new variable for each computed argument, and their definitions."""
        definitions: dict[Var, Test] = {}
        args = list(atom.args)
        for i, arg in enumerate(args):
            if arg is not None and not isinstance(arg, (Var, Const)):
                args[i] = name = self.variable(arg.base)
                definitions[name] = equal(name, self.expression(arg))
        return replace(atom, args=tuple(args)), definitions

    def _with_plain_args(self, atom: Atom, use: Callable[[Atom], Cond]) -> Cond:
        atom, definitions = self.plain_args(atom)
        if not definitions:
            return use(atom)
        return Exists(tuple(definitions), And((*definitions.values(), use(atom))))

    def _held(self, atom: Atom, seconds: Expr) -> Cond:
        # A `_` in a `latest` column holds on through a new reading, so that column is left out.
        relation = self._relations.get(atom.relation)
        kept = {
            i: arg or self.variable()
            for i, arg in enumerate(atom.args)
            if arg is not None or not (relation and relation.columns[i].latest)
        }
        name, since = ages_of(atom.relation, tuple(kept)), self.variable()
        operands = (Const(name, STRING), self.expression(seconds), *kept.values(), since)
        unnamed = [v for i, v in kept.items() if atom.args[i] is None and isinstance(v, Var)]
        parts = (Atom(name, (*kept.values(), since)), Test(Apply("elapsed", operands, BOOL)))
        return Exists((*unnamed, since), And(parts))
