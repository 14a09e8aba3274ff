"""Warnings: what is allowed, and is seldom what was meant."""

from __future__ import annotations

from collections.abc import Iterator, Set

from lang.analysis.channels import Channels
from lang.analysis.reach import callees, reach
from lang.analysis.resources import Option, lint_resources
from lang.diagnostics import Reporter, quote
from lang.ir import logic
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent
from lang.ir.logic import Span
from lang.ir.walk import descendants, steps
from lang.types import CHANNEL

_ENCLOSURES = {p.Interrupt: "the interrupt", p.Try: "the `try`", p.Parallel: "its branch"}


def lint(
    agent: CheckedAgent, channels: Channels, own: Set[str], policy: Span, report: Reporter
) -> None:
    """`own` are the plans that ought to be used, and `policy` is the place of `reconsider`."""
    options = [(goal, intend) for goal in agent.goals.values() for intend in goal.intends]
    _goals_without_options(agent, report)
    _unused(agent, options, own, report)
    _unproposed(agent, options, report)
    _growing_loops(agent, report)
    _hidden_outputs(agent, report)
    lint_resources(agent, channels, options, report)
    guarded = next((goal for goal in agent.goals.values() if goal.impossible), None)
    if agent.reconsider == "bold" and guarded:
        report.warn(
            policy,
            f"under `reconsider bold`, `impossible {guarded.name}` cannot stop a running plan",
            "use `reconsider on change`, or guard the plan with an interrupt",
        )


def _goals_without_options(agent: CheckedAgent, report: Reporter) -> None:
    for name, goal in agent.goals.items():
        if not goal.intends:
            message = f"the goal {quote(name)} has no option, so it is never adopted"
            report.warn(goal.span, message, f"add `intend Plan for {name} when …`")


def _unused(agent: CheckedAgent, options: list[Option], own: Set[str], report: Reporter) -> None:
    used = reach((intend.plan for _, intend in options), callees(agent.plans))
    for name, plan in agent.plans.items():
        if name in own and name not in used:
            advice = "call it from a plan that is used, or name it in an `intend` rule"
            report.warn(plan.span, f"the plan {quote(name)} is never used", advice)
    intended = {intend.plan for _, intend in options}
    for reward in agent.rewards:
        if reward.plan in agent.plans and reward.plan not in intended:
            message = f"{quote(reward.plan)} is no goal's option, so its credit changes nothing"
            report.warn(reward.span, message, "reward a plan that an `intend` rule names")


def _unproposed(agent: CheckedAgent, options: list[Option], report: Reporter) -> None:
    proposed = {plan for prompt in agent.prompts.values() for plan in prompt.proposes}
    for _, intend in options:
        waits = any(isinstance(node, logic.Proposed) for node in descendants(intend.when))
        if waits and intend.plan not in proposed:
            message = f"no prompt proposes {quote(intend.plan)}, so `proposed` never holds"
            report.warn(intend.span, message, f"add `proposes {intend.plan}` to a prompt")


def _hidden_outputs(agent: CheckedAgent, report: Reporter) -> None:
    """What has an output's name looks as if it drove the output, and does not."""
    outputs = {name for name, port in agent.ports.items() if port.kind == "output"}
    for name, what, span in dict.fromkeys(_names(agent) if outputs else ()):
        if name in outputs:
            report.warn(
                span,
                f"{what} {quote(name)} has the name of an output, and does not set it",
                f"rename one of them; a plan sets the output with `VALUE -> {name}`",
            )


def _names(agent: CheckedAgent) -> Iterator[tuple[str, str, Span]]:
    """Each name that is not a port's, with what it names and where."""
    for name, relation in agent.relations.items():
        yield name, "the belief" if relation.declared else "the relation", relation.span
    yield from ((name, "the action", action.span) for name, action in agent.actions.items())
    yield from ((name, "the prompt", prompt.span) for name, prompt in agent.prompts.items())
    for name in agent.constants:
        if name in agent.ports:  # a constant has no place of its own
            yield name, "the constant or parameter", agent.ports[name].span
    for plan in agent.plans.values():
        if plan.span.file == agent.span.file:
            values = (param for param in plan.params if param.type.base != CHANNEL)
            yield from ((param.name, "the parameter", plan.span) for param in values)
            for body in (plan.body, *plan.handlers.values()):
                for step in steps(body):
                    for var in filter(None, _bound(step)):
                        yield var.name, "the variable", step.span


def _bound(step: p.Process) -> list[logic.Var | None]:
    match step:
        case p.Let() | p.Receive() | p.Do():
            return [step.target]
        case p.Await() | p.For():
            return [*step.query.binds]
        case p.If():
            return [var for query, _ in step.arms for var in query.binds]
        case p.Try():
            return [step.why]
        case p.Ask():
            return [step.verdict, step.why]
    return []


def _growing_loops(agent: CheckedAgent, report: Reporter) -> None:
    """A plan that calls itself at the end of a guarded part stays inside that part."""
    for name, plan in agent.plans.items():
        for step in steps(plan.body):
            if not isinstance(step, (p.Interrupt, p.Try, p.Parallel)):
                continue
            for part in step.branches if isinstance(step, p.Parallel) else (step.body,):
                last = part.steps[-1] if isinstance(part, p.Sequence) else part
                if isinstance(last, p.PlanCall) and last.plan == name:
                    report.warn(
                        last.span,
                        f"each round of this loop stays inside {_ENCLOSURES[type(step)]}, "
                        "so it grows until a limit ends the run",
                        "make the loop a plan of its own, and call that from here",
                    )
