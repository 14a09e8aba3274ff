"""An agent's beliefs, as proofs need to see them."""

from __future__ import annotations

from collections.abc import Callable

from bdi.core.beliefs import Beliefs
from experts.proofs.solving import Origin
from lang.values import Row


class BeliefOrigins:
    def __init__(self, beliefs: Beliefs, format_time: Callable[[int], str] = str) -> None:
        self._stores, self._format_time = beliefs.stores, format_time

    def origin(self, relation: str, row: Row) -> Origin | None:
        if relation not in self._stores or row not in self._stores[relation].shown():
            return None
        source, at, cycle = self._stores[relation].shown()[row]
        return Origin(source.text, source.trust, at, cycle)

    def has_model_rows(self, relation: str) -> bool:
        rows = self._stores[relation].shown() if relation in self._stores else {}
        return any(source.kind == "model" for source, _, _ in rows.values())

    def keep_sources(self, relation: str) -> None:
        if relation in self._stores:
            self._stores[relation].keep_sources()

    def time(self, at: int) -> str:
        return self._format_time(at)
