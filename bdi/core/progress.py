"""How far a run has come: its time and counts, and whether it must end.

not started -> running -> ending (plans aborted, handlers running) -> ended
"""

from __future__ import annotations

from typing import NamedTuple

from plans.clock import Clock


class Ending(NamedTuple):
    because: str
    fault: bool


class Paused(NamedTuple):
    who: str
    signal: bool
    safe: bool  # its handlers have ended, and the safe outputs have been sent


class RunProgress:
    def __init__(self) -> None:
        self.clock = Clock()
        self.cycle = self.steps = self.ids = self.episode = 0
        self.instant = 0  # the cycle after which time last moved, or the world last spoke
        self.started = self.ended = False
        self.deliberates = True
        self.deliberated = False  # in this step
        self.halted: str | None = None  # why the run must begin to end
        self.ending: Ending | None = None
        self.paused: Paused | None = None

    def next_id(self) -> int:
        """For a call or an ask."""
        self.ids += 1
        return self.ids

    def halt(self, because: str) -> None:
        """Has the run end in order, for a fault, before the next cycle."""
        if self.halted is None and self.ending is None:
            self.halted, self.deliberates = because, False
