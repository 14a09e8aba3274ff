"""The declarations of an agent or theory, with those of all that it takes in."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Mapping

from lang.check.constants import column_name, columns_of, constant
from lang.check.context import Context, report_twice, unique
from lang.check.definitions import define
from lang.diagnostics import Reporter, place, quote
from lang.syntax.tree import Node

MAX_BASES = 50  # how deep blocks may take each other in

_TOP_LEVEL = ("import", "agent", "theory", "system")
_RULES = ("fact", "law", "refute", "never", "assume")
_IN_THEORY = ("const", "alias", "record", "fn", "def", "belief", *_RULES)
_HEADER = ("CAP", "params", "bases")


def members_of(block: Node) -> list[Node]:
    return [node for node in block.parts if node.kind not in _HEADER]


def check_placement(block: Node, report: Reporter) -> None:
    for node in members_of(block):
        if node.kind in _TOP_LEVEL:
            advice = "move it to the top level of the file, or add the `}` that is missing above"
            report.error(node.span, f"`{node.kind}` cannot be inside another block", advice)
        elif block.kind == "theory" and node.kind not in _IN_THEORY:
            advice = "move it to an agent: one agent can take in another's declarations"
            report.error(node.span, f"a theory cannot hold `{node.kind}`", advice)
        elif (owner := node.find("owner")) and owner.name != block.name:
            message = f"this plan is inside {quote(block.name)} but names {quote(owner.name)}"
            report.error(owner.span, message, f"remove `: {owner.name}`, or move the plan out")
    if block.kind == "theory" and (params := block.find("params")):
        report.error(params.span, "a theory has no parameters", "use a `const` or a `def`")


class Declarations:
    """What is taken in comes first, and each block comes once however it is reached."""

    def __init__(
        self,
        block: Node,
        blocks: Mapping[str, Node],
        outer_plans: Mapping[str, list[Node]],
        report: Reporter,
    ) -> None:
        self.block, self.report = block, report
        self.taken: dict[str, Node] = {}
        self.uses: list[tuple[Node, Node]] = []  # each block with parameters, and where it is named
        self._by_kind: defaultdict[str, list[Node]] = defaultdict(list)
        self._owners: dict[int, str] = {}
        self._blocks = blocks
        self._take(block, [])
        for name, taken in self.taken.items():
            for node in members_of(taken) + outer_plans.get(name, []):
                if taken.kind == "theory" and node.kind not in _IN_THEORY:
                    continue  # reported by check_placement
                self._by_kind[node.kind].append(node)
                terms = node.parts if node.kind == "fact" else ()
                self._owners |= {id(owned): name for owned in (node, *terms)}

    def of(self, *kinds: str) -> list[Node]:
        return [node for kind in kinds for node in self._by_kind[kind]]

    def named(self, *kinds: str, what: str = "") -> dict[str, Node]:
        nodes = self.of(*kinds)
        if len(kinds) > 1:
            nodes.sort(key=lambda node: (node.span.file, node.span.line, node.span.column))
        return unique(nodes, self.report, what)

    def owner(self, node: Node) -> str:
        return self._owners[id(node)]

    def shares_block(self, first: Node, second: Node) -> bool:
        return self.owner(first) == self.owner(second)

    def settings(self, kind: str, keyed: Callable[[Node], list[str]]) -> dict[str, Node]:
        """The declaration that stands for each key. A block overrides those that it takes in."""
        found: dict[str, Node] = {}
        for node in self.of(kind):
            for key in keyed(node):
                if key in found and self.shares_block(found[key], node):
                    report_twice(node.span, quote(f"{kind} {key}".strip()), found[key], self.report)
                found[key] = node
        return found

    def setting(self, kind: str) -> Node | None:
        return self.settings(kind, lambda _: [""]).get("")

    def context(self, outer: Context) -> Context:
        """A context that sees the constants, types and plans at the top level of the program."""
        context = Context(self.report)
        context.constants = ChainMap({}, outer.constants)
        context.types = ChainMap({}, outer.types)
        context.functions = ChainMap({}, outer.functions)
        context.plans = ChainMap({}, outer.plans)
        return context

    def define(self, context: Context, given: Collection[str]) -> None:
        """Adds constants, types and functions, and the parameters of the agents taken in."""
        nodes = self.settings("const", lambda node: [node.name])
        nodes = {name: node for name, node in nodes.items() if name not in given}
        for base, use in self.uses:
            params = base.inside("params")
            if use.args or any(column_name(p).name not in given for p in params):
                with context.quietly():
                    columns = columns_of(context, base)
                context.columns_for(use, columns)
            for param, arg in zip(params, use.args, strict=False):
                self._pass(column_name(param), arg, nodes)
        types, records, functions = (
            self.settings(kind, lambda node: [node.name]) for kind in ("alias", "record", "fn")
        )
        for both in types.keys() & records.keys():
            report_twice(records[both].head.span, f"type {quote(both)}", types[both], self.report)
        define(context, [*nodes.values(), *(types | records).values(), *functions.values()])
        for base, use in self.uses:
            for column in columns_of(context, base):
                if column.name in context.constants:
                    name = Node("NAME", use.span, value=column.name)
                    what = f"`{column.name}` of {quote(base.name)}"
                    context.constants[column.name] = constant(context, name, column.type, what)

    def _pass(self, name: Node, arg: Node, nodes: dict[str, Node]) -> None:
        if arg.kind == "NAME" and arg.name == name.name:
            return
        first = nodes.setdefault(name.name, Node("const", arg.span, (name, arg)))
        if first.parts[1].shape() != arg.shape():
            message = f"the parameter {quote(name.name)} would have two values"
            advice = f"the other is on {place(first.span, arg.span)}; give it one"
            self.report.error(arg.span, message, advice)

    def _take(self, block: Node, path: list[str]) -> None:
        path = [*path, block.name]
        for use in block.inside("bases"):
            base = self._blocks.get(use.name)
            if base is None or base.kind == "system":
                advice = "declare it, or import the file that has it"
                self.report.unknown(
                    use.head.span, "theory or agent", use.name, self._blocks, advice
                )
            elif use.name in path:
                circle = " : ".join([*path[path.index(use.name) :], use.name])
                message = f"{quote(use.name)} takes itself in"
                self.report.error(use.span, message, f"break the circle {circle}")
            elif block.kind == "theory" and base.kind == "agent":
                self.report.error(use.span, "a theory cannot take in an agent", "name a theory")
            elif len(path) > MAX_BASES:
                message = f"blocks take each other in deeper than the limit of {MAX_BASES}"
                self.report.error(use.span, message, "name them side by side: `: One, Two`")
            else:
                if use.args or base.inside("params"):
                    self.uses.append((base, use))
                if use.name not in self.taken:
                    self._take(base, path)
        self.taken[block.name] = block
