"""Inputs as text: events files, JSON Lines and plant logs; reading, writing and playing them."""

from typing import TYPE_CHECKING

from bdi.support.lazy import exports

if TYPE_CHECKING:
    from bdi.hosts.player import Player
    from bdi.storage.events.entries import Entry, Expect, ExpectFailed
    from bdi.storage.events.lines import parse_line
    from bdi.storage.events.reader import EventsFile, LineReader
    from bdi.storage.events.times import format_time, parse_time
    from bdi.storage.events.writer import format_entry, write_events
else:
    __getattr__ = exports(
        __name__,
        {
            "bdi.storage.events.entries": "Entry Expect ExpectFailed",
            "bdi.storage.events.lines": "parse_line",
            "bdi.hosts.player": "Player",
            "bdi.storage.events.reader": "EventsFile LineReader",
            "bdi.storage.events.times": "format_time parse_time",
            "bdi.storage.events.writer": "format_entry write_events",
        },
    )

__all__ = [
    "Entry", "EventsFile", "Expect", "ExpectFailed", "LineReader", "Player", "format_entry",
    "format_time", "parse_line", "parse_time", "write_events",
]  # fmt: skip
