"""Carries one member's goals and running plans over, as parts of a snapshot."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from bdi.core.deliberation.snapshot import GoalSnapshot, GoalsSnapshot, InstanceSnapshot
from bdi.core.recorder import Recorder
from bdi.core.upgrading import retiring
from bdi.core.upgrading.findings import Findings
from bdi.core.upgrading.meaning import Versions, alike, meaning
from lang.coercion import coerce
from lang.emit.fitting import fit
from lang.ir.agents import Intend
from lang.ir.logic import TRUE, Const
from lang.types import FLOAT, ChannelType
from lang.values import Fault, Row, show, show_term
from plans.compiling.code import RETIRED
from plans.running.life_cycle import PlanState
from plans.running.snapshot import PlansState, TaskState


class IntentionCarrier:
    """Making one decides what becomes of each plan: it goes on, is retired, or refuses."""

    def __init__(
        self,
        versions: Versions,
        findings: Findings,
        recorder: Recorder,
        goals: GoalsSnapshot,
        plans: PlansState,
    ) -> None:
        self._versions, self._old, self._new = versions, versions.old, versions.new
        self._findings, self._qualified = findings, recorder.qualified
        self._goals, self._plans = goals, plans
        self._retiring: set[int] = set()  # the places of instances
        self.retired: set[str] = set()  # the plans that those need
        waits: dict[int, list[Row]] = {}
        for task in plans.tasks:
            if task.blocked is not None:
                waits.setdefault(task.intention, []).append(task.blocked)
        for place, instance in enumerate(goals.instances):
            self._decide(place, instance, waits.get(place, []))

    def _decide(self, place: int, instance: InstanceSnapshot, waits: list[Row]) -> None:
        name, versions = instance.plan, self._versions
        goal = self._goals.goals[instance.goal]
        title = show_term(self._qualified(name.rstrip(RETIRED)), instance.args)
        aborting = instance.state == PlanState.ABORTING.value
        restarts = not aborting and is_restarted(versions, self._findings, self._qualified, name)
        reason = next(self._obstacles(instance, goal, waits), None)
        if aborting or restarts or name.endswith(RETIRED):
            if reason is None and not restarts:
                return
            needed = versions.reached(name)
            lacks = retiring.lacking(versions, needed) + [goal.name] * (not self._goal_fits(goal))
            if lacks:
                way = "upgrade once they have ended" if aborting else "resume the run first"
                self._findings.refuse(
                    f"the old handlers of {title} must still run, and the plan needs "
                    f"{', '.join(lacks)} as before; {way}, or change that in a second upgrade"
                )
            self._retiring.add(place)
            self.retired.update(needed)
        elif reason is not None:
            advice = f"`--restart {self._qualified(name)}` aborts it by its old handlers"
            self._findings.refuse(f"the plan {title} is running, and {reason}; {advice}")

    def _obstacles(
        self, instance: InstanceSnapshot, goal: GoalSnapshot, waits: list[Row]
    ) -> Iterator[str]:
        """Why it cannot go on where it is."""
        name, new = instance.plan, self._new
        if changed := self._versions.changes(name):
            if name not in new.plans:
                yield "the new program does not have it"
            yield (
                "it has changed"
                if name in changed
                else f"{changed[0]}, which it calls, has changed"
            )
        if not self._goal_fits(goal):
            yield f"its goal {show_term(goal.name, goal.args)} is not one of the new program's"
        if instance.state != PlanState.ABORTING.value and self._rule(instance, goal) is None:
            yield f"no intend rule gives it to {goal.name} with the same resources"
        for param, value in zip(self._old.plans[name].params, instance.args, strict=True):
            if isinstance(param.type, ChannelType) and value not in new.ports:
                yield f"it was given {value}, which has gone"
        for (output, keys), value in instance.restores:
            if (port := new.ports.get(output)) and port.restore:
                try:
                    coerce(value, port.type, output)
                except Fault as fault:
                    yield f"it would restore {show_term(output, keys)} to {show(value)}: {fault}"
        for kind, *about in waits:
            if kind == "ask" and not self._versions.same_prompt(about[0][0]):
                yield f"it is asking {about[0][0]}, which has changed"
            if kind == "converse":
                yield from self._unfit_conversation(about[0][0], about[0][5])
            if kind == "call" and (because := self._unfit_call(*about[0][1:3])):
                yield f"its open call of {about[0][1]} no longer fits: {because}"

    def _unfit_conversation(self, name: str, call: Row | None) -> Iterator[str]:
        """It goes on under a new text, tools and experts, with its transcript."""
        now = self._new.prompts.get(name)
        if not (now and now.conversation and alike(now.params, self._old.prompts[name].params)):
            yield f"it holds the conversation {name}, which has gone or has other parameters"
        elif call is not None and call[1] not in now.tools:
            yield f"its open call of {call[1]} is no longer of a tool of {name}"
        elif call is not None and (because := self._unfit_call(*call[1:3])):
            yield f"its open call of {call[1]} no longer fits: {because}"

    def _unfit_call(self, name: str, args: Row) -> str:
        action = self._new.actions.get(name)
        try:
            fit(name, action.params if action else (), args)
        except Fault as fault:
            return str(fault)
        return "" if action else "there is no such action"

    def _goal_fits(self, goal: GoalSnapshot) -> bool:
        declared = self._new.goals.get(goal.name)
        if declared is None or not alike(declared.params, self._old.goals[goal.name].params):
            return False
        try:
            fit(goal.name, declared.params, goal.args)
        except Fault:
            return False
        return True

    def _rule(self, instance: InstanceSnapshot, goal: GoalSnapshot) -> int | None:
        """The new number of the intend rule that started it: the same rule, or else one like it."""
        if goal.name not in self._new.goals:
            return None
        was, rules = self._old.goals[goal.name].intends, self._new.goals[goal.name].intends
        if instance.rule >= len(was):
            return None
        nearest = sorted(range(len(rules)), key=lambda i: abs(i - instance.rule))
        for form in (meaning, _holding):
            wanted = form(was[instance.rule])
            for number in nearest:
                if form(rules[number]) == wanted:
                    return number
        return None

    def tasks(self) -> tuple[TaskState, ...]:
        return tuple(
            retiring.retired_task(task) if task.intention in self._retiring else task
            for task in self._plans.tasks
        )

    def goals(self, orders: Mapping[str, int]) -> GoalsSnapshot:
        """`orders` has the place in the serving order of each goal that no rule desires."""
        state, new = self._goals, self._new
        served = {instance.goal for instance in state.instances}
        table: list[GoalSnapshot] = []
        places: dict[int, int] = {}
        for place, goal in enumerate(state.goals):
            if self._goal_fits(goal):
                places[place] = len(table)
                table.append(self._goal(goal, orders))
            elif goal.name in new.goals and goal.fulfilled:  # it would be pursued a second time
                name = self._qualified(goal.name)
                what = f"that {show_term(name, goal.args)} is achieved cannot be kept"
                self._findings.lose(name, f"{what}: its parameters have changed")
            elif goal.adopted and place not in served:
                self._findings.note(f"{self._qualified(goal.name)} is no longer intended")
        instances = tuple(
            self._instance(place, each)._replace(goal=places[each.goal])
            for place, each in enumerate(state.instances)
            if each.goal in places
        )
        focus = state.focus if state.focus in new.foci else new.initial_focus
        return state._replace(goals=tuple(table), instances=instances, focus=focus)

    def _instance(self, place: int, instance: InstanceSnapshot) -> InstanceSnapshot:
        goal = self._goals.goals[instance.goal]
        rule = self._rule(instance, goal)
        if place in self._retiring:
            return instance._replace(plan=instance.plan + RETIRED, rule=rule or 0)
        if rule is not None:
            before = self._old.goals[goal.name].intends[instance.rule].plan_args
            if meaning(before) != meaning(self._new.goals[goal.name].intends[rule].plan_args):
                title = show_term(self._qualified(instance.plan), instance.args)
                self._findings.note(f"{title} keeps the arguments that it was started with")
        return instance._replace(rule=rule or 0)

    def _goal(self, goal: GoalSnapshot, orders: Mapping[str, int]) -> GoalSnapshot:
        """A plan that has changed is a new option, whatever became of the old one."""
        old, new = self._old.goals[goal.name], self._new.goals[goal.name]
        offered = {intend.plan for intend in new.intends}

        def stays(option: Row) -> bool:
            return option[0] in offered and not self._versions.changes(option[0])

        desires = zip(old.desires, new.desires, strict=False)
        order = {before.order: after.order for before, after in desires}
        aside = tuple(filter(stays, goal.aside))
        return goal._replace(
            order=order.get(goal.order, orders[goal.name]),
            fulfilled=goal.fulfilled and not new.achieved,
            stuck=goal.stuck and aside == goal.aside,
            proposal=goal.proposal if goal.proposal and stays(goal.proposal) else None,
            aside=aside,
            unmet=tuple(filter(stays, goal.unmet)),
            failures=tuple(each for each in goal.failures if stays(each[0])),
            retries=tuple(each for each in goal.retries if stays(each[0])),
        )


def is_restarted(
    versions: Versions, findings: Findings, qualified: Callable[[str], str], plan: str
) -> bool:
    """Whether it was named, or a changed plan that it calls was."""
    return any(findings.restarts(qualified(name)) for name in (plan, *versions.changes(plan)))


def _holding(intend: Intend) -> bytes:
    """All of an intend rule that binds a plan once it has started."""
    free = {"when": TRUE, "worth": Const(0.0, FLOAT), "retries": 0, "retry_after": 0.0}
    return meaning(replace(intend, plan_args=(), **free))
