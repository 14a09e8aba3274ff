"""When each row of one belief goes stale. Rows that do so together share a timer."""

from __future__ import annotations

from collections.abc import Callable

from lang.values import Row
from plans.clock import Clock, Rank, Timer


class _Cohort:
    __slots__ = ("rows", "timer")

    def __init__(self, timer: Timer) -> None:
        self.timer = timer
        self.rows: dict[Row, None] = {}


class Expiries:
    """`expire` is called for the rows that are due, least first, and must `drop` each."""

    def __init__(self, clock: Clock, rank: Rank, expire: Callable[[Row], None]) -> None:
        self._clock, self._rank, self._expire = clock, rank, expire
        self._of_row: dict[Row, _Cohort] = {}
        self._by_due: dict[int, _Cohort] = {}

    def set(self, row: Row, life: int) -> None:
        """For a row that has no expiry."""
        due = self._clock.now + life
        cohort = self._by_due.get(due) or self._new_cohort(due)
        cohort.rows[row] = None
        self._of_row[row] = cohort

    def _new_cohort(self, due: int) -> _Cohort:
        timer = self._clock.set(due, lambda: self._ring(due), self._rank)
        cohort = self._by_due[due] = _Cohort(timer)
        return cohort

    def _ring(self, due: int) -> None:
        for row in sorted(self._by_due[due].rows):
            self._expire(row)

    def drop(self, row: Row) -> None:
        if (cohort := self._of_row.pop(row, None)) is not None:
            del cohort.rows[row]
            if not cohort.rows:
                del self._by_due[cohort.timer.due]
                cohort.timer.cancel()

    def left(self, row: Row) -> int | None:
        return self._of_row[row].timer.left if self._of_row else None

    def clear(self) -> None:
        """With the clock, which has the timers."""
        self._of_row.clear()
        self._by_due.clear()
