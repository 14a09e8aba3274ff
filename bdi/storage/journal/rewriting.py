"""Journals made from other journals or from bare inputs, and journals made shorter."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from msgspec.structs import replace

from bdi.core import Compiled, Limits, Run, admit
from bdi.protocol.inputs import Input
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.format import (
    Header,
    calendar_time,
    check_keep_steps,
    new_header,
    new_run_id,
)
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import LockedRun, Rebuild
from bdi.storage.journal.steering import to_micros
from bdi.storage.journal.writer import Writer
from lang.loader import Checked


def write_journal(
    path: PathArg,
    checked: Checked,
    inputs: Iterable[Input],
    agent: str | None = None,
    seed: int = 0,
    limits: Limits | None = None,
    run_id: str | None = None,
    tenant: str = "",
    hosted: Iterable[str] = (),
) -> Run:
    """Run the inputs, calling nothing, and keep them as an ordinary journal.

    Open calls of the `hosted` actions will count as in doubt if the journal is resumed.
    """
    unit = checked.unit(agent)
    header = new_header(checked, unit.name, seed=seed, limits=limits, tenant=tenant, run_id=run_id)
    run = Run(Compiled(unit), seed=header.seed, limits=limits or Limits())
    with whole_journal(path, header, run) as writer:
        writer.head.hosted = tuple(hosted)
        for input in inputs:
            admitted = admit(run, input)
            writer.add(admitted, run.step(admitted))
            writer.flush(force=False)
    return run


def fork(path: PathArg, child: PathArg, at: float) -> str:
    """Copy a run's past, up to `at` seconds, into a new journal, and return the child's id."""
    until = to_micros(at)
    with Journal(path) as journal:
        journal.verify()
        rebuild = Rebuild(journal, step=0, at=until)
        parent, run = journal.header, rebuild.run
        header = replace(parent, run_id=new_run_id(), parent=parent.run_id, created=calendar_time())
        with whole_journal(child, header, run) as writer:
            writer.head.clock, writer.head.hosted = journal.head.clock, journal.head.hosted
            if rebuild.step:
                writer.begin_after(rebuild.step)
            for input, records in rebuild.steps(at=until):
                writer.add(input, records)
                writer.flush(force=False)
            if tick := rebuild.last_tick(until):
                writer.add(tick, run.step(tick))
    return header.run_id


@contextmanager
def whole_journal(path: PathArg, header: Header, run: Run) -> Iterator[Writer]:
    """A new journal that is kept only if it is finished."""
    writer = Writer.create(path, header, run, "batch")
    try:
        yield writer
        writer.commit()
    except BaseException:
        writer.abandon()
        with suppress(OSError):
            os.unlink(path)
        raise
    writer.close()


def compact(path: PathArg, keep_steps: int = 0) -> int:
    """Replace a stopped run's past by a snapshot, and return how many steps were dropped."""
    locked = LockedRun.take(path, brief=True)
    try:
        with Journal(path) as journal:
            journal.verify()  # damage must not be compacted out of sight
        with closing(locked.writer()) as writer:
            return compact_open(writer, locked.rebuild.compiled, keep_steps)
    finally:
        locked.lock.release()


def compact_open(writer: Writer, compiled: Compiled, keep_steps: int) -> int:
    check_keep_steps(keep_steps)
    writer.flush()
    head = writer.head
    with Journal(writer.store.path) as journal:
        step = journal.boundary(head.steps - max(keep_steps, head.undelivered))
        while step > head.base:
            run = Rebuild(journal, compiled, step=step).advance(step=step)
            if not run.clock.down:  # or it has no snapshot
                break
            step = journal.boundary(step - 1)
        else:
            return 0
        link = journal.link(step)
    dropped = step - head.base
    writer.compact(run, step, link)
    return dropped
