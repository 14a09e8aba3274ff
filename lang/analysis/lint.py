"""Warnings: what is allowed, and is seldom what was meant."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Set

from lang.analysis.channels import Channels
from lang.analysis.reach import all_steps, plans_where, reach
from lang.diagnostics import Report, place, quote
from lang.ir import logic
from lang.ir import processes as p
from lang.ir.agents import Agent, Goal, Intend
from lang.ir.logic import Const, Span
from lang.ir.walk import descendants, steps

Option = tuple[Goal, Intend]

_NUMBERING = re.compile(r"\d+|_.$|(?<=[a-z])[A-Z]$")  # pump1, pump_a and pumpA are of a series
_ENCLOSURES = {p.Interrupt: "the interrupt", p.Try: "the `try`", p.Parallel: "its branch"}
_MAX_COMPARED = 200  # sets of resources for one output


def lint(agent: Agent, channels: Channels, own: Set[str], policy: Span, report: Report) -> None:
    """`own` are the plans that ought to be used, and `policy` is the place of `reconsider`."""
    options = [(goal, intend) for goal in agent.goals.values() for intend in goal.intends]
    _goals_without_options(agent, report)
    _unused(agent, options, own, report)
    _unproposed(agent, options, report)
    _growing_loops(agent, report)
    _similar_resources(agent, options, report)
    _shared_outputs(agent, channels, options, report)
    _brief_preemption(agent, options, report)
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
    calls = {
        name: [step.plan for step in all_steps(plan) if isinstance(step, p.Call)]
        for name, plan in agent.plans.items()
    }
    used = reach((intend.plan for _, intend in options), calls)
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


def _similar_resources(agent: Agent, options: list[Option], report: Report) -> None:
    """Names one slip apart share a spelling with at most one letter left out."""
    outputs = [name for name, port in agent.ports.items() if port.kind == "output"]
    uses = Counter(resource.name for _, intend in options for resource in intend.uses)
    first: dict[str, tuple[int, Span]] = {}
    for _, intend in options:
        for resource in intend.uses:
            size, span = first.setdefault(resource.name, (len(resource.args), intend.span))
            if size != len(resource.args):
                message = f"the resource {quote(resource.name)} has other arguments on "
                advice = "with different arguments they are different resources"
                report.warn(intend.span, message + place(span, intend.span), advice)
    spelled: dict[str, str] = {}
    for name in dict.fromkeys([*outputs, *(name for name, _ in uses.most_common())]):
        folded = name.lower().replace("_", "")[:60]
        slips = [folded[:i] + folded[i + 1 :] for i in range(len(folded)) if len(folded) > 3]
        for spelling in (folded, *slips):
            other = spelled.setdefault(spelling, name)
            is_series = _NUMBERING.sub("#", name) == _NUMBERING.sub("#", other)
            if not is_series and name in uses and name not in agent.ports:
                message = f"the resource {quote(name)} is nearly, but not, {quote(other)}"
                advice = f"did you mean {quote(other)}? Only equal names exclude each other"
                report.warn(first[name][1], message, advice)
                break


def _shared_outputs(
    agent: Agent, channels: Channels, options: list[Option], report: Report
) -> None:
    """Follows each output back from the plans that write it to the options that lead there."""
    Key = str | int  # a plan, or the number of an option
    writers: defaultdict[str, list[Key]] = defaultdict(list)
    led_from: defaultdict[Key, list[Key]] = defaultdict(list)
    for name, plan in agent.plans.items():
        for step in all_steps(plan):
            for port, is_sent in channels.of_step(step):
                writers[port] += [name] * is_sent
            if isinstance(step, p.Call):
                led_from[step.plan].append(name)
    for number, (_, intend) in enumerate(options):
        led_from[intend.plan].append(number)
        for port, is_sent in channels.of_call(intend.plan, intend.plan_args):
            writers[port] += [number] * is_sent
    for output, starts in writers.items():
        if agent.ports[output].kind != "output":
            continue
        numbers = sorted(key for key in reach(starts, led_from) if isinstance(key, int))
        # A subgoal has the use of its asker's resources, so only desired goals are compared.
        rivals = [options[n] for n in numbers if _is_desired(options[n][0])]
        if pair := _unshared(rivals):
            (first, _), (second, intend) = pair
            report.warn(
                intend.span,
                f"the goals {quote(first.name)} and {quote(second.name)} can both write the output "
                f"{quote(output)}, with no resource in common",
                f"add `uses {output}` to the intend rules of both",
            )


def _is_desired(goal: Goal) -> bool:
    return any(desire.when != logic.FALSE for desire in goal.desires)


def _unshared(options: list[Option]) -> tuple[Option, Option] | None:
    seen: dict[frozenset[str], dict[str, Option]] = {}
    for option in options:
        goal, resources = option[0].name, frozenset(r.name for r in option[1].uses)
        for others, by_goal in seen.items():
            rival = next((other for name, other in by_goal.items() if name != goal), None)
            if rival and others.isdisjoint(resources):
                return rival, option
        if len(seen) < _MAX_COMPARED:
            seen.setdefault(resources, {}).setdefault(goal, option)
    return None


def _brief_preemption(agent: Agent, options: list[Option], report: Report) -> None:
    priorities = {name: _priorities(goal) for name, goal in agent.goals.items()}
    lowest: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
    for goal, intend in options:
        for resource in intend.uses:
            both = {*lowest[resource.name], (priorities[goal.name][0], goal.name)}
            lowest[resource.name] = sorted(both)[:2]

    def may_end_at_once(process: p.Process, quick: Set[str]) -> bool:
        match process:
            case p.Sequence(parts) | p.Parallel(parts):
                return all(may_end_at_once(part, quick) for part in parts)
            case p.If(arms, otherwise):
                bodies = (otherwise, *(body for _, body in arms))
                return any(may_end_at_once(body, quick) for body in bodies)
            case p.Try() | p.Interrupt():
                return may_end_at_once(process.body, quick)
            case p.Call(plan):
                return plan in quick
            case p.Send(_, Const(port, "Chan")):
                return agent.ports[port].kind == "output"
        return isinstance(process, (p.Skip, p.Believe, p.Forget, p.Let, p.Tell, p.For, p.Send))

    quick = plans_where(agent.plans, may_end_at_once) if lowest else set()
    for goal, intend in options:
        for resource in intend.uses if intend.plan in quick else ():
            highest = priorities[goal.name][1]
            losers = [n for low, n in lowest[resource.name] if low < highest and n != goal.name]
            if losers:
                report.warn(
                    intend.span,
                    f"{quote(intend.plan)} can preempt {quote(losers[0])} but may end without "
                    f"waiting, which hands {quote(resource.name)} straight back",
                    "end the plan with `STOP`, or with an `await` of the all-clear",
                )
                break


def _priorities(goal: Goal) -> tuple[float, float]:
    """The lowest and highest priority that a goal's desires can have."""
    values: list[float] = []
    for desire in goal.desires:
        is_known = isinstance(desire.priority, Const) and desire.priority.base == "Float"
        values += [getattr(desire.priority, "value", 0.0)] if is_known else [-math.inf, math.inf]
    return min(values, default=math.inf), max(values, default=-math.inf)
