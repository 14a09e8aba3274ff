"""Which types fit together, and the conversions that makes explicit."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from lang.check.context import WRONG, article
from lang.coercion import coerce
from lang.diagnostics import Reporter
from lang.ir.logic import Apply, Const, Expr, Span
from lang.types import (
    BOOL,
    CHANNEL,
    FLOAT,
    NOTHING,
    NUMBERS,
    STRING,
    UNKNOWN,
    ContainerType,
    ListType,
    MapType,
    OptionalType,
    RecordType,
    Type,
    optional,
    required,
)
from lang.values import Fault, show

NONE_TYPE = OptionalType(NOTHING)
MAY_BE_NONE = "test it first with `!= none`, or give a default with `??`"
_EMPTY: dict[Type, str] = {
    NONE_TYPE: "`none`",
    ListType(NOTHING): "an empty list",
    MapType(NOTHING): "an empty map",
    ListType(UNKNOWN): "a list",
    MapType(UNKNOWN): "a map",
}


def common(first: Type, second: Type) -> Type | None:
    """The least type that holds the values of both, if there is one."""
    if first == second or second == UNKNOWN:
        return first
    if first in (UNKNOWN, NOTHING) or second == NOTHING:
        return first if second == NOTHING and first != UNKNOWN else second
    if isinstance(first, OptionalType) or isinstance(second, OptionalType):
        item = common(required(first), required(second))
        return item and optional(item)
    if isinstance(first, ContainerType) and type(second) is type(first):
        item = common(first.item, second.item)
        return item and type(first)(item)
    return FLOAT if first in NUMBERS and second in NUMBERS else None


def widest(bases: Iterable[Type]) -> Type:
    """The type that holds them all. Of types that do not mix the first stands."""
    found = UNKNOWN
    for base in bases:
        found = common(found, base) or found
    return found


def narrowest(bases: list[Type]) -> Type:
    """The type of a variable that is in columns of all these types."""
    found = widest(bases)
    for base in bases:
        if base != UNKNOWN and fits(base, found):
            found = base
    return UNKNOWN if found == FLOAT and UNKNOWN in bases else found


def fits(actual: Type, expected: Type) -> bool:
    if actual in (expected, NOTHING) or UNKNOWN in (actual, expected):
        return True
    if isinstance(expected, OptionalType):
        return fits(required(actual), expected.item)
    if isinstance(expected, ContainerType) and type(actual) is type(expected):
        return fits(actual.item, expected.item)
    return (actual, expected) == NUMBERS


def innermost(kind: Type) -> Type:
    return innermost(kind.item) if isinstance(kind, ContainerType) else kind


def widened(expr: Expr, base: Type) -> Expr:
    """The expression as a `base`, if it fits that."""
    if expr.base == base or UNKNOWN in (expr.base, innermost(base)) or not fits(expr.base, base):
        return expr
    converts = (innermost(expr.base), innermost(base)) == NUMBERS
    if isinstance(expr, Const):
        with suppress(Fault):  # else it fails when it is run
            return Const(coerce(expr.value, base, "") if converts else expr.value, base)
    if isinstance(expr, Apply) and expr.op == "present" and isinstance(base, OptionalType):
        return widened(expr.args[0], base)
    if isinstance(base, OptionalType) and not isinstance(expr.base, OptionalType):
        return Apply("optional", (widened(expr, base.item),), base)
    return Apply("float" if base == FLOAT else "convert" if converts else "widen", (expr,), base)


def convert(expr: Expr, expected: Type, what: str, span: Span, report: Reporter) -> Expr:
    """The expression as `expected`; a constant must also be within its range or its words."""
    if not fits(expr.base, expected.base):
        wanted = _EMPTY.get(expected) or article(str(expected))
        message = f"{what} must be {wanted}, but this {is_a(expr.base, expected.base)}"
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


def is_a(actual: Type, expected: Type) -> str:
    if actual != NONE_TYPE and isinstance(actual, OptionalType) and fits(actual.item, expected):
        return "may be `none`"
    return f"is {describe(actual)}"


def describe(base: Type) -> str:
    if base in _EMPTY:
        return _EMPTY[base]
    return "a channel" if base == CHANNEL else article(str(base))


def conversion_advice(actual: Type, expected: Type) -> str:
    if actual == CHANNEL:
        return "receive a value from it first: `x <- channel`"
    if actual == NONE_TYPE:
        return f"give a value, or declare the type `{expected}?`"
    if isinstance(actual, OptionalType) and fits(actual.item, expected):
        return MAY_BE_NONE
    if isinstance(record := required(expected), RecordType) and isinstance(actual, MapType):
        return f"a record is written `{record.name}(field = value, …)`"
    if (expected, actual) == NUMBERS:
        return "make it an Int with `round(…)`, or declare a Float"
    if expected == STRING:
        return 'put it in quotes; a name goes in braces, as in "{x}"'
    if expected == BOOL:
        return "compare it with something, as in `x > 0`"
    return f"give {describe(expected)} here, or change the declaration"
