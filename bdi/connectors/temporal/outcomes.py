"""What became of an attempt, read from the trace, which outlives each turnover of the history."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable

from bdi.hosts.outcome import Outcome, after_record
from bdi.protocol.inputs import InputError
from bdi.protocol.record import Record

_PAUSES = 0.02, 0.5


async def follow_outcome(
    records_from: Callable[[int], Awaitable[list[Record]]], id: int, first: int, seconds: float
) -> Outcome:
    """Reads on from the record `first`, for up to `seconds` while the action is under way."""
    outcome, pause, deadline = None, _PAUSES[0], time.monotonic() + seconds
    while True:
        records = await records_from(first)
        first += len(records)
        for record in records:
            outcome = after_record(record, id, outcome)
        if outcome is None:
            raise InputError(f"no attempt has the id {id!r:.40}")
        if outcome.awaits != "result" or time.monotonic() >= deadline:
            return outcome
        await asyncio.sleep(pause)
        pause = min(2 * pause, _PAUSES[1])
