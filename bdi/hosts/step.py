"""What one call into an agent gave."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from bdi.protocol.plain import plain_record
from bdi.protocol.record import Record
from bdi.protocol.records import OutputRecord
from lang.values import SECOND, to_python


class Step(Struct, gc=False):
    """`raw` is `records` with values as the core holds them. Times are in microseconds."""

    raw: list[Record]
    now: int
    wake: int | None
    deliberated: bool
    ended: bool
    structured: bool = True  # whether a record may hold a structured value

    @property
    def at(self) -> float:
        return self.now / SECOND

    @property
    def next_wake(self) -> float | None:
        """The time of the next timer, in seconds."""
        return None if self.wake is None else self.wake / SECOND

    @property
    def records(self) -> list[Record]:
        return list(map(plain_record, self.raw)) if self.structured else self.raw[:]

    @property
    def outputs(self) -> list[tuple[str, Any]]:
        """Each (name, value) that was sent, in order."""
        return [output_of(record) for record in self.raw if type(record) is OutputRecord]

    def __repr__(self) -> str:
        return f"<Step at {self.at:g}: {len(self.raw)} records, outputs {self.outputs}>"


def output_of(record: OutputRecord) -> tuple[str, Any]:
    name = f"{record.agent}.{record.output}" if record.agent else record.output
    return name, to_python(record.value)
