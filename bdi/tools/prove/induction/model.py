"""An agent as a transition system whose runs include all of the agent's own.

    begin -> (turn)* -> deliberate -> [the `never` is looked at] -> sense -> (turn)* -> ...

A cycle's turns come in any order, and it cannot end while a woken task has not had its turn. The
world changes its beliefs, all at once and to anything, only when no task is sure to be ready. That
is also when an operator may pause or reset the run, which takes it through the phases

    going -> pausing -> paused and safe -> unpausing -> going        any -> resetting -> begin

These are left out of the model of an agent to which they make no difference.
"""

from __future__ import annotations

from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

import z3

from bdi.tools.prove.induction.calls import ModelledCalls
from bdi.tools.prove.induction.conditions import Evaluator
from bdi.tools.prove.induction.holders import ModelledGoals
from bdi.tools.prove.induction.intentions import Mode
from bdi.tools.prove.induction.outputs import ModelledOutputs
from bdi.tools.prove.induction.paths import Path, merged
from bdi.tools.prove.induction.symbols import (
    NO,
    YES,
    Symbols,
    Term,
    all_of,
    any_of,
    negated,
    subterms,
)
from bdi.tools.prove.induction.theory import Theory
from bdi.tools.prove.report import Property
from lang.analysis.outputs import interlocks
from lang.ir.processes import Achieve
from lang.types import BOOL, INT, STRING, IntType
from plans.proving.control_flow import handlers_may_wait, notices_pause
from plans.proving.cross_reference import CrossReference, logic_of_drive

_RIGID = ("some", "Real", "Int")  # the names of rigid symbols and of numerals end so


class RunPhase(IntEnum):
    GOING = 0
    PAUSING = 1
    PAUSED = 2
    UNPAUSING = 3
    RESETTING = 4


class Slice(NamedTuple):
    """The goals that are followed, and the relations for which calls are; None for all."""

    goals: Collection[str]
    relations: Collection[str] | None


