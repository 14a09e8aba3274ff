"""Keeps an agent's windowed signals in step with their sources.

A write to a source only notes its key. The windows are worked out before the rules next settle, so
no rule sees a new reading beside an old mean, and a value that is replaced within one input or one
turn does not break its series.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bdi.core.recorder import Recorder
from bdi.core.signals.series import Series, new_series
from bdi.core.stores import Source, Store
from bdi.protocol.records import ErrorRecord
from experts.rules.engine import Engine
from experts.rules.relation import Relation
from lang.emit.fitting import fitter
from lang.ir.agents import CheckedAgent, RelationSchema
from lang.ir.signals import Window
from lang.values import Fault, Row, micros, show_term


def _value_column(relation: RelationSchema) -> int:
    return next(i for i, column in enumerate(relation.columns) if column.latest)


class WindowedSignal:
    """One relation. A row has its source's provenance, or a model's while one's value counts."""

    def __init__(self, agent: CheckedAgent, name: str, engine: Engine) -> None:
        declared = agent.relations[name]
        assert isinstance(declared.computed, Window)
        self.name, self.window = name, declared.computed
        self.followers: list[WindowedSignal] = []  # the windows over this one
        self.unread: dict[Row, Row | None] = {}  # by key: the source's row, or None if it has gone
        self._length = micros(self.window.seconds)
        self._relation, self._source = engine.relations[name], engine.relations[self.window.source]
        self._place = _value_column(declared)
        self._source_place = _value_column(agent.relations[self.window.source])
        self._fit = fitter(name, declared.columns).row
        self._series: dict[Row, Series] = {}
        self._shown: dict[Row, Row | None] = {}  # None while the result does not fit
        self._models: dict[Row, tuple[Source, int | None]] = {}  # and until when its value stood

    def note(self, row: Row, holds: bool) -> None:
        place = self._source_place
        self.unread[row[:place] + row[place + 1 :]] = row if holds else None

    def update(self, now: int, faults: list[tuple[str, str]]) -> bool:
        """Whether a fact has changed."""
        changed = False
        for key, reading in self.unread.items():
            before = self._shown.get(key)
            if reading is None:
                self._show(key, None, None)
                for table in (self._series, self._shown, self._models):
                    table.pop(key, None)
            else:
                if key not in self._series:
                    self._series[key] = new_series(self.window.function, self._length)
                self._series[key].read(now, reading[self._source_place])
                self._work_out(key, reading, faults)
            changed |= self._shown.get(key) != before
        self.unread.clear()
        return changed

    def _work_out(self, key: Row, reading: Row, faults: list[tuple[str, str]]) -> None:
        series, place = self._series[key], self._place
        provenance = self._source.rows[reading]
        if provenance[0].kind == "model":
            self._models[key] = provenance[0], None
        elif key in self._models:
            model, until = self._models.pop(key)
            until = series.at if until is None else until
            if until > series.at - self._length:
                self._models[key], provenance = (model, until), (model, *provenance[1:])
        try:
            _, row = self._fit((*key[:place], series.result(), *key[place:]))
        except (Fault, OverflowError) as error:
            if self._shown.get(key, ()) is not None:  # once, and not at every reading
                pattern = show_term(self.name, (*key[:place], None, *key[place:]))
                faults.append((pattern, str(error) if type(error) is Fault else "it is too large"))
            row = None
        self._show(key, row, provenance)

    def _show(self, key: Row, row: Row | None, provenance: object) -> None:
        old, self._shown[key] = self._shown.get(key), row
        if old is not None and old != row:
            self._relation.remove(old)
        if row is not None:
            self._relation.add(row)
            self._relation.rows[row] = provenance
        if (latest := row or old) is not None:
            for follower in self.followers:
                follower.note(latest, row is not None)

    def clear(self) -> None:
        for table in (self.unread, self._series, self._shown, self._models):
            table.clear()

    def snapshot(self) -> Row:
        def model(key: Row) -> Row | None:
            found = self._models.get(key)
            return found and (found[0].text, found[1])

        return tuple(
            (key, series.at, tuple(series.changes), model(key))
            for key, series in sorted(self._series.items())
        )

    def restore(self, data: Any, trusts: dict[str, float]) -> None:
        """After the source. A series that does not end in the source's value is left out."""
        for key, at, changes, model in data:
            reading = self.unread.get(key)
            if reading is None or reading[self._source_place] != changes[-1][1]:
                continue
            del self.unread[key]
            series = self._series[key] = new_series(self.window.function, self._length)
            series.restore(at, changes)
            if model is not None:
                self._models[key] = Source(model[0], trusts), model[1]
            self._work_out(key, reading, [])


class Windows:
    def __init__(
        self, agent: CheckedAgent, stores: Mapping[str, Store], engine: Engine, recorder: Recorder
    ) -> None:
        self._trusts, self._recorder, self._unsettled = agent.trusts, recorder, engine.changed
        self._flag = Relation()  # among the changed ones, it has the agent settle
        self._noted = False
        over: dict[str, list[WindowedSignal]] = {}
        for name, relation in agent.relations.items():
            if isinstance(relation.computed, Window):
                signal = WindowedSignal(agent, name, engine)
                over.setdefault(signal.window.source, []).append(signal)
        self._signals: list[WindowedSignal] = []  # each after its source
        for name in filter(stores.__contains__, over):
            self._follow(stores[name], over[name])
            self._signals += over[name]
        for signal in self._signals:  # which grows meanwhile
            signal.followers = over.get(signal.name, [])
            self._signals += signal.followers

    def _follow(self, store: Store, signals: list[WindowedSignal]) -> None:
        def note(row: Row, holds: bool) -> None:
            for signal in signals:
                signal.note(row, holds)
            if not self._noted:
                self._noted = True
                self._unsettled.append(self._flag)

        store.follow(note)

    def update(self) -> None:
        if not self._noted:
            return
        self._noted, recorder = False, self._recorder
        faults: list[tuple[str, str]] = []
        for signal in self._signals:
            if signal.unread and signal.update(recorder.progress.clock.now, faults):
                recorder.changes += 1
        for place, because in sorted(faults):
            recorder.record(ErrorRecord, place, because)

    def clear(self) -> None:
        self._noted = False
        for signal in self._signals:
            signal.clear()

    def snapshot(self) -> Row:
        """For each signal its source, and by key: the last reading's time, the changes, a model."""
        return tuple((each.name, each.window.source, each.snapshot()) for each in self._signals)

    def restore(self, data: Any) -> None:
        """After the beliefs. The data may be another program's: a new window starts from now."""
        saved = {(name, source): series for name, source, series in data}
        for signal in self._signals:
            signal.restore(saved.get((signal.name, signal.window.source), ()), self._trusts)
            signal.update(self._recorder.progress.clock.now, [])
        self._noted = False


def has_windows(agent: CheckedAgent) -> bool:
    return any(isinstance(relation.computed, Window) for relation in agent.relations.values())
