"""The trace as a stream. A reader that is slow never holds the agent up."""

from __future__ import annotations

from collections import deque
from typing import Self

import anyio

from bdi.protocol.record import Record


class Lagged(Exception):
    """The reader fell further behind than its buffer holds. The journal has what it missed."""


class RecordStream:
    """Every record from now until the run stops, for `async for`."""

    def __init__(self, buffer: int) -> None:
        self._size = buffer
        self._records: deque[Record] = deque()
        self._arrival: anyio.Event | None = None
        self._lagged = False
        self._closed = False

    def offer(self, record: Record) -> None:
        if self._closed:
            return
        if len(self._records) < self._size:
            self._records.append(record)
        else:
            self._closed = self._lagged = True
        self._wake()

    def close(self) -> None:
        """Take no more records; those already taken can still be read."""
        self._closed = True
        self._wake()

    def _wake(self) -> None:
        if self._arrival is not None:
            self._arrival.set()
            self._arrival = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Record:
        await anyio.lowlevel.checkpoint_if_cancelled()
        while not self._records:
            if self._lagged:
                raise Lagged(f"more than {self._size:,} records were waiting to be read")
            if self._closed:
                raise StopAsyncIteration
            self._arrival = self._arrival or anyio.Event()
            await self._arrival.wait()
        return self._records.popleft()
