"""Fitting a value to a type: from outside the program, or into a range or a set of words.

The type leads the way down, so no depth or circle in a host's data can make this recurse further
than the type goes. Sizes are added up on the way, and too large a value is refused at the limit.
"""

from __future__ import annotations

import enum
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from lang.plain_values import NotPlain, builder_for
from lang.types import (
    STRING,
    BoolType,
    FloatType,
    IntType,
    ListType,
    MapType,
    OptionalType,
    RecordType,
    StringType,
    Type,
    required,
)
from lang.values import (
    INT_MAX,
    INT_MIN,
    MAX_BYTES,
    MAX_TEXT,
    NONE,
    TOO_LARGE,
    Fault,
    ListValue,
    MapValue,
    RecordValue,
    Structured,
    Value,
    clean_text,
    map_of,
    show,
)

_EXACT_FLOATS = 2**53
_ABSENT = object()


class NamedFields(dict[str, Any]):
    """The fields of a record as an events file writes one, with the name that it was given."""

    record = ""


def coerce(value: object, expected: Type, place: str, quoted: Callable[[str], str] = str) -> Value:
    """The value as `expected` holds it, or a Fault that names `place` and the path within it.

    A record's unknown fields are dropped. A wrong text passes through `quoted` to be shown.
    """
    if type(value) is dict or type(value) is list:
        try:
            return builder_for(expected)(value)[0]
        except NotPlain:
            pass
    result = _scalar(value, expected)
    return _Fitting(place, quoted).value(value, expected, ()) if result is None else result


def coerce_answer(value: object, expected: Type, place: str) -> Value:
    """As `coerce`, for a model's JSON: an unknown field is a Fault, and ranges go unchecked."""
    return _Fitting(place, str, from_model=True).value(value, expected, ())


_Path = tuple[Any, ...]  # empty, or the path so far with one more field, position or [key]


class _Fitting:
    def __init__(self, place: str, quoted: Callable[[str], str], from_model: bool = False) -> None:
        self._place, self._quoted, self._from_model = place, quoted, from_model
        self._bytes = 0  # no more than the whole will have

    def value(self, value: Any, expected: Type, path: _Path) -> Value:
        kind, result = required(expected), None
        if value is None or value is NONE:
            result = None if kind is expected else NONE
        elif isinstance(kind, RecordType):
            result = self._record(value, kind, path)
        elif isinstance(kind, ListType):
            result = self._list(value, kind.item, path)
        elif isinstance(kind, MapType):
            result = self._map(value, kind.item, path)
        else:
            result = self._scalar(value, kind)
            if path and type(result) is str:
                self._count(len(result))
        if result is None:
            shown = expected.base if self._from_model and expected.bounds else expected
            if isinstance(value, str) and len(value) <= MAX_TEXT:
                value = self._quoted(str.__str__(value))
            raise Fault(f"{self._where(path)} must be {shown}, not {_describe(value)}")
        return result

    def _scalar(self, value: Any, kind: Type) -> Value | None:
        if self._from_model and kind.words is None:
            kind = kind.base
            whole = isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT_FLOATS
            if whole and isinstance(kind, IntType):
                value = int(value)  # JSON has only one kind of number
        result = _scalar(value, kind)
        if result is None and isinstance(value, enum.Enum):
            return _scalar(value.value, kind)
        return result

    def _list(self, value: Any, item: Type, path: _Path) -> Value | None:
        if isinstance(value, ListValue):
            value = value.parts
        elif isinstance(value, (str, bytes, bytearray)) or not (
            isinstance(value, Sequence) or bool(getattr(value, "ndim", None))
        ):
            return None
        self._count(2 * len(value))
        parts = tuple([self.value(part, item, (path, i)) for i, part in enumerate(value)])
        return self._made(ListValue, parts)

    def _map(self, value: Any, item: Type, path: _Path) -> Value | None:
        if isinstance(value, MapValue):
            value = dict(zip(value.keys, value.parts, strict=True))
        elif not isinstance(value, Mapping) or isinstance(value, NamedFields):
            return None
        self._count(4 * len(value))
        entries = []
        for given, part in value.items():
            key = _scalar(given, STRING)
            if key is None:
                raise Fault(f"a key of {self._where(path)} must be String, not {_describe(given)}")
            self._count(len(key))
            entries.append((key, self.value(part, item, (path, [key]))))
        return self._made(map_of, entries)

    def _record(self, value: Any, kind: RecordType, path: _Path) -> Value | None:
        given = _fields_of(value, kind)
        if given is None:
            return None
        if self._from_model or isinstance(given, NamedFields):
            for name in given:
                if name not in kind.names:
                    raise Fault(f"{self._where(path)} has {_unknown(name, kind)}")
        self._count(4 * len(kind.fields))
        parts = []
        for field in kind.fields:
            part = given.get(field.name, _ABSENT)
            if part is _ABSENT and not isinstance(field.type, OptionalType):
                where = self._where((path, field.name))
                raise Fault(f"{where} is missing: it must be {field.type}")
            part = None if part is _ABSENT else part
            parts.append(self.value(part, field.type, (path, field.name)))
        return self._made(RecordValue, kind.names, tuple(parts))

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_BYTES:
            raise Fault(f"{self._place} is too large: {TOO_LARGE}")

    def _made(self, make: Any, *parts: Any) -> Value:
        try:
            return make(*parts)
        except Fault:
            raise Fault(f"{self._place} is too large: {TOO_LARGE}") from None

    def _where(self, path: _Path) -> str:
        text = ""
        while path:
            path, step = path
            if isinstance(step, list):
                step = _describe(step[0])
                text = f"[{step}]{text}"
            else:
                text = f".{step}{text}" if isinstance(step, str) else f"[{step}]{text}"
        name, space, rest = self._place.partition(" ")
        if name == "the" and text:
            return f"{text.removeprefix('.')} in {self._place}"
        return name + text + space + rest  # a place begins with the name of its column or port


def _fields_of(value: Any, kind: RecordType) -> Mapping[str, Any] | None:
    if isinstance(value, NamedFields):
        return value if value.record == kind.name else None
    if isinstance(value, Mapping):
        return value
    if isinstance(value, RecordValue):
        return dict(zip(value.keys, value.parts, strict=True))
    of = type(value)
    if (
        hasattr(of, "__dataclass_fields__")
        or issubclass(of, Struct)
        or hasattr(of, "model_fields")
        or hasattr(of, "_fields")
    ):
        found = {name: getattr(value, name, _ABSENT) for name in kind.names}
        # A method, such as a model's `copy` or a tuple's `count`, is no field.
        return {name: part for name, part in found.items() if not callable(part)}
    return None


def _unknown(name: str, kind: RecordType) -> str:
    from difflib import get_close_matches  # slow to import

    near = get_close_matches(name[:80], kind.names, 1)
    hint = f"did you mean {near[0]}?" if near else f"its fields are {', '.join(kind.names)}"
    return f"the unknown field {_describe(name)}; {hint}"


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
    if value is NONE:
        return "none"
    if isinstance(value, NamedFields):
        return f"a record {value.record}"
    if isinstance(value, Structured):
        return {ListValue: "a list", MapValue: "a map"}.get(type(value), "a record")
    if not isinstance(value, (int, float, str)):
        return "nothing" if value is None else f"a {type(value).__name__}"
    text = clean_text(show(value))
    return text if len(text) <= 60 else text[:59] + "…"
