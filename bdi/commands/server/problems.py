"""Answers as JSON, and every error as an RFC 9457 problem."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from bdi.hosts.serving.backend import Forbidden, NoSuchItem, OutOfDate, Overloaded
from bdi.hosts.serving.pool import PASSING
from bdi.protocol.inputs import InputError
from bdi.storage.journal.errors import JournalError
from lang.diagnostics import ProgramError
from lang.values import clean_text, to_python

encode_json = msgspec.json.Encoder(enc_hook=to_python).encode

_STATUSES: dict[type, int] = {NoSuchItem: 404, Forbidden: 403, OutOfDate: 409, Overloaded: 429}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_MOST_ERRORS = 5

log = logging.getLogger("bdi.server")


def answer(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode_json(body), status, headers, "application/json")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": status, "detail": clean_text(detail)}
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    return Response(encode_json(body), status, headers, "application/problem+json")


def problem_for(error: Exception) -> Response:
    match error:
        case InputError() | ProgramError():
            return problem(_STATUSES.get(type(error), 422), str(error))
        case JournalError() if error.problem in PASSING:
            return problem(503, error.message)
        case JournalError() if error.problem == "compacted":
            return problem(410, error.message)
        case JournalError():
            return problem(500, error.message)
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(422, "; ".join(map(_invalid, error.errors()[:_MOST_ERRORS])))
    log.error("%s", "".join(traceback.format_exception(error)).rstrip())
    return problem(500, "this is a defect in bdi; the server's log has the details")


def _invalid(error: Mapping[str, Any]) -> str:
    where, *path = error["loc"]
    if error["type"] == "json_invalid":
        return f"the body is not JSON: {error['ctx']['error']}, at character {path[0]}"
    if not path and error["type"] in ("model_attributes_type", "model_type", "missing"):
        return "the body must be a JSON object"
    return f"{'.'.join(map(str, path))[:100]} in the {where}: {error['msg']}"


def explain_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return problem_for(error)

    kinds = InputError, ProgramError, JournalError, HTTPException, RequestValidationError, Exception
    for kind in kinds:
        app.add_exception_handler(kind, handle)
