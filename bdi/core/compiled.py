"""All code generation for a unit, done once however many runs it has."""

from __future__ import annotations

from bdi.core.conclusions import asserted_in, rules_of
from bdi.core.drives import driving_order
from bdi.core.requirements import RequirementTests
from bdi.core.validation import validator_of
from bdi.core.write_order import WriteOrder
from experts.rules.ruleset import RuleSet
from lang.analysis.outputs import interlocks
from lang.emit.expressions import Emitter
from lang.emit.lowering import Lowering
from lang.emit.source import ModuleSource
from lang.ir.agents import RESULT, CheckedAgent, Unit
from lang.ir.walk import declared_types
from plans.compiling.compiler import compile_plans


class CompiledAgent:
    def __init__(self, agent: CheckedAgent) -> None:
        self.agent = agent
        self.lowering = Lowering(agent.relations)
        self.interlocks = interlocks(agent)
        self.write_order = WriteOrder(self.interlocks)
        self.driven = driving_order(agent)
        self.asserted = asserted_in(agent)
        concluded = {law.head.relation for law in agent.laws} | agent.refutes.keys()
        concluded |= {name for name, relation in agent.relations.items() if relation.computed}
        self.plans = compile_plans(agent, self.lowering, concluded)

        source = ModuleSource()
        self.gates: dict[tuple[str, str], str] = {}  # (action, which condition) -> function
        self.givers: dict[tuple[str, int], str] = {}  # (action, which `gives`) -> function
        for name, action in agent.actions.items():
            params = [param.name for param in action.params]
            for which, cond in (("requires", action.requires), ("approval", action.approval)):
                if cond is not None:
                    test = Emitter(source).truth(self.lowering.condition(cond), set(params))
                    self.gates[name, which] = source.define(
                        source.variables(params), [f"return {test}"]
                    )
            for number, given in enumerate(action.gives):
                names = [*params, RESULT if action.result else "@no result"]
                emit, when = Emitter(source), self.lowering.condition(given.when)
                row = emit.row(arg and self.lowering.expression(arg) for arg in given.atom.args)
                rows = emit.solutions(row, when, set(names))
                self.givers[name, number] = source.define(
                    source.variables(names), [f"return {rows}"]
                )
        self.gate_module = source.compile()
        self.requirements = RequirementTests(agent)

        needs = (*self.plans.module.needs, *self.gate_module.needs)
        aged = [need[1] for need in needs if need[0] == "elapsed"]
        self.rules = RuleSet(rules_of(agent, self.plans.watches), aged, self.lowering)


class Compiled:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.agents = [CompiledAgent(agent) for agent in unit.agents]
        self.structured = any(t.structured for a in unit.agents for t in declared_types(a))
        self.validator = validator_of(unit)
