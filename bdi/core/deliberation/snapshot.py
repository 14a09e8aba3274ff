"""The goal table between steps, as tuples."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from bdi.core.deliberation.table import Goal, Key, Pursuit
from lang.values import Row
from plans.running.life_cycle import PlanState

if TYPE_CHECKING:
    from bdi.core.mind import Mind


class GoalState(NamedTuple):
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


class PursuitState(NamedTuple):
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


class GoalsState(NamedTuple):
    goals: tuple[GoalState, ...]
    pursuits: tuple[PursuitState, ...]  # oldest first
    focus: str | None
    changed: bool
    urgent: bool
    inputs: int
    started: int
    draws: int


def snapshot(mind: Mind) -> GoalsState:
    """What the agent's settings make irrelevant is left at zero, so that like states are equal."""
    goals, deliberator, agent = mind.goals, mind.deliberator, mind.agent
    table = [kind.goals[args] for kind in goals.kinds.values() for args in sorted(kind.goals)]
    places = {goal: i for i, goal in enumerate(table)}
    adoptions = {n: i for i, n in enumerate(sorted({0, *(goal.adopted for goal in table)}))}
    ages = {pursuit: i for i, pursuit in enumerate(goals.pursuits.values())}
    stamp = goals.stamp()
    overtaken = goals.unmet_since != stamp
    states = (
        GoalState(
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
    pursuits = (
        PursuitState(
            *(p.id, places[p.goal], p.plan.name, p.args, p.rule, p.resources, p.state.value),
            goals.resources.holds(p),
            p.current,
            p.stamp == stamp and bool(p.goal.kind.declared.achieved),
            tuple(sorted({ages[lender] for lender in p.lenders if lender in ages})),
        )
        for p in ages
    )
    return GoalsState(
        tuple(states),
        tuple(pursuits),
        deliberator.focus,
        deliberator.on_change and (goals.changed or (overtaken and bool(goals.unmet))),
        not deliberator.on_change and goals.urgent,
        deliberator.inputs if isinstance(agent.reconsider, int) else 0,
        goals.started,
        goals.draws if agent.softmax else 0,
    )


def restore(mind: Mind, data: Row) -> None:
    """Into a cleared table. Every goal is left dirty, which brings back its claims."""
    goals, state = mind.goals, GoalsState(*data)
    table = [_restore_goal(mind, GoalState(*each)) for each in state.goals]
    states = [PursuitState(*each) for each in state.pursuits]
    pursuits = [_restore_pursuit(mind, table[each.goal], each) for each in states]
    for pursuit, each in zip(pursuits, states, strict=True):
        pursuit.lenders = tuple(pursuits[age] for age in each.lenders)
    mind.deliberator.attend(state.focus)
    mind.deliberator.inputs = state.inputs
    goals.urgent, goals.started, goals.draws = state.urgent, state.started, state.draws


def _restore_goal(mind: Mind, state: GoalState) -> Goal:
    goals = mind.goals
    goal = goals.entry(goals.kinds[state.name], state.args)
    goal.own, goal.desired, goal.orphaned = state.own, state.desired, state.orphaned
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


def _restore_pursuit(mind: Mind, goal: Goal, state: PursuitState) -> Pursuit:
    goals, plan = mind.goals, mind.compiled.plans.plans[state.plan]
    pursuit = Pursuit(state.id, goal, plan, state.args, state.rule, state.resources)
    pursuit.state, pursuit.current = PlanState(state.state), state.current
    pursuit.stamp = goals.stamp() if state.unchanged else None
    if pursuit.state is PlanState.ABORTING:
        goal.leaving = pursuit
    else:
        goal.plan = pursuit
    if state.holds:
        goals.resources.hold(pursuit)
    goals.running += pursuit.running
    goals.pursuits[pursuit.id] = pursuit
    return pursuit
