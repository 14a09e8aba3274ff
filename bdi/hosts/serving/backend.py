"""What the server's routes need from whatever holds the runs.

The routes decide who may do what, and a `Backend` knows nothing of roles or of HTTP. It is only
ever asked about an id that its `find` has given. A refusal is an InputError, or one of the kinds
here; a JournalError means that the runs cannot be reached, or are damaged.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from bdi.protocol.inputs import Input, InputError
from bdi.protocol.record import Record
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.shared.layout import (
    PendingCall,
    Principal,
    RunEntry,
    RunFilter,
    RunStanding,
)
from bdi.storage.journal.shared.writing import KeyedRequest


class NoSuchItem(InputError):
    """No such run, call or agent."""


class Forbidden(InputError):
    """The person may not do that."""


class OutOfDate(InputError):
    """The run has moved on: it has ended, or the call has been decided."""


class Overloaded(InputError):
    """A queue is full, or a rate is exceeded. The same request may be taken later."""


@dataclass(frozen=True, slots=True)
class Submission:
    """Inputs to take now, in order: all of them or none. The backend sets their time.

    A decision comes alone. `permit` is given its call as it then stands, and raises to refuse.
    """

    inputs: Sequence[Input]
    lines: Sequence[int] = ()  # where each input stood, if they were lines of events
    keyed: KeyedRequest | None = None
    permit: Callable[[PendingCall], None] | None = None
    dry_run: bool = False  # of an upgrade


class Taken(NamedTuple):
    """There are fewer `inputs` than were submitted only if one of them ended the run."""

    records: Sequence[Record]
    inputs: int
    repeated: bool = False


class RecordPage(NamedTuple):
    """A run's records are numbered from 1. `total` and `ended` are of the whole run."""

    records: Sequence[Record]
    total: int
    ended: bool


def is_wanted(wanted: RunFilter, run: RunEntry, standing: RunStanding | None = None) -> bool:
    """For a backend with no database to ask. With no `standing`, whether it may be."""
    return (
        run.starter.tenant == wanted.tenant
        and wanted.starter in (None, run.starter.name)
        and wanted.agent in (None, run.agent)
        and run.id.startswith(wanted.id_prefix or "")
        and (standing is None or wanted.status in (None, standing.status))
        and (standing is None or not wanted.with_pending or bool(standing.pending))
    )


class Backend(Protocol):
    async def start(self, agent: str | None, starter: Principal, id: str | None) -> RunEntry:
        """A new run, durable and begun; or the one that already has that `id`."""

    async def find(self, id: str) -> RunEntry | None: ...

    async def runs(self, wanted: RunFilter) -> list[tuple[RunEntry, RunStanding]]: ...

    async def state(self, id: str, beliefs: bool) -> dict[str, Any]:
        """As `bdi status --json`, with `PendingCall`s for `pending`."""

    async def submit(self, id: str, submission: Submission) -> Taken:
        """Return once the inputs are durable."""

    async def records(self, id: str, after: int, limit: int, wait: float = 0.0) -> RecordPage:
        """Durable ones. While there is none it may wait, for at most so many seconds."""

    def journal(self, id: str) -> AbstractAsyncContextManager[Path]:
        """The run as a journal file, for the length of the block."""

    async def program(self, agent: str) -> tuple[str, dict[str, str], str | None]:
        """What an upgrade goes to by default: the entry, the sources and the file."""

    def agents(self) -> list[str]:
        """Those that can be started."""

    async def counts(self, tenant: str) -> Mapping[str, int]:
        """That tenant's runs, by status."""

    def gauges(self) -> Mapping[str, tuple[str, float]]:
        """Further metrics by name, each with its description."""

    async def check(self) -> None:
        """Raise a JournalError unless runs can be served."""


@runtime_checkable
class WatchableBackend(Protocol):
    """What spares the console a whole journal for each look, and a wait for its next heartbeat."""

    def recent_journal(self, id: str, back: int, after: int | None) -> Journal:
        """With at least the last `back` steps, or those that follow `after`. This blocks."""

    def next_change(self, tenant: str) -> asyncio.Event:
        """It is set once one of the tenant's runs has taken a step."""


@dataclass(frozen=True)
class HttpSettings:
    """`owner_of` is given a token's hash, and may block. `on_ready` is given the address."""

    owner_of: Callable[[bytes], Principal | None]
    on_ready: Callable[[str], None]
    bind: str = "127.0.0.1"
    port: int = 8000
    origins: Sequence[str] = ()
    rate: float = 5_000.0  # requests a second, for each token


class HttpServer(Protocol):
    """The routes. They are a room beside the command line, which is handed one of these."""

    def serving(
        self, backend: Backend, settings: HttpSettings
    ) -> AbstractAsyncContextManager[None]:
        """Answer requests for the length of the block, on the running asyncio loop."""

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        """As `asyncio.run`, on the quickest loop that is installed."""
