"""Steps 3 to 6 of the cycle: reconsider, deliberate, choose, act.

The rule engine keeps each goal's desires, options and grounds for stopping up to date, and marks
the goals whose rows change as dirty. A deliberation goes over those alone:

1. It reviews each one's desire and options.
2. In order of adoption, it releases the goals that their commitment lets go, and aborts the plans
   that have lost their licence.
3. It ranks them: by priority, then running before suspended before new, then by age.
4. It serves them in that order. A goal claims the resources of its plan or of its best option,
   and that may displace a later goal, which is then served too. A plan whose claim fails is
   suspended.

What stays true:

- Stopping comes before starting. A deliberation that stops any plan starts and resumes none, and
  no plan starts while a rival's handlers still hold one of its resources.
- A goal has at most one plan, and a resource one holder, but for a subgoal and its askers.
- Going over every goal, as a `cautious` agent does, gives the same commands as the dirty ones do.
- Sets are sorted before anything is recorded, so the order of hashes never shows in a trace.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile

from bdi.core.conclusions import ATTEND
from bdi.core.deliberation.goals import Goals
from bdi.core.deliberation.introspection import Introspection
from bdi.core.deliberation.life_cycle import GoalEvent
from bdi.core.deliberation.options import Key, Option
from bdi.core.deliberation.table import Goal, GoalKind, PlanInstance
from bdi.core.recorder import Recorder
from bdi.protocol.records import AttendRecord, StuckRecord
from experts.rules.engine import Engine
from experts.rules.relation import Relation
from lang.emit.lowering import FOCUS
from lang.values import Row, show_term
from plans.running.life_cycle import PlanState


class Deliberator:
    def __init__(
        self,
        goals: Goals,
        introspection: Introspection,
        engine: Engine,
        settle: Callable[[], None],
        recorder: Recorder,
        has_windows: bool,
    ) -> None:
        self.goals, self._resources, self._settle = goals, goals.resources, settle
        self._recorder, self._progress = recorder, recorder.progress
        self._introspection, self._unsettled = introspection, engine.changed
        self._has_windows = has_windows  # which may have news while no relation has
        self._mode = goals.agent.reconsider
        self.on_change, self._cautious = self._mode == "change", self._mode == "cautious"
        self.on_review: list[Callable[[set[tuple[GoalKind, Row]]], None]] = []  # given the dirty
        self._attends = engine.relations[ATTEND].rows
        self._focus = engine.relations[FOCUS]
        engine.watch(ATTEND, self._attention_changed)
        self.focus: str | None = None
        self._initial_focus = goals.agent.initial_focus
        self.inputs = 0  # since the last deliberation
        self._chosen: list[tuple[Goal, Option | None]] = []  # None resumes the goal's plan

    def reconsider(self) -> bool:
        goals = self.goals
        if not self._progress.deliberates:
            return False
        if goals.unmet:
            goals.recall_unmet()
        if self.on_change:
            return goals.changed
        if self._cautious or goals.urgent or not goals.running:
            return True
        return isinstance(self._mode, int) and self.inputs >= self._mode

    def deliberate(self) -> None:
        goals = self.goals
        goals.commands = goals.stops = self.inputs = 0
        goals.urgent, self._progress.deliberated = False, True
        if self._attends or self.focus != self._initial_focus:
            self._shift_attention()
        if self._cautious:
            for goal in goals:
                goals.touch(goal)
        changed = self._review()
        paused = self._progress.paused is not None  # then only a handler's subgoals go on
        for goal in sorted(changed, key=_order_of_adoption) if len(changed) > 1 else changed:
            if not paused or goal.orphaned or goal.serves_a_handler:
                self._release_or_abort(goal)
        if goals.dirty:
            changed |= self._review()
        self._chosen = []
        for goal in self._resources.serving_order(self._rank(changed)):
            if paused and not goal.serves_a_handler:
                if goal.plan is not None and goal.plan.running:
                    goals.suspend(goal.plan, "Paused", "the run is paused")
            elif goal.plan is None or not self._supersede_or_suspend(goal, goal.plan):
                self._select(goal)

    def choose(self) -> None:
        """Stopping comes before starting."""
        if self.goals.stops:
            for goal, _ in self._chosen:
                self.goals.touch(goal)
            self._chosen = []

    def act(self) -> bool:
        """Whether this deliberation gave any command, or changed what a condition sees of it."""
        goals = self.goals
        for goal, option in self._chosen:
            if goal.leaving is not None or self._resources.must_wait(goal):
                continue  # the goal is touched when those handlers end
            if option is not None:
                goals.start(goal, option)
            elif goal.plan is not None and goal.plan.state is PlanState.SUSPENDED:
                goals.resume(goal.plan)
        self._chosen = []
        introspection = self._introspection
        moved = (bool(introspection.kept) and introspection.update()) or goals.commands > 0
        goals.urgent |= moved
        return moved

    # Attention

    def _attention_changed(self, attends: Relation) -> None:
        self.goals.changed = True

    def _shift_attention(self) -> None:
        attends = self.goals.agent.attends
        focus = attends[min(self._attends)[0]].focus if self._attends else self._initial_focus
        if focus != self.focus:
            if focus is not None:
                self._recorder.record(AttendRecord, focus)
            self.attend(focus)

    def attend(self, focus: str | None) -> None:
        self._focus.remove((self.focus,))
        self.focus = focus
        if focus is not None:
            self._focus.add((focus,))

    # Release and abort

    def _review(self) -> set[Goal]:
        """Brings the dirty goals' desires and options up to date."""
        goals = self.goals
        if self._unsettled or self._has_windows:
            self._settle()
        for kind, args in goals.dirty:
            if args not in kind.goals and kind.desires.of(args):
                goals.entry(kind, args)
        if self._unsettled:
            self._settle()
        changed = set()
        for kind, args in goals.dirty:
            if (goal := kind.goals.get(args)) is not None:
                changed.add(goal)
        if self._introspection.kept:
            self._introspection.note_dirty()
        for listener in self.on_review:
            listener(goals.dirty)
        goals.dirty.clear()
        goals.changed = False
        for goal in changed:
            self._review_desire(goal)
            goal.kind.review_options(goal)
            if goal.ranking is not None or goal.aside or goal.failures:
                self._forgive_lapsed(goal)
        return changed

    @staticmethod
    def _review_desire(goal: Goal) -> None:
        goal.own = False
        for row in goal.kind.desires.of(goal.args):
            priority, order = row[-2], row[-1]
            if not goal.own or (priority, -order) > (goal.own_priority, -goal.order):
                goal.own, goal.own_priority, goal.order = True, priority, order
        if not (goal.own or goal.askers):
            goal.lapse()
            return
        goal.orphaned = False
        if not goal.state.desired:
            goal.change(GoalEvent.DESIRE)
            goal.start_afresh()
            goal.fulfilled = False
            if goal.plan is not None:
                goal.plan.current = False

    @staticmethod
    def _forgive_lapsed(goal: Goal) -> None:
        """A plan that has lost its licence loses its failures too."""
        if goal.ranking is not None and (ranking := goal.ranked) is not None:
            lapsed = {plan for plan in ranking.doubtful if plan not in ranking.licensed}
            ranking.doubtful.clear()
        elif goal.aside or goal.failures:
            tried = {*goal.aside, *(goal.failures or ())}
            lapsed = tried.difference([option.plan for option in goal.options])
        else:
            return
        for plan in lapsed:
            if isinstance(goal.aside, set):
                goal.aside.discard(plan)
            if goal.failures and goal.failures.pop(plan, 0) and plan in (goal.retries or ()):
                (goal.retries or {}).pop(plan).cancel()

    def _release_or_abort(self, goal: Goal) -> None:
        goals, plan = self.goals, goal.plan
        if goal.adopted and (ground := _ground_for_release(goal)):
            goals.abort(goal, *ground, release=True)
        elif plan and _open_minded(goal) and not _licensed(goal, plan.key):
            goals.abort(goal, "Unlicensed", "no intend rule holds for it any more")
        if goal.askers and not goal.adopted:
            if goal.achieved:
                goals.answer_askers(goal, None)
            elif (because := goal.impossible) is not None:
                goals.answer_askers(goal, f"{goal} is unreachable: {because}")

    # Serve

    def _rank(self, changed: set[Goal]) -> list[Goal]:
        """Gives the changed goals their places in the serving order; drops those that are over."""
        ranked: set[Goal] = set()
        while changed:
            goal = changed.pop()
            self._resources.withdraw(goal)
            if not (goal.state.desired or goal.adopted or goal.leaving):
                self.goals.drop(goal)
                continue
            ranked.add(goal)
            goal.priority = goal.inherited_priority
            plan = goal.plan
            standing = 2 if plan is None else 0 if plan.running else 1
            age = goal.ticket if plan is None else plan.id
            goal.rank = (-goal.priority, standing, age, goal.order, goal.kind.name, goal.args)
            if plan is not None or goal.leaving is not None:
                changed |= goal.subgoals() - ranked
        return list(ranked)

    def _supersede_or_suspend(self, goal: Goal, plan: PlanInstance) -> bool:
        """Whether the goal still has its plan."""
        goals = self.goals
        if _open_minded(goal) and (better := self._better_option(goal, plan)):
            goals.abort(goal, "Superseded", f"{show_term(*better.plan)} is worth more")
            return False
        if (because := goal.held) is not None or goal.dormant:
            if plan.running:
                goals.suspend(
                    plan, "Held", "its asker is suspended" if because is None else because
                )
        elif rival := self._resources.rival_claim(goal, plan.resources):
            self._resources.deny(goal, rival[0])
            if plan.running:
                because = f"{self._resources.name_of(rival[1])} needs {show_term(*rival[0])}"
                goals.suspend(plan, "Preempted", because)
        else:
            self._resources.claim(goal, plan.resources)
            if not plan.running:
                self._chosen.append((goal, None))
        return True

    def _better_option(self, goal: Goal, plan: PlanInstance) -> Option | None:
        if plan.key == goal.proposal:  # it would only be chosen first again
            return None
        options = goal.options_ahead()
        loss = next(option.loss for option in options if option.plan == plan.key)
        for option in takewhile(lambda option: option.plan != plan.key, options):
            if (
                option.loss < loss
                and option.plan not in goal.aside
                and not _resting(goal, option.plan)
            ):
                resources = self._resources
                rival = resources.rival_claim(goal, option.resources)
                if not (obstacle := rival or resources.rival_holder(goal, option.resources)):
                    return option
                resources.deny(goal, obstacle[0])
        return None

    def _select(self, goal: Goal) -> None:
        """Claims resources for the best option that can have them."""
        if not goal.adopted and (
            not goal.state.desired or goal.achieved or goal.impossible is not None
        ):
            return
        if goal.held is not None or goal.dormant:
            return
        if (goal.adopted or goal.askers) and _exhausted(goal):
            self._report_stuck(goal)
        for option in goal.options_ahead() if goal.aside else goal.options:
            if option.plan in goal.aside:
                continue
            if rival := self._resources.rival_claim(goal, option.resources):
                self._resources.deny(goal, rival[0])
                continue
            self._resources.claim(goal, option.resources)
            if not _resting(goal, option.plan):
                self._chosen.append((goal, option))
            return

    def _report_stuck(self, goal: Goal) -> None:
        because = "every licensed option has failed" if goal.aside else "no option is licensed"
        if not goal.stuck:
            goal.stuck = True
            self._recorder.record(StuckRecord, goal.kind.name, goal.args, because)
        if goal.askers:
            self.goals.answer_askers(goal, f"{goal} is stuck: {because}")
            self.goals.urgent = True


