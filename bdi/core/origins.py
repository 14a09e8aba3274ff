"""An agent's beliefs, as proofs need to see them."""

from __future__ import annotations

from collections.abc import Callable

from bdi.core.beliefs import Beliefs
from bdi.core.stores import Provenance
from experts.proofs.solving import Origin
from experts.rules.engine import Engine
from lang.ir.signals import Window
from lang.values import Row


class BeliefOrigins:
    def __init__(
        self, beliefs: Beliefs, engine: Engine, format_time: Callable[[int], str] = str
    ) -> None:
        self._schemas, self._relations = beliefs.agent.relations, engine.relations
        self._stores, self._format_time = beliefs.stores, format_time

    def origin(self, relation: str, row: Row) -> Origin | None:
        if row not in self._rows(relation):
            return None
        source, at, cycle = self._rows(relation)[row]
        return Origin(source.text, source.trust, at, cycle)

    def has_model_rows(self, relation: str) -> bool:
        return any(source.kind == "model" for source, _, _ in self._rows(relation).values())

    def _rows(self, relation: str) -> dict[Row, Provenance]:
        if relation in self._stores:
            return self._stores[relation].shown()
        is_window = relation in self._schemas and type(self._schemas[relation].computed) is Window
        return self._relations[relation].rows if is_window else {}

    def keep_sources(self, relation: str) -> None:
        if relation in self._stores:
            self._stores[relation].keep_sources()

    def time(self, at: int) -> str:
        return self._format_time(at)
