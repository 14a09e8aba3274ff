"""Windowed signals: `belief smooth(latest c: Float) = mean of temperature over 30s`."""

from __future__ import annotations

from msgspec.structs import replace

from lang.check.constants import duration
from lang.check.context import Columns, Context
from lang.check.declarations import Declarations
from lang.diagnostics import either, quote
from lang.ir.agents import RelationSchema
from lang.ir.processes import Column
from lang.ir.signals import FUNCTIONS, Window
from lang.syntax.tree import Node
from lang.types import FLOAT, INT, UNKNOWN

_OTHER_NAMES = {
    "average": "mean", "avg": "mean", "sum": "integral", "total": "integral", "slope": "rate",
    "derivative": "rate", "minimum": "min", "maximum": "max",
}  # fmt: skip


def declare_windows(context: Context, declarations: Declarations) -> None:
    """Once every relation is declared. A block's window overrides one that it takes in."""
    nodes = {node.name: node for node in declarations.of("belief") if node.find("window")}
    for name, node in nodes.items():
        (window,) = node.all("window")
        function, source, _ = window.parts
        seconds = duration(context, Node("over", window.span, window.parts))
        if function.name not in FUNCTIONS:
            meant = _OTHER_NAMES.get(function.name)
            advice = f"write `{meant}`" if meant else f"it is {either(list(map(quote, FUNCTIONS)))}"
            context.report.error(
                function.span, f"{quote(function.name)} is not a function of a window", advice
            )
        if expires := node.find("expires"):
            advice = f"it goes when its source does: put `expires` on {quote(source.name)}"
            context.report.error(expires.span, "a windowed signal cannot have `expires`", advice)
        computed = Window(function.name, source.name, seconds or 1.0)
        relation = context.relations[name]
        context.relations[name] = replace(relation, declared=False, expires=None, computed=computed)
    if not nodes:
        return
    derived = {head.name for law in declarations.of("law") for head in law.inside("heads")}
    refuted = {node.name for node in declarations.of("refute")}
    for node in nodes.values():
        function, source, _ = node.inside("window")
        if source.name in derived:
            message = f"laws derive {quote(source.name)}, so it has no readings to work on"
            advice = "take the window over the belief that it rests on, and derive from that"
            context.report.error(source.span, message, advice)
        elif source.name in refuted:
            message = f"{quote(source.name)} has a `refute` rule, so it cannot be a window's source"
            context.report.error(source.span, message, "let a plan copy it into another belief")
        elif (found := context.relation(source)) and not _is_circular(context, node):
            _check_columns(context, node, function.name, found)


def _is_circular(context: Context, node: Node) -> bool:
    way = [node.name]
    while (relation := context.relations.get(way[-1])) and isinstance(relation.computed, Window):
        if relation.computed.source == node.name:
            circle = " of ".join([*way[:10], node.name])
            message = f"{quote(node.name)} is a window over itself"
            context.report.error(node.head.span, message, f"break the circle {circle}")
            return True
        if len(way) > len(context.relations):  # a circle further on, which is reported there
            break
        way.append(relation.computed.source)
    return False


def _check_columns(context: Context, node: Node, function: str, source: RelationSchema) -> None:
    own, report = context.relations[node.name].columns, context.report
    if any(column.type.base == UNKNOWN for column in (*own, *source.columns)):
        return
    values = [column for column in source.columns if column.latest]
    if len(values) != 1 or values[0].type.base not in (INT, FLOAT):
        report.error(
            node.inside("window")[1].span,
            f"{quote(source.name)} must have exactly one `latest` column, which is a number",
            "as in `belief level(tank: String, latest metres: Float)`",
        )
        return
    results = (FLOAT, values[0].type.base) if function in ("min", "max") else (FLOAT,)
    own_values = [column.type.base for column in own if column.latest]
    if len(own_values) != 1 or own_values[0] not in results or not _has_keys_of(own, source):
        wanted = ", ".join(
            f"latest {c.name}: Float" if c.latest else f"{c.name}: {c.type}" for c in source.columns
        )
        report.error(
            node.head.span,
            f"{quote(node.name)} needs the keys of {quote(source.name)}, and one `latest` Float",
            f"declare it as `{node.name}({wanted})`",
        )


def _has_keys_of(own: Columns, source: RelationSchema) -> bool:
    def fits(mine: Column, theirs: Column) -> bool:
        return mine.type in (theirs.type, theirs.type.base)

    keys, wanted = ([c for c in columns if not c.latest] for columns in (own, source.columns))
    return len(keys) == len(wanted) and all(map(fits, keys, wanted))
