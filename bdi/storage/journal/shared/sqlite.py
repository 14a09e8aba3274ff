"""A store in a folder: one SQLite file, which one server at a time may serve."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import ClassVar, TypeVar

from bdi.storage.journal import database
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.lock import Lock
from bdi.storage.journal.shared.database import Database, Row
from bdi.storage.journal.shared.layout import APPLICATION_ID

T = TypeVar("T")

FILE = "store.sqlite"  # `bdi status FOLDER` takes each *.db for a journal
_ROWS_A_STATEMENT = 100
_FAILURES = (sqlite3.Error, OSError, OverflowError, MemoryError)


class SqliteDatabase(Database):
    words: ClassVar = {"bytes": "BLOB", "serial": "INTEGER", "clustered": " WITHOUT ROWID"}
    shared = False

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self._path = folder / FILE
        self._readers: list[sqlite3.Connection] = []
        self._lock: Lock | None = None
        if folder.exists() and not folder.is_dir():
            message = "this is a file; a store is a folder, or a postgresql:// address"
            raise JournalError(folder, "foreign", message)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = database.connect(self._path, "mode=rwc")
        except _FAILURES as error:
            raise self._failure("unwritable", error) from None
        try:
            self._db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            self.transact(self._prepare)
            database.start_log(self._db)
            self._db.logging_process = None  # other processes go on using the log
            self._db.execute("PRAGMA wal_autocheckpoint = 4000")
        except BaseException as error:
            self.close()
            if isinstance(error, _FAILURES):
                raise self._failure("unwritable", error) from None
            raise

    def _is_empty(self) -> bool:
        if not self.execute("SELECT 1 FROM sqlite_master LIMIT 1"):
            self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            return True
        if self.execute("PRAGMA application_id") != [(APPLICATION_ID,)]:
            message = "not a bdi store: it is another program's database"
            raise JournalError(self._path, "foreign", message)
        return False

    def query(self, sql: str, *values: object) -> list[Row]:
        try:
            try:
                db: sqlite3.Connection = self._readers.pop()
            except IndexError:
                db = database.connect(self._path, "mode=ro")
            try:
                return db.execute(sql, values).fetchall()
            finally:
                self._readers.append(db)
        except _FAILURES as error:
            raise self._failure("unreadable", error) from None

    def transact(self, work: Callable[[], T], *, durable: bool = True) -> T:
        try:
            with self._writing, self._db:
                self._db.execute("BEGIN IMMEDIATE")
                return work()
        except _FAILURES as error:
            raise self._failure("unwritable", error) from None

    def execute(self, sql: str, *values: object) -> list[Row]:
        return self._db.execute(sql, values).fetchall()

    def insert(self, into: str, rows: Sequence[Row], conflict: str = "") -> None:
        # Not `executemany`, which would wait for the interpreter's lock again after each row.
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self._db.execute(f"INSERT INTO {into} VALUES {marks} {conflict}", [*chain(*some)])

    def become_server(self) -> None:
        try:
            self._lock = Lock(self._path)
        except JournalError as error:
            if error.problem != "busy":
                raise
            raise JournalError(self.name, "busy", "another server is using this store") from None

    @property
    def owner(self) -> None:
        """The lock on the file covers every run."""

    def claim(self, run: str) -> bool:
        return True

    def release(self, run: str) -> None:
        pass

    def lost(self, runs: Collection[str]) -> set[str]:
        return set()

    def close(self) -> None:
        with self._writing:
            for db in (*self._readers, self._db):
                db.close()
        if self._lock is not None:
            self._lock.release()
