"""Constants, types, records and functions, which may use each other in any order."""

from __future__ import annotations

from collections.abc import Iterator

from lang.check.binding import mentions
from lang.check.conditions import Conditions
from lang.check.constants import (
    TYPES,
    column_name,
    columns_of,
    constant,
    known,
    type_of,
    within_limits,
)
from lang.check.context import WRONG, Context, Scope, unique
from lang.diagnostics import either, quote
from lang.graphs import components
from lang.ir.logic import Const, DefinedFunction, Expr
from lang.ir.walk import descendants, free
from lang.syntax.tree import Node
from lang.types import STRING, UNKNOWN, RecordField, RecordType, Type

MAX_CALL_DEPTH = 32
MAX_COST = 1_000_000  # operations of a function, with those of all that it calls

_SORTS = {"const": "constant", "alias": "type", "record": "type", "fn": "function"}
_PURE = "a function reads no beliefs: pass what it needs as a parameter"


def define(context: Context, nodes: list[Node]) -> None:
    """Adds them to the context. No two of one sort have the same name."""
    named = {f"{_SORTS[node.kind]} {node.name}": node for node in nodes}
    needs = {key: {used for used in _uses(node) if used in named} for key, node in named.items()}
    for group in components(needs):
        if len(group) > 1 or group[0] in needs[group[0]]:
            _refuse_circle(context, [named[key] for key in group])
            continue
        node = named[group[0]]
        if node.kind == "const":
            what = f"the constant {quote(node.name)}"
            context.constants[node.name] = constant(context, node.parts[1], what=what)
        elif node.kind == "fn":
            context.functions[node.name] = _function(context, node)
        else:
            if node.name in TYPES:
                context.report.error(
                    node.head.span, f"`{node.name}` is built in", "rename this type"
                )
            is_alias = node.kind == "alias"
            context.types[node.name] = (
                type_of(context, node.parts[1]) if is_alias else _record(context, node)
            )


def _uses(node: Node) -> Iterator[str]:
    params = {column_name(param).name for param in node.inside("params")}
    parts = [inner for param in node.inside("params") for inner in param.parts[-1:]]
    parts += [inner for field in node.all("field") for inner in field.args]
    parts += [part for part in node.args if part.kind not in ("params", "field")]
    yield from (f"constant {used.name}" for used in mentions(*parts) if used.name not in params)
    for inner in (inner for part in parts for inner in part.walk()):
        if inner.kind in ("CAP", "term"):
            yield f"{'type' if inner.kind == 'CAP' else 'function'} {inner.name}"


def _refuse_circle(context: Context, nodes: list[Node]) -> None:
    first, names = nodes[0], either(quote(node.name) for node in nodes[:5])
    advice = {
        "record": "records may nest but not recur: refer to the other by a key, such as its id",
        "fn": "a function does not recur: use an aggregate over a list, or a recursive law",
        "alias": f"define {names} by other types",
    }.get(first.kind, f"give {names} a value of its own")
    message = f"the {_SORTS[first.kind]} {quote(first.name)} is defined by itself"
    context.report.error(first.head.span, message, advice)
    for node in nodes:
        if node.kind == "const":
            context.constants[node.name] = WRONG
        elif node.kind == "fn":
            params = tuple((column_name(param).name, UNKNOWN) for param in node.inside("params"))
            context.functions[node.name] = DefinedFunction(node.name, params, UNKNOWN, None)
        else:
            context.types[node.name] = UNKNOWN


def _doc(context: Context, node: Node) -> str:
    text = node.find("STRING")
    return (text and known(context, text, STRING, "a description")) or ""


def _record(context: Context, node: Node) -> Type:
    fields = tuple(
        RecordField(name, type_of(context, field.parts[1]), _doc(context, field))
        for name, field in unique(node.all("field"), context.report, "the field").items()
    )
    if any(field.type == UNKNOWN for field in fields):
        return UNKNOWN
    return within_limits(context, RecordType(node.name, fields, _doc(context, node)), node.head)


def _function(context: Context, node: Node) -> DefinedFunction:
    errors, columns, declared = (
        context.report.errors,
        columns_of(context, node),
        node.find("result"),
    )
    result = type_of(context, declared.parts[0]) if declared else UNKNOWN
    rule, scope = Conditions(context), Scope()
    for param, column in zip(node.inside("params"), columns, strict=True):
        rule.bind(column_name(param), column.type, scope, "parameter")
    advice, context.advice = context.advice, _PURE
    body = rule.typed(node.parts[-1], scope, result, f"the result of {quote(node.name)}")
    context.advice = advice
    rule.finish()
    params = tuple((column.name, column.type) for column in columns)
    defined = DefinedFunction(node.name, params, result if declared else body.base, body)
    _measure(defined, body)
    if defined.depth > MAX_CALL_DEPTH:
        message = f"functions call each other deeper than the limit of {MAX_CALL_DEPTH}"
        context.report.error(node.head.span, message, "join some of them")
    elif defined.cost > MAX_COST:
        message = f"a call of this takes more operations than the limit of {MAX_COST:,}"
        context.report.error(node.head.span, message, "call the inner functions fewer times")
    is_wrong = context.report.errors > errors or any(part == WRONG for part in descendants(body))
    if is_wrong or not free(body).keys() <= scope.own.keys():
        defined.body = None
    return defined


def _measure(defined: DefinedFunction, body: Expr) -> None:
    for part in descendants(body):
        defined.cost += 1
        if isinstance(part, Const) and isinstance(part.value, DefinedFunction):
            defined.cost += part.value.cost
            defined.depth = max(defined.depth, part.value.depth + 1)
