"""The answers in a journal, as the model of a new run. They are judged afresh."""

from __future__ import annotations

import threading
from collections import deque
from concurrent.futures import Future
from contextlib import AbstractContextManager
from os import PathLike

from msgspec.structs import asdict, replace

from bdi.protocol.conversation_records import RequestedRecord
from bdi.protocol.inputs import Answer, CallingAnswer
from bdi.protocol.model_records import ResponseRecord
from bdi.services.models.choosing import ModelError, resolve
from bdi.services.models.exchanges import Exchange, read_exchanges
from bdi.services.models.model import Attempt, Model, failed
from experts.judging.requests import Request
from lang.values import Row, show_term


def from_journal(path: str | PathLike[str], fallback: object = None) -> Model:
    """A model that gives each answer of the journal once, to the request that it answered.

    A request that is worded differently goes to `fallback`. Without one it gets the next
    answer to the same prompt and arguments.
    """
    exchanges = read_exchanges(path)
    if fallback is None and not any(exchange.responses for exchange in exchanges):
        raise ModelError(f"{path} holds no answers of a model")
    return RecordedModel(exchanges, None if fallback is None else resolve(fallback))


class RecordedModel(Model):
    def __init__(self, exchanges: list[Exchange], fallback: Model | None) -> None:
        self._fallback = fallback
        self._lock = threading.Lock()
        self._unused: dict[int, Attempt] = {}
        self._matches: dict[Row, deque[int]] = {}
        for exchange in exchanges:
            responses = exchange.responses
            for response in responses:
                if response.reply is None and fallback is not None:
                    continue  # an outage is not worth repeating when a model is at hand
                number = len(self._unused)
                self._unused[number] = _again(exchange, response, response is not responses[-1])
                for key in self._keys(exchange.request):
                    self._matches.setdefault(key, deque()).append(number)

    def under_load(self) -> AbstractContextManager[None]:
        return self._fallback.under_load() if self._fallback else super().under_load()

    def _keys(self, request: Request) -> list[Row]:
        exact = request.prompt, request.args, request.messages, _without_reasoning(request)
        return [exact] if self._fallback else [exact, exact[:2]]

    def begin(
        self, request: Request, tries: int = 0, pause: float = 0.0
    ) -> Attempt | Future[Attempt]:
        with self._lock:
            for key in self._keys(request):
                numbers = self._matches.get(key)
                while numbers:
                    if attempt := self._unused.pop(numbers.popleft(), None):
                        return attempt
        if self._fallback:
            return self._fallback.begin(request, tries, pause)
        return failed(f"no recorded answer is left for {show_term(request.prompt, request.args)}")


def _without_reasoning(request: Request) -> Row:
    """No record holds a provider's signed reasoning, so a reused answer has none."""
    return tuple(replace(m, reasoning="") for m in request.chat.messages) if request.chat else ()


def _again(exchange: Exchange, r: ResponseRecord, retry: bool) -> Attempt:
    model = "recorded:" + r.model.removeprefix("recorded:")
    usage = r.tokens_in, r.tokens_out, r.cost, r.seconds
    answer = Answer(0, 0, r.reply, r.error, r.truncated, *usage, model, retry)
    for record in exchange.outcomes if r.reply is not None else ():
        if isinstance(record, RequestedRecord):
            return Attempt(CallingAnswer(**asdict(answer), calls=record.calls))
    return Attempt(answer)
