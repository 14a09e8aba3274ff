"""A recording for the console: one that keeps up with a journal, or one about a past moment.

Both replay the journal into a run of their own, so a watcher cannot change the real one.
To begin, neither replays more than the interval between two snapshots and `STEPS`.
"""

from __future__ import annotations

from typing import Any

from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import Rebuild
from bdi.tools.view.recording import MakeExplainer, PageRecorder

STEPS = 1200  # that a recording looks back
PROOFS = 100  # of each relation and command, over so many steps


class Follower:
    """It belongs to one thread at a time, and holds only what is true of the run now."""

    def __init__(self, journal: Journal, explainer: MakeExplainer, first: int) -> None:
        """It begins at about the step `first`."""
        first = journal.boundary(max(first, 0))
        self._rebuild = Rebuild(journal, step=first)
        self._rebuild.advance(step=first)
        self._recorder = PageRecorder(journal, self._rebuild, explainer, PROOFS, STEPS)

    @property
    def step(self) -> int:
        return self._rebuild.step

    def advance(self, journal: Journal, steps: int = STEPS) -> dict[str, Any]:
        """The next part, of about so many steps at most, from the journal as it is now."""
        rebuild = self._rebuild
        rebuild.journal = journal
        last = journal.boundary(rebuild.step + steps)
        if last <= rebuild.step:  # one commit may be longer than that
            last, _ = next(journal.commits(rebuild.step), (rebuild.step, None))
        for _, records in rebuild.steps(step=last):
            self._recorder.after_step(records)
        return self._recorder.take()


def step_at(journal: Journal, at: int | None, cycle: int | None) -> int:
    """The first step that reaches that cycle, or else the last one up to that microsecond."""
    if cycle is None:
        rebuild = Rebuild(journal, at=at)
        rebuild.advance(at=at)
        return rebuild.step
    rebuild = Rebuild.before_cycle(journal, cycle)
    for _ in rebuild.steps():
        if rebuild.run.cycle >= cycle:
            break
    return rebuild.step


def around(journal: Journal, explainer: MakeExplainer, step: int) -> dict[str, Any]:
    """A whole recording with that step near its middle."""
    follower = Follower(journal, explainer, step - STEPS // 2)
    reach = journal.boundary(step + STEPS // 2)
    if reach < step:
        reach = next(last for last, _ in journal.commits(reach) if last >= step)
    return follower.advance(journal, reach - follower.step)
