"""Reading the store. Steps are only ever added, so reads that stop at one head agree."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from bdi.protocol import encoding
from bdi.protocol.record import Record, from_array
from bdi.storage.journal import format, packing
from bdi.storage.journal.errors import JournalError, altered
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.shared.database import Database, Row
from bdi.storage.journal.shared.layout import (
    SOURCES_MARK,
    Principal,
    RunEntry,
    RunFilter,
    RunStanding,
)

_ROWS_AT_ONCE = 256
_LARGE_ROW = 2_000  # records
_ENTRY = "id, agent, created, starter, starter_role, tenant"
_JOINED = "bdi_runs JOIN bdi_heads ON run = id"
_decode_standing = msgspec.json.Decoder(RunStanding).decode
_decode_steps = encoding.decoder(list[tuple[msgspec.Raw, list[msgspec.Raw]]])
_decode_record = encoding.decoder(tuple[Any, ...])


class FirstAnswer(NamedTuple):
    """To the request with that hash: the records after `preceding`, up to `last`."""

    request: bytes
    taken: int
    preceding: int
    last: int


def _entry(row: Row) -> RunEntry:
    return RunEntry(row[0], row[1], row[2], Principal(*row[3:6]))


class StoreReader:
    def __init__(self, database: Database) -> None:
        self._query = database.query
        self._split_large = lru_cache(4)(self._split)  # such a row is read in many pages

    def find(self, id: str) -> RunEntry | None:
        rows = self._query(f"SELECT {_ENTRY} FROM bdi_runs WHERE id = ?", id)
        return _entry(rows[0]) if rows else None

    def runs(self, wanted: RunFilter) -> list[tuple[RunEntry, RunStanding]]:
        prefix = wanted.id_prefix
        tests = {
            "tenant = ?": wanted.tenant,
            "starter = ?": wanted.starter,
            "status = ?": wanted.status,
            "agent = ?": wanted.agent,
            f"substr(id, 1, {len(prefix or '')}) = ?": prefix,
            "number < (SELECT number FROM bdi_runs WHERE id = ?)": wanted.after,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        where = " AND ".join([*given, *(["pending > 0"] if wanted.with_pending else [])])
        rows = self._query(
            f"SELECT {_ENTRY}, standing FROM {_JOINED} WHERE {where} ORDER BY number DESC LIMIT ?",
            *(*given.values(), wanted.limit),
        )
        return [(_entry(row), _decode_standing(row[-1])) for row in rows]

    def counts(self, tenant: str) -> dict[str, int]:
        sql = f"SELECT status, count(*) FROM {_JOINED} WHERE tenant = ? GROUP BY status"
        return dict(self._query(sql, tenant))

    def due(self, before: float) -> list[Row]:
        """Each run that must be loaded by that Unix time, with its own."""
        return self._query("SELECT run, due FROM bdi_heads WHERE due < ?", before)

    def progress(self, id: str) -> tuple[int, bool]:
        """How many records the run has, and whether it has ended."""
        ((records, status),) = self._query(
            "SELECT records, status FROM bdi_heads WHERE run = ?", id
        )
        return records, status == "ended"

    def answer(self, id: str, key: bytes) -> FirstAnswer | None:
        rows = self._query(
            "SELECT request, taken, preceding_record, last_record FROM bdi_answers"
            " WHERE run = ? AND key = ?",
            *(id, key),
        )
        return FirstAnswer(*rows[0]) if rows else None

    def records(self, id: str, after: int, last: int) -> list[Record]:
        """Those numbered above `after`, up to `last`. Each row is checked against the chain."""
        before = self._query(
            "SELECT records, step, hash FROM bdi_steps WHERE run = ? AND records <= ?"
            " ORDER BY records DESC, step DESC LIMIT 1",
            *(id, after),
        ) or self._query("SELECT 0, 0, root FROM bdi_runs WHERE id = ?", id)
        count, after_step, link = before[0]
        found: list[Record] = []
        for total, step, body, texts, stored in self._steps(id, count, after_step, last - after):
            link = format.chained(link, step, body, texts or b"")
            if link != stored:
                raise altered(f"run {id}", f"the hash chain breaks at step {step}")
            split = self._split_large if total - count > _LARGE_ROW else self._split
            wanted = split(id, body, texts or b"")[max(after - count, 0) : last - count]
            found += (from_array(_decode_record(encoded)) for encoded in wanted)
            if (count := total) >= last:
                break
        return found

    def _split(self, id: str, body: bytes, texts: bytes) -> list[msgspec.Raw]:
        steps = _decode_steps(packing.unpack(body, texts, partial(self._text, id)))
        return [record for _, records in steps for record in records]

    def journal(
        self, id: str, *, whole: bool = False, back: int = 0, after: int | None = None
    ) -> tuple[Journal, int]:
        """A copy in memory, and the number of records.

        Unless it is `whole`, it begins at the last snapshot that is `back` steps before the end.
        For a reader who has the run as of the step `after`, it has only what follows.
        """
        db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        try:
            records = self._copy(id, db, whole, back, after)
        except BaseException:
            db.close()
            raise
        return Journal(f"run {id}", db), records

    def export(self, id: str, path: Path) -> None:
        """Make the file that `bdi run --journal` would have."""
        try:
            with closing(sqlite3.connect(path, isolation_level=None)) as db:
                db.executescript(
                    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                    f"PRAGMA application_id = {format.APPLICATION_ID};"
                    f"PRAGMA user_version = {format.VERSION}"
                )
                self._copy(id, db, True)
        except sqlite3.Error as error:
            raise JournalError(f"run {id}", "unwritable", f"cannot export it: {error}") from None

    def _copy(
        self, id: str, db: sqlite3.Connection, whole: bool, back: int = 0, after: int | None = None
    ) -> int:
        ((header, root, sources, head, head_hash, records),) = self._query(
            "SELECT header, root, sources, body, bdi_heads.hash, records"
            f" FROM {_JOINED} JOIN bdi_programs ON bdi_programs.hash = program WHERE id = ?",
            id,
        )
        if format.digest(root + head) != head_hash:
            raise altered(f"run {id}", "its head does not match its hash")
        last = msgspec.json.decode(head, type=format.Head).steps
        db.executescript(f"BEGIN; {';'.join(format.SCHEMA)}")
        db.execute(
            "INSERT INTO header VALUES (?, ?)", (header.replace(SOURCES_MARK, sources), root)
        )
        db.execute("INSERT INTO head VALUES (?, ?)", (head, head_hash))
        snapshots = self._query(
            "SELECT records, step, at, link, hash, texts, body FROM bdi_snapshots"
            f" WHERE run = ? AND step <= ? ORDER BY step DESC {'' if whole else 'LIMIT 1'}",
            *(id, last - back if after is None else -1),
        )
        keys: set[bytes] = set()
        for row in snapshots:
            db.execute("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?)", row[1:])
            keys |= packing.referenced(row[5])
        # A snapshot is checked against the hash of its own step, so that row comes too.
        start = (0, 0) if whole or not snapshots else (snapshots[0][0], snapshots[0][1] - 1)
        if after:
            ((count,),) = self._query(
                "SELECT records FROM bdi_steps WHERE run = ? AND step <= ?"
                " ORDER BY records DESC, step DESC LIMIT 1",
                *(id, after),
            )
            start = count, after - 1
        for row in self._steps(id, *start):
            if row[1] > last:
                break
            db.execute("INSERT INTO steps VALUES (?, ?, ?, ?)", row[1:])
            keys |= packing.referenced(row[3] or b"")
        texts = ((key, self._packed_text(id, key)) for key in keys)
        db.executemany("INSERT INTO texts VALUES (?, ?)", texts)
        db.execute("COMMIT")
        return int(records)

    def _steps(self, id: str, records: int, step: int, most: int = _ROWS_AT_ONCE) -> Iterator[Row]:
        """The rows after that one."""
        limit = min(max(most, 8), _ROWS_AT_ONCE)
        while True:
            rows = self._query(
                "SELECT records, step, body, texts, hash FROM bdi_steps"
                " WHERE run = ? AND (records, step) > (?, ?) ORDER BY records, step LIMIT ?",
                *(id, records, step, limit),
            )
            yield from rows
            if len(rows) < limit:
                return
            records, step = rows[-1][:2]

    def _packed_text(self, id: str, key: bytes) -> bytes:
        for (body,) in self._query(
            "SELECT body FROM bdi_texts WHERE run = ? AND hash = ?", id, key
        ):
            return bytes(body)
        raise altered(f"run {id}", f"the text {key.hex()} is missing")

    def _text(self, id: str, key: bytes) -> bytes:
        try:
            if format.digest(text := packing.expand(self._packed_text(id, key))) == key:
                return text
        except ValueError:
            pass
        raise altered(f"run {id}", f"the text {key.hex()} does not match its hash")
