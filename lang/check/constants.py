"""What must be known before a run: constants, types, and the numbers in declarations."""

from __future__ import annotations

from lang.check.conditions import Conditions
from lang.check.context import WRONG, Columns, Context, Scope, report_twice
from lang.check.typing_rules import convert
from lang.diagnostics import quote
from lang.emit.expressions import function
from lang.ir.logic import Atom, Attending, Const, Expr
from lang.ir.processes import Column
from lang.ir.walk import descendants, free
from lang.syntax.tree import Node
from lang.types import (
    BOOL,
    FLOAT,
    INT,
    STRING,
    UNKNOWN,
    ChannelType,
    FloatType,
    IntType,
    ListType,
    MapType,
    StringType,
    Type,
    optional,
)
from lang.values import MAX_LEVELS, MAX_SECONDS, SECOND, Fault, Value

MAX_EXTENT = 10_000
TYPES = {"Int": INT, "Float": FLOAT, "Bool": BOOL, "String": STRING, "Word": STRING}
_OTHER_NAMES = {"Str": "String", "Text": "String", "Double": "Float", "Real": "Float",
                "Number": "Float", "Integer": "Int", "Boolean": "Bool"}  # fmt: skip


def constant(context: Context, node: Node, expected: Type = UNKNOWN, what: str = "") -> Expr:
    """A Const; or, if it rests on the parameter of an agent that is checked alone, a Var's term."""
    errors, expr = context.report.errors, None
    aggregates = (part for part in node.walk() if part.kind == "aggregate")
    if all(any(inner.kind == "in" for inner in each.walk()) for each in aggregates):
        expr = Conditions(context).value(node, Scope())
    inner = [] if expr is None or isinstance(expr, Const) else list(descendants(expr))
    if expr is None or any(isinstance(part, (Atom, Attending)) for part in inner):
        advice = "use numbers, strings and constants; what rests on beliefs is derived by a law"
        context.report.error(node.span, f"{what} must be known before the run", advice)
        return WRONG
    if context.report.errors > errors or any(part == WRONG for part in inner):
        return WRONG
    if inner and not free(expr):
        try:
            expr = Const(function(expr, ())(), expr.base)
        except Fault as fault:
            context.report.error(
                node.span, f"{what} has no value: {fault}", "change the expression"
            )
            return WRONG
    return convert(expr, expected, what, node.span, context.report)


def known(context: Context, node: Node, expected: Type, what: str) -> Value | None:
    expr = constant(context, node, expected, what)
    return expr.value if isinstance(expr, Const) else None


def at_least(context: Context, node: Node, expected: Type, least: int, what: str) -> Value | None:
    value = known(context, node, expected, what)
    if value is not None and value < least:
        context.report.error(node.span, f"{what} must be at least {least}", "give a larger number")
    return value


def duration(context: Context, clause: Node | None, *, may_be_zero: bool = False) -> float | None:
    """The seconds of a clause such as `expires 5s`."""
    if clause is None:
        return None
    what, node = f"the time of `{clause.kind}`", clause.parts[-1]
    seconds: float | None = known(context, node, FLOAT, what)
    if seconds is not None and not (0 if may_be_zero else 1 / SECOND) <= seconds <= MAX_SECONDS:
        least = "0" if may_be_zero else "a microsecond"
        message = f"{what} must be between {least} and {MAX_SECONDS:g} seconds"
        context.report.error(node.span, message, "give a duration such as 250ms, 5s or 2h")
    return seconds


def type_of(context: Context, node: Node, *, may_be_channel: bool = False) -> Type:
    report = context.report
    if node.kind == "chan":
        if may_be_channel:
            return ChannelType(type_of(context, node.parts[0]))
        report.error(node.span, "only a plan's parameter can be a `chan`", "remove `chan`")
        return UNKNOWN
    if node.kind in ("list_type", "map_type", "optional_type"):
        return _container(context, node)
    if node.kind == "words":
        words = [known(context, word, STRING, "a word of a type") for word in node.parts]
        return STRING if None in words else StringType(tuple(dict.fromkeys(map(str, words))))
    found = TYPES.get(node.name) or context.types.get(node.name)
    if found is None:
        advice = "the types are Int, Float, Bool and String, `[T]`, `{String: T}`, `T?` and records"
        if node.name in _OTHER_NAMES:
            advice = f"write `{_OTHER_NAMES[node.name]}`"
        report.unknown(node.head.span, "type", node.name, [*TYPES, *context.types], advice)
        return UNKNOWN
    if node.kind == "CAP" or found.base == UNKNOWN:
        return found
    if found not in (INT, FLOAT):
        advice = 'a String is narrowed by its words, as in "open" | "shut"'
        report.error(node.span, "only Int and Float can have a range", advice)
        return found
    low, high = (known(context, end, found, "the end of this range") for end in node.args)
    if low is None or high is None:
        return found
    if low > high:
        report.error(node.span, "this range is empty", "write the lower end first")
        return found
    return (IntType if found == INT else FloatType)((low, high))


def _container(context: Context, node: Node) -> Type:
    item = type_of(context, node.parts[-1])
    if node.kind == "optional_type" or item == UNKNOWN:
        return optional(item)
    if node.kind == "map_type" and type_of(context, node.parts[0]) not in (STRING, UNKNOWN):
        advice = f"write `{{String: {item}}}`, or use a list of records"
        context.report.error(node.parts[0].span, "the keys of a map are Strings", advice)
    return within_limits(context, (ListType if node.kind == "list_type" else MapType)(item), node)


def within_limits(context: Context, kind: Type, node: Node) -> Type:
    if kind.levels > MAX_LEVELS:
        message = f"this type is nested deeper than the limit of {MAX_LEVELS} levels"
    elif kind.extent > MAX_EXTENT:
        message = f"written out, this type has more parts than the limit of {MAX_EXTENT:,}"
    else:
        return kind
    context.report.error(node.span, message, "keep the inner part in a belief of its own")
    return UNKNOWN


def column_name(column: Node) -> Node:
    return column.all("NAME")[0]


def columns_of(context: Context, declaration: Node) -> Columns:
    """The columns or parameters of a declaration."""
    columns, seen = [], dict[str, Node]()
    for node in declaration.inside("params"):
        name = column_name(node)
        if seen.setdefault(name.name, node) is not node:
            report_twice(name.span, quote(name.name), seen[name.name], context.report)
        columns.append(column_of(context, node, declaration.kind))
    return tuple(columns)


def column_of(context: Context, node: Node, owner: str) -> Column:
    latest = node.find("latest")
    if latest and owner not in ("belief", "def"):
        context.report.error(latest.span, "only a belief's column can be `latest`", "remove it")
    description = node.find("description")
    if description and owner != "action":
        message = "only an action's parameter can have a description"
        context.report.error(description.span, message, "make it a comment, after `--`")
    kind = type_of(context, node.parts[-2 if description else -1], may_be_channel=owner == "plan")
    return Column(column_name(node).name, kind, latest is not None)
