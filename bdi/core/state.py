"""A run between two steps, as nested tuples of None, bools, numbers and strings.

Restoring a snapshot changes nothing that follows. What the rules derive is left out, and
derived again.
"""

from __future__ import annotations

from typing import NamedTuple

from bdi.core import episodes
from bdi.core.deliberation import snapshot as goals
from bdi.core.interpreter import Interpreter
from bdi.core.run import Ending, Run
from lang.values import Row
from plans.running import snapshot as plans

VERSION = 1


class AgentSnapshot(NamedTuple):
    beliefs: Row
    ages: Row  # for `held`: of (relation, its keys with their ages and alarms)
    goals: goals.GoalsSnapshot
    plans: plans.PlansState
    consultations: Row | None
    rewards: Row  # whose conditions hold
    credit: Row
    spent: Row
    draws: int = 0  # an older snapshot has none


class RunSnapshot(NamedTuple):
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
    interpreters: tuple[AgentSnapshot, ...]


def snapshot(run: Run) -> RunSnapshot:
    return RunSnapshot(
        VERSION,
        run.now,
        run.clock.rung >= run.now,
        *(run.cycle, run.instant, run.steps, run.ids, run.episode),
        run.started,
        None if run.ending is None else tuple(run.ending),
        run.ended,
        tuple(run.cancelled.items()),
        tuple(sorted(run.outputs.items())),
        tuple(map(_snapshot_interpreter, run.interpreters.values())),
    )


def _snapshot_interpreter(interpreter: Interpreter) -> AgentSnapshot:
    return AgentSnapshot(
        interpreter.beliefs.snapshot(),
        interpreter.engine.snapshot_held(),
        goals.snapshot(interpreter),
        plans.snapshot(interpreter.scheduler, list(interpreter.goals.instances.values())),
        None if interpreter.consultations is None else interpreter.consultations.snapshot(),
        tuple(sorted(interpreter.learning.given)),
        tuple(sorted(interpreter.credit.items())),
        tuple(interpreter.budget.spent.items()),
        interpreter.draws,
    )


def restore(run: Run, data: Row) -> None:
    """Raises ValueError, leaving the run unusable, if the snapshot is not one of this program."""
    try:
        _restore(run, RunSnapshot(*data))
    except (LookupError, TypeError, AttributeError, AssertionError) as error:
        raise ValueError(f"the snapshot does not fit the program ({error!r})") from error


def _restore(run: Run, state: RunSnapshot) -> None:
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
    for interpreter, each in zip(run.interpreters.values(), state.interpreters, strict=True):
        _restore_interpreter(interpreter, AgentSnapshot(*each))
    for table in (run.calls, run.asks):
        for id in sorted(table):
            table[id] = table.pop(id)
    run.records.clear()
    run.watch_time_budget()
    run.resume_deliberating()
    if run.ended:
        run.clock.clear()


def _restore_interpreter(interpreter: Interpreter, state: AgentSnapshot) -> None:
    interpreter.beliefs.restore(state.beliefs)
    interpreter.engine.restore_ages(state.ages)
    goals.restore(interpreter, state.goals)
    if interpreter.consultations is not None and state.consultations is not None:
        interpreter.consultations.restore(state.consultations)
    plans.restore(interpreter.scheduler, list(interpreter.goals.instances.values()), state.plans)
    interpreter.learning.given = frozenset(state.rewards)
    interpreter.credit.clear()
    interpreter.credit.update(state.credit)
    interpreter.budget.spent.update(state.spent)
    interpreter.draws = state.draws
    interpreter.introspection.update()
    interpreter.rederive()
    interpreter.engine.restore_timers(state.ages)
    interpreter.goals.changed = goals.GoalsSnapshot(*state.goals).changed
