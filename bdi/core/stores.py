"""The asserted rows of one belief: who may write them, and when they go stale."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from bdi.core.conclusions import part
from bdi.core.expiries import Expiries
from bdi.core.recorder import Recorder
from bdi.protocol.records import BelieveRecord, ForgetRecord, RefuseRecord
from experts.rules.engine import Engine
from experts.rules.relation import Relation
from lang.emit.fitting import fit
from lang.emit.lowering import sources_of
from lang.ir import agents
from lang.values import Row, micros, show, show_term
from plans.clock import EXPIRY

MODEL_TRUST = 0.5


class Source:
    __slots__ = ("kind", "name", "text", "trust")

    def __init__(self, text: str, trusts: dict[str, float]) -> None:
        self.text = text
        self.kind, _, self.name = text.partition(":")
        usual = trusts.get(self.kind, MODEL_TRUST if self.kind == "model" else 1.0)
        self.trust = float(trusts.get(text, usual))

    def may_overrule(self, other: Source) -> bool:
        if (self.kind == "model") != (other.kind == "model"):
            return other.kind == "model"
        return other.kind == "fact" or self.trust >= other.trust


# The source, time and cycle of the last write. Compiled, a fixed length would copy it.
Provenance = tuple[Any, ...]


class Store:
    """The asserted rows of one belief. In `written` each has its provenance."""

    def __init__(
        self, declared: agents.RelationSchema, written: Relation, engine: Engine, recorder: Recorder
    ) -> None:
        self.name = declared.name
        self.columns = declared.columns
        self.written = written
        self.rows: dict[Row, Provenance] = written.rows
        rank = (EXPIRY, recorder.label, self.name)
        self.expiries = Expiries(recorder.progress.clock, rank, self._expire)
        self.on_refresh: list[Callable[[Row], None]] = []  # a row written again leaves no record
        self._relations, self._recorder = engine.relations, recorder
        self._progress, self._clock = recorder.progress, recorder.progress.clock
        self._life = None if declared.expires is None else micros(declared.expires)
        self._sources: Relation | None = None
        self._follower: Callable[[Row, bool], None] | None = None
        self._has_extras = self._life is not None
        self._hides = False  # whether a row may be written and yet not hold
        key = tuple(i for i, column in enumerate(self.columns) if not column.latest)
        self._replaces = len(key) < len(self.columns)
        self._key = itemgetter(*key) if key and self._replaces else None
        self._by_key = written.index(key) if self._key else {}
        if sources_of(self.name) in engine.relations:
            self.keep_sources()

    def keep_sources(self) -> None:
        """From now on, conditions can read this belief `from` a source."""
        if self._sources is None:
            self._sources = self._relations[sources_of(self.name)]
            self._has_extras = True
            for row, (source, _, _) in self.shown().items():
                self._sources.add((*row, source.kind, source.name, source.trust))

    def follow(self, follower: Callable[[Row, bool], None]) -> None:
        """It hears of each row written, even unchanged, and with False of each that goes."""
        self._follower, self._has_extras = follower, True

    def shown(self) -> dict[Row, Provenance]:
        """The rows that hold."""
        return self.rows

    def conform(self, row: Row) -> Row:
        return fit(self.name, self.columns, row)

    def believe(self, row: Row, source: Source) -> None:
        self.write(row, (source, self._clock.now, self._progress.cycle))

    def write(self, row: Row, provenance: Provenance) -> None:
        """As `believe`. The readings of one input share their provenance."""
        rows, source = self.rows, provenance[0]
        if (held := rows.get(row)) is not None:
            if held[0] is source and not (self._has_extras or self.on_refresh or self._hides):
                rows[row] = provenance
            elif source.may_overrule(held[0]):
                self._refresh(row, provenance)
            else:
                self._refuse("+", row, source, row)
            return
        if self._replaces and (rivals := self._by_key.get(self._key(row)) if self._key else rows):
            (old,) = rivals
            holder = rows[old][0]
            if holder is not source and not source.may_overrule(holder):
                self._refuse("+", row, source, old)
                return
            self._exit(old, source.text, "replaced")
        self._enter(row, provenance)

    def forget(self, row: Row, source: Source) -> None:
        if row in self.rows:
            holder = self.rows[row][0]
            if holder is source or source.may_overrule(holder):
                self._exit(row, source.text, "retracted")
            else:
                self._refuse("-", row, source, row)

    def matching(self, pattern: Row) -> list[Row]:
        columns = tuple(i for i, value in enumerate(pattern) if value is not None)
        find = self.written.finder(columns, len(pattern))
        return sorted(find(tuple(pattern[i] for i in columns)))

    def forget_all(self, pattern: Row, source: Source) -> None:
        for row in self.matching(pattern):
            self.forget(row, source)

    def refresh_all(self, source: Source) -> None:
        """As if the source wrote each of its rows again, but for those of this cycle."""
        text, cycle = source.text, self._progress.cycle
        provenance = (source, self._clock.now, cycle)
        for row, (holder, _, written) in list(self.rows.items()):
            if holder.text == text and written != cycle:
                self._refresh(row, provenance)

    def _refuse(self, sign: str, row: Row, source: Source, old: Row) -> None:
        holder = self.rows[old][0]
        because = f"{show_term(self.name, old)} is from {holder.text}, trusted {show(holder.trust)}"
        self._recorder.record(RefuseRecord, sign + show_term(self.name, row), source.text, because)

    def _enter(self, row: Row, provenance: Provenance) -> None:
        self.written.add(row, provenance)
        source, now, cycle = provenance
        recorder = self._recorder
        recorder.changes += 1
        log = recorder.log
        log(BelieveRecord(now, cycle, recorder.label, self.name, row, source.text, source.trust))
        if self._has_extras:
            self._attach(row, source, self._life)

    def _exit(self, row: Row, by: str, because: str) -> None:
        if self._has_extras:
            self._detach(row)
        self.written.remove(row)
        recorder = self._recorder
        recorder.changes += 1
        now, cycle = self._clock.now, self._progress.cycle
        recorder.log(ForgetRecord(now, cycle, recorder.label, self.name, row, by, because))

    def _refresh(self, row: Row, provenance: Provenance) -> None:
        if self._has_extras:
            self._detach(row)
            self._attach(row, provenance[0], self._life)
        self.rows[row] = provenance
        for listener in self.on_refresh:
            listener(row)

    def _attach(self, row: Row, source: Source, life: int | None) -> None:
        if self._follower is not None:
            self._follower(row, True)
        if life is not None:
            self.expiries.set(row, life)
        if self._sources is not None and row in self.shown():
            self._sources.add((*row, source.kind, source.name, source.trust))

    def _detach(self, row: Row) -> None:
        if self._follower is not None:
            self._follower(row, False)
        self.expiries.drop(row)
        if self._sources is not None:
            source = self.rows[row][0]
            self._sources.remove((*row, source.kind, source.name, source.trust))

    def _expire(self, row: Row) -> None:
        self._exit(row, self.rows[row][0].text, "expired")

    def put(self, row: Row, provenance: Provenance, life: int | None, holds: bool = True) -> None:
        """Enters a row with no record: a `fact`, or one from a snapshot."""
        self.written.add(row, provenance)
        self._attach(row, provenance[0], self._life if life is None else life)


class PlainStore(Store):
    """With no `latest` and no `expires`, the usual write is done without the detours."""

    def believe(self, row: Row, source: Source) -> None:
        if row in self.rows or self._has_extras:
            self.write(row, (source, self._clock.now, self._progress.cycle))
            return
        recorder, now, cycle = self._recorder, self._clock.now, self._progress.cycle
        self.written.add(row, (source, now, cycle))
        recorder.changes += 1
        log = recorder.log
        log(BelieveRecord(now, cycle, recorder.label, self.name, row, source.text, source.trust))

    def forget(self, row: Row, source: Source) -> None:
        provenance = self.rows.get(row)
        if provenance is None or provenance[0] is not source or self._has_extras:
            super().forget(row, source)
            return
        recorder, now, cycle = self._recorder, self._clock.now, self._progress.cycle
        self.written.remove(row)
        recorder.changes += 1
        log = recorder.log
        log(ForgetRecord(now, cycle, recorder.label, self.name, row, source.text, "retracted"))


class RefutableStore(Store):
    """A model's row stays in `written` while it is refuted, but does not hold meanwhile."""

    def __init__(
        self,
        declared: agents.RelationSchema,
        holding: Relation,
        engine: Engine,
        recorder: Recorder,
        settle: Callable[[], None],
    ) -> None:
        self._settle = settle
        relations = engine.relations
        self._holding = holding
        self._guessed = relations[part(declared.name, "guessed")]
        self._refuted = relations[part(declared.name, "refuted")]
        self.doubtful: set[Row] = set()  # rows whose refutation may have changed
        super().__init__(declared, relations[part(declared.name, "written")], engine, recorder)
        self._hides = True
        engine.watch(self._refuted.name, self._note)

    def _note(self, refuted: Relation) -> None:
        self.doubtful |= refuted.added | refuted.removed

    def shown(self) -> dict[Row, Provenance]:
        return self._holding.rows

    def review(self) -> None:
        rows, self.doubtful = sorted(self.doubtful), set()
        for row in rows:
            if row in self._guessed.rows:
                if row in self._refuted.rows:
                    self._hide(row, self.rows[row][0].text, "refuted")
                else:
                    self._show(row)

    def _enter(self, row: Row, provenance: Provenance) -> None:
        self.put(row, provenance, None, holds=False)
        if provenance[0].kind != "model":
            self._show(row)
            return
        self.doubtful.add(row)
        self._settle()
        if row not in self._holding.rows:
            self._recorder.record(
                RefuseRecord, "+" + show_term(self.name, row), provenance[0].text, "refuted"
            )

    def _exit(self, row: Row, by: str, because: str) -> None:
        self._hide(row, by, because)
        self._detach(row)
        self._guessed.remove(row)
        self.written.remove(row)

    def _refresh(self, row: Row, provenance: Provenance) -> None:
        super()._refresh(row, provenance)
        if row in self._holding.rows:
            self._holding.rows[row] = provenance
        if provenance[0].kind != "model":
            self._guessed.remove(row)
            self._show(row)

    def put(self, row: Row, provenance: Provenance, life: int | None, holds: bool = True) -> None:
        if holds:
            self._holding.add(row, provenance)
        if provenance[0].kind == "model":
            self._guessed.add(row)
        super().put(row, provenance, life)

    def _show(self, row: Row) -> None:
        if row not in self._holding.rows:
            source = self.rows[row][0]
            self._holding.add(row, self.rows[row])
            self._attach(row, source, None)
            self._recorder.changes += 1
            self._recorder.record(BelieveRecord, self.name, row, source.text, source.trust)

    def _hide(self, row: Row, by: str, because: str) -> None:
        if row in self._holding.rows:
            source = self.rows[row][0]
            self._holding.remove(row)
            if self._sources is not None:
                self._sources.remove((*row, source.kind, source.name, source.trust))
            self._recorder.changes += 1
            self._recorder.record(ForgetRecord, self.name, row, by, because)
