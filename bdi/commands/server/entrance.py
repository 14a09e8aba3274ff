"""What every request passes before its route: origin, token, rate and size, in that order.

It wraps the whole application, so a route that is added later cannot be left open by mistake.
"""

from __future__ import annotations

import asyncio
import ipaddress
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bdi.commands.server.metrics import ServerMetrics
from bdi.commands.server.problems import problem_for
from bdi.hosts.serving.backend import HttpSettings, Overloaded
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.shared.layout import Principal
from bdi.storage.journal.shared.tokens import CACHE_SECONDS, token_hash

MAX_BODY = 2**20
OPEN_PATHS = ("/health", "/")
OPEN_FOLDER = "/console/"  # the page's own files

_HEADERS = ((b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store"))


class Bearer:
    """A token in use: whose it is, as of a recent look, and what is left of its rate."""

    def __init__(self, hash: bytes, settings: HttpSettings) -> None:
        self._hash, self._settings = hash, settings
        self._owner: Principal | None = None
        self._seen = self._counted = -float("inf")
        self._looking = asyncio.Lock()
        self._allowance = 0.0
        self.streams = self.watchers = 0  # of records, and of the console

    async def owner(self) -> Principal:
        asked = time.monotonic()
        if asked - self._seen >= CACHE_SECONDS:
            async with self._looking:
                if asked - self._seen >= CACHE_SECONDS:
                    now = time.monotonic()
                    self._owner = await asyncio.to_thread(self._settings.owner_of, self._hash)
                    self._seen = now
        if self._owner is None:
            raise HTTPException(401, "the token is unknown, or has been revoked")
        return self._owner

    def count_request(self) -> None:
        now, rate = time.monotonic(), self._settings.rate
        self._allowance = min(self._allowance + (now - self._counted) * rate, max(rate, 1.0))
        self._counted = now
        if self._allowance < 1:
            raise Overloaded(f"a token may make {rate:,g} requests a second")
        self._allowance -= 1


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Entrance:
    def __init__(self, app: ASGIApp, settings: HttpSettings, metrics: ServerMetrics) -> None:
        self._app, self._settings, self._metrics = app, settings, metrics
        self._bearers: dict[bytes, Bearer] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                self._metrics.answered(scope, message["status"], time.perf_counter() - began)
            await send(message)

        try:
            headers = dict(scope["headers"])
            self._check_origin(headers)
            path = scope["path"]
            if not (scope["method"] in ("GET", "HEAD") and _is_open(path)):
                scope["bearer"], scope["caller"] = await self._identify(headers)
            if scope["method"] == "POST":
                receive = await _with_body_read(scope, headers, receive)
        except (HTTPException, Overloaded, JournalError) as error:
            await problem_for(error)(scope, receive, sending)
        else:
            await self._app(scope, receive, sending)

    def _check_origin(self, headers: Mapping[bytes, bytes]) -> None:
        if b"origin" not in headers:
            return
        origin = headers[b"origin"].decode("latin-1").lower()
        if any(origin == each.lower().rstrip("/") for each in self._settings.origins):
            return
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if origin in (f"http://{host}", f"https://{host}"):
            try:
                # Any site can point its own name at 127.0.0.1, and so be its own origin there.
                name = urlsplit(origin).hostname or ""
                if is_loopback(name) or not is_loopback(self._settings.bind):
                    return
            except ValueError:
                pass
        raise HTTPException(403, "requests from another origin are refused; see --origin")

    async def _identify(self, headers: Mapping[bytes, bytes]) -> tuple[Bearer, Principal]:
        scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise HTTPException(401, "send `Authorization: Bearer TOKEN`; `bdi token` makes one")
        hash = token_hash(token.strip())
        bearer = self._bearers.get(hash) or Bearer(hash, self._settings)
        caller = await bearer.owner()
        bearer = self._bearers.setdefault(hash, bearer)  # only real tokens are remembered
        bearer.count_request()
        return bearer, caller


def _is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith(OPEN_FOLDER)


async def _with_body_read(
    scope: Scope, headers: Mapping[bytes, bytes], receive: Receive
) -> Receive:
    """Every body is JSON, whatever it is labelled: `curl -d` calls it a form."""
    too_large = HTTPException(413, f"a request's body may have {MAX_BODY:,} bytes")
    if int(headers.get(b"content-length", 0)) > MAX_BODY:
        raise too_large
    body, more = bytearray(), True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise HTTPException(400, "the request was cut short")
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > MAX_BODY:
            raise too_large
    if headers.get(b"content-type") != b"application/json":
        scope["headers"] = [*{**headers, b"content-type": b"application/json"}.items()]
    unread: list[Any] = [{"type": "http.request", "body": bytes(body.strip()) or b"{}"}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
