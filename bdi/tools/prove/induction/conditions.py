"""Conditions and expressions as formulas over the beliefs on a path.

A condition has a few *cases*, each a formula with a term for every variable. A `latest` column
is a function of its keys, and a law is written out in place, so only a free key needs a
quantifier. What the model leaves out (time, sources, `running`, recursive laws) is a new free
choice wherever it is read, which allows all that could really be so.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import z3

from bdi.tools.prove.induction.beliefs import BeliefTable
from bdi.tools.prove.induction.operators import Computed, apply
from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.rounding import ROUND
from bdi.tools.prove.induction.symbols import (
    YES,
    Term,
    Unmodelled,
    all_of,
    any_of,
    exists,
    function,
    negated,
)
from bdi.tools.prove.induction.tallies import tally_of_aggregate, tally_of_atom
from bdi.tools.prove.induction.theory import Theory, shape
from lang.emit.lowering import FOCUS, aged_by, sources_of
from lang.ir.agents import Law
from lang.ir.called import is_called
from lang.ir.logic import (
    Aggregate,
    Apply,
    Atom,
    Attending,
    Cond,
    Const,
    DefinedFunction,
    Expr,
    Not,
    Now,
    Or,
    Proposed,
    Test,
    Var,
)
from lang.ir.walk import atoms, conjuncts, descendants, free
from lang.types import BOOL, FLOAT, INT, Type
from lang.values import INT_MAX, INT_MIN, MAX_SECONDS

MAX_CASES = 64
MAX_FACTS = 16  # of a belief that never changes, to be written out
MAX_LISTED = 4  # words of a key's type, to be tried one by one
MAX_WITNESSES = 5
MAX_COST = 200  # of a `fn` that is written out
# A comparison with n says that a count is, or is not, at least n and so many more.
_AT_LEAST = {">=": (0, True), ">": (1, True), "<": (0, False), "<=": (1, False)}
MAX_PARTS = 20_000  # of conditions, with their laws written out

Bindings = Mapping[str, Term]
Cells = Sequence[Term | None]  # the values that a row must have, where they are known


class SymbolicCase(NamedTuple):
    """It is a solution if `holds` does, for some values of `open`."""

    bound: Bindings
    holds: Term = YES
    open: tuple[Term, ...] = ()
    matched: Term = YES  # the part of `holds` that comes before any computing
    listed: tuple[tuple[Term, Sequence[Term]], ...] = ()  # those of `open` that have few values

    def also(self, *conditions: Term) -> SymbolicCase:
        return self._replace(holds=all_of(self.holds, *conditions))


class Evaluator:
    """In a plan an error fails the plan; `errors` gathers when one may arise."""

    def __init__(
        self,
        theory: Theory,
        path: Path,
        errors: list[Term] | None = None,
        around: tuple[Term, ...] = (),
        unknown: Callable[[Type], Term] | None = None,
    ) -> None:
        self._theory, self._symbols = theory, theory.symbols
        self._path = path
        self._errors = errors
        self._around = around  # the variables of the quantifiers that enclose it
        self._unknown = unknown or self._symbols.choice

    def holds(self, cond: Cond, bound: Bindings) -> Term:
        return some(self.cases(cond, bound))

    def cases(self, cond: Cond, bound: Bindings) -> list[SymbolicCase]:
        return self._solve(conjuncts(self._theory.lowering.condition(cond)), SymbolicCase(bound))

    def value(self, expr: Expr, case: SymbolicCase) -> Computed:
        match expr:
            case Const():
                return Computed(self._symbols.constant(expr.value, expr.base))
            case Var():
                return Computed(case.bound[expr.name])
            case Now() | Apply("draw"):
                return Computed(self._free(expr.base, case))
            case Aggregate():
                return self._aggregate(expr, case)
            case Apply("elapsed"):
                return self._elapsed(expr, case)
            case Apply("call" | "partial_call", (Const(called), *args)):
                values = [self.value(arg, case) for arg in args]
                return self._called(called, values, case) or apply(expr, values, self._symbols)
        return apply(expr, [self.value(arg, case) for arg in expr.args], self._symbols)

    def _free(self, kind: Type, case: SymbolicCase) -> Term:
        return self._symbols.choice(kind, (*self._around, *case.open))

    def _within(self, case: SymbolicCase, errors: list[Term] | None) -> Evaluator:
        return Evaluator(self._theory, self._path, errors, (*self._around, *case.open))

    def _called(
        self, fn: DefinedFunction, args: list[Computed], case: SymbolicCase
    ) -> Computed | None:
        """A small `fn` is written out in place, unless it goes through a list."""
        if fn.body is None or fn.cost > MAX_COST:
            return None
        if any(isinstance(node, Aggregate) for node in descendants(fn.body)):
            return None
        bound = {name: arg.value for (name, _), arg in zip(fn.params, args, strict=True)}
        result = self.value(fn.body, case._replace(bound=bound))
        kinds = [*(kind for _, kind in fn.params), fn.result]
        fits = self._symbols.narrowly_fits([*bound.values(), result.value], kinds)
        return Computed(result.value, all_of(*(arg.ok for arg in args), result.ok, fits))

    def _elapsed(self, expr: Apply, case: SymbolicCase) -> Computed:
        """Of a `held`. Its operands are a name, the time, the fact's columns, and its age."""
        theory, (name, length, *keys, _) = self._theory, expr.args
        assert isinstance(name, Const)
        seconds, ok = self.value(length, case)
        if not (isinstance(length, Const) and abs(length.value) <= MAX_SECONDS):
            possible = all_of(seconds <= int(MAX_SECONDS), seconds >= -int(MAX_SECONDS))
            ok = all_of(ok, any_of(possible, self._free(BOOL, case)))
        if not theory.is_steady(name.value):
            return Computed(self._free(BOOL, case), ok)
        row = [self.value(key, case).value for key in keys]
        age = theory.unexplained(theory.steady, name.value, FLOAT, row, self._path)
        return Computed(any_of(seconds <= 0, seconds <= age), ok)

    # Aggregates

    def _aggregate(self, expr: Aggregate, case: SymbolicCase) -> Computed:
        tallies = self._theory.tallies
        if (tallied := tally_of_aggregate(expr)) and (tally := tallied[0]) in tallies.tables:
            args = enumerate(tallied[1].args)
            row = [self.value(a, case).value if a and i in tally.keys else None for i, a in args]
            total = tallies.read(self._path, tally, row)
            if tally.summed is None:
                return Computed(z3.If(total > 0, total, 0))
            total = ROUND(total) if expr.base == FLOAT else total
            return Computed(total, self._symbols.fits(total, expr.base))
        value, ok = (self._outcome(expr, part, case) for part in ("value", "ok"))
        found = self._counted(expr, case)
        if found is None:
            return Computed(value, ok)
        return Computed(z3.If(found, z3.If(value > 0, value, 1), 0))

    def _outcome(self, expr: Aggregate, part: str, case: SymbolicCase) -> Term:
        """Equal aggregates are equal as long as all that they read stays as it is."""
        theory, kind = self._theory, BOOL if part == "ok" else expr.base
        name, keys = (shape(expr), part), [case.bound[name] for name in free(expr)]
        if any(isinstance(node, (Now, Attending, Proposed)) for node in descendants(expr)):
            return self._free(kind, case)
        if not (read := atoms(expr)):
            return function(repr(name), keys, kind)
        if all(theory.is_steady(atom.relation) for atom in read):
            return theory.unexplained(theory.steady, name, kind, keys, self._path)
        return self._free(kind, case)

    def _counted(self, expr: Aggregate, case: SymbolicCase) -> Term | None:
        """Whether a `count` finds anything; None for another aggregate, or one that may fail."""
        if expr.op != "count" or not all(isinstance(term, Var) for term in expr.terms):
            return None
        errors: list[Term] = []
        found = self._within(case, errors).holds(expr.where, case.bound)
        return None if errors else found

    def _witnesses(self, expr: Aggregate, least: int, case: SymbolicCase) -> list[SymbolicCase]:
        """The ways in which a count is at least so many, with a key for each thing counted."""
        found: list[tuple[SymbolicCase, list[list[Term]]]] = [(case, [])]
        for _ in range(least):
            before, found = found, []
            for old, rows in before:
                for new in self._solve(conjuncts(expr.where), old):
                    row = [self.value(term, new).value for term in expr.terms]
                    pairs = (zip(row, other, strict=True) for other in rows)
                    differs = (any_of(*(a != b for a, b in each)) for each in pairs)
                    found.append((new._replace(bound=case.bound).also(*differs), [*rows, row]))
            if len(found) > MAX_CASES:
                raise Unmodelled("a `count` has too many cases")
        return [each for each, _ in found]

    def _few(self, test: Expr, case: SymbolicCase) -> list[SymbolicCase] | None:
        """The solutions of a test that compares a `count` with a small number."""
        match test:
            case Apply(op, (Aggregate() as expr, Const(int() as mark))) if op in _AT_LEAST:
                more, enough = _AT_LEAST[op]
                calls = any(is_called(atom.relation) for atom in atoms(expr))
                if calls or not 2 <= mark + more <= MAX_WITNESSES:
                    return None
                if not atoms(expr) or self._counted(expr, case) is None:
                    return None
                if enough:
                    return self._witnesses(expr, mark + more, case)
                found = self._within(case, None)._witnesses(
                    expr, mark + more, SymbolicCase(case.bound)
                )
                return [case.also(negated(some(found)))]
        return None

    # Conjunctions

    def _solve(self, parts: list[Cond], case: SymbolicCase) -> list[SymbolicCase]:
        cases, known = [case], set(case.bound)
        self._theory.parts += len(parts)
        if self._theory.parts > MAX_PARTS:
            raise Unmodelled("its conditions are too large with their laws written out")
        while parts:
            place = min(range(len(parts)), key=lambda i: self._turn(parts[i], known))
            part, parts = parts[place], [*parts[:place], *parts[place + 1 :]]
            cases = [new for old in cases for new in self._extend(part, old)]
            known |= free(part).keys()
            if len(cases) > MAX_CASES:
                raise Unmodelled("a condition has too many cases")
        return cases

    def _turn(self, part: Cond, known: set[str]) -> int:
        """As in a real join, an atom binds a variable before anything computes with it."""
        unbound = free(part).keys() - known
        if not unbound:
            return 1 if isinstance(part, Atom) else 6
        if isinstance(part, Atom):
            table = self._theory.tables.get(part.relation)
            keys = [part.args[i] for i in table.keys] if table else []
            return 3 if any(isinstance(key, Var) and key.name in unbound for key in keys) else 2
        if binding := _binding(part, known):
            harmless = isinstance(binding[1], (Var, Const)) or binding[0].name.startswith("@")
            return 0 if harmless or self._errors is None else 4
        return 5 if isinstance(part, Or) else 7

    def _extend(self, part: Cond, case: SymbolicCase) -> list[SymbolicCase]:
        unbound = [each for name, each in free(part).items() if name not in case.bound]
        if isinstance(part, Atom):
            found = list(self._atom(part, case))
            return found if unbound else [_closed(case, found)]
        if isinstance(part, Or):
            sides = (self._solve(conjuncts(side), case._replace(holds=YES)) for side in part.parts)
            found = [each for side in sides for each in side]
            names = {*case.bound, *(each.name for each in unbound)}
            if not unbound:
                return [_closed(case, found)]
            return [
                each._replace(bound={n: each.bound[n] for n in names}).also(case.holds)
                for each in found
            ]
        if binding := _binding(part, set(case.bound)):
            value = self._noted(binding[1], case)
            bound = {**case.bound, binding[0].name: value.value}
            return [case._replace(bound=bound).also(value.ok)]
        for variable in unbound:
            case, term = self._opened(case, variable.base)
            case = case._replace(bound={**case.bound, variable.name: term})
        if isinstance(part, Not):
            inner = self._within(case, self._errors)
            found = inner._solve(
                conjuncts(part.cond), SymbolicCase(case.bound, matched=case.matched)
            )
            return [case.also(negated(some(found)))]
        assert isinstance(part, Test)
        if (few := self._few(part.expr, case)) is not None:
            return few
        self._note_inverse(part.expr, case)
        return [case.also(*self._noted(part.expr, case))]

    def _noted(self, expr: Expr, case: SymbolicCase) -> Computed:
        computed = self.value(expr, case)
        if self._errors is not None and computed.ok is not YES:
            self._errors.append(all_of(case.matched, negated(computed.ok)))
        return computed

    def _note_inverse(self, expr: Expr, case: SymbolicCase) -> None:
        """A join may solve `x + 1 = y` for x, and overflow on the way."""
        if self._errors is not None and isinstance(expr, Apply) and expr.op == "=":
            for side, other in (expr.args, expr.args[::-1]):
                match side:
                    case Apply("+" | "-", (Var(), Const(int() as offset))) if side.base == INT:
                        x = self.value(other, case).value - (offset if side.op == "+" else -offset)
                        self._errors.append(any_of(x < INT_MIN, x > INT_MAX))

    def _opened(self, case: SymbolicCase, kind: Type) -> tuple[SymbolicCase, Term]:
        """The caller sees to it that only values of the type make a solution."""
        term = self._unknown(kind)
        if kind.words and len(kind.words) <= MAX_LISTED:
            values = [self._symbols.constant(word, kind) for word in kind.words]
            case = case._replace(listed=(*case.listed, (term, values)))
        return case._replace(open=(*case.open, term)), term

    # Atoms

    def _atom(self, atom: Atom, case: SymbolicCase) -> Iterator[SymbolicCase]:
        """What is asked before the atom is a part of a case only if the atom binds something."""
        binds = any(name not in case.bound for name in free(atom))
        cells = [
            None
            if arg is None or (isinstance(arg, Var) and arg.name not in case.bound)
            else self.value(arg, case).value
            for arg in atom.args
        ]
        for found, row in self._rows(atom, cells, case._replace(holds=YES)):
            bound = dict(case.bound)
            for arg, cell, value in zip(atom.args, cells, row, strict=True):
                if cell is None and isinstance(arg, Var) and arg.name not in bound:
                    bound[arg.name] = value
                elif arg is not None:
                    wanted: Term = bound[arg.name] if isinstance(arg, Var) else cell
                    found = found.also(YES if wanted.eq(value) else wanted == value)
            found = found._replace(bound=bound, matched=all_of(case.matched, found.holds))
            yield found.also(case.holds) if binds else found

    def _rows(
        self, atom: Atom, cells: Cells, case: SymbolicCase
    ) -> Iterator[tuple[SymbolicCase, list[Term]]]:
        theory, name = self._theory, atom.relation
        if name in theory.relations and name not in theory.opaque:
            if name in theory.tables:
                yield from self._asserted(theory.tables[name], cells, case)
            for law in theory.laws.get(name, ()):
                yield from self._derived(law, cells, case)
            return
        base = name.partition("@")[0]
        aged = aged_by(name)
        if base not in theory.relations or not (aged or name == sources_of(base)):
            row = []
            for arg, cell in zip(atom.args, cells, strict=True):
                if cell is None and arg is not None:
                    case, cell = self._opened(case, arg.base)
                row.append(cell)
            yield case.also(self._kept_by_the_runtime(atom, row, case)), row
            return
        # A fact with its age or its source: it holds, and nothing is known of the rest.
        width = len(theory.relations[base].columns)
        columns = aged[1] if aged else range(width)
        known = dict(zip(columns, cells, strict=False))
        plain = Atom(base, tuple(Var("", c.type.base) for c in theory.relations[base].columns))
        for found, row in self._rows(plain, [known.get(i) for i in range(width)], case):
            rest = [arg and self._free(arg.base, found) for arg in atom.args[len(columns) :]]
            there = YES if aged and theory.is_steady(base) else self._free(BOOL, found)
            yield found.also(there), [*(row[i] for i in columns), *rest]

    def _kept_by_the_runtime(self, atom: Atom, row: Cells, case: SymbolicCase) -> Term:
        theory, name = self._theory, atom.relation
        if name == FOCUS and theory.focus is not None:
            return self._path.read(theory.focus) == row[0]
        if is_called(name) and (tally := tally_of_atom(atom)) in theory.tallies.tables:
            kinds = [theory.xref.agent.relations[name].columns[i].type for i in tally.keys]
            fits = self._symbols.narrowly_fits([row[i] for i in tally.keys], kinds)
            return all_of(theory.tallies.any_call(self._path, tally, row), fits)
        return self._free(BOOL, case)

    def _asserted(
        self, table: BeliefTable, cells: Cells, case: SymbolicCase
    ) -> Iterator[tuple[SymbolicCase, list[Term]]]:
        if table.fixed and len(table.facts) <= MAX_FACTS:
            for fact in table.facts:
                pairs = zip(fact, table.columns, strict=True)
                yield case, [self._symbols.constant(value, c.type) for value, c in pairs]
            return
        keys = []
        for i in table.keys:
            if (key := cells[i]) is None:
                case, key = self._opened(case, table.columns[i].type)
            keys.append(key)
        holds, row = table.row_at(self._path, keys)
        yield case.also(holds), row

    def _derived(
        self, law: Law, cells: Cells, case: SymbolicCase
    ) -> Iterator[tuple[SymbolicCase, list[Term]]]:
        head = [arg for arg in law.head.args if arg is not None]
        given = {
            arg.name: cell
            for arg, cell in zip(head, cells, strict=True)
            if isinstance(arg, Var) and cell is not None
        }
        rule = Evaluator(self._theory, self._path, None, self._around, self._unknown)
        body = conjuncts(self._theory.lowering.condition(law.body))
        for found in rule._solve(body, case._replace(bound=given)):
            row = [rule.value(arg, found) for arg in head]
            yield found.also(*(each.ok for each in row)), [each.value for each in row]


def some(cases: Sequence[SymbolicCase]) -> Term:
    return any_of(*(exists(case.open, case.holds, case.listed) for case in cases))


def _closed(case: SymbolicCase, found: Sequence[SymbolicCase]) -> SymbolicCase:
    """The case, with one of those that were found, which bind nothing new."""
    known = len(case.open)
    if len(found) == 1:  # its keys stay free, which spares a quantifier
        return case._replace(open=found[0].open, listed=found[0].listed).also(found[0].holds)
    return case.also(any_of(*(exists(c.open[known:], c.holds, c.listed) for c in found)))


def _binding(part: Cond, known: set[str]) -> tuple[Var, Expr] | None:
    if isinstance(part, Test) and isinstance(part.expr, Apply) and part.expr.op == "=":
        for target, value in (part.expr.args[:2], part.expr.args[1::-1]):
            if isinstance(target, Var) and target.name not in known and known >= free(value).keys():
                return target, value
    return None
