"""What one call into an agent gave."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from bdi.hosts.outputs import image_of
from bdi.protocol.output_names import FrozenImage, OutputName, of_member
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
    frozen_image: FrozenImage = ({}, {})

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
    def outputs(self) -> list[tuple[OutputName, Any]]:
        """Each (name, value) that was sent, in order."""
        return [output_of(record) for record in self.raw if type(record) is OutputRecord]

    @property
    def image(self) -> dict[OutputName, Any]:
        """Every output's value at the end of the step; an unwritten one has its safe value."""
        return image_of(self.frozen_image)

    def __repr__(self) -> str:
        return f"<Step at {self.at:g}: {len(self.raw)} records, outputs {self.outputs}>"


def output_of(record: OutputRecord) -> tuple[OutputName, Any]:
    return of_member(record.agent, record.output), to_python(record.value)
