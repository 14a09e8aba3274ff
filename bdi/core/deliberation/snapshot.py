"""The goal table between steps, as tuples."""

from __future__ import annotations

from typing import NamedTuple

from bdi.core.deliberation.deliberator import Deliberator
from bdi.core.deliberation.goals import Goals
from bdi.core.deliberation.life_cycle import GoalState
from bdi.core.deliberation.options import Key
from bdi.core.deliberation.table import Goal, PlanInstance
from lang.values import Row
from plans.running.life_cycle import PlanState

_STATES = {state.value: state for state in GoalState}


class GoalSnapshot(NamedTuple):
    name: str
    args: Row
    own: bool
    desired: bool
    orphaned: bool
    own_priority: float
    order: int
    adopted: int  # from 1, in order of adoption; 0 if it is not intended
    fulfilled: bool
    stuck: bool
    proposal: Key | None
    draw: int
    aside: Row
    unmet: Row
    failures: Row  # of (option, how often)
    retries: Row  # of (option, time left)


class InstanceSnapshot(NamedTuple):
    id: int
    goal: int
    plan: str
    args: Row
    rule: int
    resources: Row
    state: str
    holds: bool
    current: bool
    unchanged: bool  # no belief, message or time since it started
    lenders: Row
    kept: Row = ()
    restores: Row = ()  # of (output, value)


class GoalsSnapshot(NamedTuple):
    goals: tuple[GoalSnapshot, ...]
    instances: tuple[InstanceSnapshot, ...]  # oldest first
    focus: str | None
    changed: bool
    urgent: bool
    inputs: int
    started: int
    draws: int


def snapshot(deliberator: Deliberator) -> GoalsSnapshot:
    """What the agent's settings make irrelevant is left at zero, so that like states are equal."""
    goals, agent = deliberator.goals, deliberator.goals.agent
    table = [kind.goals[args] for kind in goals.kinds.values() for args in sorted(kind.goals)]
    places = {goal: i for i, goal in enumerate(table)}
    adoptions = {n: i for i, n in enumerate(sorted({0, *(goal.adopted for goal in table)}))}
    ages = {instance: i for i, instance in enumerate(goals.instances.values())}
    stamp = goals.stamp()
    overtaken = goals.unmet_since != stamp
    states = (
        GoalSnapshot(
            *(goal.kind.name, goal.args, goal.own, goal.desired, goal.orphaned),
            *(goal.own_priority, goal.order, adoptions[goal.adopted], goal.fulfilled, goal.stuck),
            goal.proposal,
            goal.draw if agent.softmax else 0,
            tuple(sorted(goal.aside)),
            () if overtaken else tuple(sorted(goal.unmet)),
            tuple(sorted((goal.failures or {}).items())),
            tuple(sorted((option, timer.left) for option, timer in (goal.retries or {}).items())),
        )
        for goal in table
    )
    instances = (
        InstanceSnapshot(
            *(p.id, places[p.goal], p.plan.name, p.args, p.rule, p.resources, p.state.value),
            goals.resources.holds(p),
            p.current,
            p.stamp == stamp and bool(p.goal.kind.declared.achieved),
            tuple(sorted({ages[lender] for lender in p.lenders if lender in ages})),
            p.kept,
            tuple(sorted(p.restores.items())) if p.restores else (),
        )
        for p in ages
    )
    return GoalsSnapshot(
        tuple(states),
        tuple(instances),
        deliberator.focus,
        deliberator.on_change and (goals.changed or (overtaken and bool(goals.unmet))),
        not deliberator.on_change and goals.urgent,
        deliberator.inputs if isinstance(agent.reconsider, int) else 0,
        goals.started,
        goals.draws if agent.softmax else 0,
    )


def restore(deliberator: Deliberator, data: Row) -> None:
    """Into a cleared table. Every goal is left dirty, which brings back its claims."""
    goals, state = deliberator.goals, GoalsSnapshot(*data)
    table = [_restore_goal(goals, GoalSnapshot(*each)) for each in state.goals]
    states = [InstanceSnapshot(*each) for each in state.instances]
    instances = [_restore_instance(goals, table[each.goal], each) for each in states]
    for instance, each in zip(instances, states, strict=True):
        instance.lenders = tuple(instances[age] for age in each.lenders)
    deliberator.attend(state.focus)
    deliberator.inputs = state.inputs
    goals.urgent, goals.started, goals.draws = state.urgent, state.started, state.draws


def _restore_goal(goals: Goals, state: GoalSnapshot) -> Goal:
    goal = goals.entry(goals.kinds[state.name], state.args)
    goal.state = _STATES[state.desired, bool(state.adopted)]
    goal.own, goal.orphaned = state.own, state.orphaned
    goal.own_priority, goal.order, goal.adopted = state.own_priority, state.order, state.adopted
    goal.fulfilled, goal.stuck, goal.draw = state.fulfilled, state.stuck, state.draw
    goal.aside, goal.unmet = set(state.aside) or (), set(state.unmet) or ()
    goal.failures = dict(state.failures) or None
    for option, left in state.retries:
        goals.retry_in(goal, option, left)
    if goal.unmet:
        goals.unmet.add(goal)
    goals.set_proposal(goal, state.proposal)
    goals.touch(goal)
    return goal


def _restore_instance(goals: Goals, goal: Goal, state: InstanceSnapshot) -> PlanInstance:
    plan = goals.plans[state.plan]
    instance = PlanInstance(state.id, goal, plan, state.args, state.rule, state.resources)
    instance.state, instance.current = PlanState(state.state), state.current
    instance.stamp = goals.stamp() if state.unchanged else None
    if instance.state is PlanState.ABORTING:
        goal.leaving = instance
    else:
        goal.plan = instance
    instance.kept, instance.restores = state.kept, dict(state.restores) or None
    if state.holds or state.kept:
        goals.resources.hold(instance, None if state.holds else tuple(dict.fromkeys(state.kept)))
    goals.running += instance.running
    goals.instances[instance.id] = instance
    return instance
