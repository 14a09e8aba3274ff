"""The routes that change nothing."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from typing import Annotated, Any, Literal

import anyio
import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from msgspec.structs import asdict
from prometheus_client import CONTENT_TYPE_LATEST

from bdi.commands.server import bodies, roles
from bdi.commands.server.access import NAME, RunVisit, Visit, needs
from bdi.commands.server.problems import answer, encode_json, problem
from bdi.commands.server.streaming import record_stream
from bdi.protocol.record import Record
from bdi.storage.events.times import parse_time
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.shared.layout import Principal, RunEntry, RunFilter, RunStanding
from bdi.tools.why.history import why_in_journal
from lang.values import SECOND

RunStatus = Literal["running", "waiting", "awaiting a person", "paused", "ended"]
Name = Annotated[str | None, Query(pattern=NAME)]
Limit = Annotated[int, Query(ge=1)]

MAX_RUNS, MAX_RECORDS = 1_000, 10_000  # on a page
_LAST_NUMBER = 2**62
_ENCODED_AT_ONCE = 200  # records; more go to a thread
_CHUNK = 2**18
_PROOFS = anyio.CapacityLimiter(4)  # each replays a journal

router = APIRouter()


async def state_for(visit: Visit, run: RunEntry, beliefs: bool = False) -> dict[str, Any]:
    state = await visit.site.backend.state(run.id, beliefs)
    return roles.shown_state(visit.caller, state | {"started_by": run.starter.name})


async def records_for(caller: Principal, records: Sequence[Record]) -> msgspec.Raw:
    def encoded() -> msgspec.Raw:
        shown = (record for record in records if roles.shown_record(caller, record))
        return msgspec.Raw(b"[%b]" % b",".join(encode_json(each.as_dict()) for each in shown))

    return encoded() if len(records) <= _ENCODED_AT_ONCE else await asyncio.to_thread(encoded)


async def _page(
    visit: Visit, limit: int, **tests: Any
) -> tuple[list[tuple[RunEntry, RunStanding]], str | None]:
    caller, limit = visit.caller, min(limit, MAX_RUNS)
    starter = caller.name if caller.role == "user" else None
    found = await visit.site.backend.runs(
        RunFilter(caller.tenant, starter, limit=limit + 1, **tests)
    )
    return found[:limit], found[limit - 1][0].id if len(found) > limit else None


@router.get("/runs", response_model=bodies.RunsBody)
async def list_runs(
    visit: Annotated[Visit, needs("follow")],
    status: RunStatus | None = None,
    agent: Name = None,
    prefix: Annotated[str | None, Query(pattern=NAME, description="The start of an id.")] = None,
    pending: Annotated[bool, Query(description="Only runs with a pending call.")] = False,
    after: Name = None,
    limit: Limit = 100,
) -> Response:
    """The tenant's runs, newest first. A user gets its own."""
    found, next = await _page(
        visit,
        limit,
        status=status,
        agent=agent,
        id_prefix=prefix,
        with_pending=pending,
        after=after,
    )
    runs = []
    for run, standing in found:
        state = {"version": 1, "id": run.id, "agent": run.agent, "created": run.created}
        state |= {"tenant": run.starter.tenant, "started_by": run.starter.name} | asdict(standing)
        del state["due"]
        runs.append(roles.shown_state(visit.caller, state))
    return answer({"runs": runs, "next": next})


@router.get("/runs/{id}", response_model=bodies.RunBody)
async def get_run(visit: Annotated[RunVisit, needs("follow")], beliefs: bool = False) -> Response:
    """The run's state, as `bdi status --json` gives it."""
    return answer(await state_for(visit, visit.run, beliefs))


@router.get("/pending", response_model=bodies.PendingBody)
async def list_pending(
    visit: Annotated[Visit, needs("follow")], after: Name = None, limit: Limit = MAX_RUNS
) -> Response:
    """Every call that this token may decide. `limit` counts runs."""
    found, next = await _page(visit, limit, with_pending=True, after=after)
    pending = [
        {"run": run.id, "agent": run.agent, "created": run.created, "started_by": run.starter.name}
        | asdict(call)
        for run, standing in found
        for call in standing.pending
        if roles.why_not_decide(visit.caller, run, call) is None
    ]
    return answer({"pending": pending, "next": next})


