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
from lang.emit.operations import Faults

DERIVATIONS = 2_000_000


class Overrun(Exception):
    """A recursive law passed the limit on derivations. Its relations are left incomplete."""


class Relations(dict[str, Relation]):
    def __missing__(self, name: str) -> Relation:
        relation = self[name] = Relation(name)
        return relation


class Engine:
    def __init__(self, book: Rulebook, clock: AgeClock | None = None, limit: int = DERIVATIONS):
        self.clock = clock
        self.limit = limit
        self.relations = Relations()
        self.changed: list[Relation] = []
        self.faults: Faults = set()
        self.ages: dict[str, Ages] = {}
        self._query_faults: Faults = set()
        self._overran: str | None = None
        self.code = book.module.link(self._link_rule)
        self._nodes = [blueprint(self) for blueprint in book.blueprints]
        for rank, node in enumerate(self._nodes):
            for relation in node.inputs:
                relation.readers |= 1 << rank
                relation.changed = self.changed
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
        self._fresh = True

    def watch(self, name: str, watcher: Callable[[Relation], None]) -> None:
        """Has `settle` show each net change of the relation to `watcher`, which only reads."""
        relation = self.relations[name]
        relation.watcher, relation.changed = watcher, self.changed

    def settle(self) -> None:
        changed, nodes = self.changed, self._nodes
        if self._fresh:
            self._fresh = False
            for node in nodes:
                node.rebuild()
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
                nodes[lowest.bit_length() - 1].update()
        for relation in changed:
            if relation.watcher is not None:
                relation.watcher(relation)
            relation.added.clear()
            relation.removed.clear()
            relation.noted = False
        changed.clear()
        if self._overran is not None:
            label, self._overran = self._overran, None
            raise Overrun(f"{label} derives without end: it passed {self.limit:,} derivations")

    def _forget_changes(self) -> None:
        for relation in self.changed:
            relation.added.clear()
            relation.removed.clear()
            relation.noted = False
        self.changed.clear()

    def overran(self, label: str) -> None:
        self._overran = label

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
        assert kind == "faults"
        return self._query_faults

    def _link_rule(self, kind: str, *what: Any) -> Any:
        if kind == "elapsed":
            return lambda seconds, aged: self.ages[what[0]].await_elapsed(seconds, aged)
        return self.faults if kind == "faults" else self.link_query(kind, *what)
