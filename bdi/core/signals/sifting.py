"""Sorts the readings of a scan into the good and the bad. It needs no run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bdi.protocol.inputs import BadReading, Fact, InputError
from lang.emit.fitting import fit
from lang.ir.agents import RelationSchema
from lang.types import OptionalType
from lang.values import Fault, Row, clean_text

MAX_REASON = 300  # characters; a failed sensor may give one at every scan

FindBelief = Callable[[object], tuple[str, RelationSchema]]


def sift(
    readings: Iterable[Fact],
    fitters: Mapping[str, Callable[[Row], Fact]],
    fact: Callable[[Any, Row], Fact],
    find: FindBelief,
) -> tuple[list[Fact], list[BadReading]]:
    """A wrong name or number of values is the host's mistake and not a sensor's, so it raises."""
    good, bad = [], []
    for name, row in readings:
        try:
            known = type(name) is str and name in fitters
            good.append(fitters[name](row) if known else fact(name, row))
        except Fault as fault:
            name, relation = find(name)
            columns = relation.columns
            left_out = columns[len(row) :]
            if len(row) > len(columns) or any(type(c.type) is not OptionalType for c in left_out):
                raise
            bad.append((name, _key_of(name, relation, row), reason(str(fault))))
    return good, bad


def reported(name: object, row: Row | None, because: object, find: FindBelief) -> BadReading:
    """A reading that its sender says is bad. Values left out of its end match anything."""
    name, relation = find(name)
    if row is not None:
        columns = relation.columns
        row = fit(name, columns, (*row, *[None] * (len(columns) - len(row))), blanks=True)
    return name, row, reason(because)


def reason(because: object) -> str:
    if not isinstance(because, str):
        raise InputError(f"why a reading is bad must be a string, not a {type(because).__name__}")
    return clean_text(because[:MAX_REASON])


def _key_of(name: str, relation: RelationSchema, row: Row) -> Row | None:
    """What the reading would have replaced; None if even its key is bad."""
    columns = relation.columns
    keys = [i for i, column in enumerate(columns) if not column.latest]
    try:
        fitted = fit(name, tuple(columns[i] for i in keys), tuple(row[i] for i in keys))
    except (Fault, IndexError):
        return None
    by_place = dict(zip(keys, fitted, strict=True))
    return tuple(map(by_place.get, range(len(columns))))
