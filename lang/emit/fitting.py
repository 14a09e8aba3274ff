"""Checks rows from outside against their columns, quickly when they already fit."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial

from lang.coercion import coerce
from lang.emit.source import ModuleSource, tuple_of
from lang.ir.processes import Column
from lang.types import BOOL, FLOAT, INT, STRING, OptionalType
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN, MAX_TEXT, NONE, Fault, Row

_CLASSES = {INT: int, FLOAT: float, BOOL: bool, STRING: str}


def fit(name: str, columns: tuple[Column, ...], row: Row, blanks: bool = False) -> Row:
    """The row as the columns hold it, or a Fault. With `blanks`, None stands for any value.

    Optional values may be left out of its end.
    """
    if len(row) < len(columns) and all(
        isinstance(c.type, OptionalType) for c in columns[len(row) :]
    ):
        row = (*row, *[NONE] * (len(columns) - len(row)))
    if len(row) != len(columns):
        wanted = ", ".join(column.name for column in columns)
        count = f"{len(columns)} value{'s' * (len(columns) != 1)} ({wanted})"
        raise Fault(f"{name} takes {count if columns else 'no values'}, not {len(row)}")
    return tuple(
        None if blanks and value is None else coerce(value, c.type, f"{c.name} of {name}")
        for value, c in zip(row, columns, strict=True)
    )


@lru_cache(maxsize=4096)
def fitter(name: str, columns: tuple[Column, ...]) -> Callable[[Row], Row]:
    """`fit` for one relation, with the usual case compiled."""
    if any(column.type.structured for column in columns):
        return partial(fit, name, columns)
    source = ModuleSource()
    names = [source.fresh("v") for _ in columns]
    tests, values = ["True"], []
    for v, column in zip(names, columns, strict=True):
        kind = column.type
        tests.append(f"{v}.__class__ is {source.value(_CLASSES[kind.base])}")
        if kind.words is not None:
            tests.append(f"{v} in {source.value(frozenset(kind.words))}")
        elif kind.base == STRING:
            tests.append(f"{v}.isascii() and len({v}) <= {MAX_TEXT}")
        elif kind.base != BOOL:
            widest = (INT_MIN, INT_MAX) if kind.base == INT else (-FLOAT_MAX, FLOAT_MAX)
            low, high = kind.bounds or widest
            tests.append(f"{source.value(low)} <= {v} <= {source.value(high)}")
        values.append(f"{v} + 0.0" if kind.base == FLOAT else v)
    body = [
        f"if len(row) == {len(columns)}:",
        f" {tuple_of(names)} = row",
        f" if {' and '.join(tests)}: return {tuple_of(values)}",
        f"return {source.value(lambda row: fit(name, columns, row))}(row)",
    ]
    function = source.define(["row"], body)
    result: Callable[[Row], Row] = source.compile().link(lambda *need: None)[function]
    return result
