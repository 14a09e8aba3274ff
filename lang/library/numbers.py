"""Functions on numbers, with the same result on every machine.

A platform's `libm` may be wrong in the last digit, and each is wrong in its own places. So all but
`sqrt`, which IEEE 754 fixes, are worked out by mpmath in integer arithmetic, to three times a
Float's precision, and then rounded to the nearest Float.
"""

from __future__ import annotations

import math
from functools import cache, lru_cache
from typing import Any

from lang.emit.operations import finite, integer
from lang.values import Fault, Value, show

_WORKING_BITS = 160
_TRUSTED_BITS = 128  # rounding to these first makes a result that is exactly a tie look like one
_BEYOND = 1100  # 2 to this power overflows, and to minus this power rounds to zero


def sqrt(x: float) -> float:
    if x < 0:
        raise Fault(f"sqrt({show(x)}) has no value: the number is negative")
    return math.sqrt(x)


def exp(x: float) -> float:
    return _nearest("mpf_exp", max(-_BEYOND, min(x, _BEYOND)))


def log(x: float) -> float:
    if x <= 0:
        raise Fault(f"log({show(x)}) has no value: the number is not above zero")
    return _nearest("mpf_log", x)


def power(x: float, y: float) -> float:
    if x == 0 and y < 0:
        raise Fault("division by zero")
    if x < 0 and y % 1:
        why = "a negative number has only whole powers"
        raise Fault(f"pow({show(x)}, {show(y)}) has no value: {why}")
    if x == 0:
        return 0.0 if y else 1.0
    return _nearest("mpf_pow", x, max(-(2.0**70), min(y, 2.0**70)))  # past that nothing changes


def sin(x: float) -> float:
    return _nearest("mpf_sin", x)


def cos(x: float) -> float:
    return _nearest("mpf_cos", x)


def floor(x: float) -> int:
    return integer(math.floor(x))


def ceil(x: float) -> int:
    return integer(math.ceil(x))


def clamp(x: Value, low: Value, high: Value) -> Value:
    _check_ends("clamp", low, high)
    return max(low, min(x, high))


DRAW_BITS = 63


def random(low: Value, high: Value, draw: int) -> Value:
    """What a draw of `DRAW_BITS` bits stands for: an Int up to `high`, or a Float below it."""
    _check_ends("random", low, high)
    if type(low) is int:
        return low + (draw * (high - low + 1) >> DRAW_BITS)
    share = (draw >> (DRAW_BITS - 53)) / 2**53
    between = low * (1 - share) + high * share  # `high - low` could overflow
    return finite(max(low, min(between, math.nextafter(high, low))))


def _check_ends(name: str, low: Value, high: Value) -> None:
    if low > high:
        raise Fault(f"{name} has no value: its low end {show(low)} is above {show(high)}")


@cache
def _libmp() -> Any:
    from mpmath import libmp  # slow to import, and most programs need none of it

    return libmp


@lru_cache(maxsize=4096)  # a rule works a value out again when it withdraws it
def _nearest(function: str, *args: float) -> float:
    libmp = _libmp()
    result = getattr(libmp, function)(*map(libmp.from_float, args), _WORKING_BITS, "n")
    negative, mantissa, exponent, bits = map(int, libmp.mpf_pos(result, _TRUSTED_BITS, "n"))
    exponent = max(-_BEYOND, min(exponent + bits, _BEYOND)) - bits
    try:  # dividing integers rounds once, also to a subnormal
        size = (mantissa << max(exponent, 0)) / (1 << max(-exponent, 0))
    except OverflowError:
        size = math.inf
    return finite(-size if negative else size)
