"""What the store needs from a database. Statements are written once, with `?` for values.

Every method blocks, and any thread may call it. Writes take turns on one connection; reads have
connections of their own, so they never wait for the disk behind a commit.
"""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any, ClassVar, TypeVar

from bdi.storage.journal import format
from bdi.storage.journal.errors import JournalError, Problem
from bdi.storage.journal.shared import layout

T = TypeVar("T")
Row = tuple[Any, ...]


class Database(ABC):
    """Every failure is a JournalError: "unreadable" or "unwritable" if it may pass."""

    words: ClassVar[dict[str, str]]  # for `layout.TABLES`
    shared: ClassVar[bool]  # whether other servers may be at work in it

    def __init__(self, name: str) -> None:
        self.name = name  # for messages, so with no password
        self._writing = threading.Lock()

    @abstractmethod
    def query(self, sql: str, *values: object) -> list[Row]:
        """Read what has been committed."""

    @abstractmethod
    def transact(self, work: Callable[[], T], *, durable: bool = True) -> T:
        """Do the work whole or not at all. It may be begun again, if the connection is lost."""

    @abstractmethod
    def execute(self, sql: str, *values: object) -> list[Row]:
        """Inside `transact`."""

    @abstractmethod
    def insert(self, into: str, rows: Sequence[Row], conflict: str = "") -> None:
        """Inside `transact`. `into` is a table, perhaps with its columns."""

    @abstractmethod
    def become_server(self) -> None:
        """Get ready to own runs."""

    @property
    @abstractmethod
    def owner(self) -> int | None:
        """What marks a run as this server's."""

    @abstractmethod
    def claim(self, run: str) -> bool:
        """Own the run, unless a living server does."""

    @abstractmethod
    def release(self, run: str) -> None: ...

    @abstractmethod
    def lost(self, runs: Collection[str]) -> set[str]:
        """Inside `transact`: those that are no longer ours. The others stay so until it ends."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _is_empty(self) -> bool:
        """Inside `transact`: whether the tables are still to be made, by this caller alone."""

    def _prepare(self) -> None:
        if self._is_empty():
            for table in layout.TABLES:
                self.execute(table.format_map(self.words))
            self.execute("INSERT INTO bdi_layout VALUES (?, ?)", layout.VERSION, format.VERSION)
        rows = self.execute("SELECT version, journal FROM bdi_layout")
        if len(rows) != 1:
            raise JournalError(self.name, "altered", "the store does not say its version")
        for what, found, known in zip(
            ("layout", "journal format"), rows[0], (layout.VERSION, format.VERSION), strict=True
        ):
            if found > known:
                versions = f"its {what} is version {found}, and this one reads up to {known}"
                raise JournalError(self.name, "newer", f"written by a newer bdi: {versions}")
        if rows[0][1] < format.VERSION:
            self.execute("UPDATE bdi_layout SET journal = ?", format.VERSION)

    def _failure(self, problem: Problem, cause: object) -> JournalError:
        verb = "read" if problem == "unreadable" else "write"
        text = " ".join(str(getattr(cause, "strerror", None) or cause).split())
        return JournalError(self.name, problem, f"cannot {verb} the store: {text}")
