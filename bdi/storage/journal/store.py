"""What a run needs from the place where its journal is kept.

`Writer` turns steps into a `Commit`, which is only data, and a `JournalStore` makes that durable.
So a commit can be written on another thread, or in one transaction with those of other runs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from bdi.protocol.inputs import Input
from bdi.protocol.record import Record
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.format import Head, TakenRequest


class Commit(Struct, gc=False):
    """Written whole or not at all. The rows are those of `format.SCHEMA`.

    `drop_until` asks to forget all before the last snapshot up to that step, which the store
    then makes `head.base`. With `shrink` it also gives the space back.
    """

    root: bytes
    head: Head
    texts: dict[bytes, bytes]  # by hash, not compressed; the store may have some already
    answers: list[tuple[str, int]]  # to mail: the refusal, or "" if it was taken, and the id
    steps: tuple[int, bytes, bytes | None, bytes] | None = None
    snapshot: tuple[int, int, bytes, bytes, bytes, bytes] | None = None
    drop_until: int | None = None
    shrink: bool = False
    taken: Sequence[tuple[Input, list[Record]]] = ()  # what `steps` holds, as it was
    requests: Sequence[TakenRequest] = ()


class JournalStore(Protocol):
    """One run's journal, which its owner alone may write, one commit at a time.

    Every failure is a JournalError whose problem is "unwritable".
    """

    @property
    def path(self) -> PathArg:
        """What messages call it."""

    def write(self, commit: Commit) -> None:
        """Return once the commit is durable. Any thread may call this."""

    def mail(self) -> list[tuple[int, bytes]]:
        """The unanswered mail from other processes, oldest first, with its ids."""

    def listen(self, wake: Callable[[], None]) -> None:
        """From now on call `wake`, from any thread, when mail may have come."""

    def close(self) -> None:
        """Give up the ownership. It may be called again, and never fails."""
