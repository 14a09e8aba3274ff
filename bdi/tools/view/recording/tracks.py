"""Things that change over frames, kept as spans and handed to the page column by column."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)


class Track(Generic[Key]):
    """Each span is a stretch of frames in which a key had one value: a tuple of the `fields`."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = fields
        self._firsts: list[int] = []
        self._lengths: list[int] = []  # 0 for one that lasts to the end
        self._values: list[tuple[Any, ...]] = []
        self.open: dict[Key, int] = {}

    def set(self, key: Key, value: tuple[Any, ...] | None, frame: int) -> None:
        """None ends the key's span. A span must not end in the frame in which it began."""
        span = self.open.get(key)
        if span is not None:
            if self._values[span] == value:
                return
            self._lengths[span] = frame - self._firsts[span]
            del self.open[key]
        if value is not None:
            self.open[key] = len(self._values)
            self._firsts.append(frame)
            self._lengths.append(0)
            self._values.append(value)

    def close(self, frame: int) -> None:
        for key in list(self.open):
            self.set(key, None, frame)

    def result(self) -> dict[str, list[Any]]:
        columns = {
            name: [value[i] for value in self._values] for i, name in enumerate(self._fields)
        }
        return {"first": differences(self._firsts), "length": self._lengths, **columns}


def differences(numbers: list[int]) -> list[int]:
    """Rising numbers compress far better as steps."""
    return [after - before for before, after in pairwise([0, *numbers])]
