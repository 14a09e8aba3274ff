"""Which way each input, output and channel is used, also through `chan` parameters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from lang.analysis.reach import all_steps, reach
from lang.diagnostics import Reporter, quote
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent
from lang.ir.logic import Const, Expr, Span, Var
from lang.types import CHANNEL

Use = tuple[str, str, bool]  # a plan, its parameter, and whether it is sent on


class Channels:
    def __init__(self, agent: CheckedAgent) -> None:
        self.agent = agent
        direct: list[Use] = []
        passed_from: defaultdict[Use, list[Use]] = defaultdict(list)
        for name, plan in agent.plans.items():
            for step in all_steps(plan):
                if isinstance(step, (p.Send, p.Receive)) and isinstance(step.port, Var):
                    direct.append((name, step.port.name, isinstance(step, p.Send)))
                elif isinstance(step, p.PlanCall):
                    for arg, use in self._passed(step.plan, step.args):
                        if isinstance(arg, Var):
                            passed_from[use].append((name, arg.name, use[2]))
        self._uses = reach(direct, passed_from)

    def _passed(self, plan: str, args: tuple[Expr, ...]) -> Iterator[tuple[Expr, Use]]:
        params = self.agent.plans[plan].params if plan in self.agent.plans else ()
        for arg, param in zip(args, params, strict=False):
            if arg.base == CHANNEL:
                yield from ((arg, (plan, param.name, is_sent)) for is_sent in (False, True))

    def of_call(self, plan: str, args: tuple[Expr, ...]) -> Iterator[tuple[str, bool]]:
        """Each port among the arguments that the plan uses, and whether it sends on it."""
        for arg, use in self._passed(plan, args):
            if isinstance(arg, Const) and use in self._uses:
                yield arg.value, use[2]

    def of_step(self, step: p.Process) -> Iterator[tuple[str, bool]]:
        if isinstance(step, (p.Send, p.Receive)):
            if isinstance(step.port, Const) and step.port.base == CHANNEL:
                yield step.port.value, isinstance(step, p.Send)
        elif isinstance(step, p.PlanCall):
            yield from self.of_call(step.plan, step.args)

    def check(self, report: Reporter) -> None:
        for step in (step for plan in self.agent.plans.values() for step in all_steps(plan)):
            for port, is_sent in self.of_step(step):
                callee = step.plan if isinstance(step, p.PlanCall) else None
                self._check(port, is_sent, callee, step.span, report)
        for intend in (intend for goal in self.agent.goals.values() for intend in goal.intends):
            for port, is_sent in self.of_call(intend.plan, intend.plan_args):
                self._check(port, is_sent, intend.plan, intend.span, report)

    def _check(
        self, port: str, is_sent: bool, plan: str | None, at: Span, report: Reporter
    ) -> None:
        kind = self.agent.ports[port].kind
        if kind == ("input" if is_sent else "output"):
            verb = "send to" if is_sent else "receive from"
            who = f"but {quote(plan)} would {verb} it" if plan else f"so a plan cannot {verb} it"
            advice = "inputs come from the host and outputs go to it; plans share a `channel`"
            report.error(at, f"{quote(port)} is an {kind}, {who}", advice)
