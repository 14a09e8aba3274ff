"""The console's page, and the streams that keep it up to date.

A stream is lines of JSON. An empty object is a heartbeat, by whose absence the page knows that it
has lost the server. Nothing is queued for a slow reader: each line is made when the one before has
been sent, from the journal as it then is.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, TypeVar

import anyio
from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.exceptions import HTTPException

from bdi.commands.server.access import RunVisit, Visit, needs
from bdi.commands.server.entrance import Bearer
from bdi.commands.server.problems import encode_json
from bdi.hosts.serving.backend import Overloaded, WatchableBackend
from bdi.hosts.serving.pool import PASSING
from bdi.storage.events.times import parse_time
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.reader import Journal
from bdi.tools.view.document import render_console
from bdi.tools.view.following import STEPS, Follower, around, step_at
from bdi.tools.why.explainer import Explainer

T = TypeVar("T")
Follow = Annotated[bool, Query(description="Keep the answer open, and add a line for each change.")]

MAX_WATCHERS = 32  # streams of one token; each of a run has a copy of that run
HEARTBEAT_SECONDS = 1.0
_GAP_SECONDS = 0.04  # between two lines
_IDLE_SECONDS = 10.0  # between looks at a run in which nothing has happened
_NO_RECORD = 2**62
_LINES = "application/x-ndjson"
_STREAM: dict[int | str, Any] = {200: {"content": {_LINES: {}}}}
_FOLLOWING = anyio.CapacityLimiter(4)
_REPLAYING = anyio.CapacityLimiter(2)  # apart, so that one who begins holds up none who follows

router = APIRouter()


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def get_page() -> Response:
    headers = {
        "Content-Security-Policy": "frame-ancestors 'none'",  # a page's own policy cannot say this
        "Referrer-Policy": "no-referrer",
    }
    return HTMLResponse(render_console(), headers=headers)


@router.get("/changes", response_class=Response, responses=_STREAM)
async def get_changes(visit: Annotated[Visit, needs("follow")], follow: Follow = False) -> Response:
    """For the console: a line whenever the lists of runs and of pending calls may have changed."""
    return _stream(visit, _changes(visit), follow)


@router.get("/runs/{id}/recording", response_class=Response, responses=_STREAM)
async def get_recording(
    visit: Annotated[RunVisit, needs("read")], follow: Follow = False
) -> Response:
    """For the console: the run's latest steps as its page draws them. The form may change."""
    return _stream(visit, _parts(visit), follow)


@router.get("/runs/{id}/recording/past", response_model=dict[str, Any])
async def get_past(
    visit: Annotated[RunVisit, needs("read")],
    at: Annotated[str | None, Query(description="A time, as in 90min.")] = None,
    cycle: Annotated[int | None, Query(ge=0)] = None,
) -> Response:
    """For the console: the steps around that time or cycle. The form may change."""
    moment = None if at is None else parse_time(at)

    def record(journal: Journal) -> bytes:
        return encode_json(around(journal, Explainer, step_at(journal, moment, cycle)))

    return Response(await _read_whole(visit, record, _REPLAYING), media_type="application/json")


async def _changes(visit: Visit) -> AsyncGenerator[bytes]:
    backend = visit.site.backend
    while True:
        change = asyncio.Event()
        if isinstance(backend, WatchableBackend):
            change = backend.next_change(visit.caller.tenant)
        yield b'{"changed":true}'
        await change.wait()


async def _parts(visit: RunVisit) -> AsyncGenerator[bytes]:
    """A step that made no record, taken just as the journal is read, comes a heartbeat late."""
    records, follower = partial(visit.site.backend.records, visit.run.id), None

    def advance(journal: Journal) -> tuple[bytes | None, bool]:
        nonlocal follower
        if follower is None:
            follower = Follower(journal, Explainer, journal.head.steps - STEPS)
        elif follower.step == journal.head.steps:
            return None, False
        part, is_behind = follower.advance(journal, 2 * STEPS), follower.step < journal.head.steps
        return encode_json(part | {"behind": is_behind}), is_behind

    while True:
        page = await records(_NO_RECORD, 1)
        line, is_behind = await _read_recent(visit, advance, follower)
        if line:
            yield line
        if page.ended and not is_behind:  # `records` would not wait, yet feedback may come
            await asyncio.sleep(_IDLE_SECONDS)
        elif not is_behind:
            await records(page.total, 1, HEARTBEAT_SECONDS if line else _IDLE_SECONDS)


async def _read_recent(
    visit: RunVisit, read: Callable[[Journal], T], follower: Follower | None
) -> T:
    backend, limiter = visit.site.backend, _FOLLOWING if follower else _REPLAYING
    if isinstance(backend, WatchableBackend):
        after = follower.step if follower else None
        opened = partial(backend.recent_journal, visit.run.id, STEPS, after)
        try:
            return await _in_thread(opened, read, limiter)
        except JournalError as error:
            if follower or error.problem in PASSING:  # else its snapshot is of another version
                raise
    return await _read_whole(visit, read, limiter)


async def _read_whole(
    visit: RunVisit, read: Callable[[Journal], T], limiter: anyio.CapacityLimiter
) -> T:
    async with visit.site.backend.journal(visit.run.id) as path:
        return await _in_thread(partial(Journal, path), read, limiter)


async def _in_thread(
    opened: Callable[[], Journal], read: Callable[[Journal], T], limiter: anyio.CapacityLimiter
) -> T:
    def work() -> T:
        with opened() as journal:
            return read(journal)

    return await anyio.to_thread.run_sync(work, limiter=limiter)


def _stream(visit: Visit, lines: AsyncGenerator[bytes], follow: bool) -> Response:
    bearer: Bearer = visit.request.scope["bearer"]
    if bearer.watchers >= MAX_WATCHERS:
        raise Overloaded(f"a token may have {MAX_WATCHERS} screens of the console open")
    headers = {"X-Accel-Buffering": "no"}  # or nginx would hold the lines back
    return StreamingResponse(_with_heartbeat(visit, bearer, lines, follow), 200, headers, _LINES)


async def _with_heartbeat(
    visit: Visit, bearer: Bearer, lines: AsyncGenerator[bytes], follow: bool
) -> AsyncIterator[bytes]:
    """It ends with the token, the store or the server."""
    closing = asyncio.ensure_future(visit.site.closing.wait())
    coming = asyncio.ensure_future(anext(lines))
    bearer.watchers += 1
    try:
        with visit.site.metrics.streams.track_inprogress(), suppress(HTTPException):
            while not closing.done():
                waits = coming, closing
                await asyncio.wait(waits, timeout=HEARTBEAT_SECONDS, return_when="FIRST_COMPLETED")
                await bearer.owner()
                if not coming.done():
                    yield b"{}\n"
                    continue
                yield coming.result() + b"\n"
                if not follow:
                    return
                await asyncio.sleep(_GAP_SECONDS)
                coming = asyncio.ensure_future(anext(lines))
    except JournalError as error:
        if error.problem not in (*PASSING, "compacted"):  # for those the page comes back
            yield encode_json({"problem": error.message}) + b"\n"
    finally:
        bearer.watchers -= 1
        closing.cancel()
        coming.cancel()
