"""A whole program: its top-level names, its agents and systems, and what of it can be run."""

from __future__ import annotations

from collections import defaultdict

from lang.analysis.guards import check_first_events
from lang.analysis.reach import reach
from lang.check.agents import AgentChecker
from lang.check.constants import columns_of, constant, define_constants, define_types
from lang.check.context import ANYTHING, Columns, Context, unique
from lang.check.declarations import Declarations, check_placement
from lang.check.plans import lower_plan
from lang.diagnostics import Report, quote
from lang.ir.agents import Relation, Unit
from lang.ir.logic import Expr, Var
from lang.ir.processes import Column, Plan
from lang.syntax.tree import Node

_BLOCKS = ("agent", "theory", "system")
_OUTSIDE = (*_BLOCKS, "import", "const", "alias", "plan")


class Program:
    """`nodes` are the top-level declarations of every file, of which `entry` is the one loaded."""

    def __init__(self, nodes: list[Node], entry: str, report: Report) -> None:
        self.entry, self.report = entry, report
        self.context = Context(report)
        self.units: dict[str, Unit] = {}
        by_kind: defaultdict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            by_kind[node.kind].append(node)
            if node.kind not in _OUTSIDE:
                advice = "move it between the braces of an `agent` or a `theory`"
                report.error(node.span, f"`{node.kind}` cannot be outside a block", advice)
        self.blocks = unique([n for n in nodes if n.kind in _BLOCKS], report, "the name")
        for block in by_kind["agent"] + by_kind["theory"]:
            check_placement(block, report)
        define_constants(self.context, unique(by_kind["const"], report))
        define_types(self.context, unique(by_kind["alias"], report, "type"))
        self._outer_plans: dict[str, list[Node]] = {}
        for node in by_kind["plan"]:
            if (owner := node.find("owner")) and self._agent(owner.head):
                self._outer_plans.setdefault(owner.name, []).append(node)
        self.free_plans = unique([n for n in by_kind["plan"] if not n.find("owner")], report)
        self._free_calls = {name: self._free_names(n) for name, n in self.free_plans.items()}
        self._free_used: set[str] = set()
        self._lowered = self._lower_free_plans()

        blocks = self.blocks.values()
        self._taken = {use.name for block in blocks for use in block.inside("bases")}
        self._members = {m.parts[1].name for block in blocks for m in block.all("member")}
        self._judges = {n.name for b in blocks for p in b.all("prompt") for n in p.inside("judged")}
        self._actions = {action.name for block in blocks for action in block.all("action")}
        self._forced: str | None = None
        self.runnable = self._runnable()

    def check(self) -> None:
        """Checks each block: on its own, unless it is checked as a part of another."""
        for name, block in self.blocks.items():
            is_part = name in self._taken or name in self._members
            if block.kind == "system" or name in self.runnable:
                self.check_unit(name)
            elif block.kind == "agent" and not is_part:
                self.check_unit(name, is_partial=True)
            elif block.kind == "theory" and not is_part and name not in self._judges:
                self._check_theory(block)
            elif name in self._taken:
                self.declarations(block)  # finds blocks that take in only each other
        for name, node in self.free_plans.items():
            is_spare = name not in self._free_used and node.span.file == self.entry
            if is_spare and self.runnable and not self.report.unparsed:
                advice = "call it from a plan, or name it in an `intend` rule"
                self.report.warn(node.head.span, f"the plan {quote(name)} is never used", advice)

    def check_unit(self, name: str, *, is_partial: bool = False) -> None:
        block = self.blocks[name]
        self._forced = None if is_partial else name
        if block.kind == "system":
            checkers = self._members_of(block)
        else:
            with self.context.quietly():
                params = columns_of(self.context, block)
            args: dict[str, Expr] = {c.name: Var(c.name, c.type.base) for c in params}
            checkers = [AgentChecker(self, block, name, args)]
            checkers[0].context.is_partial = is_partial
            columns_of(checkers[0].context, block)
        unit = Unit(name, tuple(checker.lower() for checker in checkers), block.kind == "system")
        if any(agent.prompts for agent in unit.agents):
            from lang.analysis.model_flow import check_guards

            check_guards(unit, {c.name: c.accepted for c in checkers}, self.report)
        if not is_partial:
            self.units[name] = unit

    def can_run(self, name: str) -> bool:
        block = self.blocks.get(name)
        return block is not None and block.kind != "theory" and not block.inside("params")

    def is_run(self, block: Node) -> bool:
        return block.name == self._forced or block.name in self._members

    def declarations(self, block: Node) -> Declarations:
        return Declarations(block, self.blocks, self._outer_plans, self.report)

    def free_plans_for(self, declarations: Declarations) -> dict[str, Plan]:
        """The plans outside every agent that these declarations can reach."""
        if not self.free_plans:
            return {}
        nodes = declarations.of("plan", "intend", "desire", "prompt", "reward")
        used = reach([name for node in nodes for name in self._free_names(node)], self._free_calls)
        self._free_used.update(used)
        return {name: self._lowered[name] for name in used}

    def _free_names(self, node: Node) -> list[str]:
        return [n.name for n in node.walk() if n.kind == "CAP" and n.name in self.free_plans]

    def _lower_free_plans(self) -> dict[str, Plan]:
        context = self.context
        context.plans = {name: columns_of(context, n) for name, n in self.free_plans.items()}
        context.advice = "a plan outside an agent has only its parameters: add `: Agent` to it"
        plans = {name: lower_plan(context, node) for name, node in self.free_plans.items()}
        context.advice = None
        check_first_events(plans, self.report)
        return plans

    def _runnable(self) -> list[str]:
        own = [block for block in self.blocks.values() if block.span.file == self.entry]
        systems = [block.name for block in own if block.kind == "system"]
        return systems or [
            b.name for b in own if self.can_run(b.name) and b.name not in self._taken
        ]

    def _agent(self, node: Node) -> Node | None:
        block = self.blocks.get(node.name)
        if block is not None and block.kind == "agent":
            return block
        if block is None:
            agents = (name for name, other in self.blocks.items() if other.kind == "agent")
            advice = "declare it, or import the file that has it"
            self.report.unknown(node.head.span, "agent", node.name, agents, advice)
        else:
            message = f"{quote(node.name)} is a {block.kind}, not an agent"
            self.report.error(node.head.span, message, "name an agent")
        return None

    def _members_of(self, system: Node) -> list[AgentChecker]:
        nodes = unique(system.all("member"), self.report)
        if not nodes:
            message = f"the system {quote(system.name)} has no members"
            self.report.error(system.head.span, message, "add one, as in `north = Station`")
        context = self.context
        members = context.members = {name: Context(self.report) for name in nodes}
        checkers = []
        for name, node in nodes.items():
            call = node.parts[1]
            if block := self._agent(call):
                args = {
                    c.name: constant(context, arg, c.type, f"`{c.name}` of {quote(call.name)}")
                    for arg, c in zip(call.args, self._parameters(call, block), strict=True)
                }
                lacking = {c.name: Var(c.name, c.type.base) for c in columns_of(context, block)}
                checkers.append(AgentChecker(self, block, name, lacking | args, members))
                members[name] = checkers[-1].context
        context.members = {}
        heard: defaultdict[str, dict[Columns, None]] = defaultdict(dict)
        for checker in checkers:
            checker.context.heard = heard
            for relation in checker.context.relations.values():
                if relation.declared:
                    heard[relation.name][relation.columns] = None
        return checkers

    def _parameters(self, call: Node, block: Node) -> Columns:
        return self.context.columns_for(call, columns_of(self.context, block))

    def _check_theory(self, block: Node) -> None:
        """A theory that nothing uses. It may read a subject or a tool, of any types."""
        askers = {}
        for node in block.walk():
            if node.kind == "term" and (node.name == "subject" or node.name in self._actions):
                columns = tuple(Column("", ANYTHING) for _ in node.args)
                askers[node.name] = Relation(node.name, columns, True, None, node.span)
        AgentChecker(self, block, block.name, {}, assumed=askers).lower()
