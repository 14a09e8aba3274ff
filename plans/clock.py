"""The run's time, in whole microseconds, and its timers. Only inputs move it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush
from operator import attrgetter
from typing import Any

Rank = tuple[Any, ...]

# Timers of one instant ring in the order of their ranks, which begin with one of these.
EXPIRY, STALE_INPUT, DEADLINE, GRACE, BUDGET, SILENT = range(6)


class Timer:
    __slots__ = ("_clock", "due", "rank", "ring")

    def __init__(self, clock: Clock, due: int, ring: Callable[[], None], rank: Rank) -> None:
        self._clock = clock
        self.due = due
        self.ring: Callable[[], None] | None = ring
        self.rank = rank

    @property
    def left(self) -> int:
        return self.due - self._clock.now

    def cancel(self) -> None:
        if self.ring is not None:
            self.ring = None
            self._clock.note_cancelled()


class Clock:
    def __init__(self) -> None:
        self.now = 0
        self.rung = -1  # every timer up to this time has fired
        self.timers: list[tuple[int, int, Timer]] = []  # a heap; cancelled ones linger
        self.down = False  # no host is there to wake for a timer
        self._set = 0
        self._cancelled = 0

    def set(self, due: int, ring: Callable[[], None], rank: Rank = (SILENT,)) -> Timer:
        """A timer that leaves a record needs a rank of its own, or a restore could reorder it."""
        timer = Timer(self, due, ring, rank)
        self._set += 1
        heappush(self.timers, (due, self._set, timer))
        return timer

    def next_due(self) -> int | None:
        timers = self.timers
        while timers and timers[0][2].ring is None:
            heappop(timers)
        return timers[0][0] if timers and not self.down else None

    def ranks(self) -> Iterator[Rank]:
        """Of the timers that are set."""
        for _, _, timer in self.timers:
            if timer.ring is not None:
                yield timer.rank

    def ring(self) -> None:
        """Fires the timers that are due now, together."""
        self.rung = self.now
        due = []
        while self.timers and self.timers[0][0] <= self.now:
            due.append(heappop(self.timers)[2])
        self.ring_together(due)

    def ring_together(self, due: list[Timer]) -> None:
        for timer in sorted(due, key=attrgetter("rank")):
            ring, timer.ring = timer.ring, None
            if ring is not None:
                ring()

    def pass_until(self, time: int, kinds: tuple[int, ...]) -> Iterator[list[Timer]]:
        """Moves on, stopping to give the timers of these kinds. The others are left overdue."""
        timers, overdue = self.timers, []
        while timers and (instant := timers[0][0]) <= time:
            due = []
            while timers and timers[0][0] == instant:
                entry = heappop(timers)
                if entry[2].rank[0] not in kinds:
                    overdue.append(entry)
                elif entry[2].ring is not None:
                    due.append(entry[2])
            if due:
                self.now = max(self.now, instant)
                yield due
        for entry in overdue:
            heappush(timers, entry)
        self.now = time

    def postpone(self, kind: int, delay: int) -> None:
        if late := [timer for _, _, timer in self.timers if timer.rank[0] == kind]:
            for timer in late:
                timer.due += delay
            self.timers[:] = [(timer.due, order, timer) for _, order, timer in self.timers]
            heapify(self.timers)

    def note_cancelled(self) -> None:
        self._cancelled += 1
        if self._cancelled > 32 + len(self.timers) // 2:
            self._cancelled = 0
            self.timers[:] = [entry for entry in self.timers if entry[2].ring is not None]
            heapify(self.timers)

    def clear(self) -> None:
        for _, _, timer in self.timers:
            timer.ring = None
        self.timers.clear()
