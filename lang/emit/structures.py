"""What generated code does to lists, maps, records and optional values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lang.values import (
    MAX_BYTES,
    TOO_LARGE,
    Fault,
    ListValue,
    MapValue,
    RecordValue,
    Row,
    Structured,
    Value,
    map_of,
    show,
)

_NO_KEY, _NO_INDEX = "the map has no key", "there is no index"


def is_missing(fault: Fault) -> bool:
    """Whether it is for an index or a key. A condition keeps only the words of its errors."""
    return str(fault).startswith((_NO_KEY, _NO_INDEX))


def part_at(values: Structured, key: Value) -> Value:
    for part in parts_at(values, key):
        return part
    if isinstance(values, MapValue):
        raise Fault(f"{_NO_KEY} {show(key[:60])}")
    raise Fault(f"{_NO_INDEX} {key} in a list of length {len(values.parts)}")


def parts_at(values: Structured, key: Value) -> Row:
    """The one part at that position or key, or nothing."""
    if isinstance(values, MapValue):
        part = values.get(key)
        return () if part is None else (part,)
    return (values.parts[key],) if 0 <= key < len(values.parts) else ()


def keys_of(values: Structured) -> Sequence[Value]:
    return values.keys if isinstance(values, MapValue) else range(len(values.parts))


def entries_of(values: Structured) -> list[Row]:
    return list(zip(keys_of(values), values.parts, strict=True))


def keys_with(values: Structured, part: Value) -> list[Value]:
    return [key for key, other in entries_of(values) if other == part]


def joined(first: Structured, *rest: Structured) -> Structured:
    """`+`. Of two maps that have one key, the later gives its value."""
    if isinstance(first, MapValue):
        return map_of(entry for each in (first, *rest) for entry in entries_of(each))
    filled = [each for each in (first, *rest) if each.parts]
    if len(filled) < 2:
        return filled[0] if filled else first
    size = sum(each.size - 1 for each in filled) + 1
    if size > MAX_BYTES:
        raise Fault(TOO_LARGE)
    return ListValue(sum([each.parts for each in filled], ()), size)


def changed(record: RecordValue, *changes: tuple[int, Value]) -> RecordValue:
    parts = list(record.parts)
    for place, part in changes:
        parts[place] = part
    return RecordValue(record.keys, tuple(parts))


def gathered(matches: Iterable[Row]) -> ListValue:
    """`list(e | c)`, where `e` is the last of each match."""
    return ListValue(tuple(sorted([match[-1] for match in matches])))
