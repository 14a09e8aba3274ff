"""The bounds on a proof, and its reports of progress."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

from msgspec import Struct

BEATS = 8  # between looks at the clock and the memory
CYCLES = 1000
OVERTIME = 2.0


class Settings(Struct, frozen=True):
    """`batch` and `queue` fix the world's bounds; unset, they are as wide as is quick."""

    states: int = 50_000
    seconds: float = 60.0
    megabytes: int = 2000
    batch: int | None = None
    queue: int | None = None
    steps: int | None = None  # of the runtime, in all


class Exhausted(Exception):
    """A bound has been reached; the text says which."""


class Watchdog:
    def __init__(self, settings: Settings, progress: Callable[[float], None]) -> None:
        self._settings = settings
        self._progress = progress
        self._began = time.monotonic()
        self._memory = _peak_megabytes()
        self._steps = self._cycles = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def pulse(self) -> None:
        """For each step of a search."""
        self._steps += 1
        if self._settings.steps is not None and self._steps > self._settings.steps:
            raise Exhausted(f"the bound of {self._settings.steps:,} steps was reached")
        if self._steps % BEATS == 0:
            self._check(self._settings.seconds)

    def glance(self) -> None:
        """For each cycle of a confirming run, which may begin just as the search's time is up."""
        self._cycles += 1
        if self._cycles % CYCLES == 0:
            self._check(self._settings.seconds + OVERTIME)

    def _check(self, seconds: float) -> None:
        settings = self._settings
        if self.seconds > seconds:
            raise Exhausted(f"the bound of {settings.seconds:g} s was reached (--max-time)")
        if _peak_megabytes() - self._memory > settings.megabytes:
            raise Exhausted(f"the bound of {settings.megabytes:,} MB was reached (--max-memory)")
        self._progress(self.seconds)


def _peak_megabytes() -> float:
    if sys.platform == "win32":
        return 0.0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
