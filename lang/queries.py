"""Conditions that are asked of a running agent."""

from __future__ import annotations

from lang.check.conditions import Conditions
from lang.check.context import Context, Scope
from lang.diagnostics import Reporter
from lang.ir.agents import CheckedAgent
from lang.ir.logic import TRUE, Query, Span
from lang.syntax.parser import parse
from lang.text import normalise
from lang.values import clean_text

FILE = "<query>"
MAX_LENGTH = 100_000


def check_query(agent: CheckedAgent, text: str) -> Query:
    """The condition in `text`, over the agent's beliefs, constants and foci; or a ProgramError."""
    report, text, query = Reporter(), clean_text(normalise(text)), Query(TRUE)
    if len(text) > MAX_LENGTH:
        message = f"the condition is longer than the limit of {MAX_LENGTH:,} characters"
        report.error(Span(FILE, 1, 1, 1, 1), message, "derive it by laws, and ask for the result")
    elif tree := parse(text, FILE, report, start="condition").tree:
        context = Context(report)
        context.relations, context.refutes = agent.relations, agent.refutes
        context.constants, context.ports = agent.constants, agent.ports
        context.types, context.functions = agent.types, agent.functions
        context.actions, context.foci = agent.actions, dict.fromkeys(agent.foci, agent.span)
        context.goals = {name: goal.params for name, goal in agent.goals.items()}
        context.plans = {name: plan.params for name, plan in agent.plans.items()}
        context.advice = f"the agent `{agent.name}` has nothing of that name"
        query = Conditions(context).query(tree.parts[0], Scope())
    report.finish({FILE: text})
    return query
