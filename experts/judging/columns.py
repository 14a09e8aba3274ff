"""Typed columns as a JSON object: its schema, its sketch for the model, and its reading."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from experts.judging.extraction import Malformed
from experts.judging.schemas import Schema, object_schema, type_schema, type_sketch
from lang.coercion import coerce, coerce_answer
from lang.ir.processes import Column
from lang.types import OptionalType, Type
from lang.values import Fault, Row, Value, clean_text, show


def columns_schema(columns: Iterable[Column]) -> Schema:
    return object_schema({column.name: type_schema(column.type) for column in columns})


def sketch(columns: Iterable[Column]) -> str:
    return (
        "{"
        + ", ".join(f"{show(column.name)}: {type_sketch(column.type)}" for column in columns)
        + "}"
    )


def read_columns(columns: Sequence[Column], data: object, place: str) -> Row:
    """The values of a JSON object, in the columns' order. Ranges are left unchecked."""
    if not isinstance(data, dict):
        raise Malformed(f"{place} must be an object like {sketch(columns)}")
    refuse_other_keys(data, [column.name for column in columns], place)
    for column in columns:
        if column.name not in data and not isinstance(column.type, OptionalType):
            raise Malformed(f"{place} lacks {show(column.name)}")
    return tuple([_read_value(data.get(c.name), c.type, f"{c.name} in {place}") for c in columns])


def read_arguments(columns: Sequence[Column], data: object, place: str) -> Row:
    """As `read_columns`, but arguments may also be listed in order, or left out if none."""
    if (
        isinstance(data, list)
        and len(data) <= len(columns)
        and all(isinstance(column.type, OptionalType) for column in columns[len(data) :])
    ):
        data = {column.name: value for column, value in zip(columns, data, strict=False)}
    return read_columns(columns, {} if data is None else data, place)


def _read_value(value: object, kind: Type, place: str) -> Value:
    try:
        return coerce_answer(value, kind, place)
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
        if column.type.narrowed or column.type.structured:
            try:
                coerce(value, column.type, f"{column.name} in {place}")
            except Fault as fault:
                reasons.append(str(fault))
    return reasons


def clip(text: str, length: int) -> str:
    """A model's text, made short enough and fit to be stored."""
    return clean_text(text if len(text) <= length else text[: length - 1] + "…")
