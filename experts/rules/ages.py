"""Since when each row of a relation has held, for `held`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Protocol

from lang.values import Row, micros

if TYPE_CHECKING:
    from experts.rules.engine import Engine


class Alarm(Protocol):
    def cancel(self) -> None: ...


class AgeClock(Protocol):
    now: int
    rung: int  # every timer up to this time has fired

    def set(self, due: int, ring: Callable[[], None]) -> Alarm: ...


class Ages:
    """A row of `result` is some columns of the subject, then the time since which they held."""

    def __init__(self, name: str, subject: str, columns: tuple[int, ...], engine: Engine) -> None:
        assert engine.clock is not None, "`held` needs a clock"
        self._clock = engine.clock
        self._columns = columns
        self._subject = engine.relations[subject]
        self._find: Callable[[Row], Any] | None = None
        self.result = engine.relations[name]
        self.since: dict[Row, int] = {}
        self._alarms: dict[Row, dict[int, Alarm]] = {}
        self.inputs = [self._subject]
        engine.ages[name] = self

    def rebuild(self) -> None:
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
                for alarm in self._alarms.pop(aged, {}).values():
                    alarm.cancel()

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
            del alarms[due]
            self.result.touch(aged)

        alarms = self._alarms.setdefault(aged, {})
        if due not in alarms:
            alarms[due] = self._clock.set(due, ring)

    def snapshot(self) -> Row:
        """Each key, how long it has held, and how long until each of its alarms."""
        now = self._clock.now
        return tuple(
            (key, now - since, tuple(sorted(d - now for d in self._alarms.get((*key, since), ()))))
            for key, since in sorted(self.since.items())
        )

    def restore_ages(self, data: Row) -> None:
        self.since = {key: self._clock.now - age for key, age, _ in data}
        self._alarms = {}

    def restore_alarms(self, data: Row) -> None:
        """Replaces the alarms that rebuilding set, since another join order sets other ones."""
        for alarms in self._alarms.values():
            for alarm in alarms.values():
                alarm.cancel()
        self._alarms = {}
        for key, age, delays in data:
            for delay in delays:
                self._set((*key, self._clock.now - age), self._clock.now + delay)
