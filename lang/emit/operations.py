"""The functions that generated code may call, and no others."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Iterable
from typing import Any

from lang.coercion import coerce
from lang.emit.structures import (
    changed,
    entries_of,
    gathered,
    joined,
    keys_of,
    keys_with,
    part_at,
    parts_at,
)
from lang.values import (
    FLOAT_MAX,
    INT_MAX,
    INT_MIN,
    MAX_TEXT,
    NONE,
    Fault,
    ListValue,
    RecordValue,
    Value,
    map_of,
    micros,
    plain,
)

Faults = set[tuple[str, str]]  # where, and why


class NoValue(Fault):
    """The least or greatest of nothing. In a condition that is no solution, not an error."""


class Excess(Fault):
    """Work has passed a limit. Unlike an error in one solution, it ends the whole condition."""


def integer(number: int) -> int:
    if INT_MIN <= number <= INT_MAX:
        return number
    raise Fault("overflow: the result does not fit in an Int")


def finite(number: float) -> float:
    if -FLOAT_MAX <= number <= FLOAT_MAX:
        return number + 0.0
    raise Fault("overflow: the result does not fit in a Float")


def divisor(number: Value) -> Value:
    if number:
        return number
    raise Fault("division by zero")


def fold(check: Callable[[Value], Value], op: str, first: Value, *rest: Value) -> Value:
    apply = {"+": operator.add, "-": operator.sub, "*": operator.mul}[op]
    for operand in rest:
        first = check(apply(first, operand))
    return first


def rounded(number: float, digits: int) -> float:
    try:
        return finite(round(number, max(-400, min(digits, 400))))
    except OverflowError:
        return finite(math.inf)


def text(*parts: Value) -> str:
    joined = "".join(map(plain, parts))
    if len(joined) > MAX_TEXT:
        raise Fault(f"a text may have at most {MAX_TEXT:,} characters")
    return joined


def exact_sum(numbers: Iterable[float]) -> float:
    return finite(from_exact(sum(map(to_exact, numbers))))


_SCALE = 1074  # every float is a whole multiple of 2 ** -1074


def to_exact(number: float) -> int:
    numerator, denominator = finite(number).as_integer_ratio()
    return numerator << (_SCALE + 1 - denominator.bit_length())


def from_exact(total: int) -> float:
    try:
        return total / (1 << _SCALE)
    except OverflowError:
        return math.inf


def extreme(pick: Callable[[Collection[Value]], Value], values: Collection[Value]) -> Value:
    if values:
        return pick(values)
    raise NoValue(f"{pick.__name__} found no match")


def present(value: Value) -> Value:
    """A narrowed value. Whatever order a join takes, another conjunct rules `none` out."""
    if value is NONE:
        raise NoValue("the value is none")
    return value


def strictly(result: Value, faults: Faults) -> Value:
    """The result, unless working it out met an error. The least is raised, whatever the order."""
    if faults:
        _, reason = min(faults)
        faults.clear()
        raise Fault(reason)
    return result


_BUILTINS = (abs, any, bool, float, len, max, min, round, set, sorted, sum)
_OURS = (
    *(Excess, Fault, NoValue, coerce, divisor, exact_sum, extreme, finite),
    *(fold, integer, micros, present, rounded, strictly),
    *(ListValue, RecordValue, changed, entries_of, gathered, joined, keys_of, keys_with, map_of),
    *(part_at, parts_at),
)
OPERATIONS: dict[str, Any] = {item.__name__: item for item in (*_BUILTINS, *_OURS)}
OPERATIONS |= {"NONE": NONE, "__builtins__": {}}
