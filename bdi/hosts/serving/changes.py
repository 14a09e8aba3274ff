"""Waiting for the next change of a run, or of a tenant's runs."""

from __future__ import annotations

import asyncio
import weakref
from contextlib import suppress


class ChangeEvents:
    """An event is kept only while someone holds it."""

    def __init__(self) -> None:
        self._events = weakref.WeakValueDictionary[str, asyncio.Event]()

    def next(self, name: str) -> asyncio.Event:
        return self._events.setdefault(name, asyncio.Event())

    def awaited(self) -> list[str]:
        return list(self._events)

    def announce(self, name: str) -> None:
        if (event := self._events.pop(name, None)) is not None:
            event.set()


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
