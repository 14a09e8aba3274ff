"""What only outputs have: keys."""

from __future__ import annotations

from lang.check.constants import columns_of
from lang.check.context import Columns, Context
from lang.diagnostics import quote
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
