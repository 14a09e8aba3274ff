"""Calls of built-in functions and of a program's own."""

from __future__ import annotations

from lang.check.context import WRONG, Scope, filled
from lang.check.library import in_library, library_call
from lang.check.operands import OperandChecker
from lang.check.typing_rules import convert, widened, widest
from lang.diagnostics import counted, quote
from lang.emit.planning import Risk, risk
from lang.ir.logic import Apply, Const, DefinedFunction, Expr, Var
from lang.ir.processes import Column
from lang.library.table import LIBRARY
from lang.syntax.tree import Node
from lang.types import BOOL, FLOAT, INT, STRING, UNKNOWN, ListType, MapType, required

# Those that are operators of the checked program, with the least and the most arguments.
FUNCTIONS = {
    "abs": (1, 1), "round": (1, 2), "min": (2, None), "max": (2, None),
    "length": (1, 1), "lower": (1, 1), "contains": (2, 2),
}  # fmt: skip
_ON_STRINGS = {"length": INT, "lower": STRING, "contains": BOOL}


def call(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    name, context = node.name, rule.context
    if name in context.functions:
        return _defined(rule, context.functions[name], node, scope)
    if in_library(name, context):
        return library_call(rule, node, scope)
    if name in FUNCTIONS:
        return _operator(rule, node, scope)
    advice = f"the functions are {', '.join([*FUNCTIONS, *LIBRARY])}; `fn` defines another"
    if name in ("count", "sum", "list"):
        advice = f"write `{name}(x | condition)`"
    known = {**FUNCTIONS, **LIBRARY, **context.functions, **context.relations}
    context.unknown(node, "function", known, advice)
    return WRONG


def _defined(rule: OperandChecker, defined: DefinedFunction, node: Node, scope: Scope) -> Expr:
    columns = tuple(Column(*param) for param in defined.params)
    node = filled(node, columns)
    args = [
        rule.typed(arg, scope, column.type, f"`{column.name}` of {quote(node.name)}")
        for arg, column in zip(node.args, rule.context.columns_for(node, columns), strict=True)
    ]
    base = defined.result.base
    if base == UNKNOWN or len(args) != len(columns):
        return WRONG
    if defined.body is None:  # like the parameter of an agent that is checked alone
        return Apply("widen", (Var(defined.name, base), *args), base)
    op = "partial_call" if risk(defined.body) is Risk.LIKELY else "call"
    return Apply(op, (Const(defined, base), *args), base)


def _operator(rule: OperandChecker, node: Node, scope: Scope) -> Expr:
    name, args = node.name, node.args
    least, most = FUNCTIONS[name]
    if not least <= len(args) <= (most or len(args)):
        wanted = counted(least, "argument") + {least: "", None: " or more"}.get(most, " or 2")
        advice = f"for beliefs, write `{name}(x | condition)`" if most is None else "count them"
        rule.report.error(node.span, f"`{name}` takes {wanted}, not {len(args)}", advice)
        return WRONG
    what = f"an argument of `{name}`"
    if name == "round" and len(args) == 2:
        number = rule.typed(args[0], scope, FLOAT, what)
        return Apply(name, (number, rule.typed(args[1], scope, INT, "the digits")), FLOAT)
    values = [rule.value(arg, scope) for arg in args]
    if name in _ON_STRINGS:
        whole = required(values[0].base)
        kind = whole if name == "length" and isinstance(whole, (ListType, MapType)) else STRING
        if name == "contains" and isinstance(whole, (ListType, MapType)):
            rule.report.error(node.span, "`contains` looks in a String", "write `x in xs`")
            return WRONG
        pairs = zip(values, args, strict=True)
        operands = tuple(convert(value, kind, what, at.span, rule.report) for value, at in pairs)
        return Apply(name, operands, _ON_STRINGS[name])
    if most is not None or any(value.base != STRING for value in values):
        values = [rule.number(v, name, arg) for v, arg in zip(values, args, strict=True)]
    base = widest(value.base for value in values)
    operands = tuple(widened(value, base) for value in values)
    return Apply(name, operands, INT if name == "round" else base)
