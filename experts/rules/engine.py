"""One set of facts, and all that a rulebook concludes from them.

Add and remove rows of the relations that no rule derives, then `settle`. Only the nodes that
read something changed do any work, each once, in the order of the strata.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from experts.rules.ages import AgeClock, Ages
from experts.rules.relation import Relation
from experts.rules.rulebook import Rulebook
from lang.emit.metering import SOLUTIONS, UNLIMITED, Meter
from lang.emit.operations import Excess, Faults

DERIVATIONS = 2_000_000
_AT_ONCE = 10  # how much more room the conclusions of a whole run get than those of one change


class Overrun(Exception):
    """A rule passed a limit. Its relations are left incomplete."""


class Relations(dict[str, Relation]):
    def __missing__(self, name: str) -> Relation:
        relation = self[name] = Relation(name)
        return relation


class Engine:
    def __init__(
        self,
        book: Rulebook,
        clock: AgeClock | None = None,
        limit: int = DERIVATIONS,
        changed: list[Relation] | None = None,
        first_edition: bool = False,
    ) -> None:
        """In the `first_edition` joins have no limit, and a law past its own is called endless."""
        self.first_edition = first_edition
        self.clock = clock
        self.limit = limit
        self.relations = Relations()
        self.changed: list[Relation] = [] if changed is None else changed
        self.faults: Faults = set()
        self.ages: dict[str, Ages] = {}
        self._query_faults: Faults = set()
        self._overran: str | None = None
        solutions = limit if limit > DERIVATIONS else SOLUTIONS
        solutions = UNLIMITED if first_edition else solutions
        # Which errors a join had met when it was cut short depends on hash order.
        self.meter = Meter(solutions, lambda _: self.faults.clear())
        self._query_meter = Meter(solutions, lambda _: self._query_faults.clear())
        self.code = book.module.link(self._link_rule)
        self._nodes = [blueprint(self) for blueprint in book.blueprints]
        for rank, node in enumerate(self._nodes):
            for relation in node.inputs:
                relation.readers |= 1 << rank
                relation.changed = self.changed
        self._stopped: set[int] = set()  # the nodes that have passed a limit
        self._fresh = False
        self.clear()

    def clear(self) -> None:
        """Forgets every row. The next `settle` derives from scratch."""
        for relation in self.relations.values():
            if relation.rows:
                relation.empty()
        self._forget_changes()
        for ages in self.ages.values():
            ages.restore_ages(())
        self.faults.clear()
        while self._stopped:
            self._read_by(self._stopped.pop(), True)
        self._fresh = True

    def watch(self, name: str, watcher: Callable[[Relation], None]) -> None:
        """Has `settle` show each net change of the relation to `watcher`, which only reads."""
        relation = self.relations[name]
        relation.watcher, relation.changed = watcher, self.changed

    def settle(self) -> None:
        changed, nodes = self.changed, self._nodes
        if self._fresh:
            self._fresh = False
            for rank, node in enumerate(nodes):
                try:
                    node.rebuild()
                except Excess as excess:
                    self._stop(rank, excess)
        else:
            pending = seen = 0
            while True:
                while seen < len(changed):
                    pending |= changed[seen].readers
                    seen += 1
                if not pending:
                    break
                lowest = pending & -pending
                pending ^= lowest
                try:
                    nodes[lowest.bit_length() - 1].update()
                except Excess as excess:
                    self._stop(lowest.bit_length() - 1, excess)
        for relation in changed:
            if relation.watcher is not None:
                relation.watcher(relation)
            relation.added.clear()
            relation.removed.clear()
            relation.noted = False
        changed.clear()
        if self._overran is not None:
            reason, self._overran = self._overran, None
            raise Overrun(reason)

    def rederive(self) -> None:
        """Settles facts that were once within the limits, which are on the work of one change."""
        meter = self.meter
        usual = meter.solutions, meter.on_text, self.limit
        meter.solutions *= _AT_ONCE
        self.limit *= _AT_ONCE
        meter.on_text = None
        try:
            self.settle()
        finally:
            meter.solutions, meter.on_text, self.limit = usual

    def _stop(self, rank: int, excess: Excess) -> None:
        """The node follows no more changes, since each could cost as much again."""
        self._overran = self._overran or str(excess)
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

    def link_query(self, kind: str, *what: Any) -> Any:
        """Supplies a module of queries. Asking one changes nothing: it sets no timer."""
        match kind:
            case "rows":
                return self.relations[what[0]].rows
            case "index":
                return self.relations[what[0]].index(what[1])
            case "elapsed":
                return self.ages[what[0]].has_elapsed
            case "clock":
                return self.clock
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
            return lambda seconds, aged: self.ages[what[0]].await_elapsed(seconds, aged)
        if kind == "meter":
            return self.meter
        return self.faults if kind == "faults" else self.link_query(kind, *what)
