"""Records as a host sees them: with dicts, lists and None where the core has its own values."""

from __future__ import annotations

from typing import Any, Self

from bdi.protocol.record import Record
from lang.values import NONE, Structured, to_python


class PlainRecord(Record):
    """Passes for the record that it wraps. Each part that is read is a new copy."""

    __slots__ = ("_record",)
    _record: Record

    def __new__(cls, record: Record) -> Self:
        self = object.__new__(cls)
        self._record = record
        return self

    @property  # type: ignore[misc]
    def __class__(self) -> type[Record]:  # type: ignore[override]
        return type(self._record)

    @property
    def text(self) -> str:
        return self._record.text

    @property
    def raw(self) -> tuple[Any, ...]:
        return tuple(to_python(self._record.raw))

    def __getattr__(self, name: str) -> Any:
        return to_python(getattr(self._record, name))

    def __eq__(self, other: object) -> bool:
        return self._record == (other._record if type(other) is PlainRecord else other)

    def __hash__(self) -> int:
        return hash(self._record)

    def __reduce__(self) -> tuple[Any, ...]:
        return plain_record, (self._record,)


def plain_record(record: Record) -> Record:
    """The record itself, unless it holds a structured value."""
    return PlainRecord(record) if _holds_structure(record.raw) else record


def _holds_structure(part: Any) -> bool:
    if type(part) is tuple:
        return any(map(_holds_structure, part))
    return part is NONE or isinstance(part, Structured)
