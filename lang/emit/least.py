"""Code for the least solution of a condition, which `if` and `await` take.

The condition is split into parts that share no new variable, since the least of a product is
made of the least of each factor. Each part is searched by plain loops. Once those meet more than
a few rows they hand over to `("least", query)`, which keeps the answer up to date.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import cached_property
from typing import NamedTuple

from lang.emit.expressions import Emitter, price_of
from lang.emit.planning import Filter, Generate, Risk, Step, Unpack, plan, risk
from lang.emit.source import Module, ModuleSource, tuple_of
from lang.ir.logic import And, Apply, Atom, Cond, Not, Now, Var
from lang.ir.walk import atoms, conjuncts, descendants, free

FEW = 64  # rows that plain loops go over
_UNMETERED = 10_000  # rows, past which a search reports to the meter
_MOST_CONJUNCTS = 16  # Python allows 20 loops inside each other
_UNREPEATABLE = ("elapsed", "outside", "text")  # they read the clock, or their use is counted


def can_be_kept(cond: Cond) -> bool:
    """Whether its solutions change only when rows do, and all its loops are over rows."""
    return len(conjuncts(cond)) <= _MOST_CONJUNCTS and not any(
        isinstance(node, Now) or (isinstance(node, Apply) and node.op in (*_UNREPEATABLE, "in"))
        for node in descendants(cond)
    )


def factors(cond: Cond, bound: Set[str]) -> list[Cond]:
    """Conditions that share no unbound variable, and hold together just when this one does.

    Where errors can arise, only what the join would test first anyway is split off.
    """
    parts = conjuncts(cond)
    risky = risk(cond) is not Risk.NONE
    groups: list[tuple[set[str], list[int]]] = []
    for i, part in enumerate(parts):
        names = set(free(part).keys() - bound)
        if risky and (names or risk(part) is not Risk.NONE):
            names.add("")
        linked = [group for group in groups if group[0] & names]
        groups = [group for group in groups if not group[0] & names]
        members = sorted([i, *(j for _, places in linked for j in places)])
        groups.append((names.union(*(shared for shared, _ in linked)), members))
    groups.sort(key=lambda group: bool(group[0]))
    return [And(tuple(parts[i] for i in members)) for _, members in groups]


class Gain(NamedTuple):
    """How a change of one relation may give new solutions. The last two name functions."""

    relation: str
    entering: bool  # by rows that enter it, or else by those that leave
    fixed: str  # key, rows -> what such solutions have in common with them
    solve: str  # key, one of those -> the solutions


class LeastCode(NamedTuple):
    """Names of functions in `module`, which all take the values of the bound variables first."""

    module: Module
    search: str  # -> the least solution, or None
    solutions: str  # -> some of them: see `Meter.some`
    holds: str  # a row -> whether it is a solution
    gains: list[Gain]


class LeastQuery:
    """Most searches stay short, so this code and its indexes wait until one does not."""

    def __init__(self, cond: Cond, binds: list[str], key: list[str]) -> None:
        self.cond, self.binds, self.key = cond, binds, key

    @cached_property
    def code(self) -> LeastCode:
        return LeastEmitter(ModuleSource()).kept(self)


class LeastEmitter(Emitter):
    def least_row(self, binds: Sequence[Var], cond: Cond, bound: Set[str]) -> str:
        """An expression for the least values of `binds`, or None. See `can_be_kept`."""
        tests: list[str] = []
        places: dict[str, str] = {}
        for factor in factors(cond, bound):
            names = free(factor)
            if own := [bind.name for bind in binds if bind.name in names]:
                found = self.source.fresh("t")
                call = self._short_search(LeastQuery(factor, own, [n for n in names if n in bound]))
                tests.append(f"({found} := {call})")
                places |= {name: f"{found}[{i}]" for i, name in enumerate(own)}
            else:
                tests.append(self.truth(factor, bound))
        if len(tests) == 1:
            return tests[0]
        return f"({tuple_of(places[b.name] for b in binds)} if {' and '.join(tests)} else None)"

    def when_long(
        self, binds: Sequence[Var], cond: Cond, bound: Set[str]
    ) -> tuple[str, str] | None:
        """For a search by one loop: a test of whether it is long, and then its least solution."""
        first, *rest = plan(cond, bound)
        if not isinstance(first, Generate) or any(isinstance(step, Generate) for step in rest):
            return None
        if not isinstance(first.cond, Atom) or len(factors(cond, bound)) > 1:
            return None
        tried = f"len({self._generate(first.cond, first.names, set(bound))[0]})"
        query = LeastQuery(
            cond, [bind.name for bind in binds], [n for n in free(cond) if n in bound]
        )
        return f"{tried} > {FEW}", self._long_search(query, tried)

    def _short_search(self, query: LeastQuery) -> str:
        return self._loops(query, FEW, self._long_search(query, "tried"))

    def _long_search(self, query: LeastQuery, tried: str) -> str:
        find, meter = self.source.need("least", query), self.source.need("meter")
        return f"{find}({self._names(query.key)}, {tried}, {meter})"

    def _loops(self, query: LeastQuery, most: int, otherwise: str) -> str:
        """A search by plain loops, which are the fastest, unless they meet over `most` rows."""
        source, known = self.source, set(query.key)
        params, row = source.variables(query.key), self._names(query.binds)
        lines, indent, counts = ["least = None"], "", "="
        for step in plan(query.cond, known):
            if isinstance(step, Generate):
                rows, clauses_over = self._generate(step.cond, step.names, known)
                name = source.fresh("t")
                lines.append(f"{indent}{name} = {rows}; tried {counts} len({name})")
                lines.append(f"{indent}if tried > {most}: return {otherwise}")
                clauses, counts = clauses_over(name), "+="
                known.update(step.names)
            else:
                assert not isinstance(step, Unpack)
                clauses = self._clauses([step], known)
                known.update(() if isinstance(step, Filter) else (step.target.name,))
            for clause in clauses:
                lines.append(f"{indent}{clause}:")
                indent += " "
        lines += [f"{indent}if least is None or {row} < least: least = {row}", "return least"]
        return self._checked(f"{source.define(params, lines)}({', '.join(params)})", query.cond)

    def kept(self, query: LeastQuery) -> LeastCode:
        cond, bound = query.cond, set(query.key)
        steps = plan(cond, bound)
        metered = self._drawn("least", query, steps, bound)
        search = self._define(query, [], self._loops(query, _UNMETERED, metered))
        solutions = self._define(query, [], self._drawn("some", query, steps, bound))
        holds = self._define(query, query.binds, self.truth(cond, bound | {*query.binds}))
        gains = [
            self._gain(query, steps, part, atom, entering)
            for part in conjuncts(cond)
            for atom in atoms(part)
            for entering in _directions(part)
        ]
        return LeastCode(self.source.compile(), search, solutions, holds, gains)

    def _gain(
        self, query: LeastQuery, steps: list[Step], part: Cond, atom: Atom, entering: bool
    ) -> Gain:
        bound = set(query.key)
        shared = [name for name in free(atom) if name in free(part)]
        fixed = [name for name in shared if name not in bound]
        if risk(query.cond) is Risk.NONE:
            steps = plan(query.cond, bound | {*fixed})
        else:  # only a join in the same order meets every error that a search would
            first = next(step for step in steps if isinstance(step, Generate))
            fixed = [name for name in fixed if isinstance(first.cond, Atom) and name in first.names]
        clauses = self.match(atom, "rows") + [
            f"if {self.source.variable(name)} == key[{i}]"
            for i, name in enumerate(query.key)
            if name in shared
        ]
        common = f"return {{{self._names(fixed)} {' '.join(clauses)}}}"
        solve = self._define(query, fixed, self._drawn("some", query, steps, bound | {*fixed}))
        return Gain(atom.relation, entering, self.source.define(["key", "rows"], [common]), solve)

    def _drawn(self, method: str, query: LeastQuery, steps: list[Step], bound: Set[str]) -> str:
        clauses = self._comprehension(self._clauses(steps, bound, price_of(query.cond)))
        code = f"{self.source.need('meter')}.{method}({self._names(query.binds)} {clauses})"
        return self._checked(code, query.cond)

    def _define(self, query: LeastQuery, given: list[str], code: str) -> str:
        body = [f"{self._names(query.key)} = key", f"{self._names(given)} = row", f"return {code}"]
        return self.source.define(["key", "row=()"], body)

    def _names(self, names: list[str]) -> str:
        return tuple_of(self.source.variables(names))


def _directions(part: Cond) -> tuple[bool, ...]:
    if isinstance(part, Atom):
        return (True,)
    return (False,) if isinstance(part, Not) and isinstance(part.cond, Atom) else (True, False)
