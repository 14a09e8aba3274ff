"""Relations that depend on themselves.

Additions are semi-naive. Counting cannot handle removals here, since rows round a cycle would
support each other: so all that a lost row helped to derive is removed, and what still has
support is derived again. When that spreads far, starting afresh is cheaper and is done instead.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from experts.rules.endless import is_endless
from experts.rules.node import Blueprint, readings
from experts.rules.normalize import Rule
from experts.rules.relation import Relation
from lang.emit.expressions import Emitter
from lang.emit.lowering import aged_by
from lang.emit.operations import Excess
from lang.emit.planning import Risk, risk
from lang.emit.source import ModuleSource, tuple_of
from lang.ir.logic import And, Atom
from lang.ir.walk import conjuncts, free
from lang.values import Row

if TYPE_CHECKING:
    from experts.rules.engine import Engine

Batch = dict[Relation, set[Row]]
Derive = Callable[[Iterable[Row]], Collection[Row]]

_SPREAD = 20  # a removal that reaches one row in this many starts afresh
_CHUNK = 256  # rows joined between two looks at the limit

# Only laws that compute values can go on for ever. They are charged for each derivation and each
# hundred characters; the others only for new rows, at a tenth of the price.
_CHARACTERS, _FINITE_DISCOUNT = 100, 10
_ROUND_COST = 10  # only for a law that plainly has no end, which this stops sooner
_ROOM = 4  # a join here keeps only rows of the head, so more of them fit


class CompiledRule(Struct):
    head: str
    label: str
    computes: bool
    endless: bool
    everything: str  # () -> rows of the head
    supported: str  # rows of the head -> those that the body derives
    readings: list[tuple[str, str, bool]]  # relation; its rows -> rows of the head; plain


def compile_recursion(source: ModuleSource, rules: list[Rule]) -> Blueprint:
    own = {rule.head.relation for rule in rules}
    charged = any(risk(rule.body) is not Risk.NONE for rule in rules)
    compiled = [_compile(source, _inputs_first(rule, own), own, charged) for rule in rules]
    return partial(Recursion, compiled)


def _inputs_first(rule: Rule, own: set[str]) -> Rule:
    """Where joins tie, the index then falls on an input, which is seldom the larger."""
    parts = sorted(conjuncts(rule.body), key=lambda p: isinstance(p, Atom) and p.relation in own)
    return Rule(rule.head, And(tuple(parts)), rule.label)


def _compile(source: ModuleSource, rule: Rule, own: set[str], charged: bool) -> CompiledRule:
    emit = Emitter(source, rule.label)
    join = emit.derivations if charged else emit.join
    head = emit.row(rule.head.args)
    rechecks: dict[str, str] = {}

    def over_rows(code: str) -> str:
        return source.define(["rows"], [f"return {code}"])

    def affected(atom: Atom, fixed: list[str]) -> str:
        key = tuple_of(source.variables(fixed))
        if key not in rechecks:
            keys = [f"for {key} in rows"]
            rechecks[key] = over_rows(join(head, rule.body, set(fixed), keys, _ROOM))
        return f"{rechecks[key]}({{{key} {' '.join(emit.match(atom, 'rows'))}}})"

    compiled = []
    for atom, fixed, rest in readings(rule, own):
        if rest is None:
            code = affected(atom, fixed)
        else:
            code = join(head, rest, free(atom).keys(), emit.match(atom, "rows"), _ROOM)
        compiled.append((atom.relation, over_rows(code), rest is not None))
    holds = emit.truth(rule.body, free(rule.head).keys())
    return CompiledRule(
        rule.head.relation,
        rule.label,
        risk(rule.body) is not Risk.NONE,
        is_endless(rule),
        source.define([], [f"return {emit.join(head, rule.body, set(), room=_ROOM)}"]),
        over_rows(f"{{{head} {' '.join(emit.match(rule.head, 'rows'))} if {holds}}}"),
        compiled,
    )


class Recursion:
    def __init__(self, rules: list[CompiledRule], engine: Engine) -> None:
        self._engine = engine
        self._rules = [(engine.relations[rule.head], rule) for rule in rules]
        self._own = dict.fromkeys(head for head, _ in self._rules)
        self._computing = next((rule for rule in rules if rule.computes), None)
        self._endless = next((rule for rule in rules if rule.endless), None)
        self._readers: dict[Relation, list[tuple[Relation, Derive, bool]]] = defaultdict(list)
        for head, rule in self._rules:
            for name, derive, plain in rule.readings:
                self._readers[engine.relations[name]].append((head, engine.code[derive], plain))
        self.inputs = [relation for relation in self._readers if relation not in self._own]

    def rebuild(self) -> None:
        for relation in self._own:
            relation.empty()
        seeds: Batch = {}
        for head, rule in self._rules:
            _gather(seeds, head, self._engine.code[rule.everything]().difference(head.rows))
        self._saturate(seeds)

    def update(self) -> None:
        changed = [relation for relation in self.inputs if relation.added or relation.removed]
        # How a `held` stood before the change cannot be worked out again: the clock has moved.
        doomed = None if any(aged_by(r.name) for r in changed) else self._doomed(changed)
        if doomed is None:
            self.rebuild()
            return
        for relation, rows in doomed.items():
            for row in rows:
                relation.remove(row)
        seeds: Batch = {}
        for head, rule in self._rules:
            if head in doomed:
                _gather(seeds, head, self._engine.code[rule.supported](doomed[head]))
        for head, derive, rows in self._affected(changed, gained=True):
            _gather(seeds, head, set(derive(rows)).difference(head.rows))
        self._saturate(seeds)

    def _affected(
        self, changed: list[Relation], gained: bool
    ) -> Iterator[tuple[Relation, Derive, set[Row]]]:
        """The changes through which derivations may be gained, or lost."""
        for relation in changed:
            direct = relation.added if gained else relation.removed
            for head, derive, plain in self._readers[relation]:
                if rows := direct if plain else relation.added | relation.removed:
                    yield head, derive, rows

    def _doomed(self, changed: list[Relation]) -> Batch | None:
        """Every row that had a derivation through the change, or None if they are too many."""
        work = list(self._affected(changed, gained=False))
        doomed: Batch = {}
        if not work:
            return doomed
        allowance = _CHUNK + sum(len(relation.rows) for relation in self._own) // _SPREAD
        with self._as_before(changed):
            while work:
                head, derive, rows = work.pop()
                known = doomed.setdefault(head, set())
                if lost := {row for row in derive(rows) if row in head.rows and row not in known}:
                    allowance -= len(lost)
                    if allowance < 0:
                        return None
                    known |= lost
                    work += [(reader, then, lost) for reader, then, _ in self._readers[head]]
        return doomed

    @contextmanager
    def _as_before(self, changed: list[Relation]) -> Iterator[None]:
        faults = self._engine.faults
        reported = set(faults)
        taken = [
            relation.swap(relation.added, dict.fromkeys(relation.removed)) for relation in changed
        ]
        try:
            yield
        finally:
            for relation, rows in zip(changed, taken, strict=True):
                relation.swap(relation.removed, rows)
            faults &= reported

    def _saturate(self, frontier: Batch) -> None:
        computing = self._computing is not None
        allowance = limit = self._engine.limit * (1 if computing else _FINITE_DISCOUNT)
        endless = self._called_endless(frontier)
        round_cost = _ROUND_COST if endless else 0
        while frontier:
            for relation, rows in frontier.items():
                relation.extend(rows)
                allowance -= round_cost + _text_cost(rows) if computing else len(rows)
            found: Batch = {}
            for relation, rows in frontier.items():
                for chunk in _chunks(rows):
                    for head, derive, _ in self._readers[relation]:
                        derived = derive(chunk)
                        allowance -= len(derived) if computing else 0
                        _gather(found, head, set(derived).difference(head.rows))
                    if allowance < 0:
                        raise Excess(self._too_much(limit, endless))
            frontier = found

    def _called_endless(self, frontier: Batch) -> CompiledRule | None:
        if self._engine.first_edition:
            return self._computing or self._rules[0][1]
        if self._endless is None:
            return None
        read = [self._engine.relations[name] for name, _, _ in self._endless.readings]
        return self._endless if all(each.rows or each in frontier for each in read) else None

    def _too_much(self, limit: int, endless: CompiledRule | None) -> str:
        if endless is not None:
            passed = f"it passed {self._engine.limit:,} derivations"
            return f"{endless.label} derives without end: {passed}"
        if self._computing is None:
            return f"{self._rules[0][1].label} derives more than {limit:,} facts"
        passed = f"{self._computing.label} passed {limit:,} derivations"
        return f"{passed}: it needs a bound, or else a higher limit"


def _gather(batch: Batch, relation: Relation, rows: set[Row]) -> None:
    if relation in batch:
        batch[relation] |= rows
    elif rows:
        batch[relation] = rows


def _text_cost(rows: set[Row]) -> int:
    return sum([len(value) for row in rows for value in row if type(value) is str]) // _CHARACTERS


def _chunks(rows: set[Row]) -> Iterable[Collection[Row]]:
    if len(rows) <= _CHUNK:
        return (rows,)
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, _CHUNK)), [])
