"""What one call into an agent gave."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from bdi.core.records import Raw, Record
from lang.values import SECOND


class Step(Struct, gc=False):
    """Records are kept raw and wrapped only when read, so an unread step costs next to nothing."""

    raw: list[Raw]
    now: int
    wake: int | None
    deliberated: bool
    ended: bool

    @property
    def at(self) -> float:
        return self.now / SECOND

    @property
    def next_wake(self) -> float | None:
        """The time of the next timer, in seconds."""
        return None if self.wake is None else self.wake / SECOND

    @property
    def records(self) -> list[Record]:
        return list(map(Record, self.raw))

    @property
    def outputs(self) -> list[tuple[str, Any]]:
        """Each (name, value) that was sent, in order."""
        return [output_of(raw) for raw in self.raw if raw[0] == "output"]

    def __repr__(self) -> str:
        return f"<Step at {self.at:g}: {len(self.raw)} records, outputs {self.outputs}>"


def output_of(raw: Raw) -> tuple[str, Any]:
    return f"{raw[3]}.{raw[4]}" if raw[3] else raw[4], raw[5]
