"""Inputs as text: events files, JSON Lines and plant logs; reading, writing and playing them."""

from typing import TYPE_CHECKING

from bdi.lazy import exports

if TYPE_CHECKING:
    from bdi.events.entries import Entry, Expect, ExpectFailed
    from bdi.events.lines import parse_line
    from bdi.events.player import Player
    from bdi.events.reader import EventsFile, LineReader
    from bdi.events.times import format_time, parse_time
    from bdi.events.writer import format_entry, write_events
else:
    __getattr__ = exports(
        __name__,
        {
            "bdi.events.entries": "Entry Expect ExpectFailed",
            "bdi.events.lines": "parse_line",
            "bdi.events.player": "Player",
            "bdi.events.reader": "EventsFile LineReader",
            "bdi.events.times": "format_time parse_time",
            "bdi.events.writer": "format_entry write_events",
        },
    )

__all__ = [
    "Entry", "EventsFile", "Expect", "ExpectFailed", "LineReader", "Player", "format_entry",
    "format_time", "parse_line", "parse_time", "write_events",
]  # fmt: skip
