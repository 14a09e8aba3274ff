"""The steps of a log that has been checked, kept in a temporary file for playing.

Reading a log's dates and numbers costs ten times as much as reading these back.
"""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from bdi.protocol.encoding import decoder, encode
from bdi.protocol.inputs import Calendar, Observe
from bdi.storage.events.entries import Entry

NumberedStep = tuple[int, Observe | Calendar]

_READINGS = 2_000  # in a batch
_decode = decoder(list[NumberedStep])


class StepSpool:
    """It can be read once it is finished, if it is `whole`."""

    def __init__(self) -> None:
        self.whole = False  # it stays so if the disk is full
        self._file: IO[bytes] | None = None
        self._sizes: list[int] = []
        self._batch: list[tuple[int, Entry]] = []
        self._room = _READINGS
        self._failed = False

    def add(self, number: int, entry: Entry) -> None:
        self._batch.append((number, entry))
        self._room -= 1 + len(entry.sense) + len(entry.send) if isinstance(entry, Observe) else 1
        if self._room <= 0:
            self._write()

    def finish(self) -> None:
        self._write()
        self.whole = not self._failed

    def _write(self) -> None:
        batch, self._batch, self._room = self._batch, [], _READINGS
        if self._failed:
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="bdi-")  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
            self._sizes.append(self._file.write(encode(batch)))
            self._file.flush()
        except (OSError, UnicodeError, OverflowError):
            self._failed = True
            if self._file is not None:
                _discard(self._file)

    def __iter__(self) -> Iterator[NumberedStep]:
        assert self._file is not None
        place = 0
        for size in self._sizes:
            self._file.seek(place)
            yield from _decode(self._file.read(size))
            place += size


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):
        file.close()
