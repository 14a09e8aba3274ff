"""Stamps one member's records with the time, the cycle and its name, and keeps them."""

from __future__ import annotations

from collections.abc import Callable

from bdi.core.progress import RunProgress
from bdi.protocol.record import Maker, Parts, Record


class Recorder:
    def __init__(self, progress: RunProgress, records: list[Record], label: str) -> None:
        self.progress = progress
        self.label = label  # empty but for a member of a system
        self.changes = 0  # counts changes of belief, and messages
        self.log: Callable[[Record], None] = records.append  # for a record that is stamped
        self._records = records
        self._listeners: list[Callable[[Record], None]] = []

    def record(self, kind: Maker[Parts], *parts: Parts.args, **named: Parts.kwargs) -> None:
        progress = self.progress
        self.log(kind(progress.clock.now, progress.cycle, self.label, *parts, **named))

    def qualified(self, name: str) -> str:
        return f"{self.label}.{name}" if self.label else name

    def listen(self, listener: Callable[[Record], None]) -> None:
        self._listeners.append(listener)
        self.log = self._log_and_tell

    def _log_and_tell(self, record: Record) -> None:
        self._records.append(record)
        for listener in self._listeners:
            listener(record)
