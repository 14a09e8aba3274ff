"""Values and their types: what fits where, and how a value is written."""

from __future__ import annotations

import json
import math
import numbers
import sys
from typing import Any, Literal

from msgspec import Struct

Value = Any  # an int, float, bool or str: the checker knows which, mypy cannot
Row = tuple[Value, ...]
Base = Literal["Int", "Float", "Bool", "String", "Chan"]

INT_MIN, INT_MAX = -(2**63), 2**63 - 1
FLOAT_MAX = sys.float_info.max
MAX_TEXT = 4_000_000
SECOND = 1_000_000
MAX_SECONDS = 4e12  # keeps the sum of two times, in microseconds, within 64 bits


class Fault(Exception):
    """A failure while running; its text is the reason."""


class Type(Struct, frozen=True):
    """A base type, narrowed by a range or a set of words. `Chan` has an `element`."""

    base: Base
    low: int | float | None = None
    high: int | float | None = None
    words: tuple[str, ...] | None = None
    element: Type | None = None

    @property
    def narrowed(self) -> bool:
        return self.low is not None or self.words is not None

    def __str__(self) -> str:
        if self.element is not None:
            return f"chan {self.element}"
        if self.words is not None:
            return " | ".join(map(show, self.words))
        if self.low is not None:
            bounds = (show(bound).removesuffix(".0") for bound in (self.low, self.high))
            return f"{self.base} in {'..'.join(bounds)}"
        return self.base


INT, FLOAT, BOOL, STRING = Type("Int"), Type("Float"), Type("Bool"), Type("String")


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


def coerce(value: object, expected: Type, place: str) -> Value:
    """The value as `expected` holds it, or a Fault that names `place`."""
    result = _convert(value, expected.base)
    if (
        result is None
        or (expected.low is not None and not expected.low <= result <= expected.high)
        or (expected.words is not None and result not in expected.words)
    ):
        raise Fault(f"{place} must be {expected}, not {_describe(value)}")
    return result


def _convert(value: Any, base: Base) -> Value | None:
    if type(value) is int and base == "Int":
        return value if INT_MIN <= value <= INT_MAX else None
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        value = value.item()  # simulators hand out NumPy scalars
    if isinstance(value, bool):
        return value if base == "Bool" else None
    if base == "Int" and isinstance(value, numbers.Integral):
        return int(value) if INT_MIN <= int(value) <= INT_MAX else None
    if base == "Float" and isinstance(value, numbers.Real):
        try:
            number = float(value) + 0.0  # -0.0 equals 0.0, so it must also print as it
        except OverflowError:
            return None
        return number if math.isfinite(number) else None
    if base == "String" and isinstance(value, str) and len(value) <= MAX_TEXT:
        return str.__str__(value) if value.isascii() or value == clean_text(value) else None
    return None


def clean_text(text: str) -> str:
    """The text with lone surrogates, which no journal can store, replaced."""
    return text.encode("utf-8", "replace").decode("utf-8")


def _describe(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 128:
        return "a number of more than 64 bits"
    if isinstance(value, str) and len(value) > MAX_TEXT:
        return f"a text of more than {MAX_TEXT:,} characters"
    if not isinstance(value, (int, float, str)):
        return "nothing" if value is None else f"a {type(value).__name__}"
    text = clean_text(show(value))
    return text if len(text) <= 60 else text[:59] + "…"
