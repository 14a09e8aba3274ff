"""A journal's run as it stood at a time, or in the middle of a step. It is only for reading."""

from __future__ import annotations

from contextlib import suppress

from bdi.core import Observer, Run
from bdi.protocol.inputs import InputError
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import Rebuild


def run_at(journal: Journal, at: int | None) -> Run:
    """After all that happened up to that microsecond, or by default after the last step."""
    rebuild = Rebuild(journal, at=at)
    run = rebuild.advance(at=at)
    if tick := rebuild.last_tick(at):
        run.step(tick)
    return run


class _CycleReached(Exception):
    pass


class _StopAfter(Observer):
    def __init__(self, run: Run, cycle: int) -> None:
        self._run, self._cycle = run, cycle

    def cycle_ended(self) -> None:
        if self._run.cycle >= self._cycle:
            raise _CycleReached


def run_after(journal: Journal, cycle: int) -> Run:
    """Its step is cut short there, so it cannot be stepped again."""
    rebuild = Rebuild.before_cycle(journal, cycle)
    run = rebuild.run
    if run.cycle > cycle:
        raise InputError(f"the journal was compacted, and now begins after cycle {run.cycle}")
    if run.cycle < cycle:
        run.add_observer(_StopAfter(run, cycle))
        with suppress(_CycleReached):
            rebuild.advance()
    if run.cycle < cycle:
        raise InputError(f"there is no cycle {cycle}: the run has had {run.cycle}")
    return run
