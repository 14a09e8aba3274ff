"""The keys of outputs, and the resources that a system shares."""

from __future__ import annotations

from lang.check.constants import columns_of
from lang.check.context import Columns, Context
from lang.diagnostics import quote
from lang.ir.agents import Unit
from lang.syntax.tree import Node


def keys_of(context: Context, node: Node) -> Columns:
    """Of the declaration of an output."""
    columns = columns_of(context, node)
    for column, written in zip(columns, node.inside("params"), strict=True):
        if column.type.structured:
            message = f"a key of {quote(node.name)} cannot be a {column.type}"
            context.report.error(written.span, message, "use a String, an Int, a Float or a Bool")
    return columns


def key_columns(context: Context, term: Node) -> Columns:
    """A column for each key that a term gives to a port. A wrong number of them is reported."""
    port = context.ports.get(term.name)
    return context.columns_for(term, port.keys if port else None)


def shared_resources(context: Context, names: list[Node], unit: Unit) -> tuple[str, ...]:
    """A misspelt one would leave each member with a resource of its own, so it is an error."""
    goals = (goal for agent in unit.agents for goal in agent.goals.values())
    used = {resource.name for goal in goals for intend in goal.intends for resource in intend.uses}
    for node in names if unit.agents else ():
        if node.name not in used:
            advice = f"no member has `uses {node.name}` or `keeps {node.name}`"
            context.report.unknown(node.span, "resource", node.name, sorted(used), advice)
    return tuple(dict.fromkeys(node.name for node in names))
