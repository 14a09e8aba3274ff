"""The open calls or asks of a run, and the oldest of them that a name and arguments mean.

A few are searched in turn. Many are indexed, by each set of columns that has been asked for. An
entry that has closed or changed stays in its heap until a search meets it, or all are dropped.
"""

from __future__ import annotations

from heapq import heappop, heappush
from itertools import count
from typing import Any, TypeVar

from lang.values import Row

T = TypeVar("T")
Index = dict[Row, list[tuple[int, int]]]  # name, pending and values -> a heap of (age, id)

_FEW = 16


class Outstanding(dict[int, T]):
    """By id, oldest first. Unless `aged_by_id`, age goes by when each was entered."""

    def __init__(self, aged_by_id: bool) -> None:
        self._aged_by_id = aged_by_id
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._ages = count()
        self._noted = 0

    def note(self, each: T) -> None:
        """To be told of one that has been entered, or has a new state or arguments."""
        if self._indexes:
            self._noted += 1
            if self._noted > 2 * len(self) + _FEW:
                self._drop_indexes()
            for columns, index in self._indexes.items():
                self._file(each, columns, index)

    def oldest(self, name: str, pattern: Row, pending: bool = False) -> T | None:
        """A None in the pattern matches any argument."""
        columns = tuple([i for i, value in enumerate(pattern) if value is not None])
        key = (name, pending, *[pattern[i] for i in columns])
        if len(self) <= _FEW:
            return next((each for each in self.values() if _key(each, columns) == key), None)
        if columns not in self._indexes:
            self._indexes[columns] = {}
            for each in self.values():
                self._file(each, columns, self._indexes[columns])
        heap = self._indexes[columns].get(key)
        while heap:
            found = self.get(heap[0][1])
            if found is not None and _key(found, columns) == key:
                return found
            heappop(heap)
        return None

    def sort(self) -> None:
        for id in sorted(self):
            self[id] = self.pop(id)

    def clear(self) -> None:
        super().clear()
        self._drop_indexes()

    def _drop_indexes(self) -> None:
        self._indexes.clear()
        self._noted = 0

    def _file(self, each: Any, columns: tuple[int, ...], index: Index) -> None:
        age = each.id if self._aged_by_id else next(self._ages)
        heappush(index.setdefault(_key(each, columns), []), (age, each.id))


def _key(each: Any, columns: tuple[int, ...]) -> Row:
    args = each.args
    return (each.name, each.pending, *[args[i] for i in columns if i < len(args)])
