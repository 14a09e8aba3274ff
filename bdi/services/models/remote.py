"""A client under one deadline for each try, with the rule for retries, and no secret let out."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager

from msgspec.structs import asdict

from bdi.protocol.inputs import Answer, CallingAnswer
from bdi.services.models.model import Attempt, Model
from bdi.support.redaction import MARK, reason_for, redact
from experts.judging.columns import clip
from experts.judging.extraction import MAX_ANSWER
from experts.judging.requests import Request
from experts.models.background import on_loop
from experts.models.client import Client, Completion, PoolingClient, Show

MAX_TRIES = 3
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
MAX_ERROR = 300
# A stand-in key such as "ollama" is an ordinary word, which an answer may well contain.
SHORTEST_KEY_IN_AN_ANSWER = 12


class RemoteModel(Model):
    def __init__(self, client: Client, timeout: float) -> None:
        self._client, self._timeout = client, timeout
        self._secrets = sorted(filter(None, client.secrets), key=len, reverse=True)

    def begin(self, request: Request, tries: int = 0, pause: float = 0.0) -> Future[Attempt]:
        return on_loop(self._try(request, tries, pause))

    def stream(self, request: Request, tries: int, pause: float, show: Show) -> Future[Attempt]:
        return on_loop(self._try(request, tries, pause, lambda text: show(self._harmless(text))))

    @contextmanager
    def under_load(self) -> Iterator[None]:
        cleanup = AsyncExitStack()
        if isinstance(self._client, PoolingClient):
            on_loop(cleanup.enter_async_context(self._client.under_load())).result()
        try:
            yield
        finally:
            on_loop(cleanup.aclose()).result()

    def _harmless(self, text: str) -> str:
        return clip(self._hide(text, SHORTEST_KEY_IN_AN_ANSWER), MAX_ANSWER + 1)

    async def _try(
        self, request: Request, tries: int, pause: float, show: Show | None = None
    ) -> Attempt:
        await asyncio.sleep(pause)
        started = time.monotonic()
        got = await self._complete(request, show)
        pause = FIRST_PAUSE * 2.0 ** min(tries, MAX_TRIES)
        if got.retry_after is not None:
            pause = max(got.retry_after, 0.0)
        error = " ".join(redact(self._hide(got.error, 1)).split())
        if got.passing and pause > LONGEST_PAUSE:
            error = f"asked to wait {pause:.0f} s; {error}"
        text = got.text and self._harmless(got.text)
        answer = Answer(
            0,
            0,
            text,
            clip(error, MAX_ERROR),
            got.truncated,
            _plausible(got.tokens_in),
            _plausible(got.tokens_out),
            got.cost if 0 <= got.cost < 1e9 else 0.0,
            round(time.monotonic() - started, 3),
            clip(self._client.name, MAX_ERROR),
            retry=got.passing and tries + 1 < MAX_TRIES and pause <= LONGEST_PAUSE,
        )
        if got.calls and text is not None:
            safe = self._harmless
            calls = tuple([(safe(id), safe(name), safe(args)) for id, name, args in got.calls])
            answer = CallingAnswer(**asdict(answer), calls=calls, reasoning=safe(got.reasoning))
        return Attempt(answer, pause if answer.retry else 0.0)

    async def _complete(self, request: Request, show: Show | None) -> Completion:
        deadline = asyncio.timeout(self._timeout)
        try:
            async with deadline:
                return await self._client.complete(request, show)
        except Exception as error:
            if deadline.expired():
                return Completion(error=f"no whole answer within {self._timeout:g} s")
            return Completion(error=reason_for(error))

    def _hide(self, text: str, shortest: int) -> str:
        for secret in self._secrets:
            if len(secret) >= shortest:
                text = text.replace(secret, MARK)
        return text


def _plausible(tokens: int) -> int:
    """A count that a server reports must not give budget back, or overflow the journal."""
    return min(max(int(tokens), 0), 10**12)
