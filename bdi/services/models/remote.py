"""A client under one deadline for each try, with the rule for retries, and no secret let out."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import Future

from msgspec.structs import astuple

from bdi.protocol.inputs import Answer, CallingAnswer
from bdi.services.models.model import Attempt, Model
from bdi.support.redaction import MARK, reason_for, redact
from experts.judging.columns import clip
from experts.judging.extraction import MAX_ANSWER
from experts.judging.requests import Request
from experts.models.background import on_loop
from experts.models.client import Client, Completion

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

    async def _try(self, request: Request, tries: int, pause: float) -> Attempt:
        await asyncio.sleep(pause)
        started = time.monotonic()
        got = await self._complete(request)
        pause = FIRST_PAUSE * 2.0 ** min(tries, MAX_TRIES)
        if got.retry_after is not None:
            pause = max(got.retry_after, 0.0)
        error = " ".join(redact(self._hide(got.error, 1)).split())
        if got.passing and pause > LONGEST_PAUSE:
            error = f"asked to wait {pause:.0f} s; {error}"
        text = got.text and clip(self._hide(got.text, SHORTEST_KEY_IN_AN_ANSWER), MAX_ANSWER + 1)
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
            calls = [
                tuple(self._hide(part, SHORTEST_KEY_IN_AN_ANSWER) for part in call)
                for call in got.calls
            ]
            answer = CallingAnswer(*astuple(answer), tuple(calls), got.reasoning)  # type: ignore[call-arg]
        return Attempt(answer, pause if answer.retry else 0.0)

    async def _complete(self, request: Request) -> Completion:
        deadline = asyncio.timeout(self._timeout)
        try:
            async with deadline:
                return await self._client.complete(request)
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