class TransitionSystem:
    """The first state is any in which `begun` is false. `step` has all the transitions."""

    def __init__(
        self, xref: CrossReference, never: Property, followed: Slice, kept: Collection[int]
    ) -> None:
        """`kept` has the numbers of the interlocks that are known to hold."""
        self._kept, self._number = kept, never.number
        self.symbols = symbols = Symbols()
        self.theory = theory = Theory(xref, symbols)
        self._xref, self._long_pauses = xref, never.long_pauses
        self._outputs = ModelledOutputs(theory)
        self._calls = ModelledCalls(theory, followed.relations)
        self.begun = symbols.variable("begun", BOOL)
        self._resting = symbols.variable("between cycles", BOOL)
        members = (CrossReference(agent, xref.unit) for agent in xref.unit.agents)
        pauses = never.long_pauses or any(map(notices_pause, members))
        phases = IntType((0, len(RunPhase) - 1))
        self._phase = symbols.variable("mode of the run", phases) if pauses else None

        rule = xref.agent.nevers[never.number].when
        cases = Evaluator(theory, Path(), unknown=symbols.rigid).cases(rule, {})
        self.breach = any_of(*(case.holds for case in cases))
        self.assumed = any_of(self._in(RunPhase.RESETTING), self._assumptions())
        # A reset ends in a breach only if what is written during it breaks an interlock.
        tripping = never.number in interlocks(xref.agent) and self._writes_in_a_reset
        tested = YES if tripping else negated(self._in(RunPhase.RESETTING))
        between = all_of(self.begun.term, self._resting.term, self.assumed)
        self.bad = all_of(between, tested, self.breach)

        self._goals = goals = ModelledGoals(theory, followed.goals, self._keys())
        self.left_out = goals.left_out
        stopping = self._in(RunPhase.PAUSING, RunPhase.PAUSED, RunPhase.RESETTING)
        cycle = all_of(self.begun.term, negated(self._resting.term))
        turns = [*goals.turns(stopping), *self._calls.let_through()]
        decided = self._deliberate()
        self._woken = [each for goal in goals.kept for each in goal.woken(Path())]
        self._resuming = any_of(*(goal.must_resume for goal in goals.kept)) if pauses else NO
        owing = any_of(*(goal.owes_a_turn for goal in goals.kept))
        self._quiet = negated(any_of(owing, *(woken for _, woken in self._woken)))
        going_on = all_of(self._quiet, negated(self._in(RunPhase.UNPAUSING, RunPhase.RESETTING)))
        paused = NO if never.long_pauses else self._in(RunPhase.PAUSING, RunPhase.PAUSED)
        self._open = all_of(going_on, negated(paused))  # to the world
        given = self._calls.result(Path(), self._open)
        # Only now is all known that the conditions read of the world.
        kinds = [
            self._begin(False).given(negated(self.begun.term)),
            self._conclude(decided, stopping).given(cycle),
            self._sense(self._operate(self._world(given, self._open), going_on)).given(between),
            *(turn.given(cycle) for turn in turns),
        ]
        if xref.sent:
            kinds.append(self._begin(True).given(all_of(between, self._in(RunPhase.RESETTING))))
        kind = symbols.choice(INT)
        self.step = merged(each.given(kind == number) for number, each in enumerate(kinds))

    def _in(self, *phases: RunPhase) -> Term:
        phase = self._phase
        return NO if phase is None else any_of(*(phase.term == each.value for each in phases))

    def _assumptions(self) -> Term:
        """A run tests them before it drives its outputs, so those that read any are left out."""
        agent, now = self._xref.agent, Evaluator(self.theory, Path())
        rules = (each.when for each in agent.assumptions)
        late = self._xref.sent if agent.drives or self._long_pauses else set()
        return all_of(
            *(now.holds(r, {}) for r in rules if late.isdisjoint(self._xref.beneath([r])))
        )

    def _keys(self) -> list[Term]:
        """The keys of the facts that the breach reads."""
        lookups = (each for each in subterms([self.breach], set()) if z3.is_select(each))
        keys = (key for lookup in lookups for key in lookup.children()[1:] if z3.is_const(key))
        fixed = (key for key in keys if key.decl().name().split("#")[0].endswith(_RIGID))
        return list({key.get_id(): key for key in fixed}.values())

    def _handlers_write(self, *kinds: str) -> bool:
        """Whether those handlers, or any that is still running, may write an output."""
        xref = self._xref
        steps = xref.handler_steps(
            xref.used, *(() if handlers_may_wait(xref, xref.used) else kinds)
        )
        asks = any(isinstance(step, Achieve) for step in steps)
        return asks or not xref.sent.isdisjoint(xref.written_by(steps))

    @property
    def _writes_in_a_reset(self) -> bool:
        xref = self._xref
        driving = xref.beneath(
            part for drive in xref.agent.drives for part in logic_of_drive(drive)
        )
        return self._handlers_write("abort", "exit") or not driving.isdisjoint(xref.written)

    # The start of a run, and of an episode

    def _begin(self, again: bool) -> Path:
        theory, agent = self.theory, self._xref.agent
        path = Path().write(self.begun, True).write(self._resting, False)
        if self._phase is not None:
            first = z3.If(self.symbols.choice(), RunPhase.GOING.value, RunPhase.PAUSING.value)
            path = path.write(self._phase, first)
        for name, table in theory.tables.items():
            path = path if name in self._xref.sent else table.start(path)
        path = self._outputs.start(theory.tallies.start(path), again)
        if theory.focus is not None:
            path = path.write(
                theory.focus, self.symbols.constant(agent.initial_focus or "", STRING)
            )
        for goal in self._goals.kept:
            path = goal.start(path)
        return self._world(path, YES)

    # Between cycles

    def _world(self, path: Path, quiet: Term) -> Path:
        xref, theory = self._xref, self.theory
        for name, table in theory.tables.items():
            relation = xref.agent.relations[name]
            if name in xref.told:
                path = table.change(path, YES)
            elif name in xref.sensed or name in xref.answered or relation.computed:
                path = table.change(path, quiet)
            elif relation.expires is not None:
                path = table.expire(path, quiet)
        return theory.change(theory.steady, path, quiet)

    def _operate(self, path: Path, quiet: Term) -> Path:
        if self._phase is None:
            return path
        xref, goals, choice = self._xref, self._goals, self.symbols.choice
        order = choice(INT)
        pauses, unpauses, resets = (all_of(quiet, order == number) for number in range(3))
        pauses = all_of(pauses, self._in(RunPhase.GOING))
        resets = resets if xref.sent else NO
        # The safe values wait for the handlers of every member.
        members = (CrossReference(agent, xref.unit) for agent in xref.unit.agents)
        lingers = any(handlers_may_wait(each, each.used) for each in members)
        lifted = self._in(RunPhase.PAUSED, *[RunPhase.PAUSING] * lingers)
        unpauses = all_of(unpauses, lifted)
        settles = all_of(self._quiet, self._in(RunPhase.PAUSING), order == 3)
        resumed = all_of(self._in(RunPhase.UNPAUSING), negated(self._resuming), order == 4)
        ordered = any_of(pauses, unpauses, resets)
        # An order is an input of its own, so no reading comes with it.
        told = {v.name for name in xref.told for v in self.theory.tables[name].variables}
        kept = Path(YES, {name: each for name, each in path.written.items() if name in told})
        path = merged([path.given(negated(ordered)), kept.given(ordered)])
        for goal in goals.kept:
            mode = goal.mode.term
            serves = choice() if goal.schema.name in xref.subgoals else NO
            running, suspended = mode == Mode.RUNNING.value, mode == Mode.SUSPENDED.value
            path = goal.suspend(path, all_of(pauses, running, negated(serves)))
            path = goal.abort(path, all_of(resets, any_of(running, suspended)))
        path = goals.stop_untracked(path, any_of(pauses, resets))
        path = self._outputs.all_safe(path, settles)
        changes = (pauses, settles, unpauses, resets, resumed)
        for when, phase in zip(changes, (*list(RunPhase)[1:], RunPhase.GOING), strict=True):
            path = path.write_if(when, self._phase, phase.value)
        return path

    def _sense(self, path: Path) -> Path:
        world = path
        for goal in self._goals.kept:
            for due, woken in goal.woken(world):
                path = path.write(due, woken)
        return path.write(self._resting, False)

    # The end of a cycle

    def _deliberate(self) -> Path:
        agent, goals, focus = self._xref.agent, self._goals, self.theory.focus
        path = Path(negated(any_of(*(goal.owes_a_turn for goal in goals.kept))))
        always = agent.reconsider in ("change", "cautious")
        now = YES if always else self.symbols.choice()
        now = all_of(now, negated(self._in(RunPhase.RESETTING)))
        if focus is not None:
            chosen = self.symbols.constant(agent.initial_focus or "", STRING)
            for rule in reversed(agent.attends):
                holds = Evaluator(self.theory, Path()).holds(rule.when, {})
                chosen = z3.If(holds, self.symbols.constant(rule.focus, STRING), chosen)
            path = path.write_if(now, focus, chosen)
        self._outputs.drive(path, NO)  # so that all that the rules read is known
        return goals.deliberate(path, now, self._in(RunPhase.PAUSING, RunPhase.PAUSED))

    def _conclude(self, path: Path, stopping: Term) -> Path:
        resetting = self._in(RunPhase.RESETTING)
        # A reset may come in a pause, in which the `drive` rules rest.
        resting = all_of(stopping, any_of(negated(resetting), self.symbols.choice()))
        path = self._outputs.drive(path, resting)
        written = any_of(
            all_of(resetting, YES if self._writes_in_a_reset else NO),
            YES if self._handlers_write("suspend") else NO,
        )
        path = (
            self._outputs.repair(path, stopping, written, self._kept, self._number)
            if stopping is not NO
            else path
        )
        return path.write(self._resting, True)
