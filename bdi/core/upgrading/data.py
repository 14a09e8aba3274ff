"""Carries one member's beliefs, `held` times and queues over, as parts of a snapshot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from bdi.core.recorder import Recorder
from bdi.core.upgrading.findings import Findings
from bdi.core.upgrading.meaning import Versions, meaning
from bdi.protocol.records import BelieveRecord, ForgetRecord
from lang.coercion import coerce
from lang.emit.fitting import fit
from lang.emit.lowering import aged_by
from lang.ir.agents import RelationSchema
from lang.ir.called import is_called
from lang.values import Fault, RecordValue, Row, Structured, micros, show_term


class DataCarrier:
    def __init__(self, versions: Versions, findings: Findings, recorder: Recorder) -> None:
        self._old, self._new, self._findings = versions.old, versions.new, findings
        self._same, self._qualified = versions.same, recorder.qualified
        self._now, self._cycle = recorder.progress.clock.now, recorder.progress.cycle
        self._stamp = self._now, self._cycle, recorder.label

    def beliefs(self, data: Row) -> Row:
        """What a `fact` line put there follows the program. All else is the run's own."""
        stores, answers = data
        before, after = set(self._old.facts), set(self._new.facts)
        unread = set(filter(is_called, self._old.relations)) - self._new.relations.keys()
        kept = {name: self._rows(name, rows, after) for name, rows in stores if name not in unread}
        for name in filter(is_called, self._new.relations):
            if name not in self._old.relations and name.partition(" ")[2] in self._old.actions:
                self._findings.note(f"`{name}` knows only of the calls from now on")
        for name, row in self._new.facts:
            key = _key(self._new.relations[name], row)
            if (name, row) not in before and key not in kept.setdefault(name, {}):
                kept[name][key] = (row, "fact", None, True, self._now, self._cycle)
                trust = float(self._new.trusts.get("fact", 1.0))
                self._findings.records.append(BelieveRecord(*self._stamp, name, row, "fact", trust))
        return (
            tuple((name, tuple(rows.values())) for name, rows in kept.items() if rows),
            tuple((origin, tuple(self._fitting(facts))) for origin, facts in answers),
        )

    def _rows(self, name: str, rows: Row, facts: set[tuple[str, Row]]) -> dict[Row, Row]:
        kept: dict[Row, Row] = {}
        lost: list[tuple[Row, str]] = []
        for row, source, left, holds, at, cycle in sorted(
            rows, key=lambda each: (-each[4], -each[5])
        ):
            try:
                fitted = self._fit(name, row)
                key = _key(relation := self._new.relations[name], fitted)
                if key in kept:
                    raise Fault(f"{name} now keeps only the latest for each key")
                if source == "fact" and (name, fitted) not in facts:
                    raise Fault("it is no longer a fact")
            except Fault as fault:
                if source != "fact":
                    lost.append((row, str(fault)))
                if holds and not is_called(name):
                    gone = ForgetRecord(*self._stamp, name, row, source, "upgraded")
                    self._findings.records.append(gone)
                continue
            if relation.expires != self._old.relations[name].expires:
                age = self._now - at
                left = None if relation.expires is None else max(micros(relation.expires) - age, 0)
            if not holds and name not in self._new.refutes:
                trust = self._new.trusts.get(source, self._new.trusts.get("model", 0.5))
                shown = BelieveRecord(*self._stamp, name, fitted, source, float(trust))
                self._findings.records.append(shown)
            kept[key] = (fitted, source, left, holds, at, cycle)
        if lost:
            (row, because), qualified = lost[0], self._qualified(name)
            what = show_term(qualified, row) + (f" and {len(lost) - 1:,} more" * (len(lost) > 1))
            self._findings.lose(qualified, f"the belief {what} cannot be kept: {because}")
        return dict(sorted(kept.items(), key=lambda item: item[1][0]))

    def _fit(self, name: str, row: Row) -> Row:
        relation = self._new.relations.get(name)
        if relation is None or not (relation.declared or is_called(name)):
            raise Fault(f"{name} is no longer declared")
        return fit_whole(name, relation, row)

    def _fitting(self, facts: Row) -> Iterator[Row]:
        for name, row in facts:
            with suppress(Fault):
                yield name, self._fit(name, row)

    def attempts(self, calls: Row) -> Row:
        """An open one goes on as it is, so its action must still take its arguments."""
        for id, name, args, *_ in calls:
            try:
                if name not in self._new.actions:
                    raise Fault("there is no such action")
                if fit(name, self._new.actions[name].params, args) != args:
                    raise Fault("its parameters have changed")
            except Fault as fault:
                what = f"the open attempt #{id} of {self._qualified(name)}"
                self._findings.refuse(f"{what} no longer fits: {fault}; settle it first")
        return calls

    def ages(self, data: Row, wanted: Row) -> Row:
        """`wanted` is the same part of a new run. The rules set the timers of changed times."""
        names = {name for name, _ in wanted}
        return tuple(
            (name, keys if self._same else tuple(self._ages(name, keys)))
            for name, keys in data
            if name in names
        )

    def _ages(self, name: str, keys: Row) -> Iterator[Row]:
        subject, places = aged_by(name) or ("", ())
        relation = self._new.relations.get(subject)
        for key, age, _ in keys:
            with suppress(Fault):
                if relation is not None:
                    key = fit(name, tuple(relation.columns[i] for i in places), key)
                yield key, age, ()

    def queues(self, offers: Row) -> Row:
        """The offers of a channel are its senders, which go where their plans go."""
        carried = (
            (name, self._queue(name, values) if self._old.ports[name].kind == "input" else values)
            for name, values in offers
        )
        return tuple((name, values) for name, values in carried if values)

    def _queue(self, name: str, values: Row) -> Row:
        old, new, kept, because = self._old.ports[name], self._new.ports.get(name), [], ""
        for value, left in values:
            try:
                if new is None or new.kind != "input":
                    raise Fault(f"{name} is no longer an input")
                if new.expires is None or old.expires is None:
                    left = None
                else:
                    left = max(left + micros(new.expires) - micros(old.expires), 0)
                kept.append((coerce(value, new.type, name), left))
            except Fault as fault:
                because = because or str(fault)
        if because:
            count, qualified = len(values) - len(kept), self._qualified(name)
            what = f"{count:,} of the values queued at {qualified} cannot be kept: {because}"
            self._findings.lose(qualified, what)
        return tuple(kept)


def fit_whole(name: str, relation: RelationSchema, row: Row) -> Row:
    """As `fit`, which would drop a record's unknown fields without a word."""
    fitted = fit(name, relation.columns, row)
    for before, after in zip(row, fitted, strict=False):
        if before != after and (missing := _fields(before) - _fields(after)):
            raise Fault(f"{name} no longer has the field {min(missing)}")
    return fitted


def _fields(value: object) -> set[str]:
    own = value.keys if isinstance(value, RecordValue) else ()
    inner = value.parts if isinstance(value, Structured) else ()
    return set(own).union(*map(_fields, inner))


def _key(relation: RelationSchema, row: Row) -> Row:
    return tuple(value for value, c in zip(row, relation.columns, strict=True) if not c.latest)


def renumbered(rows: Row, old: Sequence[object], new: Sequence[object]) -> Row:
    """Rows that begin with a rule's number, for the rules that the new program has too."""
    before, free = list(map(meaning, old if rows else ())), list(map(meaning, new if rows else ()))
    numbers = {}
    for number, rule in enumerate(before):
        if rule in free:
            numbers[number] = free.index(rule)
            free[numbers[number]] = b""
    return tuple(sorted((numbers[number], *rest) for number, *rest in rows if number in numbers))
