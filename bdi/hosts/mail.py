"""Steering a run from another process: approve, reject, tell, cancel and rate.

A live run is woken, finds the input in its journal's `mail` table, and answers it in the commit
that takes it. For a stopped run the sender takes the lock and steps the input itself; since it
is no host, it releases nothing, and the outputs and calls that follow wait in the journal for the
next resume. On the real clock the run is down meanwhile, so its plans wait for that resume too.
"""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import Any, Literal

import msgspec

from bdi.core import Run, admit, rehearse
from bdi.hosts.host import Host
from bdi.hosts.release import Releaser
from bdi.protocol.encoding import encode
from bdi.protocol.inputs import (
    Cancel,
    Decide,
    Downtime,
    Feedback,
    Input,
    InputError,
    Pause,
    Tick,
    Unpause,
    Upgrade,
)
from bdi.protocol.plain import plain_record
from bdi.protocol.record import Record
from bdi.protocol.records import CallRecord
from bdi.storage.journal import database, lock, steering
from bdi.storage.journal.elapsed import elapsed
from bdi.storage.journal.errors import JournalError, PathArg, unwritable
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import VERIFIED_ON_RESUME, LockedRun, Rebuild
from bdi.storage.journal.steering import Address, PersonInput
from bdi.storage.journal.waking import wake_owner
from lang.values import SECOND

PATIENCE = 3.0
_FIRST_WAIT, _LONGEST_WAIT = 0.001, 0.01  # between looks for the answer
_WAKE_AGAIN = 0.25  # in case a datagram was lost


class Receipt(msgspec.Struct, frozen=True):
    """ "queued" means that a live run has not looked at its mail yet; the input is safe on disk.

    `records` are what the input led to, if the run was stopped; or would, in a dry run.
    """

    outcome: Literal["taken", "queued", "rehearsed"]
    live: bool
    records: list[Record] = []


def approve(
    path: PathArg, to: Address, args: Iterable[Any] | None = None, who: str = ""
) -> Receipt:
    """Approve a pending call, perhaps with other arguments."""
    return send(path, steering.approval(to, args, who))


def reject(path: PathArg, to: Address, why: str = "", who: str = "") -> Receipt:
    return send(path, steering.rejection(to, why, who))


def tell(path: PathArg, *facts: Any, retract: Iterable[Any] = (), who: str = "") -> Receipt:
    """Give the run beliefs on a named person's word."""
    return _send(path, lambda run: steering.telling(run, facts, retract, who), PATIENCE)


def cancel(path: PathArg, reason: str = "cancelled", who: str = "") -> Receipt:
    return send(path, Cancel(0, reason, who=who))


def pause(path: PathArg, who: str = "") -> Receipt:
    return send(path, Pause(0, who))


def unpause(path: PathArg, who: str = "") -> Receipt:
    return send(path, Unpause(0, who))


def feedback(
    path: PathArg, rating: float, comment: str = "", who: str = "", about: int | None = None
) -> Receipt:
    return send(path, Feedback(0, rating, comment, who, about=about))


def send(path: PathArg, input: PersonInput, timeout: float = PATIENCE) -> Receipt:
    """Bring a person's input to a run, which sets its time. Raises InputError if it is refused."""
    return _send(path, lambda _: input, timeout)


def try_upgrade(path: PathArg, given: Upgrade) -> Receipt:
    """What the upgrade would do. Raises InputError if it would be refused; writes nothing."""
    if locked := _try_lock(path):
        with closing(_StoppedRun(locked)) as stopped:
            records = stopped.take(steering.signed(given))
    else:
        run = _copy(path)
        records = rehearse(run, steering.addressed(run, steering.signed(given), run.now))
    return Receipt("rehearsed", not locked, list(map(plain_record, records)))


def _send(path: PathArg, write: Callable[[Run], PersonInput], timeout: float) -> Receipt:
    if locked := _try_lock(path):
        with closing(_StoppedRun(locked)) as stopped:
            records = stopped.take(steering.signed(write(locked.run)))
            stopped.save()
        return Receipt("taken", False, list(map(plain_record, records)))
    body = encode(_tried_out(path, write))
    (id,) = _execute(path, "INSERT INTO mail(body) VALUES (?)", body)
    wake_at, wait = time.monotonic(), _FIRST_WAIT
    deadline = wake_at + timeout
    while (refusal := _execute(path, "SELECT refusal FROM mail WHERE id = ?", id)[0]) is None:
        if not lock.is_held(path) and (locked := _try_lock(path)):  # it stopped without looking
            with closing(_StoppedRun(locked)) as stopped:
                stopped.save()
            continue
        if (now := time.monotonic()) >= wake_at:
            wake_owner(path)
            wake_at = now + _WAKE_AGAIN
        if now >= deadline:
            return Receipt("queued", True)
        time.sleep(wait)
        wait = min(wait * 1.5, _LONGEST_WAIT)
    _execute(path, "DELETE FROM mail WHERE id = ?", id)
    if refusal:
        raise InputError(refusal)
    return Receipt("taken", lock.is_held(path))


