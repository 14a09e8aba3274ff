"""A run between two steps, as nested tuples of None, bools, numbers and strings.

Restoring a snapshot changes nothing that follows. What the rules derive is left out, and
derived again.
"""

from __future__ import annotations

from typing import NamedTuple, Protocol

from msgspec.structs import astuple

from bdi.core.compiled import Compiled
from bdi.core.deliberation import snapshot as goals
from bdi.core.interpreter import Interpreter
from bdi.core.progress import Ending, Paused
from bdi.core.stepper import Stepper
from bdi.core.upgrading.programs import Sources, Upgraded, compiled_from
from bdi.protocol.inputs import Say
from lang.diagnostics import ProgramError
from lang.values import Row
from plans.running import snapshot as plans

SNAPSHOT_VERSION = 1


class Restorable(Protocol):
    """A `Run`, which itself takes snapshots when it is upgraded."""

    internals: Stepper
    compiled: Compiled
    first: Compiled
    upgraded: Upgraded | None

    def load(self, compiled: Compiled) -> None: ...
    def announce_program(self) -> None: ...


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
    breached: Row = ()  # the assumptions that do not hold
    windows: Row = ()
    attempts: Row = ()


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
    paused: Row | None = None
    bound_outputs: Row = ()
    shared_requests: Row = ()
    calendar: Row | None = None
    program: Row | None = None  # its `Sources`, if the run has been upgraded
    messages: Row = ()  # that wait for a conversation to begin


def snapshot(run: Restorable) -> RunSnapshot:
    progress, shared = run.internals.progress, run.internals.shared
    outputs, bound_outputs = run.internals.members.outputs.snapshot()
    calendar = run.internals.members.calendar
    return RunSnapshot(
        SNAPSHOT_VERSION,
        progress.clock.now,
        progress.clock.rung >= progress.clock.now,
        *(progress.cycle, progress.instant, progress.steps, progress.ids, progress.episode),
        progress.started,
        None if progress.ending is None else tuple(progress.ending),
        progress.ended,
        tuple(shared.cancelled.items()),
        outputs,
        tuple(map(_snapshot_interpreter, run.internals.members.all)),
        bound_outputs=bound_outputs,
        shared_requests=() if shared.requests is None else shared.requests.snapshot(),
        program=None if run.upgraded is None else tuple(run.upgraded.sources),
        paused=None if progress.paused is None else tuple(progress.paused),
        calendar=None if calendar is None else calendar.snapshot(),
        messages=tuple(map(astuple, shared.messages.waiting)),
    )


def _snapshot_interpreter(interpreter: Interpreter) -> AgentSnapshot:
    return AgentSnapshot(
        interpreter.beliefs.snapshot(),
        interpreter.engine.snapshot_held(),
        goals.snapshot(interpreter.deliberator),
        plans.snapshot(interpreter.scheduler, list(interpreter.goals.instances.values())),
        None if interpreter.consultations is None else interpreter.consultations.snapshot(),
        tuple(sorted(interpreter.learning.given)),
        tuple(sorted(interpreter.learning.credit.items())),
        tuple(interpreter.budget.spent.items()),
        interpreter.draws,
        tuple(sorted(interpreter.breached)),
        windows=() if interpreter.windows is None else interpreter.windows.snapshot(),
        attempts=interpreter.attempts.snapshot(),
    )


def restore(run: Restorable, data: Row) -> None:
    """Raises ValueError, leaving the run unusable, if the snapshot is not one of this program."""
    try:
        _restore(run, RunSnapshot(*data))
    except (LookupError, TypeError, AttributeError, AssertionError, ProgramError) as error:
        raise ValueError(f"the snapshot does not fit the program ({error!r})") from error


def _restore(run: Restorable, state: RunSnapshot) -> None:
    if state.version != SNAPSHOT_VERSION:
        raise ValueError(f"the snapshot has version {state.version}, not {SNAPSHOT_VERSION}")
    if state.program != (run.upgraded and run.upgraded.sources):
        run.load(compiled_from(Sources(*state.program), run.first) if state.program else run.first)
    progress, shared, members = run.internals.progress, run.internals.shared, run.internals.members
    progress.clock.now, progress.clock.rung = state.now, state.now - (not state.rung)
    members.forget()
    progress.cycle, progress.instant, progress.steps = state.cycle, state.instant, state.steps
    progress.ids, progress.episode = state.ids, state.episode
    progress.started, progress.ended = state.started, state.ended
    progress.ending = None if state.ending is None else Ending(*state.ending)
    progress.paused = None if state.paused is None else Paused(*state.paused)
    shared.cancelled.clear()
    shared.cancelled.update(state.cancelled)
    shared.messages.give_back(Say(*parts) for parts in state.messages)
    members.outputs.restore(state.outputs, state.bound_outputs)
    if members.calendar is not None:
        members.calendar.restore(state.calendar)
    for member, each in zip(members.all, state.interpreters, strict=True):
        _restore_interpreter(member, AgentSnapshot(*each))
    if shared.requests is not None and state.shared_requests:
        shared.requests.restore(state.shared_requests)
    shared.calls.sort()
    shared.asks.sort()
    shared.records.clear()
    members.watch_time_budget()
    progress.halted, progress.deliberates = None, progress.ending is None
    if progress.ended:
        progress.clock.clear()


def _restore_interpreter(interpreter: Interpreter, state: AgentSnapshot) -> None:
    interpreter.beliefs.restore(state.beliefs)
    interpreter.outputs.show_sent()
    if interpreter.windows is not None:
        interpreter.windows.restore(state.windows)
    interpreter.engine.restore_ages(state.ages)
    goals.restore(interpreter.deliberator, state.goals)
    if interpreter.consultations is not None and state.consultations is not None:
        interpreter.consultations.restore(state.consultations)
    plans.restore(interpreter.scheduler, list(interpreter.goals.instances.values()), state.plans)
    interpreter.attempts.restore(state.attempts)
    interpreter.learning.given = frozenset(state.rewards)
    interpreter.learning.credit.clear()
    interpreter.learning.credit.update(state.credit)
    interpreter.budget.spent.update(state.spent)
    interpreter.draws, interpreter.breached = state.draws, frozenset(state.breached)
    interpreter.introspection.update()
    interpreter.rederive()
    if interpreter.drives is not None:
        interpreter.drives.restored()
    interpreter.engine.restore_timers(state.ages)
    interpreter.goals.changed = goals.GoalsSnapshot(*state.goals).changed
