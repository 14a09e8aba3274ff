"""A whole program: its top-level names, its agents and systems, and what of it can be run."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from copy import copy

from msgspec.structs import replace

from lang.analysis.model_flow import check_guards
from lang.check.agents import AgentChecker
from lang.check.constants import columns_of, constant
from lang.check.context import Columns, Context
from lang.check.members import SystemMember, member_nodes, system_members
from lang.check.outputs import shared_resources
from lang.check.top_level import TopLevel
from lang.diagnostics import Reporter, quote
from lang.ir.agents import RelationSchema, Unit
from lang.ir.logic import Expr, Var
from lang.ir.processes import Column
from lang.syntax.tree import Node
from lang.types import UNKNOWN


class ProgramChecker:
    """`nodes` are the top-level declarations of every file, of which `entry` is the one loaded."""

    def __init__(self, nodes: list[Node], words: set[str], entry: str, report: Reporter) -> None:
        self.top = top = TopLevel(nodes, words, entry, report)
        self.entry, self.report, self.blocks, self.context = entry, report, top.blocks, top.context
        self.units: dict[str, Unit] = {}
        self.kinds: dict[str, dict[str, str]] = {}  # of each system: each member's agent
        blocks = self.blocks.values()
        self._taken = {use.name for block in blocks for use in block.inside("bases")}
        self._members = {m.parts[1].name for block in blocks for m in member_nodes(block)}
        self._judges = {
            n.name
            for b in blocks
            for p in b.all("prompt", "conversation")
            for n in p.inside("judged")
        }
        self._actions = {action.name for block in blocks for action in block.all("action")}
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
                self.top.declarations(block)  # finds blocks that take in only each other
        for name, node in self.top.free_plans.items():
            is_spare = name not in self.top.free_used and node.span.file == self.entry
            if is_spare and self.runnable and not self.report.unparsed:
                advice = "call it from a plan, or name it in an `intend` rule"
                self.report.warn(node.head.span, f"the plan {quote(name)} is never used", advice)

    def check_unit(self, name: str, *, is_partial: bool = False) -> None:
        block = self.blocks[name]
        if block.kind == "system":
            checkers = self._members_of(block)
        else:
            with self.context.quietly():
                params = columns_of(self.context, block)
            args: dict[str, Expr] = {c.name: Var(c.name, c.type.base) for c in params}
            is_run = not is_partial or name in self._members
            checkers = [AgentChecker(self.top, block, name, args, is_run=is_run)]
            checkers[0].context.is_partial = is_partial
            columns_of(checkers[0].context, block)
        unit = Unit(name, tuple(checker.lower() for checker in checkers), block.kind == "system")
        if shared := block.inside("shared"):
            unit = replace(unit, shared=shared_resources(self.context, shared, unit))
        if any(agent.prompts for agent in unit.agents):
            check_guards(unit, {c.name: c.accepted for c in checkers}, self.report)
        if not is_partial:
            self.units[name] = unit

    def can_run(self, name: str) -> bool:
        block = self.blocks.get(name)
        return block is not None and block.kind != "theory" and not block.inside("params")

    def _runnable(self) -> list[str]:
        own = [block for block in self.blocks.values() if block.span.file == self.entry]
        systems = [block.name for block in own if block.kind == "system"]
        return systems or [
            b.name for b in own if self.can_run(b.name) and b.name not in self._taken
        ]

    def _members_of(self, system: Node) -> list[AgentChecker]:
        errors, nodes = self.report.errors, system_members(self.context, system)
        kinds = self.kinds[system.name] = {name: each.call.name for name, each in nodes.items()}
        if not nodes and self.report.errors == errors:
            message = f"the system {quote(system.name)} has no members"
            self.report.error(system.head.span, message, "add one, as in `north = Station`")
        context = self.context
        members = context.members = {name: Context(self.report) for name in nodes}
        checkers = []
        for name, node in nodes.items():
            if block := self.top.agent(node.call):
                args = self._arguments(node, block)
                lacking = {c.name: Var(c.name, c.type.base) for c in columns_of(context, block)}
                checkers.append(
                    AgentChecker(self.top, block, name, lacking | args, members, kinds=kinds)
                )
                members[name] = checkers[-1].context
        context.members = {}
        heard: defaultdict[str, dict[Columns, None]] = defaultdict(dict)
        for checker in checkers:
            checker.context.heard = heard
            for relation in checker.context.relations.values():
                if relation.declared:
                    heard[relation.name][relation.columns] = None
        return checkers

    def _arguments(self, member: SystemMember, block: Node) -> dict[str, Expr]:
        context, call = copy(self.context), member.call
        columns = context.columns_for(call, columns_of(context, block))
        context.constants = ChainMap(member.number, context.constants)
        return {
            c.name: constant(context, arg, c.type, f"`{c.name}` of {quote(call.name)}")
            for arg, c in zip(call.args, columns, strict=True)
        }

    def _check_theory(self, block: Node) -> None:
        """A theory that nothing uses. It may read a subject or a tool, of any types."""
        askers = {}
        for node in block.walk():
            if node.kind == "term" and (node.name == "subject" or node.name in self._actions):
                columns = tuple(Column("", UNKNOWN) for _ in node.args)
                askers[node.name] = RelationSchema(node.name, columns, True, None, node.span)
        AgentChecker(self.top, block, block.name, {}, assumed=askers, is_run=False).lower()
