"""The life of a goal and of the plan that serves it: every change to the table is made here.

    desired -> adopted (its first plan starts) -> ... -> released
    plan: start -> (suspend -> resume)* -> done | fail | abort

`deliberator.py` decides which of these changes to make. A goal that anything has touched is
`dirty` until the next deliberation, and no other is looked at.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from bdi.core.deliberation.kind import Kind
from bdi.core.deliberation.resources import Resources
from bdi.core.deliberation.table import Goal, Key, Option, Pursuit, Want
from bdi.protocol.record import Maker
from bdi.protocol.records import (
    AbortRecord,
    DoneRecord,
    FailRecord,
    ReleaseRecord,
    ResumeRecord,
    StartRecord,
    SuspendRecord,
)
from experts.rules.relation import Relation
from lang.emit.fitting import fit
from lang.emit.lowering import proposals_of
from lang.values import Fault, Row, micros
from plans.running.life_cycle import PlanEvent, PlanState
from plans.running.tasks import Task

if TYPE_CHECKING:
    from bdi.core.mind import Mind

MAX_SUBGOALS = 200  # waiting for one another in a chain


class Goals:
    def __init__(self, mind: Mind) -> None:
        self._mind = mind
        after_desires = sum(len(goal.desires) for goal in mind.agent.goals.values())
        self.kinds = {
            name: Kind(mind, goal, after_desires + i)
            for i, (name, goal) in enumerate(mind.agent.goals.items())
        }
        for kind in self.kinds.values():
            for relation in kind.watched:
                mind.engine.watch(relation.name, partial(self._note, kind))
        self.resources: Resources = Resources()
        self.pursuits: dict[int, Pursuit] = {}
        self.dirty: set[tuple[Kind, Row]] = set()
        self.unmet: set[Goal] = set()
        self.started = self.draws = 0
        self.clear()

    def clear(self) -> None:
        for kind in self.kinds.values():
            kind.goals.clear()
        for table in (self.resources, self.pursuits, self.dirty, self.unmet):
            table.clear()
        self.unmet_since = self.stamp()
        self.running = 0
        self.changed = False  # something that deliberation reads has changed
        self.urgent = False  # even a bold agent must look up
        self.commands = self.stops = 0  # given in this deliberation

    def __iter__(self) -> Iterator[Goal]:
        return (goal for kind in self.kinds.values() for goal in kind.goals.values())

    # What has changed

    def _note(self, kind: Kind, relation: Relation) -> None:
        arity, desires = len(kind.declared.params), relation is kind.watched[0]
        for row in (*relation.added, *relation.removed):
            goal = kind.goals.get(row[:arity])
            if desires or goal is not None:
                self.dirty.add((kind, row[:arity]))
                self.changed = True
            if goal is not None and goal.ranking is not None:
                kind.follow(relation, row, goal)

    def touch(self, goal: Goal) -> None:
        self.dirty.add((goal.kind, goal.args))
        if not self.changed:
            self.changed = True
            self._mind.rouse()

    def touch_users_of(self, plan: str) -> None:
        for kind in self.kinds.values():
            if any(intend.plan == plan for intend in kind.declared.intends):
                for goal in kind.goals.values():
                    self.touch(goal)

    def _touch_family(self, pursuit: Pursuit) -> None:
        self.touch(pursuit.goal)
        for want in pursuit.wants:
            self.touch(want.goal)

    def stamp(self) -> tuple[int, int]:
        """Differs once a belief has changed, a message has come or time has passed."""
        return self._mind.changes, self._mind.run.clock.now

    def recall_unmet(self) -> None:
        if self.unmet_since != self.stamp():
            self.unmet_since = self.stamp()
            for goal in self.unmet:
                goal.unmet = ()
                self.touch(goal)
            self.unmet.clear()

    def entry(self, kind: Kind, args: Row) -> Goal:
        if args not in kind.goals:
            kind.goals[args] = goal = Goal(kind, args)
            kind.known.add(args)
            goal.draw = self.draws
        return kind.goals[args]

    def drop(self, goal: Goal) -> None:
        self._withdraw_proposal(goal)
        self.unmet.discard(goal)
        goal.kind.known.remove(goal.args)
        del goal.kind.goals[goal.args]

    # Commands

    def start(self, goal: Goal, option: Option) -> None:
        mind, (name, args) = self._mind, option.plan
        self.started += 1
        plan = mind.compiled.plans.plans[name]
        goal.plan = pursuit = Pursuit(self.started, goal, plan, args, option.rule, option.resources)
        goal.adopted, goal.stuck = goal.adopted or self.started, False
        pursuit.stamp = self.stamp()
        pursuit.lenders = tuple(want.pursuit for want in goal.askers)
        self.pursuits[pursuit.id] = pursuit
        self._go(pursuit)
        mind.record(StartRecord, *pursuit.parts, "adopted", option.rule)
        mind.scheduler.start(pursuit)

    def resume(self, pursuit: Pursuit) -> None:
        self._go(pursuit)
        self._mind.record(ResumeRecord, *pursuit.parts, "Free")
        self._mind.scheduler.commands.resume(pursuit)

    def _go(self, pursuit: Pursuit) -> None:
        self.commands += 1
        self.running += 1
        self.resources.hold(pursuit)
        self.touch(pursuit.goal)

    def suspend(self, pursuit: Pursuit, reason: str, because: str) -> None:
        pursuit.change(PlanEvent.SUSPEND)  # so that its subgoals see that they are dormant
        children = []
        for goal in self._subgoals(pursuit):
            if goal.dormant and goal.plan is not None and goal.plan.running:
                children.append(goal.plan)
                self.suspend(goal.plan, reason, because)
        self._stop(SuspendRecord, pursuit, reason, because, was_running=True)
        self._mind.scheduler.commands.suspend(pursuit, children)

    def abort(self, goal: Goal, reason: str, because: str = "", release: bool = False) -> None:
        """Aborts the goal's plan, if it has one, after the subgoals that only that plan wants."""
        pursuit, goal.plan = goal.plan, None
        children = [] if pursuit is None else self._release_subgoals(pursuit, reason)
        if release:
            self._mind.record(ReleaseRecord, goal.kind.name, goal.args, reason, because)
            self.commands += 1
            goal.adopted, goal.orphaned = 0, False
            goal.start_afresh()
            self._withdraw_proposal(goal)
            self.touch(goal)
        if pursuit is not None:
            goal.leaving = pursuit
            self._stop(AbortRecord, pursuit, reason, because, pursuit.running)
            self._mind.scheduler.commands.abort(pursuit, children)

    def _stop(
        self,
        kind: Maker[[int, str, Row, str, Row, str, str]],
        pursuit: Pursuit,
        reason: str,
        because: str,
        was_running: bool,
    ) -> None:
        self.commands += 1
        self.stops += 1
        self._mind.record(kind, *pursuit.parts, reason, because)
        self._touch_family(pursuit)
        if was_running:
            self.running -= 1
            self._mind.outputs.make_safe(pursuit.resources)

    # What the scheduler reports

    def finished(self, pursuit: Pursuit, failure: str | None) -> None:
        goal, option = pursuit.goal, pursuit.key
        goal.plan = None
        self.running -= 1
        if failure is None:
            self._mind.record(DoneRecord, *pursuit.parts)
            self._done(goal, pursuit)
        else:
            self._mind.record(FailRecord, *pursuit.parts, failure, failure)
            self._mind.outputs.make_safe(pursuit.resources)
            if pursuit.current:
                self._failed(goal, option, pursuit.rule)
        if option == goal.proposal and option not in (goal.failures or ()):
            self._withdraw_proposal(goal)
        self.draws += 1
        goal.draw = self.draws
        self.obeyed(pursuit)

    def _done(self, goal: Goal, pursuit: Pursuit) -> None:
        (goal.failures or {}).pop(pursuit.key, None)
        if not goal.kind.declared.achieved:
            goal.fulfilled = pursuit.current
        elif pursuit.stamp == self.stamp():
            self.recall_unmet()
            goal.unmet = {*goal.unmet, pursuit.key}
            self.unmet.add(goal)

    def _failed(self, goal: Goal, option: Key, rule: int) -> None:
        intend = goal.kind.declared.intends[rule]
        if goal.ranking is not None:
            goal.ranking.doubtful.add(option)
        goal.failures = goal.failures or {}
        count = goal.failures.pop(option, 0) + 1
        if count > intend.retries:
            goal.set_aside(option)
            return
        goal.failures[option] = count
        if intend.retry_after > 0:
            self.retry_in(goal, option, micros(intend.retry_after))

    def retry_in(self, goal: Goal, option: Key, delay: int) -> None:
        def ring() -> None:
            del retries[option]
            self.touch(goal)

        clock = self._mind.run.clock
        goal.retries = retries = goal.retries or {}
        retries[option] = clock.set(clock.now + delay, ring)

    def obeyed(self, pursuit: Pursuit) -> None:
        self._touch_family(pursuit)
        if pursuit.state is PlanState.RUNNING:
            self.urgent |= bool(pursuit.wants)
        else:
            self.urgent = True
            for goal in self.resources.give_up(pursuit):
                self.touch(goal)
        if pursuit.state is PlanState.ENDED:
            del self.pursuits[pursuit.id]
            del pursuit.root  # it refers back, and would keep both until a collection
            pursuit.lenders = ()
            if pursuit.goal.leaving is pursuit:
                pursuit.goal.leaving = None

    # Subgoals

    def achieve(self, task: Task, name: str, args: Row) -> None:
        mind, kind = self._mind, self.kinds[name]
        if mind.run.ending is not None:
            raise Fault("the run is ending, so no goal is taken up")
        goal = self.entry(kind, fit(name, kind.declared.params, args))
        self.touch(goal)
        self.urgent = True
        task.blocked = want = self.want(task, goal)
        if len(want.pursuit.goal.ancestors()) >= MAX_SUBGOALS:
            reason = f"limit passed in {goal}: subgoals are nested more than {MAX_SUBGOALS} deep"
            mind.run.halt(reason)
            raise Fault(reason)
        if goal.plan is not None and want.pursuit not in goal.plan.lenders:
            goal.plan.lenders += (want.pursuit,)

    def want(self, task: Task, goal: Goal) -> Want:
        return Want(task, goal, self._withdraw)

    def _withdraw(self, want: Want) -> None:
        goal = want.goal
        self._detach(want)
        self.urgent = True
        if goal.plan is not None and (goal.own or goal.askers):
            goal.plan.lenders = tuple([other.pursuit for other in goal.askers])

    def _detach(self, want: Want) -> None:
        """Who shares resources with whom changes for the whole family."""
        self.touch(want.goal)
        for goal in (want.pursuit.goal, *want.pursuit.goal.ancestors()):
            if goal.claims:
                self.touch(goal)
        want.detach()
        want.goal.orphaned = not (want.goal.askers or want.goal.own)

    def answer_askers(self, goal: Goal, failure: str | None) -> None:
        for want in tuple(goal.askers):
            self._detach(want)
            self._mind.scheduler.resume(want.task, None, failure)
        if not goal.own:  # so that asking again, however soon, starts afresh
            goal.desired = goal.fulfilled = False

    @staticmethod
    def _subgoals(pursuit: Pursuit) -> list[Goal]:
        wants = sorted(pursuit.wants, key=lambda want: want.task.order)
        return list(dict.fromkeys(want.goal for want in wants if not want.task.protected))

    def _release_subgoals(self, pursuit: Pursuit, reason: str) -> list[Pursuit]:
        subgoals = self._subgoals(pursuit)
        children: list[Pursuit] = []
        for want in tuple(pursuit.wants):
            if not want.task.protected:
                self._withdraw(want)
        for goal in subgoals:
            if goal.orphaned and goal.adopted:
                children += filter(None, [goal.plan])
                if reason == "Cancelled":
                    self.abort(goal, reason)
                elif goal.achieved:
                    self.abort(goal, "Achieved", release=True)
                else:
                    self.abort(goal, "Undesired", f"only {pursuit.goal} wanted it", release=True)
                goal.desired = False
        return children

    # A model's proposals

    def propose(self, name: str, args: Row, plan: str, plan_args: Row, admit: bool) -> str | None:
        """The first law that the proposal fails. With `admit`, one that fails none stays."""
        kind = self.kinds.get(name)
        if kind is None or plan not in (kind.declared.reachable_by or self._mind.agent.plans):
            return "declared"
        self._mind.settle()
        if not (kind.desires(args) or (args in kind.goals and kind.goals[args].askers)):
            return "desired"
        goal = self.entry(kind, args)
        self.touch(goal)
        before = goal.proposal
        self.set_proposal(goal, (plan, plan_args))
        self._mind.settle()
        licensed = any(option.plan == goal.proposal for option in kind.options(goal))
        law = "possible" if goal.impossible is not None else None if licensed else "licensed"
        if law or not admit:
            self.set_proposal(goal, before)
        return law

    def set_proposal(self, goal: Goal, proposal: Key | None) -> None:
        self._withdraw_proposal(goal)
        goal.proposal = proposal
        if proposal is not None:
            self._proposals(goal, proposal).add(goal.args + proposal[1])

    def _withdraw_proposal(self, goal: Goal) -> None:
        if goal.proposal is not None:
            self._proposals(goal, goal.proposal).remove(goal.args + goal.proposal[1])
            goal.proposal = None

    def _proposals(self, goal: Goal, proposal: Key) -> Relation:
        return self._mind.engine.relations[proposals_of(goal.kind.name, proposal[0])]
