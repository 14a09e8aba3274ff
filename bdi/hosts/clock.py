"""The time of a run: what its host says, or else the machine's."""

from __future__ import annotations

import time

from bdi.core import Run
from bdi.storage.journal import elapsed
from lang.values import SECOND


class RunClock:
    """A real clock starts when it is first read, and never shows less than the run has seen."""

    def __init__(self, run: Run, real: bool) -> None:
        self.real = real
        self._run = run
        self._zero: float | None = None  # the monotonic time at which a real clock read 0
        self._zero_uptime = 0.0  # the same, by the count that a journal keeps

    def present(self) -> int:
        """The time in microseconds."""
        now = self._run.now
        if not self.real:
            return now
        if self._zero is None:
            self.set(now / SECOND)
            return now
        return max(now, round((time.monotonic() - self._zero) * SECOND))

    def set(self, seconds: float) -> None:
        seconds = max(seconds, self._run.now / SECOND)  # the calendar can be set back
        self._zero = time.monotonic() - seconds
        self._zero_uptime = elapsed.uptime() - seconds

    def reading(self) -> float | None:
        """The seconds since a real clock started, with any that the machine has slept."""
        return None if self._zero is None else elapsed.uptime() - self._zero_uptime

    def seconds_until(self, at: int) -> float:
        return max(at - self.present(), 0) / SECOND
