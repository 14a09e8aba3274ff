"""The goal table, and the commands that change it: start, suspend, resume, abort and release.

`deliberator.py` decides which to give. A goal that anything has touched is `dirty` until the next
deliberation, and no other is looked at.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Protocol

from bdi.core.deliberation.introspection import GoalKey, StateFacts
from bdi.core.deliberation.life_cycle import GoalEvent
from bdi.core.deliberation.options import Key, Option
from bdi.core.deliberation.resources import Resources
from bdi.core.deliberation.table import Goal, GoalKind, PlanInstance, SubgoalWait
from bdi.core.learning import Learning
from bdi.core.recorder import Recorder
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
from experts.rules.engine import Engine
from experts.rules.relation import Relation
from lang.emit.fitting import fit
from lang.emit.lowering import proposals_of
from lang.ir.agents import CheckedAgent
from lang.ir.introspection import INTENDING, RUNNING, state_relation
from lang.values import Fault, Row, micros
from plans.running.life_cycle import PlanEvent, PlanState
from plans.running.scheduler import Scheduler
from plans.running.tasks import Task

MAX_SUBGOALS = 200  # waiting for one another in a chain


class HeldOutputs(Protocol):
    def holder_stopped(self, holder: PlanInstance, how: str, because: str) -> None: ...

    def holder_resumed(self, holder: PlanInstance) -> None: ...


class Goals:
    def __init__(
        self,
        agent: CheckedAgent,
        engine: Engine,
        settle: Callable[[], None],
        learning: Learning,
        scheduler: Scheduler,
        recorder: Recorder,
        outputs: HeldOutputs,
        resources: Resources,
        wake: Callable[[], None],
    ) -> None:
        self.agent, self.plans = agent, scheduler.code.plans
        self._relations, self._settle, self._scheduler = engine.relations, settle, scheduler
        self._recorder, self._progress = recorder, recorder.progress
        self._outputs, self._wake = outputs, wake
        after_desires = sum(len(goal.desires) for goal in agent.goals.values())
        self.kinds = {
            name: GoalKind(goal, after_desires + i, engine, learning)
            for i, (name, goal) in enumerate(agent.goals.items())
        }
        for kind in self.kinds.values():
            for relation in kind.watched:
                engine.watch(relation.name, partial(self._note, kind))
        self.resources = resources
        self.instances: dict[int, PlanInstance] = {}
        self.dirty: set[tuple[GoalKind, Row]] = set()
        self.unmet: set[Goal] = set()
        self.unmet_since = self.stamp()
        self.started = self.draws = self.running = 0
        self.changed = False  # something that deliberation reads has changed
        self.urgent = False  # even a bold agent must look up
        self.commands = self.stops = 0  # given in this deliberation

    def clear(self) -> None:
        for kind in self.kinds.values():
            kind.goals.clear()
        for table in (self.resources, self.instances, self.dirty, self.unmet):
            table.clear()
        self.unmet_since = self.stamp()
        self.running = self.commands = self.stops = 0
        self.changed = self.urgent = False

    def __iter__(self) -> Iterator[Goal]:
        return (goal for kind in self.kinds.values() for goal in kind.goals.values())

    # What has changed

    def _note(self, kind: GoalKind, relation: Relation) -> None:
        for rows in (relation.added, relation.removed):
            for row in rows:
                args = row[: kind.arity]
                goal = kind.goals.get(args)
                if goal is not None or relation is kind.watched[0]:
                    self.dirty.add((kind, args))
                    self.changed = True
                if goal is not None and (goal.options_stand or goal.ranking is not None):
                    kind.follow(relation, row, goal)

    def touch(self, goal: Goal) -> None:
        self.dirty.add((goal.kind, goal.args))
        if not self.changed:
            self.changed = True
            self._wake()

    def touch_users_of(self, plan: str) -> None:
        for kind in self.kinds.values():
            if any(intend.plan == plan for intend in kind.declared.intends):
                for goal in kind.goals.values():
                    self.touch(goal)

    def _touch_family(self, instance: PlanInstance) -> None:
        self.touch(instance.goal)
        for wait in instance.subgoal_waits:
            self.touch(wait.goal)

    def stamp(self) -> tuple[int, int]:
        """Differs once a belief has changed, a message has come or time has passed."""
        return self._recorder.changes, self._progress.clock.now

    def recall_unmet(self) -> None:
        if self.unmet_since != self.stamp():
            self.unmet_since = self.stamp()
            for goal in self.unmet:
                goal.unmet = ()
                self.touch(goal)
            self.unmet.clear()

    def entry(self, kind: GoalKind, args: Row) -> Goal:
        goal = kind.goals.get(args)
        if goal is None:
            kind.goals[args] = goal = Goal(kind, args)
            kind.known.add(args)
            goal.draw = self.draws
        return goal

    def drop(self, goal: Goal) -> None:
        self._withdraw_proposal(goal)
        self.unmet.discard(goal)
        goal.kind.known.remove(goal.args)
        del goal.kind.goals[goal.args]

    def state_facts(self, keys: Iterable[GoalKey] | None = None) -> dict[GoalKey, StateFacts]:
        """The `intending` and `running` facts of those goals, or of all."""
        goals = self if keys is None else (kind.goals.get(args) for kind, args in keys)
        found: dict[GoalKey, StateFacts] = {}
        for goal in goals:
            if goal is not None and goal.adopted:
                facts = [(state_relation(INTENDING, goal.kind.name), goal.args)]
                if goal.plan is not None and goal.plan.running:
                    facts.append((state_relation(RUNNING, goal.plan.key[0]), goal.plan.args))
                found[goal.kind, goal.args] = facts
        return found

    # Commands

    def start(self, goal: Goal, option: Option) -> None:
        name, args = option.plan
        self.started += 1
        plan = self.plans[name]
        goal.plan = instance = PlanInstance(
            self.started, goal, plan, args, option.rule, option.resources
        )
        instance.kept = option.kept
        if not goal.adopted:
            goal.change(GoalEvent.ADOPT)
        goal.adopted, goal.stuck = goal.adopted or self.started, False
        instance.stamp = self.stamp()
        if goal.askers:
            instance.lenders = tuple([wait.instance for wait in goal.askers])
        self.instances[instance.id] = instance
        self._go(instance)
        self._recorder.record(StartRecord, *instance.parts, "adopted", option.rule)
        self._scheduler.start(instance)

    def resume(self, instance: PlanInstance) -> None:
        self._go(instance)
        self._recorder.record(ResumeRecord, *instance.parts, "Free")
        if instance.restores:
            self._outputs.holder_resumed(instance)
        self._scheduler.commands.resume(instance)

    def _go(self, instance: PlanInstance) -> None:
        self.commands += 1
        self.running += 1
        self.resources.hold(instance)
        self.touch(instance.goal)

    def suspend(self, instance: PlanInstance, reason: str, because: str) -> None:
        instance.change(PlanEvent.SUSPEND)  # so that its subgoals see that they are dormant
        children = []
        for goal in self._subgoals(instance):
            if goal.dormant and goal.plan is not None and goal.plan.running:
                children.append(goal.plan)
                self.suspend(goal.plan, reason, because)
        self._stop(SuspendRecord, instance, reason, because, was_running=True)
        self._scheduler.commands.suspend(instance, children)

    def abort(self, goal: Goal, reason: str, because: str = "", release: bool = False) -> None:
        """Aborts the goal's plan, if it has one, after the subgoals that only that plan wants."""
        instance, goal.plan = goal.plan, None
        children = [] if instance is None else self._release_subgoals(instance, reason)
        if release:
            self._recorder.record(ReleaseRecord, goal.kind.name, goal.args, reason, because)
            self.commands += 1
            if goal.adopted:  # a circle of subgoals may have released it just now
                goal.change(GoalEvent.RELEASE)
            goal.adopted, goal.orphaned = 0, False
            goal.start_afresh()
            self._withdraw_proposal(goal)
            self.touch(goal)
        if instance is not None:
            goal.leaving = instance
            self._stop(AbortRecord, instance, reason, because, instance.running)
            self._scheduler.commands.abort(instance, children)

    def _stop(
        self,
        kind: Maker[[int, str, Row, str, Row, str, str]],
        instance: PlanInstance,
        reason: str,
        because: str,
        was_running: bool,
    ) -> None:
        self.commands += 1
        self.stops += 1
        self._recorder.record(kind, *instance.parts, reason, because)
        self._touch_family(instance)
        if was_running:
            self.running -= 1
            if instance.resources:
                how = "was suspended" if kind is SuspendRecord else "was aborted"
                self._outputs.holder_stopped(instance, how, because or reason)

    # What the scheduler reports

    def finished(self, instance: PlanInstance, failure: str | None) -> None:
        goal = instance.goal
        goal.plan = None
        self.running -= 1
        if failure is None:
            self._recorder.record(DoneRecord, *instance.parts)
            self._done(goal, instance)
        else:
            self._recorder.record(FailRecord, *instance.parts, failure, failure)
            self._outputs.holder_stopped(instance, "failed", failure)
            if instance.current:
                self._failed(goal, instance.key, instance.rule)
        proposal = goal.proposal
        if proposal and proposal == instance.key and proposal not in (goal.failures or ()):
            self._withdraw_proposal(goal)
        self.draws += 1
        goal.draw = self.draws
        self.obeyed(instance)

    def _done(self, goal: Goal, instance: PlanInstance) -> None:
        if goal.failures:
            goal.failures.pop(instance.key, None)
        if not goal.kind.declared.achieved:
            goal.fulfilled = instance.current
        elif instance.stamp == self.stamp():
            self.recall_unmet()
            goal.unmet = {*goal.unmet, instance.key}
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

        clock = self._progress.clock
        goal.retries = retries = goal.retries or {}
        retries[option] = clock.set(clock.now + delay, ring)

    def obeyed(self, instance: PlanInstance) -> None:
        self._touch_family(instance)
        if instance.state is PlanState.RUNNING:
            self.urgent |= bool(instance.subgoal_waits)
            return
        self.urgent = True
        if instance.resources:
            for goal in self.resources.give_up(instance):
                self.touch(goal)
        if instance.state is PlanState.ENDED:
            del self.instances[instance.id]
            del instance.root  # it refers back, and would keep both until a collection
            instance.lenders = ()
            if instance.goal.leaving is instance:
                instance.goal.leaving = None

    # Subgoals

    def achieve(self, task: Task, name: str, args: Row) -> None:
        kind = self.kinds[name]
        if self._progress.ending is not None:
            raise Fault("the run is ending, so no goal is taken up")
        goal = self.entry(kind, fit(name, kind.declared.params, args))
        self.touch(goal)
        self.urgent = True
        task.blocked = wait = self.subgoal_wait(task, goal)
        if len(wait.instance.goal.ancestors()) >= MAX_SUBGOALS:
            reason = f"limit passed in {goal}: subgoals are nested more than {MAX_SUBGOALS} deep"
            self._progress.halt(reason)
            raise Fault(reason)
        if goal.plan is not None and wait.instance not in goal.plan.lenders:
            goal.plan.lenders += (wait.instance,)

    def subgoal_wait(self, task: Task, goal: Goal) -> SubgoalWait:
        return SubgoalWait(task, goal, self._withdraw)

    def _withdraw(self, wait: SubgoalWait) -> None:
        goal = wait.goal
        self._detach(wait)
        self.urgent = True
        if goal.plan is not None and (goal.own or goal.askers):
            goal.plan.lenders = tuple([other.instance for other in goal.askers])

    def _detach(self, wait: SubgoalWait) -> None:
        """Who shares resources with whom changes for the whole family."""
        self.touch(wait.goal)
        for goal in (wait.instance.goal, *wait.instance.goal.ancestors()):
            if goal.claims:
                self.touch(goal)
        wait.detach()
        wait.goal.orphaned = not (wait.goal.askers or wait.goal.own)

    def answer_askers(self, goal: Goal, failure: str | None) -> None:
        for wait in tuple(goal.askers):
            self._detach(wait)
            self._scheduler.resume(wait.task, None, failure)
        if not goal.own:  # so that asking again, however soon, starts afresh
            goal.lapse()
            goal.fulfilled = False

    @staticmethod
    def _subgoals(instance: PlanInstance) -> list[Goal]:
        waits = sorted(instance.subgoal_waits, key=lambda wait: wait.task.order)
        return list(dict.fromkeys(wait.goal for wait in waits if not wait.task.protected))

    def _release_subgoals(self, instance: PlanInstance, reason: str) -> list[PlanInstance]:
        subgoals = self._subgoals(instance)
        children: list[PlanInstance] = []
        for wait in tuple(instance.subgoal_waits):
            if not wait.task.protected:
                self._withdraw(wait)
        for goal in subgoals:
            if goal.orphaned and goal.adopted:
                children += filter(None, [goal.plan])
                if reason == "Cancelled":
                    self.abort(goal, reason)
                elif goal.achieved:
                    self.abort(goal, "Achieved", release=True)
                else:
                    self.abort(goal, "Undesired", f"only {instance.goal} wanted it", release=True)
                goal.lapse()
        return children

    # A model's proposals

    def propose(self, name: str, args: Row, plan: str, plan_args: Row, admit: bool) -> str | None:
        """The first law that the proposal fails. With `admit`, one that fails none stays."""
        kind = self.kinds.get(name)
        if kind is None or plan not in (kind.declared.reachable_by or self.agent.plans):
            return "declared"
        self._settle()
        if not (kind.desires.of(args) or (args in kind.goals and kind.goals[args].askers)):
            return "desired"
        goal = self.entry(kind, args)
        self.touch(goal)
        before = goal.proposal
        self.set_proposal(goal, (plan, plan_args))
        self._settle()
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
        return self._relations[proposals_of(goal.kind.name, proposal[0])]
