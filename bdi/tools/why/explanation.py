"""An answer to `why`, as text for a person and as plain data."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from experts.proofs.nodes import ProofNode, breadth_first, resting_on_models
from lang.values import to_python

VERSION = 1

_DEPTH = 12  # a deeper proof goes on at the margin, so that its text grows only with its length
_MATCHES = 12  # of an aggregate; the data has them all
_WIDTH = 1000


class Explanation:
    """`str()` is the readable proof. It is a copy: the run may move on."""

    def __init__(self, question: str, at: float, root: ProofNode) -> None:
        self.question = question
        self.at = at
        self.root = root

    @property
    def holds(self) -> bool:
        """For a goal: whether it is being pursued or is achieved."""
        return self.root.holds

    @property
    def rests_on_model(self) -> bool:
        return self.root in resting_on_models(breadth_first(self.root))

    def as_dict(self, most: int | None = None) -> dict[str, Any]:
        """The nodes in a flat list, the root first; with `most`, only so many of the nearest."""
        nodes = breadth_first(self.root)
        marked = resting_on_models(nodes)
        ids = {node: i for i, node in enumerate(nodes[:most])}
        return {
            "version": VERSION,
            "question": self.question,
            "at": self.at,
            "holds": self.holds,
            "model": self.root in marked,
            "nodes": [_as_dict(node, ids, node in marked) for node in ids],
        }

    def __str__(self) -> str:
        return "\n".join(_Layout(self.root).lines())

    __repr__ = __str__

    def __contains__(self, text: str) -> bool:
        return text in str(self)


def _as_dict(node: ProofNode, ids: dict[ProofNode, int], model: bool) -> dict[str, Any]:
    children = [ids[child] for child in node.children if child in ids]
    head = {"id": ids[node], "kind": node.kind, "text": node.text, "note": node.note}
    data = head | {"holds": node.holds, "model": model, "children": children}
    data.update(to_python(node.parts))
    if more := len(node.children) - len(children):
        data["more"] = more
    return data


def _shown(node: ProofNode) -> list[ProofNode]:
    return node.children[:_MATCHES] if node.kind == "aggregate" else node.children


class _Layout:
    """An indented tree. A sub-proof that is needed twice, or lies too deep, gets a number."""

    def __init__(self, root: ProofNode) -> None:
        nodes = breadth_first(root)
        self._root = root
        self._marked = resting_on_models(nodes)
        self._uses = Counter(child for node in nodes for child in _shown(node))
        self._numbers: dict[ProofNode, int] = {}
        self._postponed = deque([root])

    def lines(self) -> Iterator[str]:
        while self._postponed:
            top = self._postponed.popleft()
            if top is not self._root:
                yield ""
            yield from self._tree(top, 0)

    def _tree(self, node: ProofNode, depth: int) -> Iterator[str]:
        indent = "  " * depth
        if depth and node.children and (node in self._numbers or depth == _DEPTH):
            if node not in self._numbers:
                self._postponed.append(node)
            yield self._line(indent, node, f"see [{self._number(node)}]")
            return
        if node.children and (node in self._numbers or self._uses[node] > 1):
            indent += f"[{self._number(node)}] "
        yield self._line(indent, node, node.note)
        for child in _shown(node):
            yield from self._tree(child, depth + 1)
        if more := len(node.children) - len(_shown(node)):
            yield f"{'  ' * (depth + 1)}... and {more:,} more"

    def _number(self, node: ProofNode) -> int:
        return self._numbers.setdefault(node, len(self._numbers) + 1)

    def _line(self, indent: str, node: ProofNode, note: str) -> str:
        line = indent + _one_line(node.text)
        if node is self._root and node.kind in ("fact", "law", "signal", "sent"):
            line += " holds"
        if node in self._marked:
            line += "  [rests on a model's belief]" if node is self._root else "  [model]"
        return f"{line}  -- {_one_line(note)}" if note else line


def _one_line(text: str) -> str:
    """Text from a user or a model must not pass for a line of the proof."""
    if len(text) > _WIDTH:
        text = text[: _WIDTH - 3] + "..."
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
