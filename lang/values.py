"""Values: what a variable can hold, their order, their limits, and how one is written.

A value is an int, float, bool or str, `NONE`, or a list, map or record of values. Python's `None`
is never a value: in a row it is `_`. All values are immutable and hashable, and any two of one
type compare: `NONE` is below everything, and the others go by their parts, left to right.
"""

from __future__ import annotations

import json
import sys
from bisect import bisect_left
from collections.abc import Iterable
from json.encoder import encode_basestring
from typing import Any, Final

Value = Any  # the checker knows which kind, mypy cannot
Row = tuple[Value, ...]

INT_MIN, INT_MAX = -(2**63), 2**63 - 1
FLOAT_MAX = sys.float_info.max
MAX_TEXT = 4_000_000
MAX_BYTES = 1_000_000  # of a list, map or record, as JSON without spaces or escapes
MAX_LEVELS = 32  # a type fixes how deep its values go, so the checker holds this one
SECOND = 1_000_000
MAX_SECONDS = 4e12  # keeps the sum of two times, in microseconds, within 64 bits

TOO_LARGE = f"a value may have at most {MAX_BYTES:,} bytes"


class Fault(Exception):
    """A failure while running; its text is the reason."""


class NoneValue:
    """`none`. There is one, `NONE`."""

    __slots__ = ()

    def __lt__(self, other: object) -> bool:
        return other is not self

    def __le__(self, other: object) -> bool:
        return True

    def __gt__(self, other: object) -> bool:
        return False

    def __ge__(self, other: object) -> bool:
        return other is self

    def __repr__(self) -> str:
        return "none"

    def __reduce__(self) -> str:
        return "NONE"


NONE: Final = NoneValue()


class Structured:
    """The `parts` of a list; or those of a map or record, with their `keys`.

    Making one of more than `MAX_BYTES` raises a Fault. The hash is kept, so a large value
    costs no more than a small one to look up again.
    """

    __slots__ = ("_hash", "keys", "parts", "size")

    def __init__(self, keys: tuple[str, ...], parts: Row, size: int = 0) -> None:
        if not size:
            size = (len(parts) or 1) + 1 + len(keys) + _size_of(keys) + _size_of(parts)
        if size > MAX_BYTES:
            raise Fault(TOO_LARGE)
        self.keys = keys
        self.parts = parts
        self.size = size
        self._hash = 0

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash((self.keys, self.parts)) or 1
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Structured)
            and self.size == other.size
            and self.parts == other.parts
            and self.keys == other.keys
        )

    def _order(self) -> Row:
        return self.parts

    def __lt__(self, other: object) -> bool:
        return isinstance(other, Structured) and self._order() < other._order()

    def __le__(self, other: object) -> bool:
        return isinstance(other, Structured) and self._order() <= other._order()

    def __gt__(self, other: object) -> bool:
        return not self <= other

    def __ge__(self, other: object) -> bool:
        return not self < other

    def __repr__(self) -> str:
        return show(self)


class ListValue(Structured):
    __slots__ = ()

    def __init__(self, parts: Row, size: int = 0) -> None:
        super().__init__((), parts, size)

    def __reduce__(self) -> tuple[Any, ...]:
        return ListValue, (self.parts,)  # the kept hash is right only in this process


class MapValue(Structured):
    """Its keys are in ascending order."""

    __slots__ = ()

    def _order(self) -> Row:
        return tuple(zip(self.keys, self.parts, strict=True))

    def get(self, key: str) -> Value | None:
        place = bisect_left(self.keys, key)
        return self.parts[place] if place < len(self.keys) and self.keys[place] == key else None

    def __reduce__(self) -> tuple[Any, ...]:
        return MapValue, (self.keys, self.parts)


class RecordValue(Structured):
    """Its keys are the names of all its fields, in the order of their declaration."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordValue, (self.keys, self.parts)


def map_of(entries: Iterable[tuple[str, Value]]) -> MapValue:
    """Of two entries with one key, the later stands."""
    found = dict(entries)
    keys = tuple(sorted(found))
    return MapValue(keys, tuple([found[key] for key in keys]))


def size_of(value: Value) -> int:
    if type(value) is str:
        return 2 + (len(value) if value.isascii() else len(value.encode("utf-8", "replace")))
    return value.size if isinstance(value, Structured) else len(repr(value))


def _size_of(values: Row) -> int:
    return sum(map(size_of, values))


def show(value: Value) -> str:
    """The value as in JSON, except that a Float always has a point. None is `_`."""
    kind = type(value)
    if kind is int:
        return str(value)
    if kind is float:
        text = repr(value)
        return text if "." in text else text.replace("e+", ".0e+").replace("e-", ".0e-")
    if kind is ListValue:
        return f"[{', '.join(map(show, value.parts))}]"
    if kind is RecordValue or kind is MapValue:
        entries = zip(value.keys, value.parts, strict=True)
        return "{" + ", ".join([f"{show(key)}: {show(part)}" for key, part in entries]) + "}"
    if value is NONE:
        return "null"
    if kind is str:
        return encode_basestring(value)
    return "_" if value is None else json.dumps(value, ensure_ascii=False, default=to_python)


def show_term(name: str, args: Row) -> str:
    return f"{name}({', '.join(map(show, args))})" if args else name


def plain(value: Value) -> str:
    """The value as it reads inside a string."""
    return value if type(value) is str else show(value)


def to_python(value: Value) -> Any:
    """The value as new dicts and lists, with None for `none`.

    It also looks inside a row, and inside Python's own lists and dicts.
    """
    kind = type(value)
    if kind is str or kind is int or kind is float:
        return value
    if kind is tuple or kind is list:
        return kind([to_python(part) for part in value])
    if isinstance(value, dict):
        return {key: to_python(part) for key, part in value.items()}
    if kind is ListValue:
        return [to_python(part) for part in value.parts]
    if kind is RecordValue or kind is MapValue:
        return dict(zip(value.keys, map(to_python, value.parts), strict=True))
    return None if value is NONE else value


def micros(seconds: float) -> int:
    if abs(seconds) > MAX_SECONDS:
        raise Fault(f"{show(seconds)} seconds is beyond the clock's range")
    return round(seconds * SECOND)


def clean_text(text: str) -> str:
    """The text with lone surrogates, which no journal can store, replaced."""
    return text.encode("utf-8", "replace").decode("utf-8")
