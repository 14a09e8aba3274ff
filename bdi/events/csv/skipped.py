"""A count of what a log held that did not become a reading."""

from __future__ import annotations

from collections import Counter

from bdi.events.csv.text import listed

_KINDS_KEPT = 50


class Tally:
    """Counts everything, but keeps only the first kinds, so that memory stays constant."""

    def __init__(self) -> None:
        self.total = 0
        self.first_line = 0
        self._kinds: Counter[str] = Counter()

    def add(self, kind: str, line: int) -> None:
        self.total += 1
        self.first_line = self.first_line or line
        if kind in self._kinds or len(self._kinds) < _KINDS_KEPT:
            self._kinds[kind] += 1

    def count(self, noun: str) -> str:
        return f"{self.total:,} {noun}{'' if self.total == 1 else 's'}"

    def __str__(self) -> str:
        common = self._kinds.most_common(5)
        kinds = [f"{kind} ({count:,})" for kind, count in common]
        others = self.total - sum(count for _, count in common)
        return listed([*kinds, f"others ({others:,})"] if others else kinds)
