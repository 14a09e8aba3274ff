"""The routes that change something. Each input is signed with the token's owner."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Response
from msgspec.structs import replace
from starlette.exceptions import HTTPException

from bdi.commands.server import bodies, roles
from bdi.commands.server.access import RunVisit, Visit, needs
from bdi.commands.server.problems import answer
from bdi.commands.server.reading import records_for, state_for
from bdi.hosts.serving.backend import Forbidden, OutOfDate, Submission
from bdi.protocol.inputs import (
    Cancel,
    Decide,
    Feedback,
    Input,
    InputError,
    Observe,
    Pause,
    Target,
    Unpause,
    Upgrade,
)
from bdi.storage.events.entries import Expect, LineError, located
from bdi.storage.events.lines import parse_line
from bdi.storage.journal.format import calendar_time, digest
from bdi.storage.journal.shared.layout import PendingCall, Principal
from bdi.storage.journal.shared.writing import KeyedRequest
from lang import loader

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])

MAX_LINES = 10_000
_PARSED_AT_ONCE = 8_000  # characters; more go to a thread
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "A repeat of the request with this key changes nothing, and is answered alike.",
}

router = APIRouter()


def _post(
    path: str, model: type = bodies.TakenBody, status: int = 200
) -> Callable[[_Endpoint], _Endpoint]:
    return router.post(
        path, response_model=model, status_code=status, openapi_extra={"parameters": [_KEY]}
    )


def _key(visit: Visit) -> bytes | None:
    """Each person has keys of their own."""
    key, caller = visit.request.headers.get("idempotency-key"), visit.caller
    return sha256(json.dumps([caller.tenant, caller.name, key]).encode()).digest() if key else None


def _signed(given: Input, caller: Principal) -> Input:
    if isinstance(given, Observe):
        if given.source.partition(":")[0] != "human":
            return replace(given, when="") if given.when else given
        return replace(given, source=f"human:{caller.name}", when=calendar_time())
    if "who" in given.__struct_fields__:
        return replace(given, who=caller.name, when=calendar_time())
    return given


async def _submit(
    visit: RunVisit,
    inputs: Sequence[Input],
    lines: Sequence[int] = (),
    permit: Callable[[PendingCall], None] | None = None,
    dry_run: bool = False,
) -> Response:
    request, caller, keyed = visit.request, visit.caller, None
    if (key := _key(visit)) is not None:
        body = json.dumps(await request.json(), sort_keys=True)
        keyed = KeyedRequest(key[:16], digest(f"{request.scope['path']!a} {body}".encode()))
    signed = [_signed(given, caller) for given in inputs]
    submission = Submission(signed, lines, keyed, permit, dry_run)
    taken = await visit.site.backend.submit(visit.run.id, submission)
    if not (taken.repeated or dry_run):
        visit.site.metrics.inputs.inc(taken.inputs)
    records = await records_for(caller, taken.records)
    headers = {"Idempotent-Replayed": "true"} if taken.repeated else None
    return answer({"records": records, "taken": taken.inputs}, 200, headers)


def _parsed(events: str, caller: Principal) -> dict[int, Input]:
    """By the number of the line."""
    lines = re.split(r"\r\n?|\n", events.removeprefix("\ufeff").rstrip())
    if len(lines) > MAX_LINES:
        raise HTTPException(413, f"a request may have {MAX_LINES:,} lines of events")
    inputs: dict[int, Input] = {}
    for number, line in enumerate(lines, 1):
        try:
            if (entry := parse_line(line)) is None:
                continue
            if isinstance(entry, Expect):
                raise LineError("`expect` is for files; ask /runs/ID/why instead")
            roles.require_input(caller, entry)
            if entry.at:
                raise LineError("a server takes each line now: leave out `at`")
        except Forbidden:
            raise
        except InputError as error:
            raise located(error, "events", number, line) from None
        inputs[number] = entry
    if not inputs:
        raise InputError('there are no events; send lines such as `sense level("north", 3.2)`')
    return inputs


@_post("/runs/{id}/inputs")
async def give_inputs(
    visit: Annotated[RunVisit, needs("input")], body: bodies.InputsBody
) -> Response:
    """Take lines of events now, all or none, and answer once they are on disk."""
    if len(body.events) <= _PARSED_AT_ONCE:
        inputs = _parsed(body.events, visit.caller)
    else:
        inputs = await asyncio.to_thread(_parsed, body.events, visit.caller)
    return await _submit(visit, list(inputs.values()), list(inputs))


@_post("/runs", bodies.RunBody, 201)
async def start_run(visit: Annotated[Visit, needs("start")], body: bodies.StartBody) -> Response:
    """Start a run, and give its state."""
    key = _key(visit)
    run = await visit.site.backend.start(body.agent, visit.caller, key[:16].hex() if key else None)
    return answer(await state_for(visit, run), 201, {"Location": f"/runs/{run.id}"})


async def _decide(
    visit: RunVisit, call: str, approve: bool, body: bodies.DecisionBody, args: Any = None
) -> Response:
    def permit(pending: PendingCall) -> None:
        if body.needs not in (None, pending.needs):
            raise OutOfDate(f"call {pending.id} waits for {pending.needs}, not for {body.needs}")
        if refusal := roles.why_not_decide(visit.caller, visit.run, pending, approve):
            raise Forbidden(refusal)
        if args is not None and visit.caller.role == "user":
            raise Forbidden("a user confirms a call as it is shown, or rejects it")

    to: Target = int(call) if re.fullmatch("[0-9]{1,18}", call) else (call, None)
    edited = tuple(args) if isinstance(args, list) else args
    return await _submit(visit, [Decide(0, to, approve, edited, body.why)], permit=permit)


@_post("/runs/{id}/calls/{call}/approve")
async def approve_call(
    visit: Annotated[RunVisit, needs("decide")], call: str, body: bodies.ApprovalBody
) -> Response:
    """Approve or confirm a pending call, named by its id. A second decision is a 409."""
    return await _decide(visit, call, True, body, body.args)


@_post("/runs/{id}/calls/{call}/reject")
async def reject_call(
    visit: Annotated[RunVisit, needs("decide")], call: str, body: bodies.DecisionBody
) -> Response:
    """Reject a pending call. A second decision is a 409."""
    return await _decide(visit, call, False, body)


@_post("/runs/{id}/pause")
async def pause_run(visit: Annotated[RunVisit, needs("steer")], _: bodies.EmptyBody) -> Response:
    """Suspend every plan, and go safe."""
    return await _submit(visit, [Pause(0)])


@_post("/runs/{id}/unpause")
async def unpause_run(visit: Annotated[RunVisit, needs("steer")], _: bodies.EmptyBody) -> Response:
    """Let a paused run go on."""
    return await _submit(visit, [Unpause(0)])


@_post("/runs/{id}/cancel")
async def cancel_run(
    visit: Annotated[RunVisit, needs("steer")], body: bodies.CancelBody
) -> Response:
    """End the run in order."""
    return await _submit(visit, [Cancel(0, body.reason)])


@_post("/runs/{id}/feedback")
async def rate_run(
    visit: Annotated[RunVisit, needs("rate")], body: bodies.FeedbackBody
) -> Response:
    """Rate a run, also one that has ended."""
    return await _submit(visit, [Feedback(0, body.rating, body.comment, about=body.about)])


@_post("/runs/{id}/upgrade")
async def upgrade_run(
    visit: Annotated[RunVisit, needs("upgrade")], body: bodies.UpgradeBody
) -> Response:
    """Go on under another program, or say why that cannot be."""
    if body.source is None:
        entry, sources, file = await visit.site.backend.program(visit.run.agent)
    else:
        entry, file = "<source>", None
        sources = body.imports | {entry: body.source}
        await asyncio.to_thread(loader.from_sources, entry, sources)
    upgrade = Upgrade(0, entry, sources, file, tuple(body.restart), tuple(body.drop))
    return await _submit(visit, [upgrade], dry_run=body.dry_run)
