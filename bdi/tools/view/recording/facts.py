"""One agent's facts over time: those asserted, with provenance, and those derived, with proofs."""

from __future__ import annotations

from collections.abc import Set
from functools import lru_cache, partial
from typing import Any

from bdi.core import MemberView, Observer, Run
from bdi.tools.view.recording.proofs import Proofs
from bdi.tools.view.recording.sources import place_shown
from bdi.tools.view.recording.tracks import Track
from lang.ir import agents
from lang.ir.called import is_called
from lang.ir.logic import Span
from lang.ir.processes import Column
from lang.types import NUMBERS
from lang.values import Row, show

Fact = tuple[str, Row]

_show = lru_cache(maxsize=4096, typed=True)(show)


def column_data(column: Column) -> dict[str, Any]:
    base = column.type.base
    return {
        "name": column.name,
        "type": str(base),
        "numeric": base in NUMBERS,
        "latest": column.latest,
    }


class Facts(Observer):
    def __init__(self, run: Run, member: MemberView, proofs: Proofs) -> None:
        self._run, self._proofs = run, proofs
        self._relations: dict[str, _Facts] = {}
        self._former: list[_Facts] = []  # of relations that an upgrade has changed or removed
        self._trusts: dict[str, float] = {}
        self.follow(member, 0)

    def follow(self, member: MemberView, frame: int) -> None:
        """From that frame on it is this member's program."""
        self._member, before = member, self._relations
        self._relations = {
            name: _Facts(member, each, place_shown(self._run, each.span))
            for name, each in member.agent.relations.items()
        }
        for name, each in before.items():
            if name in self._relations and self._relations[name].columns == each.columns:
                self._relations[name].track = each.track
            else:
                each.track.close(frame)
                self._former.append(each)
        self._touched: set[Fact] = set()
        self._resting_on: dict[Fact, set[Fact]] = {}
        self._unproved: dict[str, dict[Row, None]] = {}  # or with a proof that is out of date
        self._derived = {law.head.relation for law in member.agent.laws}
        self._derived |= {name for name, each in member.agent.relations.items() if each.computed}
        self._derived |= set(filter(is_called, member.agent.relations))

    def close(self, frame: int) -> None:
        for each in self._relations.values():
            each.track.close(frame)

    def touch(self, name: str, row: Row) -> None:
        self._touched.add((name, row))

    def belief_refreshed(self, agent: str, name: str, row: Row) -> None:
        self._touched.add((name, row))

    def relation_changed(self, agent: str, name: str, added: Set[Row], removed: Set[Row]) -> None:
        if name in self._derived:  # the others leave records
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
        run = self._run
        for name, row in sorted(touched):
            each = self._relations[name]
            provenance = each.asserted.get(row)
            if provenance is not None:
                source, at, cycle = provenance
                self._trusts[source.text] = source.trust
                earlier = 0 if cycle == run.cycle and at == run.now else (at, cycle)
                each.track.set(row, None, frame)  # the same value, written again, is a new span
                each.track.set(row, (source.text, earlier, None, *map(_show, row)), frame)
            elif row not in each.rows:
                each.track.set(row, None, frame)
            elif self._proofs.afford((self._member.label, name)):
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
                elif self._proofs.afford((self._member.label, name), reserve):
                    self._prove(name, row, frame)
                else:
                    break
            if not rows:
                del self._unproved[name]

    def _prove(self, name: str, row: Row, frame: int) -> None:
        label = self._member.label
        explain = partial(self._proofs.explainer.fact, name, row, label or None)
        number, grounds = self._proofs.keep((label, name), self._member, explain)
        self._relations[name].track.set(row, ("", 0, number, *map(_show, row)), frame)
        self._unproved.get(name, {}).pop(row, None)
        for ground in grounds[1:]:
            self._resting_on.setdefault(ground, set()).add((name, row))

    def result(self) -> dict[str, Any]:
        return {
            "relations": [each.result() for each in (*self._relations.values(), *self._former)],
            "trusts": self._trusts,
        }


class _Facts:
    """Those of one relation. `earlier` has the time and cycle of a write before the span began."""

    def __init__(self, member: MemberView, declared: agents.RelationSchema, place: Span) -> None:
        self._declared, self._place = declared, place
        self.columns = [column_data(column) for column in declared.columns]
        self.rows = member.rows(declared.name)
        self.asserted = member.asserted(declared.name)
        values = map(str, range(len(declared.columns)))
        self.track: Track[Row] = Track(["source", "earlier", "proof", *values])

    def result(self) -> dict[str, Any]:
        declared = self._declared
        return {
            "name": declared.name,
            "declared": declared.declared,
            "place": self._place,
            "columns": self.columns,
            "spans": self.track.result(),
        }
