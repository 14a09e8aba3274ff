"""Relations that the runtime computes. Nobody asserts their facts, and no law derives them."""

from __future__ import annotations

from msgspec import Struct

FUNCTIONS = ("mean", "min", "max", "rate", "integral")
CLOCK, DATE = "clock", "date"


class Window(Struct, frozen=True):
    """`function of source over seconds`. Both have one `latest` column, and equal keys."""

    function: str
    source: str
    seconds: float


class TimeZone(Struct, frozen=True):
    """Of `clock` or `date`."""

    name: str
