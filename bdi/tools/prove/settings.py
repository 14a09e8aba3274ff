"""The limits on a proof, and its reports of progress."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable

from msgspec import Struct

STEPS_PER_LOOK, CYCLES_PER_LOOK = 8, 1000  # between looks at the clock and the memory
OVERTIME = 2.0


class Settings(Struct, frozen=True):
    """`batch` and `queue` are assumptions about the world. The rest only ever give `unknown`."""

    states: int = 50_000
    seconds: float = math.inf
    megabytes: int = 2000
    batch: int | None = None
    queue: int | None = None
    steps: int | None = 150_000  # of the searches of states, in all; other means get a share
    long_pauses: bool = False  # for every `never`, and not only for interlocks


class BoundReached(Exception):
    """The text says which."""


class LimitMonitor:
    def __init__(self, settings: Settings, progress: Callable[[float], None]) -> None:
        self._settings = settings
        self._progress = progress
        self._began = time.monotonic()
        self._memory = _peak_megabytes()
        self._steps = self._cycles = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def count_step(self) -> None:
        self._steps += 1
        if self._settings.steps is not None and self._steps > self._settings.steps:
            most = f"{self._settings.steps:,} steps"
            raise BoundReached(f"the bound of {most} was reached (--max-steps)")
        if self._steps % STEPS_PER_LOOK == 0:
            self.check()

    def count_cycle(self) -> None:
        """Of a confirming run, which may begin just as the search's time is up."""
        self._cycles += 1
        if self._cycles % CYCLES_PER_LOOK == 0:
            self.check(OVERTIME)

    def check(self, overtime: float = 0.0) -> None:
        settings = self._settings
        if self.seconds > settings.seconds + overtime:
            raise BoundReached(f"the bound of {settings.seconds:g} s was reached (--max-time)")
        if _peak_megabytes() - self._memory > settings.megabytes:
            raise BoundReached(f"the bound of {settings.megabytes:,} MB was reached (--max-memory)")
        self._progress(self.seconds)


def _peak_megabytes() -> float:
    if sys.platform == "win32":
        return 0.0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
