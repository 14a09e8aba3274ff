"""Things that change over frames, kept as spans and handed to the page column by column."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)


class Track(Generic[Key]):
    """Each span is a stretch of frames in which a key had one value: a tuple of the `fields`.

    Spans are numbered from 0. Of those that `take` has handed over, only the open ones are kept.
    """

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = fields
        self._taken = 0
        self._firsts: list[int] = []
        self._lengths: list[int] = []  # 0 for one that is still open
        self._values: list[tuple[Any, ...]] = []
        self._ended: list[tuple[int, int]] = []  # spans taken while open, each with its end
        self.open: dict[Key, tuple[int, tuple[Any, ...]]] = {}

    def set(self, key: Key, value: tuple[Any, ...] | None, frame: int) -> None:
        """None ends the key's span. A span must not end in the frame in which it began."""
        if key in self.open:
            span, before = self.open[key]
            if before == value:
                return
            if (place := span - self._taken) < 0:
                self._ended.append((span, frame))
            else:
                self._lengths[place] = frame - self._firsts[place]
            del self.open[key]
        if value is not None:
            self.open[key] = self._taken + len(self._values), value
            self.add(value, frame, 0)

    def add(self, value: tuple[Any, ...], frame: int, length: int) -> None:
        self._firsts.append(frame)
        self._lengths.append(length)
        self._values.append(value)

    def close(self, frame: int) -> None:
        for key in list(self.open):
            self.set(key, None, frame)

    @property
    def changed(self) -> bool:
        return bool(self._values or self._ended)

    def take(self) -> dict[str, list[Any]]:
        """The spans begun since the last time; and if any earlier ones have `ended`, those."""
        columns = {
            name: [value[i] for value in self._values] for i, name in enumerate(self._fields)
        }
        part = {"first": differences(self._firsts), "length": self._lengths, **columns}
        part |= {"ended": self._ended} if self._ended else {}
        self._taken += len(self._values)
        self._firsts, self._lengths, self._values, self._ended = [], [], [], []
        return part


def changes(first: bool, **tracks: Track[Any]) -> dict[str, Any]:
    """The first part of a recording has every track, and a later one those that have changed."""
    return {name: track.take() for name, track in tracks.items() if first or track.changed}


def differences(numbers: list[int]) -> list[int]:
    """Rising numbers compress far better as steps."""
    return [after - before for before, after in pairwise([0, *numbers])]
