"""All that proofs and tools may use of an engine. None of it changes a row or sets a timer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Set
from typing import Any, Protocol

from lang.values import Row

# A relation's name, the rows that it has gained and those that it has lost. The sets are lent.
ChangeObserver = Callable[[str, Set[Row], Set[Row]], None]


class EngineView(Protocol):
    """A derived relation is as the last `settle` left it."""

    def rows(self, relation: str) -> Collection[Row]:
        """A view that follows later changes."""

    def matching(self, relation: str, pattern: Row) -> Collection[Row]:
        """The rows that agree with the pattern wherever it is not None; good until a change."""

    @property
    def held_relations(self) -> Collection[str]:
        """Those kept for `held`, as `lang.emit.lowering.ages_of` names them."""

    def held_since(self, relation: str, key: Row) -> int:
        """When a key of one of the `held_relations` began to hold, in microseconds."""

    def has_held(self, relation: str, key: Row, seconds: float) -> bool: ...

    def link_query(self, kind: str, *what: Any) -> Any:
        """Supplies the needs of a generated module of queries."""

    def observe_changes(self, relation: str, observer: ChangeObserver) -> None:
        """At the end of each `settle`, tells the observer of the relation's net change, if any."""

    def observe_settling(self, observer: Callable[[], None]) -> None:
        """Calls the observer after each `settle` that stays within the limits."""
