"""Warnings about resources and the outputs that they guard."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Set

from lang.analysis.channels import Channels
from lang.analysis.reach import all_steps, callees, plans_where, spread
from lang.diagnostics import Reporter, place, quote
from lang.ir import logic
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent, GoalSchema, Intend
from lang.ir.logic import Const, Span
from lang.types import FLOAT, ChannelType

Option = tuple[GoalSchema, Intend]

_NUMBERING = re.compile(r"\d+|_.$|(?<=[a-z])[A-Z]$")  # pump1, pump_a and pumpA are of a series
_MAX_COMPARED = 200  # options that are tried against all the other writers of one output


def lint_resources(
    agent: CheckedAgent, channels: Channels, options: list[Option], report: Reporter
) -> None:
    _similar_resources(agent, options, report)
    # A subgoal has the use of its asker's resources, so only desired goals are rivals.
    desired = {
        name
        for name, goal in agent.goals.items()
        if any(desire.when != logic.FALSE for desire in goal.desires)
    }
    _shared_outputs(agent, channels, [o for o in options if o[0].name in desired], report)
    _brief_preemption(agent, options, report)


def _similar_resources(agent: CheckedAgent, options: list[Option], report: Reporter) -> None:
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


def _writers(agent: CheckedAgent, channels: Channels, options: list[Option]) -> dict[str, int]:
    """For each output, the options that can write it: bit n stands for option n."""
    served: defaultdict[str, int] = defaultdict(int)
    ports = []
    for number, (_, intend) in enumerate(options):
        served[intend.plan] |= 1 << number
        ports += [(use, 1 << number) for use in channels.of_call(intend.plan, intend.plan_args)]
    for name, bits in spread(served, callees(agent.plans)).items():
        for step in all_steps(agent.plans[name]) if name in agent.plans else ():
            ports += [(use, bits) for use in channels.of_step(step)]
    writers: defaultdict[str, int] = defaultdict(int)
    for (port, is_sent), bits in ports:
        if is_sent and agent.ports[port].kind == "output":
            writers[port] |= bits
    return writers


def _shared_outputs(
    agent: CheckedAgent, channels: Channels, options: list[Option], report: Reporter
) -> None:
    # Options exclude each other if they have a goal or a resource in common.
    claims = [(goal.name, *(resource.name for resource in i.uses)) for goal, i in options]
    claimants: defaultdict[str, int] = defaultdict(int)
    for number, names in enumerate(claims):
        for name in names:
            claimants[name] |= 1 << number
    for output, writers in _writers(agent, channels, options).items():
        for _ in range(_MAX_COMPARED):
            number = (writers & -writers).bit_length() - 1
            if not writers or any(not writers & ~claimants[name] for name in claims[number]):
                break
            rivals = writers
            for name in claims[number]:
                rivals &= ~claimants[name]
            if rivals:
                goal, intend = options[(rivals & -rivals).bit_length() - 1]
                report.warn(
                    intend.span,
                    f"the goals {quote(claims[number][0])} and {quote(goal.name)} can both write "
                    f"the output {quote(output)}, with no resource in common",
                    f"add `uses {output}` to the intend rules of both",
                )
                break
            writers &= writers - 1


def _brief_preemption(agent: CheckedAgent, options: list[Option], report: Reporter) -> None:
    priorities = {name: _priorities(goal) for name, goal in agent.goals.items()}
    lowest: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
    for goal, intend in options:
        for resource in (each for each in intend.uses if not each.kept):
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
            case p.PlanCall(plan):
                return plan in quick
            case p.Send(_, Const(port, ChannelType())):
                return agent.ports[port].kind == "output"
        return isinstance(
            process, (p.Log, p.Skip, p.Believe, p.Forget, p.Let, p.Tell, p.For, p.Send)
        )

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


def _priorities(goal: GoalSchema) -> tuple[float, float]:
    """The lowest and highest priority that a goal's desires can have."""
    values: list[float] = []
    for desire in goal.desires:
        is_known = isinstance(desire.priority, Const) and desire.priority.base == FLOAT
        values += [getattr(desire.priority, "value", 0.0)] if is_known else [-math.inf, math.inf]
    return min(values, default=math.inf), max(values, default=-math.inf)
