"""Compiles an agent's plans.

Beyond what conditions need, the module needs `("scheduler", method)`, `("world", method)`,
`("belief", relation, method)`, `("source", name)`, `("port", name)`, `("ports",)`,
`("least", query)`, `("unsettled",)` and `("settle",)`.
"""

from __future__ import annotations

from collections.abc import Set

from lang.emit.least import can_be_kept, factors
from lang.emit.lowering import Lowering
from lang.emit.planning import Risk, risk
from lang.emit.source import tuple_of
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent
from lang.ir.logic import And, Atom, Cond, Var
from lang.ir.walk import atoms, conjuncts, free
from plans.compiling.blocks import Lines
from plans.compiling.code import LOCALS, Code, GuardSite, Label, Opening, Watch
from plans.compiling.openings import Event, Way, openings
from plans.compiling.statements import PlanCompiler
from plans.compiling.writer import Compilation


def compile_plans(agent: CheckedAgent, lowering: Lowering, concluded: Set[str]) -> Code:
    """`concluded` names the relations that are only right once the rules have settled."""
    return Compiler(agent, lowering, concluded).compile()


class Compiler(Compilation):
    """Compiles each plan, then joins each opening to the plans that it passes through."""

    def __init__(self, agent: CheckedAgent, lowering: Lowering, concluded: Set[str]) -> None:
        super().__init__(agent, lowering, concluded)
        self._compilers = {name: PlanCompiler(self, plan) for name, plan in agent.plans.items()}
        self._watch_of: dict[tuple[str, int], int] = {}

    def compile(self) -> Code:
        for compiler in self._compilers.values():
            compiler.compile()
        for compiler in self._compilers.values():
            for site, process, label in compiler.sites:
                for way, event in openings(process, self.agent.plans):
                    site.openings.append(self._opening(compiler, site, label, way, event))
        return Code(self.source.compile(), self.plans, self.labels, self.sites, self.watches)

    def _opening(
        self, owner: PlanCompiler, site: GuardSite, label: Label, way: Way, event: Event
    ) -> Opening:
        """`operand` looks along the way without entering it; `landing` enters it."""
        operand, landing = Lines(0, 0, set()), Lines(0, 0, set())
        landing.add("event = task.value", "task.value = None")
        inside = owner
        for step in way:
            if isinstance(step, p.Interrupt):
                landing.add(f"{owner.scheduler('arm')}(task, {inside.site_of[id(step)]})")
                continue
            callee = self._compilers[step.plan]
            params = tuple_of(self.source.variables(column.name for column in callee.plan.params))
            for lines in (operand, landing):
                args = inside.row(lines, step.args)
                lines.add(f"{params} = {args}")
            position, last = inside.after[id(step)]
            enter = (
                f"{owner.scheduler('enter')}(task, {owner.plan_code(step.plan)}, {params}, {last})"
            )
            landing.add(f"f[0] = {position}", f"f = {enter}")
            inside = callee

        opening = Opening("wait", "", len(self.labels))
        if isinstance(event, p.Wait) and event.grid:
            opening.kind = "round"
            times = (inside.expression(operand, time) for time in (event.seconds, *event.grid))
            operand.add(f"return {tuple_of(f'micros({time})' for time in times)}")
        elif isinstance(event, p.Wait):
            operand.add(f"return micros({inside.expression(operand, event.seconds)})")
        elif isinstance(event, p.Receive):
            opening.kind = "receive"
            operand.add(f"return {inside.expression(operand, event.port)}")
            if event.target is not None:
                landing.add(f"f[{LOCALS + inside.slot(event.target)}] = event")
        else:
            opening.kind, opening.watch = "await", self._watch(inside, event)
            operand.add(f"return {self.emit.row(self.watches[opening.watch].key)}")
            targets = (f"f[{LOCALS + inside.slot(name)}]" for name in event.query.binds)
            landing.add(f"{tuple_of(targets)} = event")
        landing.add(f"f[0] = {inside.after[id(event)][0]}")
        landing.add(f"return {owner.scheduler('proceed')}(task)")

        opening.operand = self.source.define(["f"], operand.body(owner.slots))
        block = self.source.define(["task", "f"], landing.body(owner.slots))
        name = f"{site.name} landing {len(site.openings)}"
        self.labels.append(
            Label(name, label.plan, label.activation, label.live, label.catch, label.span, block)
        )
        return opening

    def _watch(self, inside: PlanCompiler, event: p.Await) -> int:
        known = (inside.plan.name, id(event))
        if known not in self._watch_of:
            self._watch_of[known] = len(self.watches)
            key = tuple(v for v in free(event.query.cond).values() if v not in event.query.binds)
            lines = Lines(0, 0, set())
            lines.add(f"{self.emit.row(key)} = key")
            solutions = inside.awaited(lines, event.query)
            lines.add(f"return {solutions}")
            solve = self.source.define(["key"], lines.body({}))
            place = f"await {inside.numbers[id(event)]} of plan {inside.plan.name}"
            cond = event.query.cond
            self.watches.append(Watch(place, key, cond, solve, *self._standing(cond, key)))
        return self._watch_of[known]

    def _standing(self, cond: Cond, key: tuple[Var, ...]) -> tuple[list[Cond], Cond]:
        """The factors that could be long to join, but have no more solutions than one relation."""
        bound, lowered = {name.name for name in key}, self.lowering.condition(cond)
        if len(atoms(lowered)) < 2 or risk(lowered) is not Risk.NONE or not can_be_kept(lowered):
            return [], cond  # a task waits at a lone atom only while little matches it
        standing: list[Cond] = []
        rest: list[Cond] = []
        for factor in factors(lowered, bound):
            names = free(factor).keys()
            covered = any(
                isinstance(part, Atom)
                and names <= free(part).keys()
                and self.may_match_many(part, bound)
                for part in conjuncts(factor)
            )
            (standing if covered and not names <= bound else rest).append(factor)
        return standing, And(tuple(rest)) if standing else cond
