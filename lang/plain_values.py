"""The quick way into a structured type, for data that is exactly as JSON would give it.

A type is turned once into a function that builds the value and adds up its size. It raises
`NotPlain` for anything else, whether wrong or merely unusual, and `coercion` then goes the slow
way, which accepts more and can say what is wrong.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lang import types
from lang.values import (
    FLOAT_MAX,
    INT_MAX,
    INT_MIN,
    MAX_BYTES,
    MAX_TEXT,
    NONE,
    ListValue,
    MapValue,
    RecordValue,
    Value,
    size_of,
)

Builder = Callable[[Any], tuple[Value, int]]  # gives the value with its size

_KEPT = 1024
_builders: dict[int, tuple[types.Type, Builder]] = {}  # by identity, since a type is slow to hash


class NotPlain(Exception):
    pass


def builder_for(kind: types.Type) -> Builder:
    if id(kind) not in _builders:
        if len(_builders) >= _KEPT:
            _builders.clear()
        found = _builders[id(kind)] = kind, kind.accept(_Builders())
        return found[1]
    return _builders.get(id(kind), (kind, _never))[1]  # another thread may have cleared it


def _never(value: Any) -> tuple[Value, int]:
    raise NotPlain


def _text(value: Any) -> tuple[Value, int]:
    if type(value) is str and len(value) <= MAX_TEXT and value.isascii():
        return value, len(value) + 2
    if type(value) is str and len(value) <= MAX_TEXT and value.isprintable():
        return value, size_of(value)
    raise NotPlain


class _Builders(types.TypeVisitor[Builder]):
    def visit_int(self, kind: types.IntType) -> Builder:
        low, high = kind.limits or (INT_MIN, INT_MAX)

        def build(value: Any) -> tuple[Value, int]:
            if type(value) is not int or not low <= value <= high:
                raise NotPlain
            return value, len(repr(value))

        return build

    def visit_float(self, kind: types.FloatType) -> Builder:
        low, high = kind.limits or (-FLOAT_MAX, FLOAT_MAX)

        def build(value: Any) -> tuple[Value, int]:
            if type(value) not in (float, int) or not low <= value <= high:
                raise NotPlain
            return value + 0.0, len(repr(value + 0.0))

        return build

    def visit_bool(self, kind: types.BoolType) -> Builder:
        return lambda value: (value, size_of(value)) if type(value) is bool else _never(value)

    def visit_string(self, kind: types.StringType) -> Builder:
        if (allowed := kind.allowed) is None:
            return _text
        return lambda value: (_text if type(value) is str and value in allowed else _never)(value)

    def visit_optional(self, kind: types.OptionalType) -> Builder:
        item, nothing = builder_for(kind.item), (NONE, size_of(NONE))
        return lambda value: nothing if value is None else item(value)

    def visit_list(self, kind: types.ListType) -> Builder:
        item = builder_for(kind.item)

        def build(value: Any) -> tuple[Value, int]:
            if type(value) is not list:
                raise NotPlain
            parts, size = [], (len(value) or 1) + 1
            for each in value:
                part, more = item(each)
                if (size := size + more) > MAX_BYTES:
                    raise NotPlain
                parts.append(part)
            return ListValue(tuple(parts), size), size

        return build

    def visit_map(self, kind: types.MapType) -> Builder:
        item = builder_for(kind.item)

        def build(value: Any) -> tuple[Value, int]:
            if type(value) is not dict or (size := (2 * len(value) or 1) + 1) > MAX_BYTES:
                raise NotPlain
            parts = []
            for key in value:
                size += _text(key)[1]
            for key in (keys := tuple(sorted(value))):
                part, more = item(value[key])
                if (size := size + more) > MAX_BYTES:
                    raise NotPlain
                parts.append(part)
            return MapValue(keys, tuple(parts), size), size

        return build

    def visit_record(self, kind: types.RecordType) -> Builder:
        names, fields = kind.names, [(each.name, builder_for(each.type)) for each in kind.fields]
        frame = (2 * len(names) or 1) + 1 + sum(map(size_of, names))

        def build(value: Any) -> tuple[Value, int]:
            if type(value) is not dict:
                raise NotPlain
            parts, size = [], frame
            for name, field in fields:
                part, more = field(value.get(name))
                if (size := size + more) > MAX_BYTES:
                    raise NotPlain
                parts.append(part)
            return RecordValue(names, tuple(parts), size), size

        return build

    def visit_nothing(self, kind: types.NothingType) -> Builder:
        return _never

    def visit_channel(self, kind: types.ChannelType) -> Builder:
        return _never
