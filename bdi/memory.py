"""Long-term memory: what earlier tool loops knew when they ended, found again by similarity."""

from __future__ import annotations

import heapq
import math
import operator
import re
import sqlite3
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from bdi.core.inputs import InputError

APPLICATION_ID = int.from_bytes(b"bdiM")
VERSION = 1
MAX_WORDS = 64
SECONDS_FOR_A_LOCK = 2.0

_TABLES = (
    "CREATE TABLE memories (id INTEGER PRIMARY KEY, task TEXT NOT NULL, summary TEXT NOT NULL,"
    " UNIQUE (task, summary))",
    "CREATE VIRTUAL TABLE words USING fts5(task, summary, content=memories, content_rowid=id,"
    " tokenize='porter unicode61')",
    "CREATE TABLE vectors (embedding TEXT, size INTEGER, id INTEGER, vector BLOB NOT NULL,"
    " PRIMARY KEY (embedding, size, id))",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class Memory:
    """Summaries in a SQLite file, which runs may share, or with no `path` in this process.

    Similarity is by full-text search, or by the cosine of the vectors that `embed(text)` gives.
    Vectors are kept under the name `embedding`: change it when `embed` changes.
    """

    def __init__(
        self,
        path: str | PathLike[str] | None = None,
        embed: Callable[[str], Sequence[float]] | None = None,
        embedding: str = "",
    ) -> None:
        self.embed = embed
        self._embedding = embedding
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
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                raise InputError(
                    f"cannot use {self._name}: its format, {version}, needs a newer bdi"
                )

    def remember(self, task: str, summary: str) -> None:
        with self._transaction() as db:
            added = db.execute(
                "INSERT OR IGNORE INTO memories (task, summary) VALUES (?, ?)", (task, summary)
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
            query = "SELECT summary FROM words WHERE words MATCH ? ORDER BY rank, rowid DESC"
            for (summary,) in db.execute(query, [" OR ".join(f'"{word}"' for word in words)]):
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
                " ON embedding = ? AND size = ? AND v.id = m.id",
                space,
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


def _is_empty(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0  # type: ignore[no-any-return]
