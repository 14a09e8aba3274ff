"""Typed columns as a JSON object: its schema, its sketch for the model, and its reading.

The schema is written out here because it is part of the trace, which must not change with
a library's version. It never holds a numeric range: a server that enforces one turns 250
into 25, which then passes. Ranges are checked afterwards.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from experts.judging.extraction import Malformed
from lang.coercion import coerce
from lang.ir.processes import Column
from lang.types import BOOL, FLOAT, INT, Type
from lang.values import Fault, Row, Value, clean_text, show

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
_JSON_TYPES = {INT: "integer", FLOAT: "number", BOOL: "boolean"}
_EXACT_FLOATS = 2**53


def object_schema(properties: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def word_schema(*words: str) -> Schema:
    return {"type": "string", "enum": list(words)}


def any_of(schemas: Sequence[Schema]) -> Schema:
    return schemas[0] if len(schemas) == 1 else {"anyOf": list(schemas)}


def columns_schema(columns: Iterable[Column]) -> Schema:
    return object_schema({column.name: _type_schema(column.type) for column in columns})


def _type_schema(kind: Type) -> Schema:
    return (
        word_schema(*kind.words) if kind.words else {"type": _JSON_TYPES.get(kind.base, "string")}
    )


def sketch(columns: Iterable[Column]) -> str:
    return "{" + ", ".join(f"{show(column.name)}: <{column.type}>" for column in columns) + "}"


def read_columns(columns: Sequence[Column], data: object, place: str) -> Row:
    """The values of a JSON object, in the columns' order. Ranges are left unchecked."""
    if not isinstance(data, dict):
        raise Malformed(f"{place} must be an object like {sketch(columns)}")
    refuse_other_keys(data, [column.name for column in columns], place)
    for column in columns:
        if column.name not in data:
            raise Malformed(f"{place} lacks {show(column.name)}")
    return tuple([_read_value(data[c.name], c.type, f"{c.name} in {place}") for c in columns])


def read_arguments(columns: Sequence[Column], data: object, place: str) -> Row:
    """As `read_columns`, but arguments may also be listed in order, or left out if none."""
    if isinstance(data, list) and len(data) == len(columns):
        data = {column.name: value for column, value in zip(columns, data, strict=True)}
    return read_columns(columns, {} if data is None else data, place)


def _read_value(value: object, kind: Type, place: str) -> Value:
    whole = isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT_FLOATS
    if kind.base == INT and whole:
        value = int(value)  # type: ignore[call-overload]  # JSON has only one kind of number
    try:
        return coerce(value, kind if kind.words else kind.base, place)
    except Fault as fault:
        raise Malformed(str(fault)) from None


def refuse_other_keys(data: dict[str, Any], keys: Sequence[str], place: str) -> None:
    for key in data:
        if key not in keys:
            known = f"its keys are {', '.join(map(show, keys))}" if keys else "it takes none"
            raise Malformed(f"{place} has the unknown key {show(clip(key, 60))}; {known}")


def out_of_range(columns: Sequence[Column], row: Row, place: str) -> list[str]:
    """A reason for each value that its column's type does not allow."""
    reasons = []
    for column, value in zip(columns, row, strict=True):
        if column.type.narrowed:
            try:
                coerce(value, column.type, f"{column.name} in {place}")
            except Fault as fault:
                reasons.append(str(fault))
    return reasons


def clip(text: str, length: int) -> str:
    """A model's text, made short enough and fit to be stored."""
    return clean_text(text if len(text) <= length else text[: length - 1] + "…")
