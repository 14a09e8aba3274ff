"""One agent's facts over time: those asserted, with provenance, and those derived, with proofs."""

from __future__ import annotations

from collections.abc import Set
from functools import lru_cache, partial
from itertools import count
from typing import Any

from bdi.core import MemberView, Observer, Run
from bdi.protocol.records import BadRecord, BelieveRecord, ForgetRecord
from bdi.tools.view.recording.proofs import Proofs
from bdi.tools.view.recording.sources import place_shown
from bdi.tools.view.recording.tracks import Track, changes
from lang.ir import agents
from lang.ir.called import as_written, is_called
from lang.ir.logic import Span
from lang.ir.outputs import output_read_by
from lang.ir.processes import Column
from lang.types import NUMBERS
from lang.values import Row, micros, show, show_term

Fact = tuple[str, Row]

MOST_STALE = 200  # readings of one agent that are listed as lost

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
        self._brief: Track[None] = Track(["name", "text", "source"])  # gone within their cycle
        self._stale: Track[Fact] = Track(["name", "text", "because"])
        self._numbers = count()
        self.follow(member, 0)

    def follow(self, member: MemberView, frame: int) -> None:
        """From that frame on it is this member's program."""
        self._member, before = member, self._relations
        self._relations = {
            name: _Facts(member, each, place_shown(self._run, each.span), next(self._numbers))
            for name, each in member.agent.relations.items()
        }
        for name, each in before.items():
            if name in self._relations and self._relations[name].columns == each.columns:
                self._relations[name].track, self._relations[name].id = each.track, each.id
            else:
                each.track.close(frame)
                self._former.append(each)
        self._stale.close(frame)
        self._touched: set[Fact] = set()
        self._lost: dict[Fact, str] = {}  # readings, each with why it went, or "" if it is back
        self._came: dict[Fact, str] = {}  # in this cycle, with the source
        self._resting_on: dict[Fact, set[Fact]] = {}
        self._grounds: dict[Fact, list[Fact]] = {}
        self._unproved: dict[str, dict[Row, None]] = {}  # or with a proof that is out of date
        self._derived = {law.head.relation for law in member.agent.laws}
        self._derived |= {name for name, each in member.agent.relations.items() if each.computed}
        self._derived |= {n for n in member.agent.relations if is_called(n) or output_read_by(n)}

    def close(self, frame: int) -> None:
        for each in self._relations.values():
            each.track.close(frame)

    def note(self, record: BelieveRecord | ForgetRecord | BadRecord) -> None:
        each = self._relations.get(record.belief)
        if each is None or record.args is None:
            return
        fact, lost = (record.belief, record.args), ""
        if isinstance(record, BadRecord):
            lost = f"bad reading: {record.because}"
        else:
            self._touched.add(fact)
            if isinstance(record, BelieveRecord):
                self._came[fact] = record.source
            elif record.belief == "link" or (record.because == "expired" and each.is_reading):
                lost = "down" if record.belief == "link" else "stale"
        if lost:
            self._lost[record.belief, each.pattern(record.args)] = lost
        elif (self._stale.open or self._lost) and isinstance(record, BelieveRecord):
            self._lost[record.belief, each.pattern(record.args)] = ""
            self._lost[record.belief, (None,) * len(record.args)] = ""

    def _note_stale(self, frame: int) -> None:
        lost, self._lost = self._lost, {}
        for fact, because in lost.items():
            if not because:
                self._stale.set(fact, None, frame)
            elif fact in self._stale.open or len(self._stale.open) < MOST_STALE:
                self._stale.set(fact, (fact[0], show_term(*fact), because), frame)

    def belief_refreshed(self, agent: str, name: str, row: Row) -> None:
        self._touched.add((name, row))

    def relation_changed(self, agent: str, name: str, added: Set[Row], removed: Set[Row]) -> None:
        if name in self._derived:  # the others leave records
            self._touched.update((name, row) for row in added | removed)
            self._came.update(((name, row), "") for row in added if (name, row) not in self._came)

    def touch_all(self) -> None:
        for name, each in self._relations.items():
            self._touched.update((name, row) for row in (*each.rows, *each.track.open))
            if each.is_reading and not each.rows and self._run.now > each.lifetime:
                self._lost[name, (None,) * len(each.columns)] = "no reading"

    def update(self, frame: int) -> None:
        if self._lost:
            self._note_stale(frame)
        if not (self._touched or self._unproved):
            return
        touched, came, self._touched, self._came = self._touched, self._came, set(), {}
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
                if (name, row) in came and row not in each.track.open:
                    self._brief.add((name, show_term(name, row), came[name, row]), frame, 1)
                each.track.set(row, None, frame)
                self._rest_on((name, row), [])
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
        proof, grounds = self._proofs.make((label, name), self._member, explain)
        track = self._relations[name].track
        track.set(row, None, frame)  # a proof's number may come again in a later part
        track.set(row, ("", 0, self._proofs.keep(proof), *map(_show, row)), frame)
        self._unproved.get(name, {}).pop(row, None)
        self._rest_on((name, row), grounds[1:])

    def _rest_on(self, fact: Fact, grounds: list[Fact]) -> None:
        for ground in self._grounds.pop(fact, ()):
            if resting := self._resting_on.get(ground):
                resting.discard(fact)
                if not resting:
                    del self._resting_on[ground]
        if grounds:
            self._grounds[fact] = grounds
        for ground in grounds:
            self._resting_on.setdefault(ground, set()).add(fact)

    def take(self, first: bool) -> dict[str, Any]:
        relations = [*self._relations.values(), *self._former]
        trusts, self._trusts, self._former = self._trusts, {}, []
        return {
            "relations": [each.take() for each in relations if first or each.track.changed],
            "trusts": trusts,
            **changes(first, brief=self._brief, stale=self._stale),
        }


class _Facts:
    """Those of one relation. `earlier` has the time and cycle of a write before the span began."""

    def __init__(
        self, member: MemberView, declared: agents.RelationSchema, place: Span, id: int
    ) -> None:
        self._declared, self._place, self.id = declared, place, id
        self.is_reading = bool(declared.expires) and any(c.latest for c in declared.columns)
        self.lifetime = micros(declared.expires or 0)
        self.columns = [column_data(column) for column in declared.columns]
        self.rows = member.rows(declared.name)
        self.asserted = member.asserted(declared.name)
        values = map(str, range(len(declared.columns)))
        self.track: Track[Row] = Track(["source", "earlier", "proof", *values])

    def pattern(self, row: Row) -> Row:
        """Its keys, with None for each value."""
        columns = zip(self._declared.columns, row, strict=True)
        return tuple([None if column.latest else value for column, value in columns])

    def take(self) -> dict[str, Any]:
        declared = self._declared
        return {
            "id": self.id,
            "name": declared.name,
            "declared": declared.declared,
            "place": self._place,
            "columns": as_written(declared.name, self.columns),
            "spans": self.track.take(),
        }
