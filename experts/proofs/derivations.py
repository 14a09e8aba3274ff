"""The derivations of something that holds, one step of inference at a time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from experts.proofs.outputs import sent_rows
from experts.proofs.signals import source_pattern
from experts.proofs.solving import Env, Origin, Solver, head_env, head_name
from lang.emit.lowering import ages_of, sources_of
from lang.ir.agents import Law
from lang.ir.introspection import state_read_by
from lang.ir.logic import Aggregate, Apply, Atom, Cond, Expr, Held, Or, Sourced
from lang.ir.outputs import output_read_by, sent_atom
from lang.ir.signals import TimeZone, Window
from lang.ir.walk import free
from lang.values import Row

_SCANS_BEFORE_TABLE = 10


class Fact(NamedTuple):
    """With `asserted`, a law will not do."""

    relation: str
    row: Row
    asserted: bool = False


class Conjunct:
    """A conjunct, or an aggregate, with values for its variables."""

    __slots__ = ("_key", "env", "logic")

    def __init__(self, logic: Cond | Aggregate, names: Iterable[str], env: Env) -> None:
        self.logic = logic
        self.env = {name: env[name] for name in names if name in env}
        self._key = (id(logic), *self.env.values())

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Conjunct) and self._key == other._key


Claim = Fact | Conjunct


class Derivation(NamedTuple):
    """A claim holds if its premises do: by a law, by an assertion, or by what the claim means."""

    premises: list[Claim]
    law: Law | None = None
    env: Env | None = None
    origin: Origin | None = None


def aggregates_in(exprs: Iterable[Expr | None], env: Env) -> list[Claim]:
    """The outermost aggregates whose groups `env` settles."""
    found: list[Claim] = []
    for expr in exprs:
        if isinstance(expr, Apply):
            found += aggregates_in(expr.args, env)
        elif isinstance(expr, Aggregate) and free(expr).keys() <= env.keys():
            found.append(Conjunct(expr, free(expr), env))
    return found


class Derivations:
    """It reads the engine as it is now, so make a new one after any change."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self.laws: dict[str, list[Law]] = defaultdict(list)
        for law in solver.agent.laws:
            self.laws[law.head.relation].append(law)
        self._scans: dict[int, list[str]] = {}
        self._rows_scanned: Counter[int] = Counter()
        self._tables: dict[int, dict[Row, list[Env]]] = {}

    def premises(self, cond: Cond, env: Env) -> list[Claim]:
        """What a solution of the condition rests on, in reading order."""
        solver = self._solver
        claims: list[Claim] = []
        for part in solver.compiled(cond).parts:
            if isinstance(part, Atom) and None not in part.args:
                claims.append(Fact(part.relation, solver.pattern(part.args, env)))
            else:
                claims.append(Conjunct(part, solver.compiled(part).names, env))
            atom = part.atom if isinstance(part, (Held, Sourced)) else part
            if isinstance(atom, Atom):
                claims += aggregates_in(atom.args, env)
        return claims

    def of(self, claim: Claim) -> Iterator[Derivation]:
        if isinstance(claim, Fact):
            yield from self._of_fact(claim)
            return
        solver, env = self._solver, claim.env
        match claim.logic:
            case Or() if sent := sent_atom(claim.logic):
                rows = sent_rows(solver, sent.relation, solver.pattern(sent.args, env))
                yield from (Derivation([Fact(sent.relation, row)]) for row in rows)
            case Atom(relation, args):
                rows = solver.matches(relation, solver.pattern(args, env))
                yield from (Derivation([Fact(relation, row)]) for row in rows)
            case Or(sides):
                for side in sides:
                    yield from (
                        Derivation(self.premises(side, found)) for found in solver.solve(side, env)
                    )
            case Sourced(atom, kind, name, trust):
                tail = (kind, *solver.pattern((name, trust), env))
                pattern = solver.pattern(atom.args, env) + tail
                for row in solver.matches(sources_of(atom.relation), pattern):
                    yield Derivation([Fact(atom.relation, row[: -len(tail)], asserted=True)])
            case Held() as held:
                for row, _, long_enough in self.held_rows(held, env):
                    if long_enough:
                        yield Derivation([Fact(held.atom.relation, row)])
            case _:  # a test, negation or aggregate reads only lower strata, and closes no cycle
                yield Derivation([])

    def held_rows(self, held: Held, env: Env) -> Iterator[tuple[Row, int, bool]]:
        """Each row that matches, since when it has held, and whether that is long enough."""
        solver, atom = self._solver, held.atom
        columns = solver.agent.relations[atom.relation].columns
        kept = tuple(i for i, arg in enumerate(atom.args) if arg or not columns[i].latest)
        engine, name = solver.engine, ages_of(atom.relation, kept)
        seconds = solver.value(held.seconds, env)
        for row in solver.matches(atom.relation, solver.pattern(atom.args, env)):
            key = tuple(row[i] for i in kept)
            since = engine.held_since(name, key)
            yield row, since, seconds is not None and engine.has_held(name, key, seconds)

    def _of_fact(self, fact: Fact) -> Iterator[Derivation]:
        schema = self._solver.agent.relations.get(fact.relation)
        is_state = state_read_by(fact.relation) or output_read_by(fact.relation)
        if is_state or (schema and isinstance(schema.computed, TimeZone)):
            yield Derivation([])
        elif schema and isinstance(window := schema.computed, Window):
            pattern = source_pattern(self._solver.agent, fact.relation, fact.row)
            readings = self._solver.matches(window.source, pattern)
            origin = self._solver.assertions.origin(fact.relation, fact.row)
            yield Derivation([Fact(window.source, row) for row in readings], origin=origin)
        elif origin := self._solver.assertions.origin(fact.relation, fact.row):
            yield Derivation([], origin=origin)
        for law in () if fact.asserted else self.laws.get(fact.relation, ()):
            for env in self._solutions(law, fact.row):
                premises = self.premises(law.body, env) + aggregates_in(law.head.args, env)
                yield Derivation(premises, law, env)

    def _solutions(self, law: Law, row: Row) -> list[Env]:
        """A law that computes its head cannot be run backwards, so one asked often is tabled."""
        solver, key, env = self._solver, id(law), head_env(row)
        if key in self._tables:
            return self._tables[key].get(row, [])
        cond, rows = solver.for_head(law.head.args, law.body, row).whole, solver.engine.rows
        if key not in self._scans:
            self._scans[key] = solver.scanned(cond, env)
        self._rows_scanned[key] += sum(len(rows(name)) for name in self._scans[key])
        if self._rows_scanned[key] <= _SCANS_BEFORE_TABLE * len(rows(law.head.relation)):
            return solver.solve(cond, env)
        table = self._tables[key] = {}
        for found in solver.solve(cond, {}):
            table.setdefault(tuple(found[head_name(i)] for i in range(len(row))), []).append(found)
        return table.get(row, [])
