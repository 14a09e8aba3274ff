"""The recent values of one signal, and a function of them.

A signal is a step function: each value stands from its reading until the next. The window at time
t runs from `t - length`, or from the first reading if that is later, up to t. Only changes are
kept, and only while they reach into the window.

Every float is a whole multiple of 2**-1074, so the area under the signal is kept as a whole number
of those times microseconds. It is exact: it cannot drift, and a series that is rebuilt from its
changes gives the same result to the last bit.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from lang.values import SECOND

_BITS = 1074


def _exact(value: float) -> int:
    numerator, denominator = value.as_integer_ratio()
    return numerator << (_BITS + 1 - denominator.bit_length())


class Series:
    """Gives `mean`, `integral` or `rate`. Times are in microseconds."""

    __slots__ = ("_area", "_function", "_length", "at", "changes")

    def __init__(self, function: str, length: int) -> None:
        self._function, self._length = function, length
        self.changes: deque[tuple[int, float]] = deque()  # the last is the present value
        self.at = 0  # of the last reading
        self._area = 0  # from the first change to the last

    def read(self, at: int, value: float) -> None:
        changes, self.at = self.changes, at
        if not changes:
            changes.append((at, value))
        elif changes[-1][1] != value:
            if changes[-1][0] == at:  # it stood for no time
                changes.pop()
            else:
                self._ended(*changes[-1], at)
            changes.append((at, value))
        while len(changes) > 1 and changes[1][0] <= at - self._length:
            self._dropped(*changes.popleft(), changes[0][0])

    def restore(self, at: int, changes: Sequence[tuple[int, float]]) -> None:
        for (since, value), (until, _) in pairwise(changes):
            self._ended(since, value, until)
        self.changes.extend(changes)
        self.read(at, changes[-1][1])

    def _ended(self, since: int, value: float, until: int) -> None:
        self._area += _exact(value) * (until - since)

    def _dropped(self, since: int, value: float, until: int) -> None:
        self._area -= _exact(value) * (until - since)

    def result(self) -> float:
        """Rounded once. Raises OverflowError if no float is so large."""
        (first_at, first), (last_at, last) = self.changes[0], self.changes[-1]
        start = max(first_at, self.at - self._length)
        span = self.at - start
        if not span:
            return float(last) if self._function == "mean" else 0.0
        if self._function == "rate":
            return (_exact(last) - _exact(first)) * SECOND / (span << _BITS)
        area = self._area - _exact(first) * (start - first_at) + _exact(last) * (self.at - last_at)
        return area / ((span if self._function == "mean" else SECOND) << _BITS)


class ExtremeSeries(Series):
    """Gives `min` or `max`, from a queue of the ended values that no later one has beaten."""

    __slots__ = ("_sign", "_unbeaten")

    def __init__(self, function: str, length: int) -> None:
        super().__init__(function, length)
        self._sign = 1 if function == "max" else -1
        self._unbeaten: deque[tuple[int, float]] = deque()

    def _ended(self, since: int, value: float, until: int) -> None:
        unbeaten, signed = self._unbeaten, self._sign * value
        while unbeaten and unbeaten[-1][1] <= signed:
            unbeaten.pop()
        unbeaten.append((since, signed))

    def _dropped(self, since: int, value: float, until: int) -> None:
        if self._unbeaten[0][0] == since:
            self._unbeaten.popleft()

    def result(self) -> float:
        best = self._sign * self.changes[-1][1]
        return self._sign * (max(best, self._unbeaten[0][1]) if self._unbeaten else best)


def new_series(function: str, length: int) -> Series:
    return (ExtremeSeries if function in ("min", "max") else Series)(function, length)
