"""What generated code calls where its work could outgrow memory: in joins, and to make text."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice

from lang.emit.operations import Excess, text
from lang.values import Structured, Value

LONG = 200  # characters; the limits on rows and records bound what shorter strings take
SOLUTIONS = 2_000_000  # of one join
UNLIMITED = 10**15
TRIES = 100  # combinations that a join may try, for each solution that it may have
COMPUTING = 5  # what a combination counts for in a join that computes values

SOME = 2_000_000  # solutions, at which `some` stops

_BATCH = 50_000
_POINTER = 8  # bytes


def weight(string: str) -> int:
    """The most bytes that its characters can take."""
    return len(string) if string.isascii() else 4 * len(string)


class Meter:
    """`passed` is told of each limit that is passed, before the Excess is raised."""

    def __init__(self, solutions: int, passed: Callable[[str], None]) -> None:
        self.solutions = solutions
        self.on_text: Callable[[int], None] | None = None  # these two may raise an Excess
        self.on_rounds: Callable[[int], None] | None = None
        self._passed = passed
        self._tries = 0

    def join(self, label: str, rows: Iterator[Value], room: int = 1) -> set[Value]:
        """The distinct rows, of which there may be `room` times the limit."""
        outer, self._tries = self._tries, 0
        try:
            found = {*islice(rows, _BATCH)}
            for row in rows:
                found.add(row)
                if len(found) > room * self.solutions:
                    break
                found.update(islice(rows, _BATCH))
        finally:
            self._tries = outer
        if len(found) > room * self.solutions:
            raise self.too_many(label, room)
        return found

    def derivations(self, label: str, rows: Iterator[Value], room: int) -> list[Value]:
        """As `join`, with repeats."""
        found: list[Value] = self._drawn(list, islice(rows, room * self.solutions + 1))
        if len(found) > room * self.solutions:
            raise self.too_many(label, room)
        return found

    def exists(self, rows: Iterator[Value]) -> Value:
        return self._drawn(any, rows)

    def least(self, rows: Iterator[Value]) -> Value:
        return self._drawn(partial(min, default=None), rows)

    def some(self, rows: Iterator[Value]) -> Value:
        return self._drawn(list, islice(rows, SOME))

    def _drawn(self, draw: Callable[[Iterator[Value]], Value], rows: Iterator[Value]) -> Value:
        """Each join has its own count of tries, even inside another."""
        outer, self._tries = self._tries, 0
        try:
            return draw(rows)
        finally:
            self._tries = outer

    def tries(self, label: str, count: int, price: int) -> bool:
        self._tries += count * price
        if self._tries > TRIES * self.solutions:
            most = f"{TRIES * self.solutions // price:,}"
            raise self._excess(f"{label} tries more than {most} combinations of facts")
        return True

    def too_many(self, label: str, room: int = 1) -> Excess:
        return self._excess(f"{label} has more than {room * self.solutions:,} solutions")

    def text(self, *parts: Value) -> str:
        joined = text(*parts)
        if len(joined) > LONG and self.on_text is not None:
            self._count(self.on_text, weight(joined))
        return joined

    def made(self, value: Value) -> Value:
        """Counts a list or a map that may be long, as so much text."""
        if self.on_text is not None and isinstance(value, Structured) and value.size > LONG:
            self._count(self.on_text, value.size + _POINTER * len(value.parts))
        return value

    def rounds(self, rows: Collection[Value]) -> Collection[Value]:
        if self.on_rounds is not None:
            self._count(self.on_rounds, len(rows))
        return rows

    def _count(self, counter: Callable[[int], None], amount: int) -> None:
        try:
            counter(amount)
        except Excess as excess:
            raise self._excess(str(excess)) from None

    def _excess(self, reason: str) -> Excess:
        self._passed(reason)
        return Excess(reason)
