"""Values: their limits, and how one is written."""

from __future__ import annotations

import json
import sys
from typing import Any

Value = Any  # an int, float, bool or str: the checker knows which, mypy cannot
Row = tuple[Value, ...]

INT_MIN, INT_MAX = -(2**63), 2**63 - 1
FLOAT_MAX = sys.float_info.max
MAX_TEXT = 4_000_000
SECOND = 1_000_000
MAX_SECONDS = 4e12  # keeps the sum of two times, in microseconds, within 64 bits


class Fault(Exception):
    """A failure while running; its text is the reason."""


def show(value: Value) -> str:
    """The value as in JSON, except that a Float always has a point. None is `_`."""
    kind = type(value)
    if kind is int:
        return str(value)
    if kind is float:
        text = repr(value)
        return text if "." in text else text.replace("e+", ".0e+").replace("e-", ".0e-")
    return "_" if value is None else json.dumps(value, ensure_ascii=False)


def show_term(name: str, args: Row) -> str:
    return f"{name}({', '.join(map(show, args))})" if args else name


def plain(value: Value) -> str:
    """The value as it reads inside a string."""
    return value if type(value) is str else show(value)


def micros(seconds: float) -> int:
    if abs(seconds) > MAX_SECONDS:
        raise Fault(f"{show(seconds)} seconds is beyond the clock's range")
    return round(seconds * SECOND)


def clean_text(text: str) -> str:
    """The text with lone surrogates, which no journal can store, replaced."""
    return text.encode("utf-8", "replace").decode("utf-8")
