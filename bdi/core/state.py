"""A run between two steps, as nested tuples of None, bools, numbers and strings.

Restoring a snapshot changes nothing that follows. What the rules derive is left out, and
derived again.
"""

from __future__ import annotations

from typing import NamedTuple

from bdi.core import episodes
from bdi.core.deliberation import snapshot as goals
from bdi.core.mind import Mind
from bdi.core.run import Ending, Run
from lang.values import Row
from plans.running import snapshot as plans

VERSION = 1


class MindState(NamedTuple):
    beliefs: Row
    ages: Row  # for `held`: of (relation, its keys with their ages and alarms)
    goals: goals.GoalsState
    plans: plans.PlansState
    desk: Row | None
    rewards: Row  # whose conditions hold
    credit: Row
    spent: Row


class RunState(NamedTuple):
    version: int
    now: int
    rung: bool  # the timers due now have fired
    cycle: int
    instant: int
    steps: int
    ids: int
    episode: int
    started: bool
    ending: Row | None
    ended: bool
    cancelled: Row
    outputs: Row
    minds: tuple[MindState, ...]


def snapshot(run: Run) -> RunState:
    return RunState(
        VERSION,
        run.now,
        run.clock.rung >= run.now,
        *(run.cycle, run.instant, run.steps, run.ids, run.episode),
        run.started,
        None if run.ending is None else tuple(run.ending),
        run.ended,
        tuple(run.cancelled.items()),
        tuple(sorted(run.outputs.items())),
        tuple(map(_snapshot_mind, run.minds.values())),
    )


def _snapshot_mind(mind: Mind) -> MindState:
    return MindState(
        mind.beliefs.snapshot(),
        mind.engine.snapshot_held(),
        goals.snapshot(mind),
        plans.snapshot(mind.scheduler, list(mind.goals.pursuits.values())),
        None if mind.desk is None else mind.desk.snapshot(),
        tuple(sorted(mind.learning.given)),
        tuple(sorted(mind.credit.items())),
        tuple(mind.budget.spent.items()),
    )


def restore(run: Run, data: Row) -> None:
    """Raises ValueError, leaving the run unusable, if the snapshot is not one of this program."""
    try:
        _restore(run, RunState(*data))
    except (LookupError, TypeError, AttributeError, AssertionError) as error:
        raise ValueError(f"the snapshot does not fit the program ({error!r})") from error


def _restore(run: Run, state: RunState) -> None:
    if state.version != VERSION:
        raise ValueError(f"the snapshot has version {state.version}, not {VERSION}")
    run.clock.now, run.clock.rung = state.now, state.now - (not state.rung)
    episodes.forget(run)
    run.cycle, run.instant, run.steps = state.cycle, state.instant, state.steps
    run.ids, run.episode, run.started, run.ended = (
        state.ids,
        state.episode,
        state.started,
        state.ended,
    )
    run.ending = None if state.ending is None else Ending(*state.ending)
    run.cancelled, run.outputs = dict(state.cancelled), dict(state.outputs)
    for mind, each in zip(run.minds.values(), state.minds, strict=True):
        _restore_mind(mind, MindState(*each))
    for table in (run.calls, run.asks):
        for id in sorted(table):
            table[id] = table.pop(id)
    run.records.clear()
    run.watch_time_budget()
    run.resume_deliberating()
    if run.ended:
        run.clock.clear()


def _restore_mind(mind: Mind, state: MindState) -> None:
    mind.beliefs.restore(state.beliefs)
    mind.engine.restore_ages(state.ages)
    goals.restore(mind, state.goals)
    if mind.desk is not None and state.desk is not None:
        mind.desk.restore(state.desk)
    plans.restore(mind.scheduler, list(mind.goals.pursuits.values()), state.plans)
    mind.learning.given = frozenset(state.rewards)
    mind.credit.clear()
    mind.credit.update(state.credit)
    mind.budget.spent.update(state.spent)
    mind.rederive()
    mind.engine.restore_timers(state.ages)
    mind.goals.changed = goals.GoalsState(*state.goals).changed