def _try_lock(path: PathArg) -> LockedRun | None:
    try:
        return LockedRun.take(path, brief=True)
    except JournalError as error:
        if error.problem == "busy":
            return None
        raise


def _tried_out(path: PathArg, write: Callable[[Run], PersonInput]) -> Input:
    """Try the input on a copy of a live run, so that a mistake is refused at once."""
    run = _copy(path)
    input: Input = steering.addressed(run, steering.signed(write(run)), run.now)
    return input


def _copy(path: PathArg) -> Run:
    """A live run as it will be once it has taken its mail."""
    with Journal(path) as journal:
        journal.verify(VERIFIED_ON_RESUME)
        run = Rebuild(journal).advance()
    for _, body in journal.mail:
        with suppress(InputError):
            run.step(steering.addressed(run, steering.opened(body), run.now))
    return run


def _execute(path: PathArg, sql: str, *values: object) -> tuple[Any, ...]:
    """The statement's first row, or else the id of the row it made."""
    try:
        with closing(database.connect(path, "mode=rw")) as db:
            cursor = db.execute(sql, values)
            return tuple(cursor.fetchone() or (cursor.lastrowid,))
    except sqlite3.Error as error:
        raise unwritable(path, error) from None


class _StoppedRun:
    """Steps a person's inputs into a stopped run. Nothing is written before `save`."""

    def __init__(self, locked: LockedRun) -> None:
        self._locked, self._run = locked, locked.run
        self._releaser = Releaser(locked.run, Host())
        writer = self._writer = self._releaser.writer = locked.writer()
        self._step = self._releaser.take
        self._needs_host = bool(locked.head.undelivered)
        self._real = locked.head.clock == "real"
        for id, body in locked.journal.mail:
            try:
                # It was sent to a live run, so it came before any deadline of the downtime.
                self._deliver(steering.addressed(self._run, steering.opened(body), self._run.now))
                writer.answer(id, "")
            except InputError as error:
                writer.answer(id, str(error))

    def take(self, given: PersonInput) -> list[Record]:
        run = self._run
        if isinstance(given, Upgrade) and not run.ended:  # what it can carry depends on that
            self._go_down()
        input = steering.addressed(run, given, run.now)
        if self._real and not isinstance(input, Feedback):
            present = max(run.now, round(elapsed(self._locked.head) * SECOND))
            call = run.calls[input.to] if isinstance(given, Decide) else None
            if call and call.deadline is not None and call.deadline < present:
                raise InputError(f"too late: the deadline of call {call.id} has passed (timeout)")
            input = steering.addressed(run, input, present)
        steps = self._releaser.unreleased
        first = len(steps)
        self._deliver(input)
        taken = len(steps)
        if run.ending and run.clock.down and not _has_outputs(run):
            self._step(Downtime(run.now, over=True))  # its end has nothing for a host to deliver
        # Handlers that act, or that wait on the real clock, need a host to finish them.
        while run.ending and not (run.ended or run.calls or self._real or run.clock.down):
            self._step(Tick(run.next_wake or run.now))
        self._needs_host |= len(steps) > taken
        return [record for records in steps[first:] for record in records]

    def _go_down(self) -> bool:
        if goes := self._real and not self._run.clock.down:
            self._step(Downtime(self._run.now))
        return goes

    def _deliver(self, input: Input) -> None:
        if not isinstance(input, Feedback) and self._go_down() and isinstance(input, Upgrade):
            admit(self._run, input)
        self._step(input)
        self._needs_host |= not isinstance(input, Feedback)

    def save(self) -> None:
        head, steps = self._locked.head, self._releaser.unreleased
        if self._needs_host:  # a rating does not, unless it lies among steps that do
            head.undelivered += len(steps)
        head.unsent += tuple(r.id for records in steps for r in records if type(r) is CallRecord)
        self._writer.reading = lambda: max(elapsed(head), self._run.now / SECOND)
        self._writer.close()

    def close(self) -> None:
        self._locked.lock.release()


def _has_outputs(run: Run) -> bool:
    return any(
        port.kind == "output" for agent in run.compiled.unit.agents for port in agent.ports.values()
    )
