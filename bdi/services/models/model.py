"""A model, as one try at a time. A try never raises: an outage is one of its outcomes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext

from msgspec import Struct
from msgspec.structs import replace

from bdi.protocol.inputs import Answer
from experts.judging.requests import Request


class Attempt(Struct, frozen=True):
    """One try. If its answer asks for a retry, the next should wait `pause` seconds."""

    outcome: Answer
    pause: float = 0.0

    def answer(self, at: int, id: int) -> Answer:
        """The input that tells ask `id` of it, at `at` microseconds."""
        return replace(self.outcome, at=at, to=id)


def failed(error: str, retry: bool = False) -> Attempt:
    return Attempt(Answer(0, 0, error=error, retry=retry))


class Model(ABC):
    @abstractmethod
    def begin(
        self, request: Request, tries: int = 0, pause: float = 0.0
    ) -> Attempt | Future[Attempt]:
        """Start a try after `pause` seconds, without blocking; `tries` have failed before it."""

    def stream(
        self, request: Request, tries: int, pause: float, show: Callable[[str], None]
    ) -> Attempt | Future[Attempt]:
        """As `begin`. A model that can, calls `show` with its reply so far, from any thread."""
        return self.begin(request, tries, pause)

    def under_load(self) -> AbstractContextManager[None]:
        """Be ready for many requests at once, for the length of the block. It sends none."""
        return nullcontext()

    def attempt(self, request: Request, tries: int = 0) -> Attempt:
        begun = self.begin(request, tries)
        return begun if isinstance(begun, Attempt) else begun.result()

    async def attempt_async(self, request: Request, tries: int = 0) -> Attempt:
        from anyio import to_thread

        begun = self.begin(request, tries)
        if isinstance(begun, Attempt):
            return begun
        try:
            return await to_thread.run_sync(begun.result, abandon_on_cancel=True)
        finally:
            begun.cancel()


class NoModel(Model):
    def begin(self, request: Request, tries: int = 0, pause: float = 0.0) -> Attempt:
        return failed("no model is set")
