"""Relations that depend on themselves.

One node keeps all the relations of a cycle of rules. Its inputs, the other relations that those
rules read, are settled first. After `rebuild` or `update` its own relations are the least set of
rows that is closed under the rules, unless a limit was passed, which raises `Excess`.

Addition is semi-naive (`_saturate`): each round joins only the rows that the round before found.
An empty relation whose rules are linear may be filled by a search instead (`linear.py`).

Removal cannot count supports, since rows round a cycle would keep each other alive. It is
"delete and rederive" (Gupta, Mumick and Subrahmanian, 1993):

1. Overdelete. With the inputs put back as they were, find each row that had a derivation through
   a lost input, or through a row already found, and remove them all. Every row that stays has a
   derivation that the change did not touch.
2. Rederive. Of the removed rows, find those that one rule derives from what stays.
3. Saturate from those, and from what the gained inputs derive.

Under a negation or an aggregate, a row that comes can take a derivation away and one that goes
can give one, so there both count in steps 1 and 3. A row that is removed and derived again is no
change to its readers, because a `Relation` keeps only its net change. Errors met in step 1 are
of the past, and are not reported.

If step 1 reaches a twentieth of the rows, starting afresh is cheaper and is done instead. So it
is when a `held` changes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from msgspec import Struct

from experts.rules.endless import is_endless
from experts.rules.linear import Derive, NodeSearch, carried_columns
from experts.rules.node import Functions, atom_uses
from experts.rules.normalize import Rule
from experts.rules.relation import Relation, Relations
from lang.emit.expressions import Emitter
from lang.emit.lowering import aged_by
from lang.emit.operations import Excess, Faults
from lang.emit.planning import Risk, risk
from lang.emit.source import ModuleSource, tuple_of
from lang.ir.logic import And, Atom
from lang.ir.walk import conjuncts, free
from lang.values import Row

# In the order found, which is that of their places in memory: a set's order would miss the cache.
Batch = dict[Relation, dict[Row, None]]

_SPREAD = 20  # a removal that reaches one row in this many starts afresh
_CHUNK = 256  # rows joined between two looks at the limit

# Only laws that compute values can go on for ever. They are charged for each derivation and each
# hundred characters; the others only for new rows, at a tenth of the price.
_CHARACTERS, _FINITE_DISCOUNT = 100, 10
_ROUND_COST = 10  # only for a law that plainly has no end, which this stops sooner
_ROOM = 4  # a join here keeps only rows of the head, so more of them fit


class RecursiveRule(Struct):
    head: str
    label: str
    computes: bool
    endless: bool
    everything: str  # () -> rows of the head
    supported: str  # rows of the head -> those that the body derives
    atom_uses: list[tuple[str, str, bool]]  # relation; its rows -> rows of the head; plain


class RecursiveRules(Struct):
    rules: list[RecursiveRule]
    carried: tuple[int, ...]


class DerivationLimit(Struct):
    """In the `first_edition`, any law that passes the limit is called endless."""

    most: int
    first_edition: bool


def compile_recursion(source: ModuleSource, rules: list[Rule]) -> RecursiveRules:
    own = {rule.head.relation for rule in rules}
    charged = any(risk(rule.body) is not Risk.NONE for rule in rules)
    compiled = [_compile(source, _inputs_first(rule, own), own, charged) for rule in rules]
    return RecursiveRules(compiled, () if charged else carried_columns(rules))


def _inputs_first(rule: Rule, own: set[str]) -> Rule:
    """Where joins tie, the index then falls on an input, which is seldom the larger."""
    parts = sorted(conjuncts(rule.body), key=lambda p: isinstance(p, Atom) and p.relation in own)
    return Rule(rule.head, And(tuple(parts)), rule.label)


def _compile(source: ModuleSource, rule: Rule, own: set[str], charged: bool) -> RecursiveRule:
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
    for atom, fixed, rest in atom_uses(rule, own):
        if rest is None:
            code = affected(atom, fixed)
        else:
            code = join(head, rest, free(atom).keys(), emit.match(atom, "rows"), _ROOM)
        compiled.append((atom.relation, over_rows(code), rest is not None))
    holds = emit.truth(rule.body, free(rule.head).keys())
    return RecursiveRule(
        rule.head.relation,
        rule.label,
        risk(rule.body) is not Risk.NONE,
        is_endless(rule),
        source.define([], [f"return {emit.join(head, rule.body, set(), room=_ROOM)}"]),
        over_rows(f"{{{head} {' '.join(emit.match(rule.head, 'rows'))} if {holds}}}"),
        compiled,
    )


class RecursiveRelations:
    def __init__(
        self,
        compiled: RecursiveRules,
        relations: Relations,
        code: Functions,
        faults: Faults,
        limit: DerivationLimit,
    ) -> None:
        rules = compiled.rules
        self._relations, self._code, self._faults, self._limit = relations, code, faults, limit
        self._rules = [(relations[rule.head], rule) for rule in rules]
        self._own = dict.fromkeys(head for head, _ in self._rules)
        self._computing = next((rule for rule in rules if rule.computes), None)
        # A released run that passed the limit must be left with the same rows as it was then.
        self._carried = () if limit.first_edition else compiled.carried
        self._endless = next((rule for rule in rules if rule.endless), None)
        self._readers: dict[Relation, list[tuple[Relation, Derive, bool]]] = defaultdict(list)
        for head, rule in self._rules:
            for name, derive, plain in rule.atom_uses:
                self._readers[relations[name]].append((head, code[derive], plain))
        self.inputs = [relation for relation in self._readers if relation not in self._own]

    def rebuild(self) -> None:
        for relation in self._own:
            relation.empty()
        seeds: Batch = {}
        for head, rule in self._rules:
            _gather(seeds, head, self._code[rule.everything]())
        self._saturate(seeds)

    def update(self) -> None:
        changed = [relation for relation in self.inputs if relation.added or relation.removed]
        # How a `held` stood before the change cannot be worked out again: the clock has moved.
        overdeleted = None if any(aged_by(r.name) for r in changed) else self._overdeleted(changed)
        if overdeleted is None:
            self.rebuild()
            return
        for relation, rows in overdeleted.items():
            for row in rows:
                relation.remove(row)
        seeds: Batch = {}
        for head, rule in self._rules:
            if head in overdeleted:
                _gather(seeds, head, self._code[rule.supported](overdeleted[head]))
        for head, derive, rows in self._affected(changed, gained=True):
            _gather(seeds, head, derive(rows))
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

    def _overdeleted(self, changed: list[Relation]) -> dict[Relation, set[Row]] | None:
        """Every row that had a derivation through the change, or None if they are too many."""
        work = list(self._affected(changed, gained=False))
        overdeleted: dict[Relation, set[Row]] = {}
        if not work:
            return overdeleted
        allowance = _CHUNK + sum(len(relation.rows) for relation in self._own) // _SPREAD
        with self._as_before(changed):
            while work:
                head, derive, rows = work.pop()
                known = overdeleted.setdefault(head, set())
                if lost := {row for row in derive(rows) if row in head.rows and row not in known}:
                    allowance -= len(lost)
                    if allowance < 0:
                        return None
                    known |= lost
                    work += [(reader, then, lost) for reader, then, _ in self._readers[head]]
        return overdeleted

    @contextmanager
    def _as_before(self, changed: list[Relation]) -> Iterator[None]:
        faults = self._faults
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
        allowance = limit = self._limit.most * (1 if computing else _FINITE_DISCOUNT)
        endless = self._called_endless(frontier)
        round_cost = _ROUND_COST if endless else 0
        if frontier and self._carried and self._fill_by_search(frontier, limit):
            return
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
                        _gather(found, head, derived)
                    if allowance < 0:
                        raise Excess(self._too_much(limit, endless))
            frontier = found

    def _fill_by_search(self, seeds: Batch, limit: int) -> bool:
        (relation,) = seeds
        if relation.rows:
            return False
        rules = [derive for _, derive, _ in self._readers[relation]]
        search = NodeSearch(seeds[relation], self._carried, rules)
        if not search.saves_work:
            return False
        for rows in search.rows(limit):
            if rows is None:
                raise Excess(self._too_much(limit, None))
            relation.extend(dict.fromkeys(rows))
        return True

    def _called_endless(self, frontier: Batch) -> RecursiveRule | None:
        if self._limit.first_edition:
            return self._computing or self._rules[0][1]
        if self._endless is None:
            return None
        read = [self._relations[name] for name, _, _ in self._endless.atom_uses]
        return self._endless if all(each.rows or each in frontier for each in read) else None

    def _too_much(self, limit: int, endless: RecursiveRule | None) -> str:
        if endless is not None:
            passed = f"it passed {self._limit.most:,} derivations"
            return f"{endless.label} derives without end: {passed}"
        if self._computing is None:
            return f"{self._rules[0][1].label} derives more than {limit:,} facts"
        passed = f"{self._computing.label} passed {limit:,} derivations"
        return f"{passed}: it needs a bound, or else a higher limit"


def _gather(batch: Batch, relation: Relation, rows: Collection[Row]) -> None:
    """Keeps those that the relation lacks."""
    if fresh := (rows if isinstance(rows, set) else set(rows)).difference(relation.rows):
        batch.setdefault(relation, {}).update(dict.fromkeys(fresh))


def _text_cost(rows: Collection[Row]) -> int:
    return sum([len(value) for row in rows for value in row if type(value) is str]) // _CHARACTERS


def _chunks(rows: Collection[Row]) -> Iterable[Collection[Row]]:
    if len(rows) <= _CHUNK:
        return (rows,)
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, _CHUNK)), [])
