"""Since when each row of a relation has held, for `held`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from msgspec import Struct

from experts.rules.relation import Relations
from lang.values import Row, micros


class RuleTimer(Protocol):
    def cancel(self) -> None: ...


class RuleClock(Protocol):
    now: int
    rung: int  # every timer up to this time has fired

    def set(self, due: int, ring: Callable[[], None]) -> RuleTimer: ...


class HeldColumns(Struct, frozen=True):
    """A row of `result` is some columns of the subject, then the time since which they held."""

    result: str
    subject: str
    columns: tuple[int, ...]


class HeldSince:
    def __init__(self, held: HeldColumns, relations: Relations, clock: RuleClock) -> None:
        self._clock = clock
        self._columns = held.columns
        self._subject = relations[held.subject]
        self._find: Callable[[Row], Any] | None = None
        self.result = relations[held.result]
        self.since: dict[Row, int] = {}
        self._timers: dict[Row, dict[int, RuleTimer]] = {}
        self.inputs = [self._subject]

    def rebuild(self) -> None:
        if self.since:  # under other rules, what once held may no longer
            holding = {tuple([row[i] for i in self._columns]) for row in self._subject.rows}
            self.since = {key: since for key, since in self.since.items() if key in holding}
        for key, since in self.since.items():
            self.result.add((*key, since))
        self._follow(self._subject.rows)

    def update(self) -> None:
        self._follow(self._subject.added | self._subject.removed)

    def _follow(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._find = self._find or self._subject.finder(self._columns, len(row))
            key = tuple([row[i] for i in self._columns])
            if self._find(key):
                self.result.add((*key, self.since.setdefault(key, self._clock.now)))
            elif key in self.since:
                aged = (*key, self.since.pop(key))
                self.result.remove(aged)
                for timer in self._timers.pop(aged, {}).values():
                    timer.cancel()

    def has_elapsed(self, seconds: float, aged: Row) -> bool:
        return seconds <= 0 or aged[-1] + micros(seconds) <= self._clock.rung

    def await_elapsed(self, seconds: float, aged: Row) -> bool:
        """As `has_elapsed`, and if not yet, has the rules look again when it has."""
        if self.has_elapsed(seconds, aged):
            return True
        self._set(aged, aged[-1] + micros(seconds))
        return False

    def _set(self, aged: Row, due: int) -> None:
        def ring() -> None:
            del timers[due]
            self.result.touch(aged)

        timers = self._timers.setdefault(aged, {})
        if due not in timers:
            timers[due] = self._clock.set(due, ring)

    def snapshot(self) -> Row:
        """Each key, how long it has held, and how long until each of its timers."""
        now = self._clock.now
        return tuple(
            (key, now - since, tuple(sorted(d - now for d in self._timers.get((*key, since), ()))))
            for key, since in sorted(self.since.items())
        )

    def restore_ages(self, data: Row) -> None:
        self.since = {key: self._clock.now - age for key, age, _ in data}
        self._timers = {}

    def restore_timers(self, data: Row) -> None:
        """Replaces the timers that rebuilding set, since another join order sets other ones."""
        for timers in self._timers.values():
            for timer in timers.values():
                timer.cancel()
        self._timers = {}
        for key, age, delays in data:
            for delay in delays:
                self._set((*key, self._clock.now - age), self._clock.now + delay)
