"""Warnings: what is allowed, and is seldom what was meant."""

from __future__ import annotations

from collections.abc import Set

from lang.analysis.channels import Channels
from lang.analysis.reach import callees, reach
from lang.analysis.resources import Option, lint_resources
from lang.diagnostics import Report, quote
from lang.ir import logic
from lang.ir import processes as p
from lang.ir.agents import Agent
from lang.ir.logic import Span
from lang.ir.walk import descendants, steps

_ENCLOSURES = {p.Interrupt: "the interrupt", p.Try: "the `try`", p.Parallel: "its branch"}


def lint(agent: Agent, channels: Channels, own: Set[str], policy: Span, report: Report) -> None:
    """`own` are the plans that ought to be used, and `policy` is the place of `reconsider`."""
    options = [(goal, intend) for goal in agent.goals.values() for intend in goal.intends]
    _goals_without_options(agent, report)
    _unused(agent, options, own, report)
    _unproposed(agent, options, report)
    _growing_loops(agent, report)
    lint_resources(agent, channels, options, report)
    guarded = next((goal for goal in agent.goals.values() if goal.impossible), None)
    if agent.reconsider == "bold" and guarded:
        report.warn(
            policy,
            f"under `reconsider bold`, `impossible {guarded.name}` cannot stop a running plan",
            "use `reconsider on change`, or guard the plan with an interrupt",
        )


def _goals_without_options(agent: Agent, report: Report) -> None:
    for name, goal in agent.goals.items():
        if not goal.intends:
            message = f"the goal {quote(name)} has no option, so it is never adopted"
            report.warn(goal.span, message, f"add `intend Plan for {name} when …`")


def _unused(agent: Agent, options: list[Option], own: Set[str], report: Report) -> None:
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


def _unproposed(agent: Agent, options: list[Option], report: Report) -> None:
    proposed = {plan for prompt in agent.prompts.values() for plan in prompt.proposes}
    for _, intend in options:
        waits = any(isinstance(node, logic.Proposed) for node in descendants(intend.when))
        if waits and intend.plan not in proposed:
            message = f"no prompt proposes {quote(intend.plan)}, so `proposed` never holds"
            report.warn(intend.span, message, f"add `proposes {intend.plan}` to a prompt")


def _growing_loops(agent: Agent, report: Report) -> None:
    """A plan that calls itself at the end of a guarded part stays inside that part."""
    for name, plan in agent.plans.items():
        for step in steps(plan.body):
            if not isinstance(step, (p.Interrupt, p.Try, p.Parallel)):
                continue
            for part in step.branches if isinstance(step, p.Parallel) else (step.body,):
                last = part.steps[-1] if isinstance(part, p.Sequence) else part
                if isinstance(last, p.Call) and last.plan == name:
                    report.warn(
                        last.span,
                        f"each round of this loop stays inside {_ENCLOSURES[type(step)]}, "
                        "so it grows until a limit ends the run",
                        "make the loop a plan of its own, and call that from here",
                    )
