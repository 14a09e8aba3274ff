"""Progress of a long run, as whole lines on standard error, so that it mixes with a trace."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sized
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 3.0


class Progress:
    """Silent for the first seconds, so a short run prints nothing."""

    def __init__(self, label: str, total: float | None, unit: str = "", show: bool = True) -> None:
        self._label, self._total, self._unit = label, total, f" {unit}" if unit else ""
        self._began = monotonic()
        self._due = self._began + SECONDS_BETWEEN_LINES if show else float("inf")

    def update(self, done: float) -> None:
        now = monotonic()
        if now < self._due:
            return
        self._due = now + SECONDS_BETWEEN_LINES
        line = f"{self._label}: {done:,.0f}{self._unit}"
        if self._total:
            line = f"{self._label}: {done:,.0f} of {self._total:,.0f}{self._unit}"
            line += f" ({done / self._total:.0%})"
            if done:
                line += f", about {(now - self._began) * (self._total - done) / done:,.0f} s left"
        print(line, file=sys.stderr, flush=True)


def track(items: Iterable[T], label: str = "Progress") -> Iterator[T]:
    """The items, with a line of progress every few seconds while they are being used."""
    progress = Progress(label, len(items) if isinstance(items, Sized) else None)
    for done, item in enumerate(items):
        progress.update(done)
        yield item
