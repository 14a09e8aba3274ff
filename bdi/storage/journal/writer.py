"""Writing a journal. Steps are added in memory, and `commit` puts them on disk as one row."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from bdi.core import state
from bdi.core.run import Run
from bdi.protocol.inputs import Input
from bdi.protocol.record import Record
from bdi.storage.journal import database, packing
from bdi.storage.journal.elapsed import note_origin, uptime
from bdi.storage.journal.errors import PathArg, unwritable
from bdi.storage.journal.format import (
    VERSION,
    Clock,
    Durability,
    Head,
    Header,
    chained,
    snapshot_hash,
)
from bdi.storage.journal.lock import Lock
from lang.values import SECOND

# Work is counted in inputs, cycles and records. A snapshot is due after this much, or after one
# unit for every few bytes of the last snapshot, so a large state is saved less often.
SNAPSHOT_WORK = 20_000
SNAPSHOT_BYTES_PER_WORK = 8
BATCH_WORK = 4_000
BATCH_SECONDS = 1.0

_MAIL_SECONDS = 0.02
_LOG_PAGES = 200  # a short log is soon reused, and overwriting syncs faster than appending
_FAILURES = (sqlite3.Error, OSError, OverflowError, UnicodeError, MemoryError)
_encode = msgspec.msgpack.Encoder().encode


class Writer:
    """The one writer of a journal; it owns the lock. Every failure is a JournalError."""

    def __init__(
        self, path: PathArg, lock: Lock, root: bytes, head: Head, run: Run, durability: Durability
    ) -> None:
        self.path = path
        self.head = head
        # When the run's clock read 0: by this machine's uptime, or else by another's calendar.
        # With neither, it follows the run.
        self.zero: float | None = None
        self.origin: float | None = None
        self.clock: Clock | None = None  # the host's, which counts only once it takes a step
        self.keep_steps: int | None = None
        self._lock, self._root, self._run = lock, root, run
        self._batched = durability == "batch"
        self._steps: list[tuple[Input, list[Record]]] = []
        self._answers: list[tuple[str, int]] = []
        self._records = 0
        self._next_look = 0.0
        self._deadline = time.monotonic() + BATCH_SECONDS
        self._until_snapshot = SNAPSHOT_WORK
        self._cycle = run.cycle
        try:
            self._db = database.connect(path, "mode=rw")
            database.start_log(self._db)
            self._db.executescript(
                "PRAGMA fullfsync = ON; PRAGMA cache_size = -500;"
                f"PRAGMA synchronous = {'NORMAL' if self._batched else 'FULL'};"
                f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}; PRAGMA journal_size_limit = {2**22};"
            )
            self._outdated = self._db.execute("PRAGMA user_version").fetchone()[0] < VERSION
        except _FAILURES as error:
            self.abandon()
            raise unwritable(path, error) from None

    @classmethod
    def create(cls, path: PathArg, header: Header, run: Run, durability: Durability) -> Writer:
        database.refuse_existing(path)
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError as error:
            raise unwritable(path, OSError(f"{error.filename} is not a folder")) from None
        except OSError as error:
            raise unwritable(path, error) from None
        lock = Lock(path)
        try:
            return cls(path, lock, *database.create(path, header), run, durability)
        except BaseException:
            lock.release()
            raise

    def expect_snapshot(self, last_size: int, work_since: int = 0) -> None:
        work = max(SNAPSHOT_WORK, last_size // SNAPSHOT_BYTES_PER_WORK)
        self._until_snapshot = work - work_since

    def add(self, input: Input, records: list[Record]) -> None:
        self._steps.append((input, records))
        self._records += len(records) + 1

    def flush(self, *, force: bool = True) -> None:
        """Commit what was added; in batches, and not forced, only if a batch is due."""
        if (self._steps or self._answers) and (
            force
            or not self._batched
            or self._answers
            or self._records >= BATCH_WORK
            or time.monotonic() >= self._deadline
        ):
            self.commit()

    def commit(self) -> None:
        """Write the head, with whatever was added."""
        db, head, run = self._db, self.head, self._run
        if self.origin is not None:
            head.origin, head.boot = self.origin, ""
        else:
            note_origin(head, run.now / SECOND if self.zero is None else uptime() - self.zero)
        self._until_snapshot -= self._records + run.cycle - self._cycle
        with self._transaction():
            if self._outdated:
                db.execute(f"PRAGMA user_version = {VERSION}")
                self._outdated = False
            if self._steps:
                body, texts = packing.pack(_encode(self._steps), self._keep_text)
                head.steps += len(self._steps)
                head.clock = self.clock or head.clock
                head.link = chained(head.link, head.steps, body, texts)
                db.execute(
                    "INSERT INTO steps VALUES (?, ?, ?, ?)",
                    (head.steps, body, texts or None, head.link),
                )
            if self._answers:
                db.executemany("UPDATE mail SET refusal = ? WHERE id = ?", self._answers)
            if self._until_snapshot <= 0 and not run.clock.down:
                self.expect_snapshot(self._store_snapshot(run, head.steps, head.link))
                if self.keep_steps is not None:
                    self._drop_until(head.steps - self.keep_steps)
        self._steps, self._answers, self._records, self._cycle = [], [], 0, run.cycle
        self._deadline = time.monotonic() + BATCH_SECONDS

    def begin_after(self, step: int) -> None:
        """Start a new journal from the run as it stands, after that many steps elsewhere."""
        with self._transaction():
            self.head.steps = self.head.base = step
            self._store_snapshot(self._run, step, self.head.link)

    def compact(self, run: Run, step: int) -> None:
        """Make `run`, the state after a step that ended a commit, the journal's beginning."""
        with self._transaction():
            (link,) = self._db.execute("SELECT hash FROM steps WHERE step = ?", (step,)).fetchone()
            self._store_snapshot(run, step, link)
            self._drop_until(step)
        with suppress(sqlite3.OperationalError):  # with no room to copy, the space is only reused
            self._db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def may_have_mail(self) -> bool:
        """Whether it is worth a look: always, unless steps are far quicker than looking."""
        if self._batched:
            if (now := time.monotonic()) < self._next_look:
                return False
            self._next_look = now + _MAIL_SECONDS
        return True

    def mail(self) -> list[tuple[int, bytes]]:
        try:
            return self._db.execute(database.UNANSWERED_MAIL).fetchall()
        except _FAILURES as error:
            raise unwritable(self.path, error) from None

    def answer(self, letter: int, refusal: str) -> None:
        """Tell a sender, in the next commit, why its mail was refused; "" if it was taken."""
        self._answers.append((refusal, letter))

    def close(self) -> None:
        try:
            if self._lock.held:
                self.flush()
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Let go of the journal as of its last commit."""
        if self._lock.held and hasattr(self, "_db"):
            database.end_log(self._db)
            self._db.close()
        self._lock.release()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        db = self._db
        try:
            db.execute("BEGIN IMMEDIATE")
            yield
            db.execute(
                "UPDATE head SET body = ?, hash = ?", database.head_row(self._root, self.head)
            )
            db.execute("COMMIT")
        except _FAILURES as error:
            self.abandon()
            raise unwritable(self.path, error) from None
        except BaseException:
            self.abandon()
            raise

    def _store_snapshot(self, run: Run, step: int, link: bytes) -> int:
        data = _encode((state.VERSION, state.snapshot(run)))
        body, texts = packing.pack(data, self._keep_text)
        self._db.execute(
            "INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?)",
            (step, run.now, link, snapshot_hash(link, step, run.now, body, texts), texts, body),
        )
        return len(data)

    def _keep_text(self, key: bytes, text: bytes) -> None:
        if not self._db.execute("SELECT 1 FROM texts WHERE hash = ?", (key,)).fetchone():
            self._db.execute("INSERT INTO texts VALUES (?, ?)", (key, packing.compress(text)))

    def _drop_until(self, step: int) -> None:
        """Forget all that came before the last snapshot up to this step."""
        db = self._db
        (base,) = db.execute("SELECT max(step) FROM snapshots WHERE step <= ?", (step,)).fetchone()
        if base is None or base == self.head.base:
            return
        self.head.base = base
        db.execute("DELETE FROM steps WHERE step <= ?", (base,))
        db.execute("DELETE FROM snapshots WHERE step < ?", (base,))
        unused = {key for (key,) in db.execute("SELECT hash FROM texts")}
        if unused:
            for table in ("steps", "snapshots"):
                for (texts,) in db.execute(f"SELECT texts FROM {table} WHERE texts NOT NULL"):
                    unused -= packing.referenced(texts)
            db.executemany("DELETE FROM texts WHERE hash = ?", [(key,) for key in unused])
