"""Writing a journal. Steps are added in memory, and a commit puts them in its store as one row."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from bdi.core import SNAPSHOT_VERSION, Run, snapshot
from bdi.protocol.encoding import encode
from bdi.protocol.inputs import Input
from bdi.protocol.record import Record
from bdi.storage.journal import database, packing
from bdi.storage.journal.elapsed import note_origin
from bdi.storage.journal.errors import PathArg, unwritable
from bdi.storage.journal.file_store import FileStore
from bdi.storage.journal.format import (
    Clock,
    Durability,
    Head,
    Header,
    TakenRequest,
    chained,
    snapshot_hash,
)
from bdi.storage.journal.lock import Lock
from bdi.storage.journal.store import Commit, JournalStore
from lang.values import SECOND

# Work is counted in inputs, cycles and records. A snapshot is due after this much, or after one
# unit for every few bytes of the last snapshot, so a large state is saved less often.
SNAPSHOT_WORK = 20_000
SNAPSHOT_BYTES_PER_WORK = 8
BATCH_WORK = 4_000
BATCH_SECONDS = 1.0

_MAIL_SECONDS = 0.02


class Writer:
    """The one writer of a journal. Every failure is a JournalError."""

    def __init__(
        self, store: JournalStore, root: bytes, head: Head, run: Run, durability: Durability
    ) -> None:
        self.store = store
        self.head = head
        # The run's clock: what it reads now in seconds, or else when it read 0 by another
        # machine's calendar. With neither, it follows the run.
        self.reading: Callable[[], float | None] = lambda: None
        self.origin: float | None = None
        self.clock: Clock | None = None  # the host's, which counts only once it takes a step
        self.keep_steps: int | None = None
        self._root, self._run = root, run
        self._batched = durability == "batch"
        self._steps: list[tuple[Input, list[Record]]] = []
        self._answers: list[tuple[str, int]] = []
        self._requests: list[TakenRequest] = []
        self._records = 0
        self._next_look = 0.0
        self._deadline = time.monotonic() + BATCH_SECONDS
        self._until_snapshot = SNAPSHOT_WORK
        self._cycle = run.cycle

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
            root, head = database.create(path, header)
            store = FileStore(path, lock, durability)
            store.open()
            return cls(store, root, head, run, durability)
        except BaseException:
            lock.release()
            raise

    def expect_snapshot(self, last_size: int, work_since: int = 0) -> None:
        work = max(SNAPSHOT_WORK, last_size // SNAPSHOT_BYTES_PER_WORK)
        self._until_snapshot = work - work_since

    def add(self, input: Input, records: list[Record]) -> None:
        self._steps.append((input, records))
        self._records += len(records) + 1

    def remember(self, request: TakenRequest) -> None:
        """Commit it with the steps that were added for it."""
        self._requests.append(request)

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

    @property
    def deadline(self) -> float | None:
        """The monotonic time by which what was added should be committed, if anything was."""
        return self._deadline if self._steps or self._answers else None

    def commit(self) -> None:
        """Write the head, with whatever was added."""
        self.store.write(self.seal())
        self._deadline = time.monotonic() + BATCH_SECONDS

    def seal(self) -> Commit:
        """The next commit. The store must have it before the writer is used again."""
        head, run = self.head, self._run
        if self.origin is not None:
            head.origin, head.boot = self.origin, ""
        else:
            seconds = self.reading()
            note_origin(head, run.now / SECOND if seconds is None else seconds)
        self._until_snapshot -= self._records + run.cycle - self._cycle
        commit, steps = Commit(self._root, head, {}, self._answers), self._steps
        self._steps, self._answers, self._records, self._cycle = [], [], 0, run.cycle
        if steps:
            _, body, texts = self._pack(commit, steps)
            head.steps += len(steps)
            head.clock = self.clock or head.clock
            head.link = chained(head.link, head.steps, body, texts)
            commit.steps = head.steps, body, texts or None, head.link
            commit.taken = steps
            if self._requests:
                commit.requests, self._requests = self._requests, []
        if self._until_snapshot <= 0 and not run.clock.down:
            self.expect_snapshot(self._add_snapshot(commit, run, head.steps, head.link))
            if self.keep_steps is not None:
                commit.drop_until = head.steps - self.keep_steps
        return commit

    def begin_after(self, step: int) -> None:
        """Start a new journal from the run as it stands, after that many steps elsewhere."""
        self.head.steps = self.head.base = step
        commit = Commit(self._root, self.head, {}, [])
        self._add_snapshot(commit, self._run, step, self.head.link)
        self.store.write(commit)

    def compact(self, run: Run, step: int, link: bytes) -> None:
        """Make `run`, the state after the commit with that step and hash, the beginning."""
        commit = Commit(self._root, self.head, {}, [], drop_until=step, shrink=True)
        self._add_snapshot(commit, run, step, link)
        self.store.write(commit)

    def may_have_mail(self) -> bool:
        """Whether it is worth a look: always, unless steps are far quicker than looking."""
        if self._batched:
            if (now := time.monotonic()) < self._next_look:
                return False
            self._next_look = now + _MAIL_SECONDS
        return True

    def mail(self) -> list[tuple[int, bytes]]:
        """What is unanswered, also by the next commit."""
        mail = self.store.mail()
        if mail and self._answers:
            answered = {id for _, id in self._answers}
            return [(id, body) for id, body in mail if id not in answered]
        return mail

    def answer(self, mail: int, refusal: str) -> None:
        """Tell a sender, in the next commit, why its mail was refused; "" if it was taken."""
        self._answers.append((refusal, mail))

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Let go of the journal as of its last commit."""
        self._steps, self._answers = [], []
        self.store.close()

    def _add_snapshot(self, commit: Commit, run: Run, step: int, link: bytes) -> int:
        size, body, texts = self._pack(commit, (SNAPSHOT_VERSION, snapshot(run)))
        checksum = snapshot_hash(link, step, run.now, body, texts)
        commit.snapshot = step, run.now, link, checksum, texts, body
        return size

    def _pack(self, commit: Commit, value: object) -> tuple[int, bytes, bytes]:
        try:
            data = encode(value)
            return len(data), *packing.pack(data, commit.texts.__setitem__)
        except (OverflowError, UnicodeError, MemoryError) as error:
            self.abandon()
            raise unwritable(self.store.path, error) from None
