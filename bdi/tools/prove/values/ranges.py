"""Arithmetic on ranges: all that an expression can give when its operands are not known exactly.

Rounding to a float keeps order, so working out the ends with floats is sound. Overflow is not
looked for. A Bool is a range within 0..1, and a String that is not known is `ANY_TEXT`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from bdi.tools.prove.values.domains import EVERYTHING, Number, Range
from lang.emit.operations import rounded, text
from lang.ir.logic import Apply, Const, Expr, Var
from lang.types import BOOL, FLOAT, INT, STRING
from lang.values import Fault

ANY_TEXT: Any = (None, "any text")
EITHER: Range = (False, True)


class Estimate:
    """`may_fault` says whether a divisor could be zero."""

    def __init__(self, expr: Expr, operands: Mapping[str, Range]) -> None:
        self._operands = operands
        self.may_fault = False
        self.range = self._of(expr)

    def _of(self, expr: Expr) -> Range:
        if isinstance(expr, Const):
            return expr.value, expr.value
        if isinstance(expr, Var):
            return self._operands[expr.name]
        assert isinstance(expr, Apply)
        op, args = expr.op, [self._of(arg) for arg in expr.args]
        if op == "text" or any(arg.base == STRING for arg in expr.args):
            return _of_texts(expr, args)
        if op in ("/", "//", "%"):
            if args[1][0] <= 0 <= args[1][1]:
                self.may_fault = True
                return EVERYTHING
            return _DIVISIONS[op](args[0], args[1], expr.base == INT)
        if op == "round":
            return _round(*args)
        return _UNARY[op](args[0]) if op in _UNARY else reduce(_BINARY[op], args)


def _of_texts(expr: Apply, args: list[Range]) -> Range:
    if all(low == high for low, high in args):
        values: list[Any] = [low for low, _ in args]
        if expr.op == "text":
            kinds = ({FLOAT: float, BOOL: bool}.get(arg.base) for arg in expr.args)
            values = [kind(v) if kind else v for kind, v in zip(kinds, values, strict=True)]
        result = _ON_TEXTS[expr.op](*values)
        return result, result
    return {BOOL: EITHER, INT: (0, math.inf)}.get(expr.base) or ANY_TEXT


def _corners(apply: Callable[[Number, Number], Number], a: Range, b: Range) -> Range:
    ends = [apply(x, y) for x in a for y in b]
    return EVERYTHING if any(end != end for end in ends) else (min(ends), max(ends))


def _plus(a: Range, b: Range) -> Range:
    low, high = a[0] + b[0], a[1] + b[1]
    return (low, high) if low <= high else EVERYTHING


def _floor_divided(a: Range, b: Range, whole: bool) -> Range:
    def divide(x: Number, y: Number) -> Number:
        return x / y if math.isinf(x) else x // y

    return _corners(divide, a, b)


def _remainder(a: Range, b: Range, whole: bool) -> Range:
    low, high = _floor_divided(a, b, whole)
    if low == high and b[0] == b[1] and math.isfinite(low):
        return a[0] % b[0], a[1] % b[0]
    return (0, b[1] - whole) if b[0] > 0 else (b[0] + whole, 0)


def _round(a: Range, digits: Range | None = None) -> Range:
    if digits is not None and digits[0] != digits[1]:
        return EVERYTHING

    def end(x: Number) -> Number:
        try:
            return round(x) if digits is None else rounded(x, int(digits[0]))
        except (OverflowError, Fault):
            return math.copysign(math.inf, x)

    return end(a[0]), end(a[1])


def _less(a: Range, b: Range) -> Range:
    return a[1] < b[0], a[0] < b[1]


def _equal(a: Range, b: Range) -> Range:
    return a[0] == a[1] == b[0] == b[1], a[0] <= b[1] and b[0] <= a[1]


def _not(a: Range) -> Range:
    return not a[1], not a[0]


def _least(a: Range, b: Range) -> Range:
    return min(a[0], b[0]), min(a[1], b[1])


def _most(a: Range, b: Range) -> Range:
    return max(a[0], b[0]), max(a[1], b[1])


_UNARY: dict[str, Callable[[Range], Range]] = {
    "neg": lambda a: (-a[1], -a[0]),
    "abs": lambda a: (max(a[0], -a[1], 0), max(-a[0], a[1])),
    "float": lambda a: (float(a[0]), float(a[1])),
    "not": _not,
}
_BINARY: dict[str, Callable[[Range, Range], Range]] = {
    "+": _plus,
    "-": lambda a, b: _plus(a, (-b[1], -b[0])),
    "*": lambda a, b: _corners(lambda x, y: x and y and x * y, a, b),
    **dict.fromkeys(("min", "and"), _least),
    **dict.fromkeys(("max", "or"), _most),
    "<": _less,
    ">": lambda a, b: _less(b, a),
    ">=": lambda a, b: _not(_less(a, b)),
    "<=": lambda a, b: _not(_less(b, a)),
    "=": _equal,
    "!=": lambda a, b: _not(_equal(a, b)),
}
_DIVISIONS: dict[str, Callable[[Range, Range, bool], Range]] = {
    "/": lambda a, b, whole: _corners(operator.truediv, a, b),
    "//": _floor_divided,
    "%": _remainder,
}
_ON_TEXTS: dict[str, Callable[..., Any]] = {
    "text": text,
    "length": len,
    "lower": str.lower,
    "contains": operator.contains,
    "min": min,
    "max": max,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
