"""Arithmetic on ranges: all that an expression can give when its operands are not known exactly.

Rounding to a float keeps order, so working out the ends with floats is sound. A Bool is a
range within 0..1, and a String that is not known is `ANY_TEXT`.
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
from lang.types import BOOL, FLOAT, INT, STRING, Type
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN, MAX_TEXT, Fault

ANY_TEXT: Any = (None, "any text")
EITHER: Range = (False, True)
_LIMITS: dict[Type, Range] = {INT: (INT_MIN, INT_MAX), FLOAT: (-FLOAT_MAX, FLOAT_MAX)}


class Estimate:
    """`range` has every value that it can give without an error."""

    def __init__(self, expr: Expr, operands: Mapping[str, Range]) -> None:
        self._operands = operands
        self.may_fault = self.must_fault = False
        self.range = self._of(expr)

    def _of(self, expr: Expr) -> Range:
        if isinstance(expr, Const):
            return expr.value, expr.value
        if isinstance(expr, Var):
            return _within_limits(self._operands[expr.name], expr.base)
        assert isinstance(expr, Apply)
        op, sure = expr.op, self.must_fault
        args = [self._of(arg) for arg in expr.args]
        if op in ("and", "or"):  # which may not come to the operand that has the error
            self.must_fault = sure
        if op == "text" and ANY_TEXT in args:
            self.may_fault = True  # it may get too long
        if op == "text" or any(arg.base == STRING for arg in expr.args):
            return _of_texts(expr, args)
        if op in ("/", "//", "%"):
            if args[1][0] <= 0 <= args[1][1]:
                self.may_fault = True
                self.must_fault |= args[1][0] == args[1][1]
                return _within_limits(EVERYTHING, expr.base)
            return self._checked(_DIVISIONS[op](args[0], args[1], expr.base == INT), expr.base)
        if op == "round" or op in _UNARY:
            return self._checked(_UNARY.get(op, _round)(*args), expr.base)
        return reduce(lambda a, b: self._checked(_BINARY[op](a, b), expr.base), args)

    def _checked(self, found: Range, base: Type) -> Range:
        if (kept := _within_limits(found, base)) != found:
            self.may_fault = True
            self.must_fault |= found[0] > kept[1] or found[1] < kept[0]
        return kept


def _within_limits(found: Range, base: Type) -> Range:
    if base not in _LIMITS:
        return found
    least, most = _LIMITS[base]
    return max(least, min(found[0], most)), max(least, min(found[1], most))


def _of_texts(expr: Apply, args: list[Range]) -> Range:
    if all(low == high for low, high in args):
        values: list[Any] = [low for low, _ in args]
        if expr.op == "text":
            kinds = ({FLOAT: float, BOOL: bool}.get(arg.base) for arg in expr.args)
            values = [kind(v) if kind else v for kind, v in zip(kinds, values, strict=True)]
        result = _ON_TEXTS[expr.op](*values)
        return result, result
    return {BOOL: EITHER, INT: (0, MAX_TEXT)}.get(expr.base) or ANY_TEXT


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


_UNARY: dict[str, Callable[..., Range]] = {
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
