"""Reading a journal, live or stopped. Nothing here writes, and every byte is checked first."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import msgspec

from bdi.core import Limits
from bdi.protocol import encoding
from bdi.protocol.inputs import Input, InputError
from bdi.protocol.plain import plain_record
from bdi.protocol.record import Record, from_array
from bdi.storage.journal import database, lock, packing
from bdi.storage.journal.errors import JournalError, PathArg, altered, truncated
from bdi.storage.journal.format import Head, Header, TakenRequest, chained, digest, snapshot_hash
from lang.diagnostics import ProgramError
from lang.loader import Checked, from_sources

T = TypeVar("T")

# A step as stored: its records stay encoded, since replay only compares them.
Stored = tuple[Input, msgspec.Raw]

_ROWS_AT_ONCE = 64  # short reads, so that a slow reader never holds up the run
_BAD_DATA = (ValueError, TypeError, RecursionError, msgspec.MsgspecError)
_decode_steps = encoding.decoder(list[Stored])
_decode_records = encoding.decoder(list[tuple[Any, ...]])


def _blobs(*columns: str) -> str:
    return ", ".join(f"CAST(coalesce({name}, '') AS BLOB)" for name in columns)


class Snapshot(NamedTuple):
    step: int
    link: bytes
    version: int
    state: Any
    size: int


class Journal:
    """A journal as it stood when it was opened."""

    def __init__(self, path: PathArg, copy: sqlite3.Connection | None = None) -> None:
        """With a `copy` of its tables, `path` only names it."""
        self.path = path
        self._db = copy or database.open_to_read(path)
        try:
            self._query("BEGIN")
            self.root, self.header = self._single("header", b"", Header)
            _, self.head = self._single("head", self.root, Head)
            self.mail: list[tuple[int, bytes]] = self._query(database.UNANSWERED_MAIL)
            (last,) = self._query("SELECT max(step) FROM steps")[0]
            self._query("COMMIT")
            self._check_length(last or self.head.base)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Journal:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def live(self) -> bool:
        """Whether a process is running it now."""
        return lock.is_held(self.path)

    @cached_property
    def checked(self) -> Checked:
        """The program that the run began with, checked again from the source in the journal."""
        try:
            checked = from_sources(self.header.entry, self.header.sources)
            checked.unit(self.header.agent)
        except ProgramError as error:
            message = f"this version of bdi does not accept the journal's program:\n{error}"
            raise JournalError(self.path, "changed", message) from None
        return checked

    @property
    def limits(self) -> Limits:
        try:
            return self.header.run_limits()
        except InputError as error:
            raise JournalError(self.path, "newer", str(error)) from None
        except msgspec.ValidationError as error:
            raise altered(self.path, f"its limits cannot be read ({error})") from None

    def steps(self, after: int | None = None) -> Iterator[tuple[Input, list[Record]]]:
        """Each input that is still kept, with the records it gave."""
        for last, commit in self.commits(after):
            for input, stored in commit:
                yield input, self.decode(stored, last)

    def inputs(self) -> Iterator[Input]:
        return (input for _, commit in self.commits() for input, _ in commit)

    def records(self) -> Iterator[Record]:
        return (plain_record(record) for _, records in self.steps() for record in records)

    def decode(self, stored: msgspec.Raw, step: int) -> list[Record]:
        try:
            return [from_array(array) for array in _decode_records(stored)]
        except _BAD_DATA as error:
            raise database.unreadable(self.path, error, f"a record of step {step}") from None

    def commits(self, after: int | None = None) -> Iterator[tuple[int, list[Stored]]]:
        """The steps committed together, with the number of the last. `after` is such a number."""
        done = self.head.base if after is None else after
        for last, body, texts in self._rows(done):
            place = _place(done, last)
            commit = self._unpack(body, texts, _decode_steps, place)
            if len(commit) != last - done:
                raise altered(self.path, f"{place} cannot be read (the count is wrong)")
            done = last
            yield last, commit

    def request(self, key: bytes) -> TakenRequest | None:
        """The one that a console took under that hash of an idempotency key."""
        if not self._query("SELECT 1 FROM sqlite_master WHERE name = 'requests'"):
            return None
        rows = self._query("SELECT * FROM requests WHERE key = ?", key)
        try:
            return msgspec.convert(rows[0], TakenRequest) if rows else None
        except _BAD_DATA as error:
            raise database.unreadable(self.path, error, "a request") from None

    def answer_to(self, request: TakenRequest) -> list[Record]:
        if request.preceding < self.head.base:
            gone = "this request was taken before, and the records of its answer are compacted"
            raise JournalError(self.path, "compacted", gone)
        start = self.boundary(request.preceding)
        steps = islice(self.steps(start), request.preceding - start, request.last - start)
        return [plain_record(record) for _, records in steps for record in records]

    def verify(self, last: int | None = None) -> None:
        """Check every hash, or those from about the `last` so many steps on."""
        start = self.head.base if last is None else self.boundary(self.head.steps - last)
        keys: set[bytes] = set()
        for _, _, texts in self._rows(start):
            keys |= packing.referenced(texts)
        for key in keys:
            self._text(key)
        if last is None:
            for step in self.snapshots():
                self.snapshot(step)

    def boundary(self, step: int) -> int:
        """The last step, up to this one, that ended a commit."""
        (found,) = self._query("SELECT max(step) FROM steps WHERE step <= ?", step)[0]
        return max(found or 0, self.head.base)

    def snapshots(self, at: int | None = None) -> list[int]:
        """The steps that have a snapshot, none later than `at` microseconds, newest first."""
        rows = self._query(
            "SELECT step FROM snapshots WHERE step BETWEEN ? AND ? AND (?3 IS NULL OR at <= ?3) "
            "ORDER BY step DESC",
            *(self.head.base, self.head.steps, at),
        )
        return [step for (step,) in rows]

    def snapshot(self, step: int) -> Snapshot:
        _, link, body, texts = self._snapshot_row(step)
        place = f"the snapshot after step {step}"
        if link != self.link(step):
            raise altered(self.path, f"{place} does not belong to that step")
        size, (version, state) = self._unpack(body, texts, _decode_snapshot, place)
        return Snapshot(step, link, version, state, size)

    def base_time(self) -> int:
        """The time from which the journal is complete, in microseconds."""
        return self._snapshot_row(self.head.base)[0] if self.head.base else 0

    def _snapshot_row(self, step: int) -> tuple[int, bytes, bytes, bytes]:
        place = f"the snapshot after step {step}"
        columns = _blobs("link", "body", "texts", "hash")
        rows = self._query(f"SELECT at, {columns} FROM snapshots WHERE step = ?", step, place=place)
        if not rows:
            raise altered(self.path, f"{place} is missing")
        at, link, body, texts, stored = rows[0]
        if type(at) is not int or snapshot_hash(link, step, at, body, texts) != stored:
            raise altered(self.path, f"{place} does not match its hash")
        return at, link, body, texts

    def link(self, step: int) -> bytes:
        """The hash that the step after this one is chained to."""
        if step == self.head.base:
            return self._snapshot_row(step)[1] if step else self.root
        rows = self._query(f"SELECT {_blobs('hash')} FROM steps WHERE step = ?", step)
        if not rows:
            raise altered(self.path, f"step {step} is missing")
        return bytes(rows[0][0])

    def _rows(self, done: int) -> Iterator[tuple[int, bytes, bytes]]:
        link = self.link(done)
        while done < self.head.steps:
            rows = self._query(
                f"SELECT step, {_blobs('body', 'texts', 'hash')} FROM steps "
                f"WHERE step > ? AND step <= ? ORDER BY step LIMIT {_ROWS_AT_ONCE}",
                *(done, self.head.steps),
                place=f"the part after step {done}",
            )
            if not rows:
                raise self._broken(done, f"the steps after {done} are missing")
            for last, body, texts, stored in rows:
                link = chained(link, last, body, texts)
                if link != stored:
                    raise self._broken(done, f"the hash chain breaks at {_place(done, last)}")
                done = last
                yield last, body, texts
        if link != self.head.link:
            raise altered(self.path, f"the hash chain breaks after step {done}, the last")

    def _broken(self, done: int, detail: str) -> JournalError:
        if self._single("head", self.root, Head)[1].base > done:
            return JournalError(self.path, "compacted", "compacted while it was read; try again")
        return altered(self.path, detail)

    def _check_length(self, last: int) -> None:
        if last < self.head.steps:
            raise truncated(self.path, f"it ends at step {last} of {self.head.steps}")
        if last > self.head.steps:
            raise altered(self.path, f"steps were added after step {self.head.steps}, the last")

    def _unpack(self, body: bytes, texts: bytes, decode: Callable[[bytes], T], place: str) -> T:
        try:
            return decode(packing.unpack(body, texts, self._text))
        except _BAD_DATA as error:
            raise database.unreadable(self.path, error, place) from None

    def _text(self, key: bytes) -> bytes:
        for (body,) in self._query(f"SELECT {_blobs('body')} FROM texts WHERE hash = ?", key):
            with suppress(ValueError):
                if digest(text := packing.expand(body)) == key:
                    return text
        raise altered(self.path, f"the text {key.hex()} is missing or does not match its hash")

    def _single(self, table: str, salt: bytes, kind: type[T]) -> tuple[bytes, T]:
        place = f"its {table}"
        rows = self._query(f"SELECT {_blobs('body', 'hash')} FROM {table} LIMIT 2", place=place)
        if len(rows) != 1 or digest(salt + rows[0][0]) != rows[0][1]:
            raise altered(self.path, f"{place} is missing or does not match its hash")
        try:
            return rows[0][1], msgspec.json.decode(rows[0][0], type=kind)
        except _BAD_DATA as error:
            raise database.unreadable(self.path, error, place) from None

    def _query(self, sql: str, *values: object, place: str = "") -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.ProgrammingError:
            raise
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise database.unreadable(self.path, error, place) from None


def _decode_snapshot(data: bytes) -> tuple[int, tuple[int, Any]]:
    return len(data), encoding.decode(data, tuple[int, Any])


def _place(done: int, last: int) -> str:
    return f"step {last}" if last == done + 1 else f"steps {done + 1} to {last}"
