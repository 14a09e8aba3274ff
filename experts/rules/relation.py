"""A set of rows with hash indexes, and its net change since conclusions were last drawn."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, MutableSequence
from itertools import islice
from operator import itemgetter
from typing import Any

from lang.values import Row

# Most keys have a row or two, and a tuple takes a quarter of a set's memory.
Index = dict[Any, Any]  # key -> tuple or set of rows
_SMALL = 8


class RowLog:
    """The latest rows to enter a relation, or to leave it, for readers that come when they like."""

    __slots__ = ("_rows", "count")

    def __init__(self) -> None:
        self.count = 0  # of all that were ever logged
        self._rows: deque[Row] = deque(maxlen=0)

    def reserve(self, room: int) -> None:
        if room > (self._rows.maxlen or 0):
            self._rows = deque(self._rows, 2 * room)

    def extend(self, rows: Collection[Row]) -> None:
        self.count += len(rows)
        self._rows.extend(rows)

    def interrupt(self) -> None:
        """Marks a change that is not logged, so that no reader can follow past it."""
        self.count += 1
        self._rows.clear()

    def last(self, count: int) -> list[Row] | None:
        """None if not that many are kept."""
        return list(islice(reversed(self._rows), count)) if count <= len(self._rows) else None


class Relation:
    """Generated code holds `rows` and the indexes, so they only ever change in place."""

    __slots__ = (
        "_entered", "_getters", "_indexes", "_left", "added", "changed", "name", "noted", "readers",
        "removed", "rows", "watcher",
    )  # fmt: skip

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.rows: dict[Row, Any] = {}  # the value is the owner's: a provenance, or a count
        self.added: set[Row] = set()
        self.removed: set[Row] = set()
        self.readers = 0  # a bit for each of the engine's nodes
        self.watcher: Callable[[Relation], None] | None = None
        # Where to report; None if nobody cares. Compiled, a `list` would skip its own `append`.
        self.changed: MutableSequence[Relation] | None = None
        self.noted = False
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._getters: list[tuple[Callable[[Row], Any], Index]] = []
        self._entered: RowLog | None = None
        self._left: RowLog | None = None

    def log(self, entering: bool) -> RowLog:
        """Of the rows that enter from now on, or else of those that leave."""
        log = (self._entered if entering else self._left) or RowLog()
        if entering:
            self._entered = log
        else:
            self._left = log
        return log

    def index(self, columns: tuple[int, ...]) -> Index:
        if columns not in self._indexes:
            self._indexes[columns] = {}
            self._getters.append((itemgetter(*columns), self._indexes[columns]))
            _file(self.rows, *self._getters[-1])
        return self._indexes[columns]

    def finder(self, columns: tuple[int, ...], arity: int) -> Callable[[Row], Collection[Row]]:
        """A function from the values of `columns` to the rows that have them."""
        rows = self.rows
        if not columns:
            return lambda _: rows
        if columns == tuple(range(arity)):
            return lambda key: (key,) if key in rows else ()
        index = self.index(columns)
        if len(columns) == 1:
            return lambda key: index.get(key[0], ())
        return lambda key: index.get(key, ())

    def add(self, row: Row, value: Any = None) -> None:
        rows = self.rows
        if row in rows:
            return
        rows[row] = value
        if self._entered is not None:
            self._entered.extend((row,))
        if self._getters:
            for getter, index in self._getters:
                key = getter(row)
                if key in index:
                    _file((row,), getter, index)
                else:
                    index[key] = (row,)
        if self.changed is not None:
            if row in self.removed:
                self.removed.remove(row)
            else:
                self.added.add(row)
            if not self.noted:
                self.noted = True
                self.changed.append(self)

    def remove(self, row: Row) -> None:
        rows = self.rows
        if row not in rows:
            return
        del rows[row]
        if self._left is not None:
            self._left.extend((row,))
        if self._getters:
            for getter, index in self._getters:
                key = getter(row)
                bucket = index[key]
                if len(bucket) == 1:
                    del index[key]
                elif type(bucket) is set:
                    bucket.remove(row)
                else:
                    index[key] = tuple([other for other in bucket if other != row])
        if self.changed is not None:
            if row in self.added:
                self.added.remove(row)
            else:
                self.removed.add(row)
            if not self.noted:
                self.noted = True
                self.changed.append(self)

    def extend(self, fresh: dict[Row, None]) -> None:
        """Adds rows of which none is here yet."""
        self.rows.update(fresh)
        if self._entered is not None:
            self._entered.extend(fresh)
        for getter, index in self._getters:
            _file(fresh, getter, index)
        if self.changed is not None:
            gained = set(fresh)
            self.added |= gained - self.removed
            self.removed -= gained
            self._note()

    def empty(self) -> None:
        """Removes every row."""
        if self.changed is not None:
            self.removed |= self.rows.keys() - self.added
            self.added.clear()
            self._note()
        self.rows.clear()
        if self._left is not None:
            self._left.interrupt()
        for index in self._indexes.values():
            index.clear()

    def touch(self, row: Row) -> None:
        """Makes readers look at the row again, as if it had gone and come back."""
        self.removed.add(row)
        self.added.add(row)
        self._note()

    def swap(self, out: Iterable[Row], into: dict[Row, Any]) -> dict[Row, Any]:
        """Exchanges rows behind the readers' backs, and returns those taken out."""
        taken = {row: self.rows[row] for row in out}
        changed, self.changed = self.changed, None
        for row in taken:
            self.remove(row)
        for row, value in into.items():
            self.add(row, value)
        self.changed = changed
        return taken

    def _note(self) -> None:
        if self.changed is not None and not self.noted:
            self.noted = True
            self.changed.append(self)


class Relations(dict[str, Relation]):
    """By name. One that has not been met yet is empty."""

    def __missing__(self, name: str) -> Relation:
        relation = self[name] = Relation(name)
        return relation


def _file(rows: Iterable[Row], getter: Callable[[Row], Any], index: Index) -> None:
    for row in rows:
        key = getter(row)
        bucket = index.get(key, ())
        if type(bucket) is set:
            bucket.add(row)
        elif len(bucket) < _SMALL:
            index[key] = (*bucket, row)
        else:
            index[key] = {*bucket, row}
