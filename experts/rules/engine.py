"""One set of facts, and all that a set of rules concludes from them.

Add and remove rows of the relations that no rule derives, then `settle`. Only the nodes that
read something changed do any work, each once, in the order of the strata.

Only an engine's owner writes to it. Others see it as an `EngineView`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from experts.rules.aggregates import RunningAggregate
from experts.rules.counting import CountedRelation, CountedRules
from experts.rules.held import HeldColumns, HeldSince, RuleClock
from experts.rules.least import KeptLeast
from experts.rules.node import RuleNode
from experts.rules.normalize import Aggregation
from experts.rules.recursion import DerivationLimit, RecursiveRelations, RecursiveRules
from experts.rules.relation import Relation, Relations
from experts.rules.ruleset import RuleSet, Stratum
from experts.rules.views import ChangeObserver
from lang.emit.metering import SOLUTIONS, UNLIMITED, Meter
from lang.emit.operations import Excess, Faults
from lang.values import Row

DERIVATIONS = 2_000_000
_AT_ONCE = 10  # how much more room the conclusions of a whole run get than those of one change


class LimitPassed(Exception):
    """A rule passed a limit. Its relations are left incomplete."""


class Engine:
    def __init__(
        self,
        rules: RuleSet,
        clock: RuleClock | None = None,
        limit: int = DERIVATIONS,
        changed: list[Relation] | None = None,
        first_edition: bool = False,
    ) -> None:
        """In the `first_edition` joins have no limit, and a law past its own is called endless."""
        self._clock = clock
        self._limit = DerivationLimit(limit, first_edition)
        self.relations = Relations()
        self.changed: list[Relation] = [] if changed is None else changed
        self.faults: Faults = set()
        self._held: dict[str, HeldSince] = {}
        self._observers: list[Callable[[], None]] = []
        self._query_faults: Faults = set()
        self._passed: str | None = None
        solutions = limit if limit > DERIVATIONS else SOLUTIONS
        solutions = UNLIMITED if first_edition else solutions
        # Which errors a join had met when it was cut short depends on hash order.
        self.meter = Meter(solutions, lambda _: self.faults.clear())
        self._query_meter = Meter(solutions, lambda _: self._query_faults.clear())
        self._code = rules.module.link(self._link_rule)
        self._nodes = [self._node(stratum) for stratum in rules.strata]
        self._updates = [node.update for node in self._nodes]
        for rank, node in enumerate(self._nodes):
            for relation in node.inputs:
                relation.readers |= 1 << rank
                relation.changed = self.changed
        self._stopped: set[int] = set()  # the nodes that have passed a limit
        self._fresh = False
        self.clear()

    def _node(self, stratum: Stratum) -> RuleNode:
        relations, code = self.relations, self._code
        match stratum:
            case CountedRules():
                return CountedRelation(stratum, relations, code, self.meter)
            case RecursiveRules():
                return RecursiveRelations(stratum, relations, code, self.faults, self._limit)
            case Aggregation():
                return RunningAggregate(stratum, relations)
            case HeldColumns():
                assert self._clock is not None, "`held` needs a clock"
                node = self._held[stratum.result] = HeldSince(stratum, relations, self._clock)
                return node

    def clear(self) -> None:
        """Forgets every row. The next `settle` derives from scratch."""
        for relation in self.relations.values():
            if relation.rows:
                relation.empty()
        self._forget_changes()
        for held in self._held.values():
            held.restore_ages(())
        self.faults.clear()
        while self._stopped:
            self._read_by(self._stopped.pop(), True)
        self._fresh = True

    def watch(self, name: str, watcher: Callable[[Relation], None]) -> None:
        """Has `settle` show each net change of the relation to `watcher`, which only reads."""
        relation = self.relations[name]
        earlier = relation.watcher

        def both(relation: Relation) -> None:
            assert earlier is not None
            earlier(relation)
            watcher(relation)

        relation.watcher, relation.changed = both if earlier else watcher, self.changed

    def settle(self) -> None:
        changed = self.changed
        if self._fresh:
            self._fresh = False
            for rank, node in enumerate(self._nodes):
                try:
                    node.rebuild()
                except Excess as excess:
                    self._stop(rank, excess)
        else:
            pending = 0
            for relation in changed:  # which grows as nodes run
                pending |= relation.readers
                while pending and relation is changed[-1]:
                    lowest = pending & -pending
                    pending ^= lowest
                    try:
                        self._updates[lowest.bit_length() - 1]()
                    except Excess as excess:
                        self._stop(lowest.bit_length() - 1, excess)
        for relation in changed:
            if relation.watcher is not None:
                relation.watcher(relation)
            relation.added.clear()
            relation.removed.clear()
            relation.noted = False
        changed.clear()
        if self._passed is not None:
            reason, self._passed = self._passed, None
            raise LimitPassed(reason)
        if self._observers:
            for observer in self._observers:
                observer()

    def rederive(self) -> None:
        """Settles facts that were once within the limits, which are on the work of one change."""
        meter = self.meter
        usual = meter.solutions, meter.on_text, self._limit.most
        meter.solutions *= _AT_ONCE
        self._limit.most *= _AT_ONCE
        meter.on_text = None
        try:
            self.settle()
        finally:
            meter.solutions, meter.on_text, self._limit.most = usual

    def _stop(self, rank: int, excess: Excess) -> None:
        """The node follows no more changes, since each could cost as much again."""
        self._passed = self._passed or str(excess)
        self._read_by(rank, False)
        self._stopped.add(rank)

    def _read_by(self, rank: int, reads: bool) -> None:
        for relation in self._nodes[rank].inputs:
            relation.readers = relation.readers & ~(1 << rank) | reads << rank

    def _forget_changes(self) -> None:
        for relation in self.changed:
            relation.added.clear()
            relation.removed.clear()
            relation.noted = False
        self.changed.clear()

    def snapshot_held(self) -> Row:
        return tuple(sorted((name, held.snapshot()) for name, held in self._held.items()))

    def restore_ages(self, snapshot: Row) -> None:
        """Call it before `rederive`, and `restore_timers` after."""
        for name, data in snapshot:
            self._held[name].restore_ages(data)

    def restore_timers(self, snapshot: Row) -> None:
        for name, data in snapshot:
            self._held[name].restore_timers(data)

    def review_held(self) -> None:
        """Has the rules look at every age again, and set the timers that they now need."""
        for held in self._held.values():
            for key, since in held.since.items():
                held.result.touch((*key, since))

    def rows(self, relation: str) -> Collection[Row]:
        return self.relations[relation].rows.keys()

    def matching(self, relation: str, pattern: Row) -> Collection[Row]:
        columns = tuple([i for i, value in enumerate(pattern) if value is not None])
        find = self.relations[relation].finder(columns, len(pattern))
        return find(tuple([pattern[i] for i in columns]))

    @property
    def held_relations(self) -> Collection[str]:
        return self._held.keys()

    def held_since(self, relation: str, key: Row) -> int:
        return self._held[relation].since[key]

    def has_held(self, relation: str, key: Row, seconds: float) -> bool:
        return self._held[relation].has_elapsed(seconds, (*key, self.held_since(relation, key)))

    def observe_changes(self, relation: str, observer: ChangeObserver) -> None:
        def tell(changed: Relation) -> None:
            if changed.added or changed.removed:
                observer(relation, changed.added, changed.removed)

        self.watch(relation, tell)

    def observe_settling(self, observer: Callable[[], None]) -> None:
        self._observers.append(observer)

    def link_query(self, kind: str, *what: Any) -> Any:
        match kind:
            case "rows":
                return self.relations[what[0]].rows
            case "index":
                return self.relations[what[0]].index(what[1])
            case "elapsed":
                return self._held[what[0]].has_elapsed
            case "least":
                return KeptLeast(what[0], self.relations, self.link_query).find
            case "clock":
                return self._clock
            case "meter":
                return self._query_meter
        assert kind == "faults"
        return self._query_faults

    def plan_meter(self, passed: Callable[[str], None]) -> Meter:
        """For queries whose owner must know that they have passed a limit."""

        def tell(reason: str) -> None:
            self._query_faults.clear()
            passed(reason)

        return Meter(self.meter.solutions, tell)

    def _link_rule(self, kind: str, *what: Any) -> Any:
        if kind == "elapsed":
            return lambda seconds, aged: self._held[what[0]].await_elapsed(seconds, aged)
        if kind == "meter":
            return self.meter
        return self.faults if kind == "faults" else self.link_query(kind, *what)