@router.get(
    "/runs/{id}/records",
    response_model=bodies.RecordsBody,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def get_records(
    visit: Annotated[RunVisit, needs("follow")],
    after: Annotated[int, Query(ge=0, le=_LAST_NUMBER)] = 0,
    limit: Limit = 1_000,
    last_event_id: Annotated[int | None, Header(ge=0, le=_LAST_NUMBER)] = None,
) -> Response:
    """The records, numbered from 1: a page, or with `Accept: text/event-stream` a stream."""
    after = after if last_event_id is None else last_event_id
    if "text/event-stream" in visit.request.headers.get("accept", ""):
        return record_stream(visit, after)
    page = await visit.site.backend.records(visit.run.id, after, min(limit, MAX_RECORDS))
    last = after + len(page.records)
    shown = await records_for(visit.caller, page.records)
    return answer({"records": shown, "last": last, "next": last if last < page.total else None})


@router.get("/runs/{id}/why", response_model=dict[str, Any])
async def explain(
    visit: Annotated[RunVisit, needs("read")],
    q: Annotated[str, Query(description="A fact, a goal, a plan or a record.", max_length=10_000)],
    at: Annotated[str | None, Query(description="As of this time, as in 90min.")] = None,
    cycle: Annotated[int | None, Query(ge=0, description="As of the end of this cycle.")] = None,
    agent: Annotated[str | None, Query(description="A member of a system.")] = None,
) -> Response:
    """A proof, as `bdi why --json` gives it."""
    if at is not None and cycle is not None:
        return problem(422, "give at or cycle, not both")
    moment = None if at is None else parse_time(at) / SECOND
    async with visit.site.backend.journal(visit.run.id) as path:
        proof = await anyio.to_thread.run_sync(
            lambda: why_in_journal(path, q, moment, agent, cycle).as_dict(), limiter=_PROOFS
        )
    return answer(proof)


@router.get(
    "/runs/{id}/journal",
    response_class=Response,
    responses={200: {"content": {"application/vnd.sqlite3": {}}}},
)
async def get_journal(visit: Annotated[RunVisit, needs("read")]) -> Response:
    """The journal as a file, for `bdi replay`, `bdi view` and `bdi why`."""
    cleanup = AsyncExitStack()
    path = await cleanup.enter_async_context(visit.site.backend.journal(visit.run.id))

    async def chunks() -> AsyncIterator[bytes]:
        async with cleanup:
            with path.open("rb") as file:
                while chunk := await asyncio.to_thread(file.read, _CHUNK):
                    yield chunk

    name = "".join(c if c.isascii() and c.isalnum() else "-" for c in visit.run.id)
    headers = {
        "Content-Length": str(path.stat().st_size),
        "Content-Disposition": f'attachment; filename="{name}.db"',
    }
    return StreamingResponse(chunks(), 200, headers, "application/vnd.sqlite3")


@router.get("/me", response_model=bodies.CallerBody)
async def get_caller(visit: Annotated[Visit, needs("follow")]) -> Response:
    """Whose the token is, and the agents that this server can start."""
    return answer(asdict(visit.caller) | {"agents": visit.site.backend.agents()})


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(visit: Annotated[Visit, needs("read")]) -> Response:
    """For Prometheus."""
    backend = visit.site.backend
    text = visit.site.metrics.text(await backend.counts(visit.caller.tenant), backend.gauges())
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@router.get("/health", response_model=dict[str, str])
async def get_health(request: Request) -> Response:
    """200 if runs can be served, and otherwise 503. It needs no token."""
    try:
        await request.app.state.site.backend.check()
    except JournalError:
        return problem(503, "the runs cannot be reached")
    return answer({"status": "ready"})
