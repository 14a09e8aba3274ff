"""Which types fit together, and the conversions that makes explicit."""

from __future__ import annotations

from collections.abc import Iterable

from lang.check.context import WRONG, article
from lang.coercion import coerce
from lang.diagnostics import Reporter
from lang.ir.logic import Apply, Const, Expr, Span
from lang.types import BOOL, CHANNEL, FLOAT, INT, NUMBERS, STRING, UNKNOWN, Type
from lang.values import Fault, show


def widest(bases: Iterable[Type]) -> Type:
    """The type that holds them all. Of types that do not mix the first stands."""
    known = [base for base in bases if base != UNKNOWN]
    if not known:
        return UNKNOWN
    return FLOAT if known[0] == INT and FLOAT in known else known[0]


def narrowest(bases: list[Type]) -> Type:
    """The type of a variable that is in columns of all these types."""
    base = widest(bases)
    if base == FLOAT and INT in bases:
        return INT
    return UNKNOWN if base == FLOAT and UNKNOWN in bases else base


def fits(actual: Type, expected: Type) -> bool:
    return actual == expected or UNKNOWN in (actual, expected) or (actual, expected) == NUMBERS


def widened(expr: Expr, base: Type) -> Expr:
    if (expr.base, base) != NUMBERS:
        return expr
    if isinstance(expr, Const):
        return Const(float(expr.value), FLOAT)
    return Apply("float", (expr,), FLOAT)


def convert(expr: Expr, expected: Type, what: str, span: Span, report: Reporter) -> Expr:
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


def describe(base: Type) -> str:
    return "a channel" if base == CHANNEL else article(str(base))


def conversion_advice(actual: Type, expected: Type) -> str:
    if actual == CHANNEL:
        return "receive a value from it first: `x <- channel`"
    if (expected, actual) == NUMBERS:
        return "make it an Int with `round(…)`, or declare a Float"
    if expected == STRING:
        return 'put it in quotes; a name goes in braces, as in "{x}"'
    if expected == BOOL:
        return "compare it with something, as in `x > 0`"
    return f"give {describe(expected)} here, or change the declaration"
