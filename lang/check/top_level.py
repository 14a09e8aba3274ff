"""What the top level of a program declares, for all its agents to use."""

from __future__ import annotations

from collections import defaultdict

from lang.analysis.guards import check_first_events
from lang.analysis.reach import reach
from lang.check.constants import columns_of
from lang.check.context import Context, unique
from lang.check.declarations import Declarations, check_placement
from lang.check.definitions import define
from lang.check.plans import lower_plan
from lang.diagnostics import Reporter, quote
from lang.ir.processes import Plan
from lang.syntax.tree import Node

_BLOCKS = ("agent", "theory", "system")
_OUTSIDE = (*_BLOCKS, "import", "const", "alias", "record", "fn", "plan")


class TopLevel:
    """`nodes` are the top-level declarations of every file, of which `entry` is the one loaded."""

    def __init__(self, nodes: list[Node], words: set[str], entry: str, report: Reporter) -> None:
        self.entry, self.report = entry, report
        self.words = words  # every token, which spares a search for a construct that is not used
        self.context = Context(report)
        by_kind: defaultdict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            by_kind[node.kind].append(node)
            if node.kind not in _OUTSIDE:
                advice = "move it between the braces of an `agent` or a `theory`"
                report.error(node.span, f"`{node.kind}` cannot be outside a block", advice)
        self.blocks = unique([n for n in nodes if n.kind in _BLOCKS], report, "the name")
        for block in by_kind["agent"] + by_kind["theory"]:
            check_placement(block, report)
        types = [node for node in nodes if node.kind in ("alias", "record")]
        sorts = ((by_kind["const"], ""), (types, "type"), (by_kind["fn"], "function"))
        define(self.context, [n for of, what in sorts for n in unique(of, report, what).values()])
        self._outer_plans: dict[str, list[Node]] = {}
        for node in by_kind["plan"]:
            if (owner := node.find("owner")) and self.agent(owner.head):
                self._outer_plans.setdefault(owner.name, []).append(node)
        self.free_plans = unique([n for n in by_kind["plan"] if not n.find("owner")], report)
        self._free_calls = {name: self._free_names(n) for name, n in self.free_plans.items()}
        self.free_used: set[str] = set()
        self._lowered = self._lower_free_plans()

    def declarations(self, block: Node) -> Declarations:
        return Declarations(block, self.blocks, self._outer_plans, self.report)

    def free_plans_for(self, declarations: Declarations) -> dict[str, Plan]:
        """The plans outside every agent that these declarations can reach."""
        if not self.free_plans:
            return {}
        nodes = declarations.of("plan", "intend", "desire", "prompt", "conversation", "reward")
        used = reach([name for node in nodes for name in self._free_names(node)], self._free_calls)
        self.free_used.update(used)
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

    def agent(self, node: Node) -> Node | None:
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
