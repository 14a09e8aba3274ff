"""Where `intending` and `running` may be read, and of what."""

from __future__ import annotations

from collections.abc import Iterator

from lang.analysis.reach import all_steps
from lang.diagnostics import Reporter, quote
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent, GoalSchema
from lang.ir.introspection import INTENDING, RUNNING, state_read_by
from lang.ir.logic import Atom, Not
from lang.ir.walk import Logic, atoms, conjuncts


def check_introspection(agent: CheckedAgent, report: Reporter, *, is_whole: bool) -> None:
    """What is intended follows from beliefs and the focus, so neither may rest on it."""
    rules: list[tuple[str, Logic]] = [("an `attend` rule", each.when) for each in agent.attends]
    rules += [("a law", part) for law in agent.laws for part in (law.head, law.body)]
    for what, part in rules:
        for atom, word, _ in _reads(part):
            advice = "test it in a desire, an intend rule, a guard or a plan"
            report.error(atom.span, f"`{word}` cannot be used in {what}", advice)
    options = {intend.plan for goal in agent.goals.values() for intend in goal.intends}
    for atom, word, name in _reads(*_conditions(agent)) if is_whole else ():
        if word == RUNNING and name in agent.plans and name not in options:
            message = f"{quote(name)} is no goal's option, so `running {name}` never holds"
            report.warn(
                atom.span, message, "name a plan of an `intend` rule, not one that it calls"
            )
    for goal in agent.goals.values():
        if goal.commitment == "open_minded":
            _warn_of_lapsing_desire(goal, report)


def _warn_of_lapsing_desire(goal: GoalSchema, report: Reporter) -> None:
    parts = (part for desire in goal.desires for part in conjuncts(desire.when))
    for atom, word, name in _reads(*(part for part in parts if isinstance(part, Not))):
        if (word, name) == (INTENDING, goal.name) and all(arg is None for arg in atom.args):
            message = f"adopting {quote(name)} ends its own desire, so it is dropped at once"
            report.warn(atom.span, message, "to have one at a time, give its plans a resource")


def _reads(*parts: Logic) -> Iterator[tuple[Atom, str, str]]:
    for atom in (atom for part in parts for atom in atoms(part)):
        if read := state_read_by(atom.relation):
            yield atom, *read


def _conditions(agent: CheckedAgent) -> Iterator[Logic]:
    for goal in agent.goals.values():
        yield from (rule.when for rule in goal.desires)
        yield from (rule.when for rule in goal.intends)
        yield from (rule.when for rule in (*goal.achieved, *goal.impossible, *goal.suspends))
    yield from (rule.when for rule in (*agent.nevers, *agent.assumptions))
    yield from (rule.when for rule in agent.rewards)
    yield from (rule.when for rule in agent.drives)
    for action in agent.actions.values():
        yield from filter(None, (action.requires, action.approval))
        yield from (part for given in action.gives for part in (given.atom, given.when))
    for step in (step for plan in agent.plans.values() for step in all_steps(plan)):
        if isinstance(step, (p.Await, p.For)):
            yield step.query.cond
        elif isinstance(step, p.If):
            yield from (query.cond for query, _ in step.arms)
