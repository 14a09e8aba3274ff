"""Which types fit together, and the conversions that makes explicit."""

from __future__ import annotations

from collections.abc import Iterable

from lang.check.context import UNKNOWN, WRONG, article
from lang.diagnostics import Report
from lang.ir.logic import Apply, Const, Expr, Span
from lang.values import Base, Fault, Type, coerce, show

NUMBERS = ("Int", "Float")


def widest(bases: Iterable[Base]) -> Base:
    """The type that holds them all. Of types that do not mix the first stands."""
    known = [base for base in bases if base != UNKNOWN]
    if not known:
        return UNKNOWN
    return "Float" if known[0] == "Int" and "Float" in known else known[0]


def narrowest(bases: list[Base]) -> Base:
    """The type of a variable that is in columns of all these types."""
    base = widest(bases)
    if base == "Float" and "Int" in bases:
        return "Int"
    return UNKNOWN if base == "Float" and UNKNOWN in bases else base


def fits(actual: Base, expected: Base) -> bool:
    return actual == expected or UNKNOWN in (actual, expected) or (actual, expected) == NUMBERS


def widened(expr: Expr, base: Base) -> Expr:
    if (expr.base, base) != NUMBERS:
        return expr
    if isinstance(expr, Const):
        return Const(float(expr.value), "Float")
    return Apply("float", (expr,), "Float")


def convert(expr: Expr, expected: Type, what: str, span: Span, report: Report) -> Expr:
    """The expression as `expected`; a constant must also be within its range or its words."""
    if not fits(expr.base, expected.base):
        message = f"{what} must be {article(str(expected))}, but this is {describe(expr.base)}"
        report.error(span, message, conversion_advice(expr.base, expected.base))
        return WRONG
    expr = widened(expr, expected.base)
    if isinstance(expr, Const) and expected.narrowed and expr.base != UNKNOWN:
        try:
            coerce(expr.value, expected, what)
        except Fault as fault:
            guess = expected.words and report.similar(show(expr.value), map(show, expected.words))
            report.error(span, str(fault), guess or "use a value of that type, or widen the type")
    return expr


def describe(base: Base) -> str:
    return "a channel" if base == "Chan" else article(base)


def conversion_advice(actual: Base, expected: Base) -> str:
    if actual == "Chan":
        return "receive a value from it first: `x <- channel`"
    if (expected, actual) == NUMBERS:
        return "make it an Int with `round(…)`, or declare a Float"
    if expected == "String":
        return 'put it in quotes; a name goes in braces, as in "{x}"'
    if expected == "Bool":
        return "compare it with something, as in `x > 0`"
    return f"give {describe(expected)} here, or change the declaration"
