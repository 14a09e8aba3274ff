"""A graph as text. Labels hold only a program's names and our own words, and always in quotes."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.tools.graph.graph import Box, Graph

_FILL, _STROKE = "#ffe0b2", "#e65100"
_LEGEND = "a model can influence this"

# Mermaid's brackets, and DOT's shape.
_SHAPES = {
    "belief": ("([", "])", "ellipse"),
    "conclusion": ("(", ")", "egg"),
    "law": ("{{", "}}", "hexagon"),
    "assume": ("{{", "}}", "hexagon"),
    "never": ("{{", "}}", "octagon"),
    "expert": ("{{", "}}", "folder"),
    "goal": ("((", "))", "doubleoctagon"),
    "focus": ("{", "}", "diamond"),
    "plan": ("[", "]", "box"),
    "prompt": (">", "]", "note"),
    "action": ("[[", "]]", "component"),
}
_PORT = ("[/", "/]", "parallelogram")


def _label(box: Box) -> str:
    return box.name if box.kind in ("belief", "conclusion") else f"{box.kind} {box.name}"


def _ids(graph: Graph) -> dict[Box, str]:
    return {box: f"n{i}" for i, box in enumerate(graph.boxes)}


def mermaid(graph: Graph) -> Iterator[str]:
    ids = _ids(graph)
    yield "flowchart LR"
    for i, agent in enumerate(graph.unit.agents):
        yield f'  subgraph a{i}["{agent.name}"]'
        for box in (box for box in ids if box.agent == agent.name):
            opening, closing, _ = _SHAPES.get(box.kind, _PORT)
            mark = ":::model" if box in graph.marked else ""
            yield f'    {ids[box]}{opening}"{_label(box)}"{closing}{mark}'
        yield "  end"
    for tail, head, label in graph.arrows:
        text = f'|"{label}"|' if label else ""
        yield f"  {ids[tail]} -->{text} {ids[head]}"
    if graph.marked:
        yield f'  legend["{_LEGEND}"]:::model'
        yield f"  classDef model fill:{_FILL},stroke:{_STROKE},color:#000,stroke-dasharray:5 3"


def dot(graph: Graph) -> Iterator[str]:
    ids = _ids(graph)
    marking = f', class="model", style="filled,dashed", fillcolor="{_FILL}", color="{_STROKE}"'
    yield f'digraph "{graph.unit.name}" {{'
    yield "  rankdir=LR;"
    for i, agent in enumerate(graph.unit.agents):
        yield f"  subgraph cluster_{i} {{"
        yield f'    label="{agent.name}";'
        for box in (box for box in ids if box.agent == agent.name):
            shape, mark = _SHAPES.get(box.kind, _PORT)[2], marking * (box in graph.marked)
            yield f'    {ids[box]} [label="{_label(box)}", shape={shape}{mark}];'
        yield "  }"
    for tail, head, label in graph.arrows:
        text = f' [label="{label}"]' if label else ""
        yield f"  {ids[tail]} -> {ids[head]}{text};"
    if graph.marked:
        yield f'  legend [label="{_LEGEND}", shape=box{marking}];'
    yield "}"
