"""Long-term memory: what earlier tool loops knew when they ended, found again by similarity."""

from __future__ import annotations

import copy
import heapq
import math
import operator
import re
import sqlite3
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path

from bdi.protocol.inputs import InputError
from bdi.support.callbacks import check

APPLICATION_ID = int.from_bytes(b"bdiM")
VERSION = 2
MAX_WORDS = 64
SECONDS_FOR_A_LOCK = 2.0

_MEMORIES = (
    "CREATE TABLE memories (id INTEGER PRIMARY KEY, task TEXT NOT NULL, summary TEXT NOT NULL,"
    " tenant TEXT NOT NULL, UNIQUE (tenant, task, summary))"
)
_TABLES = (
    _MEMORIES,
    "CREATE VIRTUAL TABLE words USING fts5(task, summary, content=memories, content_rowid=id,"
    " tokenize='porter unicode61')",
    "CREATE TABLE vectors (embedding TEXT, size INTEGER, id INTEGER, vector BLOB NOT NULL,"
    " PRIMARY KEY (embedding, size, id))",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
# The first format does not say whose a summary is, so none is given to a named tenant.
_FROM_FIRST_FORMAT = (
    "ALTER TABLE memories RENAME TO earlier",
    _MEMORIES,
    "INSERT INTO memories SELECT id, task, summary, '' FROM earlier",
    "DROP TABLE earlier",
    "PRAGMA user_version = 2",
)


class Memory:
    """Summaries in a SQLite file, which runs may share, or with no `path` in this process.

    Similarity is by full-text search, or by the cosine of the vectors that `embed(text)` gives.
    Vectors are kept under the name `embedding`: change it when `embed` changes.
    Each tenant's summaries are apart; these methods see those of runs that name no tenant.
    """

    def __init__(
        self,
        path: str | PathLike[str] | None = None,
        embed: Callable[[str], Sequence[float]] | None = None,
        embedding: str = "",
    ) -> None:
        if embed is not None:
            check("embed", embed, ["text"], may_yield=True)
        self.embed = embed
        self._embedding, self._tenant = embedding, ""
        self._name = "the memory" if path is None else f"the memory {path}"
        self._lock = threading.Lock()
        with self._reporting():
            if path is not None:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
            place = ":memory:" if path is None else Path(path).absolute()
            self._db = sqlite3.connect(place, SECONDS_FOR_A_LOCK, check_same_thread=False)
        try:
            self._prepare()
        except InputError:
            self._db.close()
            raise

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"cannot use {self._name}: {error}") from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._reporting(), self._db:
            yield self._db

    def _prepare(self) -> None:
        with self._transaction() as db:
            if _is_empty(db):
                db.execute("BEGIN IMMEDIATE")
                if _is_empty(db):  # another process may have got there first
                    for statement in _TABLES:
                        db.execute(statement)
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise InputError(f"cannot use {self._name}: it is some other kind of database")
            if (version := _version(db)) > VERSION:
                raise InputError(
                    f"cannot use {self._name}: its format, {version}, needs a newer bdi"
                )
        if version == 1:
            with self._reporting():
                self._upgrade()

    def _upgrade(self) -> None:
        try:
            _migrate(self._db)
        except sqlite3.OperationalError as error:
            if "readonly" not in str(error):
                raise
            stored, self._db = self._db, sqlite3.connect(":memory:", check_same_thread=False)
            with closing(stored):
                stored.backup(self._db)
            _migrate(self._db)
            self._db.execute("PRAGMA query_only = ON")

    def for_tenant(self, tenant: str) -> Memory:
        """The same store, as the runs of one tenant see it. Closing either closes both."""
        if tenant == self._tenant:
            return self
        view = copy.copy(self)
        view._tenant = tenant
        return view

    def give_to(self, tenant: str) -> None:
        """Move all the summaries that are seen here to `tenant`."""
        with self._transaction() as db:
            db.execute(
                "UPDATE OR IGNORE memories SET tenant = ? WHERE tenant = ?", (tenant, self._tenant)
            )

    def remember(self, task: str, summary: str) -> None:
        with self._transaction() as db:
            added = db.execute(
                "INSERT OR IGNORE INTO memories (task, summary, tenant) VALUES (?, ?, ?)",
                (task, summary, self._tenant),
            )
            if added.rowcount:
                row = added.lastrowid, task, summary
                db.execute("INSERT INTO words (rowid, task, summary) VALUES (?, ?, ?)", row)

    def recall(self, task: str, count: int) -> tuple[str, ...]:
        """Up to `count` different summaries, the most similar first, and on a tie the newest."""
        if self.embed is not None:
            return self._nearest(task, count)
        words = list(dict.fromkeys(re.findall(r"\w+", task.lower())))[:MAX_WORDS]
        if not words:
            return ()
        found: dict[str, None] = {}
        with self._transaction() as db:
            query = (
                "SELECT m.summary FROM words CROSS JOIN memories m ON m.id = words.rowid"
                " WHERE words MATCH ? AND tenant = ? ORDER BY rank, m.id DESC"
            )
            any_word = " OR ".join(f'"{word}"' for word in words)
            for (summary,) in db.execute(query, (any_word, self._tenant)):
                if len(found) == count:
                    break
                found[summary] = None
        return tuple(found)

    def _nearest(self, task: str, count: int) -> tuple[str, ...]:
        wanted = self._unit_vector(task)
        layout, space = struct.Struct(f"<{len(wanted)}f"), (self._embedding, len(wanted))
        with self._transaction() as db:
            rows = db.execute(
                "SELECT m.id, task, summary, vector FROM memories m LEFT JOIN vectors v"
                " ON embedding = ? AND size = ? AND v.id = m.id WHERE tenant = ?",
                (*space, self._tenant),
            ).fetchall()
        best: dict[str, tuple[float, int]] = {}
        for id, earlier, summary, vector in rows:
            if vector is None:
                vector = layout.pack(*self._unit_vector(f"{earlier}\n{summary}"))
                with self._transaction() as db:
                    db.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?)", (*space, id, vector))
            score = sum(map(operator.mul, wanted, layout.unpack(vector))), id
            best[summary] = max(score, best.get(summary, score))
        return tuple(heapq.nlargest(count, best, key=best.__getitem__))

    def _unit_vector(self, text: str) -> list[float]:
        assert self.embed is not None
        vector = [float(number) for number in self.embed(text)]
        length = math.hypot(*vector)
        if not vector or not math.isfinite(length):
            raise InputError("an embedding must be a list of finite numbers")
        return [number / (length or 1.0) for number in vector]

    def close(self) -> None:
        with self._lock:
            self._db.close()


def _migrate(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if _version(db) == 1:  # another process may have got there first
            for statement in _FROM_FIRST_FORMAT:
                db.execute(statement)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _is_empty(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0  # type: ignore[no-any-return]
