"""One agent's facts over time: those asserted, with provenance, and those derived, with proofs."""

from __future__ import annotations

from collections.abc import Set
from functools import lru_cache, partial
from typing import Any

from bdi.core.interpreter import Interpreter
from bdi.core.stores import Provenance
from bdi.tools.view.recording.proofs import Proofs
from bdi.tools.view.recording.tracks import Track, tap
from lang.ir import agents
from lang.values import Row, show

Fact = tuple[str, Row]

_show = lru_cache(maxsize=4096, typed=True)(show)


class Facts:
    def __init__(self, interpreter: Interpreter, proofs: Proofs) -> None:
        self._interpreter, self._proofs = interpreter, proofs
        self._relations = {
            name: _Facts(interpreter, each) for name, each in interpreter.agent.relations.items()
        }
        self._touched: set[Fact] = set()
        self._resting_on: dict[Fact, set[Fact]] = {}
        self._unproved: dict[str, dict[Row, None]] = {}  # or with a proof that is out of date
        self._trusts: dict[str, float] = {}
        for name, store in interpreter.beliefs.stores.items():
            # A reading that repeats has a new provenance, but leaves no record.
            tap(store, "_refresh", partial(self.touch, name))
        for name in {law.head.relation for law in interpreter.agent.laws}:
            interpreter.engine.observe_changes(name, self._derived)

    def touch(self, name: str, row: Row, *_: object) -> None:
        self._touched.add((name, row))

    def _derived(self, name: str, added: Set[Row], removed: Set[Row]) -> None:
        self._touched.update((name, row) for row in added | removed)

    def touch_all(self) -> None:
        for name, each in self._relations.items():
            self._touched.update((name, row) for row in (*each.rows, *each.track.open))

    def update(self, frame: int) -> None:
        if not (self._touched or self._unproved):
            return
        touched, self._touched = self._touched, set()
        for fact in touched:
            for name, row in self._resting_on.pop(fact, ()):
                self._unproved.setdefault(name, {})[row] = None
        run = self._interpreter.recorder.progress
        for name, row in sorted(touched):
            each = self._relations[name]
            provenance = each.asserted.get(row)
            if provenance is not None:
                source, at, cycle = provenance
                self._trusts[source.text] = source.trust
                earlier = 0 if cycle == run.cycle and at == run.clock.now else (at, cycle)
                each.track.set(row, None, frame)  # the same value, written again, is a new span
                each.track.set(row, (source.text, earlier, None, *map(_show, row)), frame)
            elif row not in each.rows:
                each.track.set(row, None, frame)
            elif self._proofs.afford((self._interpreter.label, name)):
                self._prove(name, row, frame)
            else:
                each.track.set(row, ("", 0, None, *map(_show, row)), frame)
                self._unproved.setdefault(name, {})[row] = None
            if name in self._unproved and (provenance or row not in each.rows):
                self._unproved[name].pop(row, None)
        self._catch_up(frame, touched)

    def _catch_up(self, frame: int, done: set[Fact]) -> None:
        """Proves what has waited longest. Half of each allowance is kept for new facts."""
        reserve = self._proofs.allowance / 2
        for name in sorted(self._unproved):
            rows, each = self._unproved[name], self._relations[name]
            while rows and (name, row := next(iter(rows))) not in done:
                if row not in each.rows or row in each.asserted:
                    del rows[row]
                elif self._proofs.afford((self._interpreter.label, name), reserve):
                    self._prove(name, row, frame)
                else:
                    break
            if not rows:
                del self._unproved[name]

    def _prove(self, name: str, row: Row, frame: int) -> None:
        label = self._interpreter.label
        explain = partial(self._proofs.explainer.fact, name, row, label or None)
        number, grounds = self._proofs.keep((label, name), self._interpreter, explain)
        self._relations[name].track.set(row, ("", 0, number, *map(_show, row)), frame)
        self._unproved.get(name, {}).pop(row, None)
        for ground in grounds[1:]:
            self._resting_on.setdefault(ground, set()).add((name, row))

    def result(self) -> dict[str, Any]:
        return {
            "relations": [each.result() for each in self._relations.values()],
            "trusts": self._trusts,
        }


class _Facts:
    """Those of one relation. `earlier` has the time and cycle of a write before the span began."""

    def __init__(self, interpreter: Interpreter, declared: agents.RelationSchema) -> None:
        self._declared = declared
        self.rows = interpreter.engine.rows(declared.name)
        store = interpreter.beliefs.stores.get(declared.name)
        self.asserted: dict[Row, Provenance] = store.shown() if store else {}
        values = map(str, range(len(declared.columns)))
        self.track: Track[Row] = Track(["source", "earlier", "proof", *values])

    def result(self) -> dict[str, Any]:
        declared = self._declared
        return {
            "name": declared.name,
            "declared": declared.declared,
            "place": declared.span,
            "columns": [
                {"name": column.name, "type": str(column.type.base), "latest": column.latest}
                for column in declared.columns
            ],
            "spans": self.track.result(),
        }
