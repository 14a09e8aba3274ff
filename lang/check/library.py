"""Calls of the library's functions."""

from __future__ import annotations

from lang.check.context import WRONG, Context, Scope
from lang.check.operands import OperandChecker
from lang.check.typing_rules import MAY_BE_NONE, is_a, widened, widest
from lang.diagnostics import counted
from lang.ir.logic import Apply, Const, Expr
from lang.ir.walk import descendants, free
from lang.library import patterns
from lang.library.table import LIBRARY
from lang.syntax.tree import Node
from lang.types import FLOAT, NUMBERS, UNKNOWN, Type, required
from lang.values import Fault

_PATTERN_ADVICE = {
    "invalid perl operator": "a pattern cannot look ahead or behind; join two `matches` by `and`",
    "invalid escape sequence": "a pattern cannot refer back to a group, and `\\\\` escapes a sign",
    "it compiles": "use smaller counts in `{…}`, and test the `length` apart",
    "pattern too large": "use smaller counts in `{…}`, and test the `length` apart",
    "invalid repetition size": "a count in `{…}` is at most 1000; test the `length` apart",
}


def in_library(name: str, context: Context) -> bool:
    return name in LIBRARY and name not in context.relations and name not in context.functions


def library_call(caller: OperandChecker, node: Node, scope: Scope) -> Expr:
    name, function = node.name, LIBRARY[node.name]
    if len(node.args) != len(function.params):
        wanted = counted(len(function.params), "argument")
        message = f"`{name}` takes {wanted}, not {len(node.args)}"
        caller.report.error(node.span, message, f"it is `{function.form(name)}`")
        return WRONG
    args = [
        _argument(caller, arg, scope, kind, f"`{param}` of `{name}`")
        for arg, (param, kind) in zip(node.args, function.params.items(), strict=True)
    ]
    if WRONG in args:
        return WRONG
    base = widest(arg.base for arg in args)
    if None in function.params.values():
        args = [widened(arg, base) for arg in args]
    if name == "matches":
        _check_pattern(caller, args[1], node.args[1])
    elif name == "random":
        args.append(caller.draw(node))
    return Apply(name, tuple(args), function.result or base)


def _argument(
    caller: OperandChecker, node: Node, scope: Scope, kind: Type | None, what: str
) -> Expr:
    if kind is not None and kind != UNKNOWN:
        return caller.typed(node, scope, kind, what)
    value = caller.value(node, scope)
    if kind is None and value.base not in (*NUMBERS, UNKNOWN):
        message = f"{what} must be a number, but this {is_a(value.base, FLOAT)}"
        advice = MAY_BE_NONE if required(value.base) in NUMBERS else "give an Int or a Float"
        caller.report.error(node.span, message, advice)
        return WRONG
    return value


def _check_pattern(caller: OperandChecker, pattern: Expr, node: Node) -> None:
    """An agent's parameter is a constant too, but has no value while the agent is checked alone."""
    constants = list(caller.context.constants.values()) if free(pattern) else []
    parts = pattern.args if isinstance(pattern, Apply) and pattern.op == "text" else (pattern,)
    if all(isinstance(part, Const) for part in parts):
        try:
            patterns.compiled(LIBRARY["text"].run(*map(_value, parts)))
        except Fault as fault:
            found = (text for start, text in _PATTERN_ADVICE.items() if start in str(fault))
            advice = next(found, "to match a sign itself, put `\\\\` before it")
            caller.report.error(node.span, f"this pattern cannot be used: {fault}", advice)
    elif WRONG not in descendants(pattern) and not all(
        isinstance(part, Const) or part in constants for part in parts
    ):
        advice = "write it in quotes or as a `const`; to look for a value, use `contains`"
        caller.report.error(node.span, "a pattern must be known before the run", advice)


def _value(expr: Expr) -> object:
    assert isinstance(expr, Const)
    return expr.value
