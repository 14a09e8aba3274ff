"""The nodes of a proof. They form a graph with no cycles, in which a sub-proof appears once."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from lang.analysis.reach import reach
from lang.ir.logic import Span


@dataclass(eq=False, repr=False, slots=True)
class ProofNode:
    """`text` says what is so, `note` on whose word, and `parts` has both as data.

    `model` is set where the node itself, rather than a child, is a model's doing.
    """

    kind: str
    text: str
    note: str = ""
    holds: bool = True
    model: bool = False
    parts: dict[str, Any] = field(default_factory=dict)
    children: list[ProofNode] = field(default_factory=list)


def place(span: Span) -> str:
    return f"{span.file}:{span.line}"


def place_parts(span: Span) -> dict[str, Any]:
    return {"file": span.file, "line": span.line}


def breadth_first(root: ProofNode) -> list[ProofNode]:
    order, seen = [root], {root}
    for node in order:
        for child in node.children:
            if child not in seen:
                seen.add(child)
                order.append(child)
    return order


def resting_on_models(nodes: list[ProofNode]) -> set[ProofNode]:
    """Those of the nodes that have a model's doing at or beneath them."""
    sources = [node for node in nodes if node.model]
    parents: dict[ProofNode, list[ProofNode]] = {}
    for node in nodes if sources else ():
        for child in node.children:
            parents.setdefault(child, []).append(node)
    return set(reach(sources, parents))
