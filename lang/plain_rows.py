"""The compiled build's test of whether a row fits its columns just as it is.

It does what the code that `lang.emit.fitting` generates does. A loop over the columns is the
slower of the two in Python, and by far the faster in C.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, final

from lang.types import FLOAT, INT, STRING, Type
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN, MAX_TEXT, Row


class _Column:
    def takes(self, value: Any) -> bool:
        return value is True or value is False


@final
class _Ints(_Column):
    def __init__(self, low: int, high: int) -> None:
        # Past 62 bits a comparison is a call into Python, so those few are left to `convert`.
        self._low, self._high = max(low, -(2**61)), min(high, 2**61)

    def takes(self, value: Any) -> bool:
        if type(value) is not int:
            return False
        number: int = value
        return self._low <= number <= self._high


@final
class _Floats(_Column):
    def __init__(self, low: float, high: float) -> None:
        self._low, self._high = low, high

    def takes(self, value: Any) -> bool:
        if type(value) is not float:
            return False
        number: float = value
        is_minus_zero = number == 0.0 and math.copysign(1.0, number) < 0.0
        return self._low <= number <= self._high and not is_minus_zero


@final
class _Strings(_Column):
    def __init__(self, words: tuple[str, ...] | None) -> None:
        self._words = None if words is None else frozenset(words)
        self._longest = MAX_TEXT

    def takes(self, value: Any) -> bool:
        if type(value) is not str:
            return False
        text: str = value
        if self._words is not None:
            return text in self._words
        return len(text) <= self._longest and text.isascii()


def _column(kind: Type) -> _Column:
    if kind.base == INT:
        low, high = kind.bounds or (INT_MIN, INT_MAX)
        return _Ints(int(low), int(high))
    if kind.base == FLOAT:
        return _Floats(*kind.bounds or (-FLOAT_MAX, FLOAT_MAX))
    return _Strings(kind.words) if kind.base == STRING else _Column()


@final
class PlainRows:
    """For columns that are not structured. Any other row is left to `convert`."""

    def __init__(self, name: str, types: list[Type], convert: Callable[[Any], Any]) -> None:
        self._name, self._convert = name, convert
        self._columns = [_column(kind) for kind in types]

    def row(self, given: Any) -> Any:
        if type(given) is tuple and self._fits(given):
            return self._name, given
        return self._convert(given)

    def item(self, given: Row) -> Any:
        return self.row(given[1:])

    def _fits(self, row: Row) -> bool:
        if len(row) != len(self._columns):
            return False
        return all(column.takes(row[place]) for place, column in enumerate(self._columns))
