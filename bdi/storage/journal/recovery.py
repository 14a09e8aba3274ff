"""Rebuilding a run from its journal: the nearest snapshot, and then the inputs after it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from bdi.core import SNAPSHOT_VERSION, Compiled, Run, admit, restore
from bdi.protocol.encoding import encode
from bdi.protocol.inputs import Input, InputError, Tick
from bdi.protocol.record import Record, as_tuples
from bdi.storage.journal.errors import JournalError, PathArg, altered
from bdi.storage.journal.file_store import FileStore
from bdi.storage.journal.format import Durability, Head, Header
from bdi.storage.journal.lock import Lock
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.steering import to_micros
from bdi.storage.journal.writer import Writer
from lang.loader import Checked
from lang.values import SECOND

VERIFIED_ON_RESUME = 20_000  # steps; `replay` verifies them all


class Moment(NamedTuple):
    """A run as it stood at some time. It is a copy: stepping it changes no journal."""

    run: Run
    checked: Checked
    header: Header


class Rebuild:
    """A run being brought forward through a journal, from the latest snapshot that will do."""

    def __init__(
        self,
        journal: Journal,
        compiled: Compiled | None = None,
        *,
        step: int | None = None,
        at: int | None = None,
    ) -> None:
        """Start no later than `step` and the time `at`, where they are given.

        `compiled` stands for the program that the run began with.
        """
        self.journal = journal
        self.compiled = compiled or Compiled(journal.checked.unit(journal.header.agent))
        self.run = Run(self.compiled, seed=journal.header.seed, limits=journal.limits)
        self.step = self.snapshot_size = self.work = 0
        base = journal.head.base
        for number in journal.snapshots(at):
            if (step is None or number <= max(step, base)) and self._restore(number):
                return
        if base:
            raise self._no_beginning(at)

    @classmethod
    def before_cycle(cls, journal: Journal, cycle: int) -> Rebuild:
        """From the latest snapshot before that cycle, or else from the journal's beginning."""
        steps = [0, *reversed(journal.snapshots())]
        later = bisect_left(steps, cycle, 1, key=lambda step: cls(journal, step=step).run.cycle)
        return cls(journal, step=steps[later - 1])

    def _restore(self, number: int) -> bool:
        snapshot = self.journal.snapshot(number)
        if snapshot.version != SNAPSHOT_VERSION:
            return False  # the inputs are the truth; a snapshot only saves time
        try:
            restore(self.run, as_tuples(snapshot.state))
        except (ValueError, RecursionError) as error:
            detail = f"the snapshot after step {number} does not fit the program ({error})"
            raise altered(self.journal.path, detail) from None
        self.step, self.snapshot_size = number, snapshot.size
        return True

    def _no_beginning(self, at: int | None) -> JournalError:
        journal = self.journal
        start = journal.base_time()
        if at is not None and at < start:
            message = f"the journal was compacted, and now begins at {start / SECOND:g} s"
            return JournalError(journal.path, "compacted", message)
        message = "it was compacted by another version of bdi, whose snapshots this one cannot read"
        return JournalError(journal.path, "newer", message)

    def advance(self, *, step: int | None = None, at: int | None = None) -> Run:
        for _ in self.steps(step=step, at=at):
            pass
        return self.run

    def steps(
        self, *, step: int | None = None, at: int | None = None
    ) -> Iterator[tuple[Input, list[Record]]]:
        """Take the inputs up to that step or time. Each must give the records it gave before."""
        run = self.run
        for _, commit in self.journal.commits(self.step):
            for input, expected in commit:
                if self.step == step or (at is not None and input.at > at):
                    return
                self.step += 1
                cycle = run.cycle
                try:
                    records = run.step(admit(run, input))
                except InputError as error:
                    raise self._diverged(f"its input is refused: {error}") from None
                if not same_records(records, expected):
                    raise self._diverged("its records differ; `bdi replay` shows how")
                self.work += 1 + len(records) + run.cycle - cycle
                yield input, records

    def _diverged(self, detail: str) -> JournalError:
        message = f"step {self.step} does not run as it was recorded: {detail}"
        return JournalError(self.journal.path, "diverged", message)

    def last_tick(self, at: int | None) -> Tick | None:
        """What brings the clock to `at`, if that falls between two inputs."""
        run = self.run
        if at is None or self.step == self.journal.head.steps or run.ended:
            return None
        return Tick(at) if at > run.now or not run.started else None


def same_records(records: list[Record], stored: msgspec.Raw) -> bool:
    """Compared as bytes, which is quick, and tells 1 from 1.0 and from true."""
    return encode(records) == bytes(stored)


def state_at(path: PathArg, at: float | None = None) -> Moment:
    """The run after all that happened up to `at` seconds, or by default at its last step."""
    until = None if at is None else to_micros(at)
    with Journal(path) as journal:
        journal.verify(VERIFIED_ON_RESUME)
        rebuild = Rebuild(journal, at=until)
        run = rebuild.advance(at=until)
        if tick := rebuild.last_tick(until):
            run.step(tick)
        return Moment(run, (run.upgraded or journal).checked, journal.header)


@dataclass
class LockedRun:
    """A stopped run, locked and rebuilt. Its journal is untouched until its `writer` commits."""

    path: PathArg
    lock: Lock
    journal: Journal  # closed: only what it has already read is left
    rebuild: Rebuild
    undelivered: list[Record]

    @classmethod
    def take(cls, path: PathArg, *, brief: bool = False) -> LockedRun:
        Journal(path).close()  # no lock file goes beside what is not a journal
        lock = Lock(path, brief=brief)
        try:
            with Journal(path) as journal:
                journal.verify(VERIFIED_ON_RESUME)
                rebuild = Rebuild(journal)
                rebuild.advance()
                seen = journal.head.steps - journal.head.undelivered
                undelivered = [record for _, records in journal.steps(seen) for record in records]
        except BaseException:
            lock.release()
            raise
        return cls(path, lock, journal, rebuild, undelivered)

    @property
    def run(self) -> Run:
        return self.rebuild.run

    @property
    def head(self) -> Head:
        return self.journal.head

    def writer(self, durability: Durability = "step") -> Writer:
        store = FileStore(self.path, self.lock, durability)
        writer = Writer(store, self.journal.root, self.head, self.run, durability)
        writer.expect_snapshot(self.rebuild.snapshot_size, self.rebuild.work)
        return writer
