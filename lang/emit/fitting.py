"""Checks rows from outside against their columns, quickly when they already fit."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from lang import plain_rows
from lang.coercion import coerce
from lang.emit.source import ModuleSource, between, is_small, tuple_of
from lang.ir.processes import Column
from lang.types import BOOL, FLOAT, INT, STRING, OptionalType
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN, MAX_TEXT, NONE, Fault, Row

_CLASSES = {INT: int, FLOAT: float, BOOL: bool, STRING: str}
_IS_COMPILED = not plain_rows.__file__.endswith((".py", ".pyc"))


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


class Fitter(NamedTuple):
    """`fit` for one relation, with the usual case compiled. Each gives the name and the row."""

    row: Callable[[Row], tuple[str, Row]]
    item: Callable[[Row], tuple[str, Row]]  # for the name followed by the values


@lru_cache(maxsize=4096)
def fitter(name: str, columns: tuple[Column, ...]) -> Fitter:
    def fit_row(row: Row) -> tuple[str, Row]:
        return name, fit(name, columns, row)

    if any(column.type.structured for column in columns):
        return Fitter(fit_row, lambda item: fit_row(item[1:]))
    if _IS_COMPILED:
        rows = plain_rows.PlainRows(name, [column.type for column in columns], fit_row)
        return Fitter(rows.row, rows.item)
    source = ModuleSource()
    names = [source.fresh("v") for _ in columns]
    tests, values = ["True"], []
    for v, column in zip(names, columns, strict=True):
        kind = column.type
        tests.append(f"{source.value(type)}({v}) is {source.value(_CLASSES[kind.base])}")
        if kind.words is not None:
            tests.append(f"{v} in {source.value(frozenset(kind.words))}")
        elif kind.base == STRING:
            tests.append(f"{v}.isascii() and len({v}) <= {MAX_TEXT}")
        elif kind.base != BOOL:
            widest = (INT_MIN, INT_MAX) if kind.base == INT else (-FLOAT_MAX, FLOAT_MAX)
            low, high = kind.bounds or widest
            fits = between(source.value(low), v, source.value(high))
            is_wide = kind.base == INT and kind.bounds is None
            tests.append(f"({is_small(v)} or {fits})" if is_wide else fits)
        values.append(f"{v} + 0.0" if kind.base == FLOAT else v)

    def define(targets: list[str], row: str) -> str:
        body = [
            f"if len(given) == {len(targets)}:",
            f" {tuple_of(targets)} = given",
            f" if {' and '.join(tests)}: return {source.value(name)}, {tuple_of(values)}",
            f"return {source.value(fit_row)}({row})",
        ]
        return source.define(["given"], body)

    of_row, of_item = define(names, "given"), define(["_", *names], "given[1:]")
    functions = source.compile().link(lambda *need: None)
    return Fitter(functions[of_row], functions[of_item])
