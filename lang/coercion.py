"""Fitting a value to a type: from outside the program, or into a range or a set of words."""

from __future__ import annotations

import math
import numbers
from typing import Any

from lang.types import BoolType, FloatType, IntType, StringType, Type
from lang.values import INT_MAX, INT_MIN, MAX_TEXT, Fault, Value, clean_text, show


def coerce(value: object, expected: Type, place: str) -> Value:
    """The value as `expected` holds it, or a Fault that names `place`."""
    result = _scalar(value, expected)
    if result is None:
        raise Fault(f"{place} must be {expected}, not {_describe(value)}")
    return result


def _scalar(value: Any, kind: Type) -> Value | None:
    if type(value) not in (int, float, str) and getattr(value, "shape", None) == ():
        value = value.item() if hasattr(value, "item") else value  # simulators give NumPy scalars
    if isinstance(value, bool):
        return value if isinstance(kind, BoolType) else None
    if isinstance(kind, IntType) and (type(value) is int or isinstance(value, numbers.Integral)):
        low, high = kind.limits or (INT_MIN, INT_MAX)
        return int(value) if low <= int(value) <= high else None
    if isinstance(kind, FloatType) and isinstance(value, numbers.Real):
        try:
            number = float(value) + 0.0  # -0.0 equals 0.0, so it must also print as it
        except OverflowError:
            return None
        fits = kind.limits[0] <= number <= kind.limits[1] if kind.limits else math.isfinite(number)
        return number if fits else None
    if isinstance(kind, StringType) and isinstance(value, str) and len(value) <= MAX_TEXT:
        text = str.__str__(value)
        if kind.allowed is not None:
            return text if text in kind.allowed else None
        return text if text.isascii() or text == clean_text(text) else None
    return None


def _describe(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 128:
        return "a number of more than 64 bits"
    if isinstance(value, str) and len(value) > MAX_TEXT:
        return f"a text of more than {MAX_TEXT:,} characters"
    if not isinstance(value, (int, float, str)):
        return "nothing" if value is None else f"a {type(value).__name__}"
    text = clean_text(show(value))
    return text if len(text) <= 60 else text[:59] + "…"
