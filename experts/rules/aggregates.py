"""An aggregate, kept for each group at the cost of the members that change."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import heapify, heappop, heappush
from typing import Any

from experts.rules.normalize import Aggregation
from experts.rules.relation import Relations
from lang.emit.operations import from_exact, to_exact
from lang.types import INT
from lang.values import Row, Value


class Descending:
    """Turns a heap upside down, for values that cannot be negated too."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def __lt__(self, other: Descending) -> bool:
        return bool(self.value > other.value)


class Group:
    __slots__ = ("heap", "row", "size", "total")

    def __init__(self) -> None:
        self.size = 0
        self.total = 0  # exact, so that the order of arrival cannot show
        self.heap: list[Any] = []  # may hold values that have left
        self.row: Row | None = None


class RunningAggregate:
    def __init__(self, aggregation: Aggregation, relations: Relations) -> None:
        self._aggregation = aggregation
        self._members = relations[aggregation.members]
        self._result = relations[aggregation.result]
        self._groups: dict[Row, Group] = {}
        self.inputs = [self._members]

    def rebuild(self) -> None:
        self._groups.clear()
        self._apply(self._members.rows, ())

    def update(self) -> None:
        self._apply(self._members.added, self._members.removed)

    def _apply(self, added: Iterable[Row], removed: Iterable[Row]) -> None:
        aggregation, changed = self._aggregation, {}
        for rows, sign in ((added, 1), (removed, -1)):
            for row in rows:
                key = row[: aggregation.width]
                group = changed[key] = self._groups.get(key) or self._groups.setdefault(
                    key, Group()
                )
                group.size += sign
                if aggregation.op == "sum":
                    group.total += sign * (
                        row[-1] if aggregation.base == INT else to_exact(row[-1])
                    )
                elif aggregation.op != "count" and sign > 0:
                    heappush(group.heap, self._entry(row[-1]))
        for key, group in changed.items():
            if group.row is not None:
                self._result.remove(group.row)
            if group.size:
                group.row = (*key, self._value(key, group))
                self._result.add(group.row)
            else:
                del self._groups[key]

    def _value(self, key: Row, group: Group) -> Value:
        if self._aggregation.op == "count":
            return group.size
        if self._aggregation.op == "sum":
            return group.total if self._aggregation.base == INT else from_exact(group.total)
        members = self._members.rows
        if len(group.heap) > 2 * group.size + 8:
            values = set(map(_value_of, group.heap))
            group.heap = [self._entry(value) for value in values if (*key, value) in members]
            heapify(group.heap)
        while (*key, _value_of(group.heap[0])) not in members:
            heappop(group.heap)
        return _value_of(group.heap[0])

    def _entry(self, value: Value) -> Any:
        return Descending(value) if self._aggregation.op == "max" else value


def _value_of(entry: Any) -> Value:
    return entry.value if isinstance(entry, Descending) else entry
