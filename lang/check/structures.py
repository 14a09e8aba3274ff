"""Expressions that make and read lists, maps, records and optional values."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lang.check.context import WRONG, Scope
from lang.check.narrowing import narrowed
from lang.check.operands import OperandChecker
from lang.check.typing_rules import MAY_BE_NONE, NONE_TYPE, common, describe, widened
from lang.diagnostics import either, quote
from lang.ir.logic import Apply, Const, Expr
from lang.syntax.tree import Node
from lang.types import (
    BOOL,
    INT,
    NOTHING,
    STRING,
    UNKNOWN,
    ListType,
    MapType,
    OptionalType,
    RecordType,
    Type,
    required,
)
from lang.values import MAX_LEVELS, NONE, Fault, ListValue, RecordValue, Row, Value, map_of, show

NO_VALUE = Const(NONE, NONE_TYPE)


def within_levels(rule: OperandChecker, expr: Expr, node: Node) -> Expr:
    if expr.base.levels <= MAX_LEVELS:
        return expr
    message = f"this value is nested deeper than the limit of {MAX_LEVELS} levels"
    rule.report.error(node.span, message, "keep the inner part in a belief of its own")
    return WRONG


def alike(rule: OperandChecker, values: Sequence[Expr], nodes: Sequence[Node], what: str) -> Type:
    """The one type that holds them all."""
    found = NOTHING
    for value, node in zip(values, nodes, strict=True):
        if (wider := common(found, value.base)) is None:
            message = f"{what} must have one type, but this is {describe(value.base)}"
            rule.report.error(node.span, message, f"what comes before it is {describe(found)}")
            return UNKNOWN
        found = wider
    return UNKNOWN if any(value.base == UNKNOWN for value in values) else found


def refuse(rule: OperandChecker, whole: Expr, node: Node, wanted: str, advice: str) -> Expr:
    """Reports that a value is not the kind that is taken apart here."""
    if isinstance(whole.base, OptionalType) and whole.base.item.structured:
        rule.report.error(node.span, f"{wanted}, but this may be `none`", MAY_BE_NONE)
    elif whole.base != UNKNOWN:
        rule.report.error(node.span, f"{wanted}, but this is {describe(whole.base)}", advice)
    return WRONG


def _made(rule: OperandChecker, expr: Apply, node: Node, make: Callable[[Row], Value]) -> Expr:
    """A literal of constants is a constant."""
    if any(arg.base == UNKNOWN for arg in expr.args):
        return WRONG
    values = tuple(arg.value for arg in expr.args if isinstance(arg, Const))
    if len(values) < len(expr.args):
        return within_levels(rule, expr, node)
    try:
        return within_levels(rule, Const(make(values), expr.base), node)
    except Fault as fault:
        rule.report.error(node.span, str(fault), "keep its parts in facts of their own")
        return WRONG


def _list(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    values = [rule.value(part, scope) for part in node.parts]
    item = alike(rule, values, node.parts, "the elements of a list")
    if item == UNKNOWN:
        return WRONG
    expr = Apply("list", tuple(widened(value, item) for value in values), ListType(item))
    return _made(rule, expr, node, ListValue)


def _map(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    nodes = [entry.parts[1] for entry in node.parts]
    values = [rule.value(part, scope) for part in nodes]
    item = alike(rule, values, nodes, "the values of a map")
    args: list[Expr] = []
    seen = set()
    for entry, value in zip(node.parts, values, strict=True):
        key = rule.typed(entry.parts[0], scope, STRING, "a key of a map")
        if isinstance(key, Const) and key != WRONG:
            if key.value in seen:
                message = f"the key {show(key.value[:60])} is given twice"
                rule.report.error(entry.parts[0].span, message, "remove one")
            seen.add(key.value)
        args += [key, widened(value, item)]
    if item == UNKNOWN:
        return WRONG
    expr = Apply("map", tuple(args), MapType(item))
    return _made(rule, expr, node, lambda row: map_of(zip(row[::2], row[1::2], strict=True)))


def _field_type(rule: OperandChecker, record: RecordType, name: Node) -> Type:
    if field := record.field(name.name):
        return field.type
    listed = f"its fields are {either(record.names[:12], 'and')}" if record.names else "remove it"
    advice = rule.report.similar(name.name, record.names) or listed
    rule.report.error(name.span, f"{quote(record.name)} has no field {quote(name.name)}", advice)
    return UNKNOWN


def _assigned(
    rule: OperandChecker, record: RecordType, node: Node, scope: Scope
) -> dict[str, Expr]:
    values = {}
    for assignment in node.args:
        name, written = assignment.parts
        kind = _field_type(rule, record, name)
        if name.name in values:
            rule.report.error(
                name.span, f"the field {quote(name.name)} is given twice", "remove one"
            )
        what = f"`{name.name}` of {quote(record.name)}"
        values[name.name] = rule.typed(written, scope, kind, what)
    return values


def _construct(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    types = rule.context.types
    record = types.get(node.name)
    if not isinstance(record, RecordType):
        if record != UNKNOWN:
            records = {name: kind for name, kind in types.items() if isinstance(kind, RecordType)}
            advice = f"declare it with `record {node.name} {{ … }}`"
            rule.context.unknown(node, "record", records, advice)
        return WRONG
    values = _assigned(rule, record, node, scope)
    if not values.keys() <= set(record.names):
        return WRONG
    for field in record.fields:
        if field.name not in values and not isinstance(field.type, OptionalType):
            message = f"this {quote(record.name)} lacks the field {quote(field.name)}"
            rule.report.error(node.span, message, f"add `{field.name} = …`, {describe(field.type)}")
            return WRONG
    args = tuple(values.get(name, NO_VALUE) for name in record.names)
    return _made(
        rule, Apply("record", args, record), node, lambda row: RecordValue(record.names, row)
    )


def _with(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    whole = rule.value(node.parts[0], scope)
    if not isinstance(whole.base, RecordType):
        advice = 'a map is changed with `+`, as in `m + {"a": 1}`'
        return refuse(rule, whole, node.parts[0], "`with` needs a record", advice)
    values = _assigned(rule, whole.base, node, scope)
    if not values.keys() <= set(whole.base.names):
        return WRONG
    changes = (part for name, value in values.items() for part in (Const(name, STRING), value))
    return Apply("with", (whole, *changes), whole.base)


def _select(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    whole, name = rule.value(node.parts[0], scope), node.parts[1]
    if not isinstance(whole.base, RecordType):
        advice = "give a record"
        if isinstance(whole.base, MapType):
            advice = f'a map is read with `["{name.name}"]`'
        elif isinstance(whole.base, ListType):
            advice = "take an element with `x in xs` or `xs[0]`; its length is `length(xs)`"
        return refuse(rule, whole, node.parts[0], f"`.{name.name}` needs a record", advice)
    kind = _field_type(rule, whole.base, name)
    return (
        WRONG if kind == UNKNOWN else Apply("field", (whole, Const(name.name, STRING)), kind.base)
    )


def _index(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    whole = rule.value(node.parts[0], scope)
    if not isinstance(whole.base, (ListType, MapType)):
        advice = "a field is read with `.name`" if whole.base.structured else "give one of those"
        return refuse(rule, whole, node.parts[0], "`[…]` needs a list or a map", advice)
    kind, what = (INT, "an index") if isinstance(whole.base, ListType) else (STRING, "a key")
    return Apply("index", (whole, rule.typed(node.parts[1], scope, kind, what)), whole.base.item)


def _default(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    *firsts, last = values = [rule.value(part, scope) for part in node.parts]
    bare = [Apply("present", (first,), required(first.base)) for first in firsts]
    base = alike(rule, [*bare, last], node.parts, "the sides of `??`")
    if base == UNKNOWN:
        return WRONG
    for part, first in zip(node.parts, firsts, strict=False):
        if not isinstance(first.base, OptionalType):
            advice = "remove the `??`; for a key that may be missing, test `key in map` first"
            rule.report.warn(part.span, "this is never `none`, so `??` does nothing", advice)
    result = widened(values[-1], base)
    for first in reversed(firsts):
        result = Apply("??", (widened(first, OptionalType(required(base))), result), base)
    return result


def _conditional(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    test, *sides = node.parts
    cond = rule.typed(test, scope, BOOL, "the condition of an `if`")
    values = [rule.value(side, narrowed(scope, test, side is sides[0])) for side in sides]
    base = alike(rule, values, sides, "`then` and `else`")
    if base == UNKNOWN:
        return WRONG
    return Apply("if", (cond, *(widened(value, base) for value in values)), base)


def concatenation(rule: OperandChecker, values: Sequence[Expr], nodes: Sequence[Node]) -> Expr:
    for value, node in zip(values, nodes, strict=True):
        if not isinstance(value.base, (ListType, MapType)):
            return refuse(rule, value, node, "`+` needs a list or a map here", "put it in `[…]`")
    base = alike(rule, values, nodes, "the sides of `+`")
    if base == UNKNOWN:
        return WRONG
    return Apply("concatenate", tuple(widened(value, base) for value in values), base)


STRUCTURES: dict[str, Callable[[OperandChecker, Node, Scope], Expr]] = {
    "none": lambda rule, node, scope: NO_VALUE,
    "list": _list,
    "map": _map,
    "construct": _construct,
    "with": _with,
    "select": _select,
    "index": _index,
    "default": _default,
    "conditional": _conditional,
}
