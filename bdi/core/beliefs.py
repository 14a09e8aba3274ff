"""An agent's asserted beliefs, and what it keeps of a model's answers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from bdi.core.compiled import CompiledAgent
from bdi.core.recorder import Recorder
from bdi.core.stores import PlainStore, Provenance, RefutableStore, Source, Store
from experts.rules.engine import Engine
from lang.values import Row


class Beliefs:
    def __init__(
        self,
        compiled: CompiledAgent,
        engine: Engine,
        recorder: Recorder,
        settle: Callable[[], None],
    ) -> None:
        self.agent, self.recorder = compiled.agent, recorder
        self._sources: dict[str, Source] = {}
        self.stores: dict[str, Store] = {}
        for name, kept in compiled.asserted.items():
            declared = self.agent.relations[name]
            parts = declared, engine.relations[kept], engine, recorder
            if name in self.agent.refutes:
                self.stores[name] = RefutableStore(*parts, settle)
            elif declared.expires is None and not any(c.latest for c in declared.columns):
                self.stores[name] = PlainStore(*parts)
            else:
                self.stores[name] = Store(*parts)
        self.refutable = [s for s in self.stores.values() if isinstance(s, RefutableStore)]
        self._answers: dict[Row, tuple[tuple[str, Row], ...]] = {}
        self._answered: Counter[tuple[str, Row]] = Counter()

    def source(self, text: str) -> Source:
        if text not in self._sources:
            if len(self._sources) > 10_000:  # a host may name a new source with every reading
                self._sources.clear()
            self._sources[text] = Source(text, self.agent.trusts)
        return self._sources[text]

    def believe_facts(self) -> None:
        progress = self.recorder.progress
        provenance = (self.source("fact"), progress.clock.now, progress.cycle)
        for name, row in self.agent.facts:
            if row not in self.stores[name].rows:
                self.stores[name].put(row, provenance, None)

    def adopt_answer(self, origin: Row, source: str, facts: Iterable[tuple[str, Row]]) -> None:
        """Believes a model's sound answer in place of its last one to the same question."""
        model, new = self.source(source), tuple(dict.fromkeys(facts))
        old = self._answers.pop(origin, ())
        self._remember(origin, new)
        for fact in old:
            self._answered[fact] -= 1
            if not self._answered[fact]:
                del self._answered[fact]
                store, row = self.stores[fact[0]], fact[1]
                if row in store.rows and store.rows[row][0].text == source:
                    store.forget(row, model)
        for name, row in new:
            self.stores[name].believe(row, model)

    def _remember(self, origin: Row, facts: tuple[tuple[str, Row], ...]) -> None:
        if facts:
            self._answers[origin] = facts
            self._answered.update(facts)

    def clear(self) -> None:
        for store in self.stores.values():
            store.expiries.clear()
        self._answers.clear()
        self._answered.clear()

    def snapshot(self) -> Row:
        """For each belief its rows as (row, source, time left, holds, time, cycle); the answers."""
        stores = tuple(
            (name, tuple(self._rows(store))) for name, store in self.stores.items() if store.rows
        )
        return stores, tuple(sorted(self._answers.items()))

    @staticmethod
    def _rows(store: Store) -> Iterable[Row]:
        expiries, shown = store.expiries, store.shown()
        for row in sorted(store.rows):
            source, at, cycle = store.rows[row]
            yield row, source.text, expiries.left(row), row in shown, at, cycle

    def restore(self, data: Any) -> None:
        stores, answers = data
        shared: dict[Row, Provenance] = {}
        for name, rows in stores:
            for row, source, life, holds, at, cycle in rows:
                provenance = shared.setdefault(
                    (source, at, cycle), (self.source(source), at, cycle)
                )
                self.stores[name].put(row, provenance, life, holds)
        for origin, facts in answers:
            self._remember(origin, facts)
