"""Sets of timer settings, as difference-bound matrices over the time that each timer has left.

Entry [i][j] bounds timer i minus timer j, where timer 0 is always zero. A bound on c is stored
as 2c + 1 for "at most" and 2c for "less than", so that smaller is tighter. Time left only
shrinks, so every entry is finite and no widening is needed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from operator import ge

from plans.proving.system import Fresh, Origin

Matrix = list[list[int]]
AT_MOST_ZERO, BELOW_ZERO = 1, 0


def _plus(a: int, b: int) -> int:
    return a + b - ((a | b) & 1)


class Zone:
    __slots__ = ("bounds",)

    def __init__(self, bounds: Matrix | None = None) -> None:
        self.bounds = bounds or [[AT_MOST_ZERO]]

    def includes(self, other: Zone) -> bool:
        return all(map(ge, chain(*self.bounds), chain(*other.bounds)))

    def after(self, origins: Sequence[Origin]) -> Zone:
        """The zone of the timers that a move keeps and sets."""
        if not origins:
            return NO_TIMERS
        # A new timer is timer 0, shifted by its duration.
        shifts = [(0, AT_MOST_ZERO, AT_MOST_ZERO)] + [
            (0, 2 * each.most + 1, 1 - 2 * each.least)
            if isinstance(each, Fresh)
            else (each + 1, AT_MOST_ZERO, AT_MOST_ZERO)
            for each in origins
        ]
        old = self.bounds
        bounds = [[old[i][j] + up + down - 2 for j, _, down in shifts] for i, up, _ in shifts]
        for i, row in enumerate(bounds):
            row[i] = AT_MOST_ZERO
        return Zone(bounds)

    def delayed(self, running: Sequence[bool], strictly: bool = False) -> Zone | None:
        """After any delay that passes no timer; None if `strictly` some, and none can pass."""
        moving = [i for i, runs in enumerate(running, 1) if runs]
        if not moving:
            return self
        zone: Zone | None = self
        for i in moving if strictly else ():
            zone = zone and zone._bounded(0, i, BELOW_ZERO)
        if zone is None:
            return None
        bounds = [row[:] for row in zone.bounds]
        still = [i for i in range(len(bounds)) if i not in moving]
        for i in moving:
            floor = min(bounds[j][i] for j in moving)
            for s in still:
                bounds[s][i] = _plus(bounds[s][0], floor)
                if strictly:
                    bounds[i][s] &= ~1
        return Zone(bounds)

    def rings(self, running: Sequence[bool]) -> Iterator[tuple[frozenset[int], Zone]]:
        """Each set of timers that can be all that is due now, with the zone in which it is."""
        due = [i for i, runs in enumerate(running) if runs and self.bounds[0][i + 1] > BELOW_ZERO]
        pending: list[tuple[int, frozenset[int], Zone | None]] = [(0, frozenset(), self)]
        while pending:
            place, ringing, zone = pending.pop()
            if zone is None:
                continue
            if place == len(due):
                if ringing:
                    yield ringing, zone
                continue
            i = due[place]
            pending.append((place + 1, ringing | {i}, zone._bounded(i + 1, 0, AT_MOST_ZERO)))
            pending.append((place + 1, ringing, zone._bounded(0, i + 1, BELOW_ZERO)))

    def _bounded(self, i: int, j: int, bound: int) -> Zone | None:
        old = self.bounds
        if old[i][j] <= bound:
            return self
        if _plus(old[j][i], bound) < AT_MOST_ZERO:
            return None
        bounds = []
        for row in old:
            to_j = _plus(row[i], bound)
            bounds.append([min(a, _plus(to_j, b)) for a, b in zip(row, old[j], strict=True)])
        return Zone(bounds)


class AnyOrder(Zone):
    """Forgets all durations: any timers may ring next."""

    __slots__ = ()

    def includes(self, other: Zone) -> bool:
        return True

    def after(self, origins: Sequence[Origin]) -> Zone:
        return self

    def delayed(self, running: Sequence[bool], strictly: bool = False) -> Zone | None:
        return self

    def rings(self, running: Sequence[bool]) -> Iterator[tuple[frozenset[int], Zone]]:
        due = [i for i, runs in enumerate(running) if runs]
        for size in range(1, len(due) + 1):
            for ringing in combinations(due, size):
                yield frozenset(ringing), self


NO_TIMERS, ANY_ORDER = Zone(), AnyOrder()
