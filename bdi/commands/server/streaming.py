"""A run's records as server-sent events.

The stream asks for the records after the last one that it sent. So it keeps no queue: a slow
reader only falls behind, and one that comes back with `Last-Event-ID` is served in the same way.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException

from bdi.commands.server import roles
from bdi.commands.server.access import RunVisit
from bdi.commands.server.entrance import Bearer
from bdi.commands.server.problems import encode_json
from bdi.hosts.serving.backend import Overloaded
from bdi.storage.journal.errors import JournalError

MAX_STREAMS = 1_000  # for each token
HEARTBEAT_SECONDS = 5.0
_PAGE = 500


def record_stream(visit: RunVisit, after: int) -> StreamingResponse:
    bearer: Bearer = visit.request.scope["bearer"]
    if bearer.streams >= MAX_STREAMS:
        raise Overloaded(f"a token may have {MAX_STREAMS:,} streams open")
    headers = {"X-Accel-Buffering": "no"}  # or nginx would hold the events back
    return StreamingResponse(_events(visit, bearer, after), 200, headers, "text/event-stream")


async def _events(visit: RunVisit, bearer: Bearer, after: int) -> AsyncIterator[bytes]:
    """It ends with the run, the token, the store or the server."""
    site = visit.site
    closing = asyncio.ensure_future(site.closing.wait())
    bearer.streams += 1
    try:
        with site.metrics.streams.track_inprogress(), suppress(HTTPException, JournalError):
            yield b": open\n\n"
            while True:
                asking = asyncio.ensure_future(
                    site.backend.records(visit.run.id, after, _PAGE, HEARTBEAT_SECONDS)
                )
                try:
                    await asyncio.wait((asking, closing), return_when=asyncio.FIRST_COMPLETED)
                finally:
                    cancelled = asking.cancel()
                if cancelled:
                    return
                page = asking.result()
                await bearer.owner()
                events = [
                    b"id: %d\ndata: %b\n\n" % (number, encode_json(record.as_dict()))
                    for number, record in enumerate(page.records, after + 1)
                    if roles.shown_record(visit.caller, record)
                ]
                after += len(page.records)
                yield b"".join(events) or b": waiting\n\n"
                if closing.done() or (page.ended and after >= page.total):
                    return
    finally:
        bearer.streams -= 1
        closing.cancel()
