"""What every client of a model is, and what one try gives."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol, runtime_checkable

from msgspec import Struct

from experts.judging.requests import Request

Show = Callable[[str], None]


class Completion(Struct, frozen=True):
    """The model's raw `text`, or None and an `error`.

    A `passing` failure may be tried again, after `retry_after` seconds if the server said so.
    """

    text: str | None = None
    error: str = ""
    truncated: bool = False
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0.0
    passing: bool = False
    retry_after: float | None = None
    calls: tuple[tuple[str, str, str], ...] = ()  # in a conversation: an id, a name and JSON each
    reasoning: str = ""


class Client(Protocol):
    name: str
    secrets: tuple[str, ...]  # its credentials, which a server may echo

    async def complete(self, request: Request, show: Show | None = None) -> Completion:
        """`show` may be given the reply so far, each time that it has grown."""


@runtime_checkable
class PoolingClient(Protocol):
    def under_load(self) -> AbstractAsyncContextManager[None]:
        """Be ready for many requests at once, for the length of the block. It sends none."""


class SetupError(Exception):
    """A model that cannot be set up; the text says what to do."""
