"""What a name refers to. One spelling may be a belief, a port, a law and a variable at once."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.commands.lsp.outline import BLOCKS, Outline, Point, Symbol
from bdi.commands.lsp.project import Project
from lang.syntax.tree import Node

RELATIONS = ("belief", "conclusion")
PORTS = ("input", "output", "channel")
_VALUES = ("parameter", "const", *PORTS, "member", "variable")

# What a name is when it stands directly in a rule of that kind.
_KINDS_IN: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("desire", "achieved", "impossible", "suspend", "achieve"), ("goal",)),
    **dict.fromkeys(("bases", "owner", "judged", "agent", "theory"), BLOCKS),
    **dict.fromkeys(("attend", "attending", "attention"), ("focus",)),
    **dict.fromkeys(("belief", "def", "fact", "heads", "believe", "forget"), RELATIONS),
    **dict.fromkeys(
        ("given", "answer", "optional", "accept", "sensed", "refute", "gives"), RELATIONS
    ),
    **dict.fromkeys(("action", "do", "tools", "called"), ("action",)),
    **dict.fromkeys(("ask", "prompt", "converse", "conversation"), ("prompt",)),
    **dict.fromkeys(("column", "result", "chan", "alias", "record", "construct"), ("type",)),
    **dict.fromkeys(("list_type", "map_type", "optional_type"), ("type",)),
    **dict.fromkeys(PORTS, (*PORTS, "type")),
    **{"commit": ("goal",), "law": ("law",), "uses": ("output",), "system": ("system",)},
    "member": ("member", "agent"),
    **dict.fromkeys(("sent", "keeps"), ("output",)),
    **{"intending": ("goal",), "running": ("plan",)},
}
# In these a bare name is first of all an atom with no columns.
_CONDITIONS = frozenset(
    {"condition", "when", "and", "or", "not", "if", "for", "await", "requires", "approval"}
    | {"held", "refuted", "unknown", "sourced", "attend", "tell", "untell"}
)
_BINDERS = ("do", "ask", "converse", "column")  # in which the first parts may be new variables


def definitions(project: Project, path: str, point: Point) -> list[Symbol]:
    """Where the name at that point is declared. Several laws may derive one relation."""
    outline = project.outline(path)
    around = outline.around(point)
    if len(around) < 2 or around[-1].kind not in ("NAME", "CAP"):
        return []
    name = around[-1].name
    scope = [*variables(outline, around), *project.visible(path, around)]
    if around[-2].kind in ("tell", "untell") or _rule(around)[0].kind in ("tell", "untell"):
        scope += (s for each in project.reach(path) for s in project.outline(each).symbols)
    named = [symbol for symbol in dict.fromkeys(scope) if symbol.name == name]
    if _kinds(around) == ("field",):
        return _fields(named, around, scope)
    for kind in _kinds(around):
        if found := [symbol for symbol in named if symbol.kind == kind]:
            return found if kind == "conclusion" else [min(found, key=lambda s: s.implied)]
    return []


def _fields(named: list[Symbol], around: list[Node], scope: list[Symbol]) -> list[Symbol]:
    """The field of the record that is being declared or made; else that of every record."""
    fields = [symbol for symbol in named if symbol.kind == "field"]
    if around[-3].kind in ("record", "construct"):
        records = (s for s in scope if s.kind == "type" and s.name == around[-3].name)
        own = {id(field) for record in records for field in record.declaration.all("field")}
        return [symbol for symbol in fields if id(symbol.declaration) in own]
    return fields


def variables(outline: Outline, around: list[Node]) -> Iterator[Symbol]:
    """The parameters in scope; then each other name in this declaration, where it is first used."""
    nested = 2 if around and around[0].kind in BLOCKS else 1
    for node in reversed(around[:nested]):
        for column in node.inside("params"):
            name = column.all("NAME")[0]
            yield Symbol(name.name, "parameter", name.span, column, None, outline)
    seen: set[str] = set()
    pending = [around[:nested]] if len(around) >= nested else []
    while pending:
        path = pending.pop()
        node = path[-1]
        if node.kind == "NAME" and node.name not in seen and _kinds(path) is _VALUES:
            seen.add(node.name)
            yield Symbol(node.name, "variable", node.span, path[-2], None, outline)
        pending += ([*path, part] for part in reversed(node.parts))


def _rule(around: list[Node]) -> tuple[Node, Node]:
    """The rule in which the name stands, and the part of it that the name heads."""
    if around[-2].kind in ("term", "call") and around[-2].parts[0] is around[-1]:
        return around[-3], around[-2]
    return around[-2], around[-1]


def _kinds(around: list[Node]) -> tuple[str, ...]:
    """The kinds of thing that the name can be, the likeliest first."""
    rule, part = _rule(around)
    is_last, is_lower = part is rule.parts[-1], around[-1].kind == "NAME"
    if (rule.kind, is_last) in (("select", True), ("assignment", False)) or rule.kind == "field":
        return ("field",) if is_lower else ("type",)
    if rule.kind == "fn" and part is rule.parts[0]:
        return ("function",)
    if rule.kind == "window" and not is_last:
        return RELATIONS if part is rule.parts[1] else ()
    if (rule.kind == "drive" and part is rule.parts[0]) or (rule.kind == "send" and is_last):
        return ("output",) if part.kind == "term" else _VALUES
    if rule.kind == "intend":
        return ("plan",) if part is rule.parts[0] else ("goal",)
    if rule.kind in _BINDERS and is_lower and not is_last:
        return _VALUES
    if rule.kind in _KINDS_IN and not (rule.kind == "attend" and is_lower):
        return _KINDS_IN[rule.kind]
    if not is_lower:
        return ("plan",)
    if part.kind == "term":
        return (*RELATIONS, "function")
    if rule.kind in _CONDITIONS and (is_last or rule.kind not in ("tell", "untell", "held")):
        return (*RELATIONS, *_VALUES)
    return _VALUES
