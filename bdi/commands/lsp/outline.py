"""What one file declares, read from its syntax alone, so that errors elsewhere do not matter."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lang.check.members import member_nodes
from lang.diagnostics import Reporter
from lang.ir.logic import Span
from lang.ir.signals import CLOCK, DATE
from lang.syntax.parser import parse
from lang.syntax.tree import Node

Point = tuple[int, int]  # a line and a column, counted from 1

BLOCKS = ("agent", "theory")
_NAMED = {
    **{kind: kind for kind in ("agent", "theory", "system", "plan", "prompt", "const", "belief")},
    **{kind: kind for kind in ("input", "output", "channel", "action")},
    "conversation": "prompt",
    **{"def": "belief", "alias": "type", "record": "type", "fn": "function", "desire": "goal"},
}
_ABOUT_A_GOAL = ("achieved", "impossible", "suspend")


@dataclass(frozen=True, eq=False)
class Symbol:
    """`block` is the agent or theory that it belongs to; None at the top of a file."""

    name: str
    kind: str
    span: Span  # of its name
    declaration: Node
    block: str | None
    outline: Outline
    implied: bool = False  # a goal that no `desire` may declare, met in another rule


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.lines = text.split("\n")
        self.parsed = parse(text, path, Reporter())
        self.tree = self.parsed.tree or _closed(text, path)
        self.symbols = [
            symbol for node in self._declarations() for symbol in self._declared(node, None)
        ]

    def _declarations(self) -> tuple[Node, ...]:
        return self.tree.parts if self.tree else ()

    @property
    def imports(self) -> list[str]:
        return [imported(node) for node in self._declarations() if node.kind == "import"]

    def before(self, point: Point) -> str:
        line, column = point
        return "\n".join([*self.lines[: line - 1], self.lines[line - 1][: column - 1]])

    def around(self, point: Point) -> list[Node]:
        """The nodes at a point, outermost first. A point just after a name counts as on it."""
        path: list[Node] = []
        parts = self._declarations()
        while found := [p for p in parts if p.kind != "TEXT" and _touches(p.span, point)]:
            path.append(next((p for p in found if p.kind in ("NAME", "CAP")), found[-1]))
            parts = path[-1].parts
        return path

    def _declared(self, node: Node, block: str | None) -> Iterator[Symbol]:
        def symbol(kind: str, named: Node, implied: bool = False) -> Symbol:
            return Symbol(named.name, kind, named.head.span, node, block, self, implied)

        if owner := node.find("owner"):
            block = owner.name
        if node.kind in _NAMED:
            yield symbol(_NAMED[node.kind], node)
        if node.kind in BLOCKS:
            for inner in node.args:
                yield from self._declared(inner, node.name)
        elif node.kind == "record":
            for field in node.all("field"):
                yield Symbol(field.name, "field", field.head.span, field, block, self)
        elif node.kind == "law":
            yield from (symbol("law", name) for name in node.all("NAME"))
            yield from (symbol("conclusion", head) for head in node.inside("heads"))
        elif node.kind == "calendar":
            for name in (CLOCK, DATE):
                yield Symbol(name, "belief", node.parts[0].span, node, block, self, implied=True)
        elif node.kind == "attention":
            yield from (symbol("focus", name) for name in node.all("CAP"))
        elif node.kind == "system":
            yield from (symbol("member", member) for member in member_nodes(node))
        elif node.kind == "intend":
            yield symbol("goal", node.parts[1], implied=True)
        elif node.kind in _ABOUT_A_GOAL:
            yield symbol("goal", node, implied=True)


def imported(node: Node) -> str:
    return "".join(str(piece.value) for piece in node.parts[0].parts).replace("\\", "/")


def _touches(span: Span, point: Point) -> bool:
    return (span.line, span.column) <= point <= (span.end_line, span.end_column)


def _closed(text: str, path: str) -> Node | None:
    """The tree of a file that is being typed: with its block closed, or less its last line."""
    for mended in (text, text.rstrip().rpartition("\n")[0]):
        for ending in ("", "\n}"):
            if tree := parse(mended + ending, path, Reporter()).tree:
                return tree
    return None
