"""The store of a journal that is an SQLite file of its own."""

from __future__ import annotations

import sqlite3
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from bdi.storage.journal import database, packing
from bdi.storage.journal.errors import PathArg, unwritable
from bdi.storage.journal.format import REQUESTS, VERSION, Durability, Head
from bdi.storage.journal.lock import Lock
from bdi.storage.journal.store import Commit

if TYPE_CHECKING:
    from bdi.storage.journal.waking import MailListener

_LOG_PAGES = 200  # a short log is soon reused, and overwriting syncs faster than appending
_FAILURES = (sqlite3.Error, OSError, OverflowError, MemoryError)


class FileStore:
    """It owns the lock, and leaves the file untouched until it is first used."""

    def __init__(self, path: PathArg, lock: Lock, durability: Durability) -> None:
        self.path = path
        self._lock, self._durability = lock, durability
        self._db: sqlite3.Connection | None = None
        self._listener: MailListener | None = None
        self._outdated = False

    def open(self) -> sqlite3.Connection:
        try:
            if not self._lock.held:
                raise OSError("it is closed")
            db = self._db = database.connect(self.path, "mode=rw")
            database.start_log(db)
            db.executescript(
                "PRAGMA fullfsync = ON; PRAGMA cache_size = -500;"
                f"PRAGMA synchronous = {'NORMAL' if self._durability == 'batch' else 'FULL'};"
                f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}; PRAGMA journal_size_limit = {2**22};"
            )
            self._outdated = db.execute("PRAGMA user_version").fetchone()[0] < VERSION
        except _FAILURES as error:
            self.close()
            raise unwritable(self.path, error) from None
        return db

    def write(self, commit: Commit) -> None:
        db = self._db or self.open()
        try:
            db.execute("BEGIN IMMEDIATE")
            if self._outdated:
                db.execute(f"PRAGMA user_version = {VERSION}")
                self._outdated = False
            for key, text in commit.texts.items():
                if not db.execute("SELECT 1 FROM texts WHERE hash = ?", (key,)).fetchone():
                    db.execute("INSERT INTO texts VALUES (?, ?)", (key, packing.compress(text)))
            if commit.steps:
                db.execute("INSERT INTO steps VALUES (?, ?, ?, ?)", commit.steps)
            if commit.answers:
                db.executemany("UPDATE mail SET refusal = ? WHERE id = ?", commit.answers)
            if commit.requests:
                db.execute(REQUESTS.replace("TABLE", "TABLE IF NOT EXISTS"))
                db.executemany("INSERT INTO requests VALUES (?, ?, ?, ?, ?)", commit.requests)
            if row := commit.snapshot:
                db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?)", row)
            if commit.drop_until is not None:
                _drop_until(db, commit.head, commit.drop_until)
            head = database.head_row(commit.root, commit.head)
            db.execute("UPDATE head SET body = ?, hash = ?", head)
            db.execute("COMMIT")
        except BaseException as error:
            self.close()
            if isinstance(error, (*_FAILURES, UnicodeError)):
                raise unwritable(self.path, error) from None
            raise
        if commit.shrink:
            with suppress(sqlite3.OperationalError):  # with no room to copy, the space is reused
                db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def mail(self) -> list[tuple[int, bytes]]:
        try:
            return (self._db or self.open()).execute(database.UNANSWERED_MAIL).fetchall()
        except _FAILURES as error:
            raise unwritable(self.path, error) from None

    def listen(self, wake: Callable[[], None]) -> None:
        from bdi.storage.journal.waking import MailListener  # most runs never wait

        try:
            self._listener = MailListener(self._lock.journal, wake)
            self._lock.announce(self._listener.address)
        except OSError as error:
            message = f"{self.path}: mail cannot wake this run, and waits for its next step"
            warnings.warn(f"{message}: {error.strerror}", RuntimeWarning, stacklevel=1)

    def close(self) -> None:
        if self._lock.held and self._db is not None:  # a forked child holds no lock
            database.end_log(self._db)
            self._db.close()
        if self._listener is not None:
            self._listener.close()
        self._lock.release()


def _drop_until(db: sqlite3.Connection, head: Head, step: int) -> None:
    (base,) = db.execute("SELECT max(step) FROM snapshots WHERE step <= ?", (step,)).fetchone()
    if base is None or base == head.base:
        return
    head.base = base
    db.execute("DELETE FROM steps WHERE step <= ?", (base,))
    db.execute("DELETE FROM snapshots WHERE step < ?", (base,))
    unused = {key for (key,) in db.execute("SELECT hash FROM texts")}
    if unused:
        for table in ("steps", "snapshots"):
            for (texts,) in db.execute(f"SELECT texts FROM {table} WHERE texts NOT NULL"):
                unused -= packing.referenced(texts)
        db.executemany("DELETE FROM texts WHERE hash = ?", [(key,) for key in unused])