def _ground_for_release(goal: Goal) -> tuple[str, str] | None:
    """The table of commitment strategies."""
    strategy = goal.kind.commitment
    if goal.achieved:
        return "Achieved", "its plan is done" if goal.fulfilled else "an achieved rule holds"
    if strategy != "blind" and (because := goal.impossible) is not None:
        return "Unreachable", because
    if goal.state.desired:
        return None
    if goal.orphaned:
        return "Undesired", "no plan waits for it any more"
    if strategy == "open_minded" or (strategy == "single_minded" and _exhausted(goal)):
        return "Undesired", "its desire has lapsed"
    return None


def _exhausted(goal: Goal) -> bool:
    return goal.plan is None and all(option.plan in goal.aside for option in goal.options_ahead())


def _licensed(goal: Goal, plan: Key) -> bool:
    if (ranking := goal.ranked) is not None:
        return plan in ranking.licensed
    return any(option.plan == plan for option in goal.options)


def _open_minded(goal: Goal) -> bool:
    return goal.kind.commitment == "open_minded"


def _resting(goal: Goal, option: Key) -> bool:
    """Whether the option waits for its retry, or for the world to change."""
    return option in goal.unmet or option in (goal.retries or ())


def _order_of_adoption(goal: Goal) -> Row:
    return not goal.adopted, goal.adopted, goal.kind.name, goal.args
