"""Arithmetic on ranges covers the real arithmetic on every value in them."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from bdi.tools.prove.values.ranges import Estimate
from lang.emit.expressions import function
from lang.ir.logic import Apply, Const, Var
from lang.types import BOOL, FLOAT, INT
from lang.values import Fault

NUMBERS = {INT: st.integers(-20, 20), FLOAT: st.floats(-20, 20).map(lambda x: round(x, 2))}
BINARY = ["+", "-", "*", "//", "%", "min", "max"]


@st.composite
def cases(draw):
    base = draw(st.sampled_from([INT, FLOAT]))
    names = [Var("x", base), Var("y", base)]

    def expression(depth):
        if not depth:
            return draw(st.sampled_from([*names, Const(draw(NUMBERS[base]), base)]))
        op = draw(st.sampled_from([*BINARY, "neg", "abs", "/" if base == FLOAT else "+"]))
        count = 1 if op in ("neg", "abs") else 2
        return Apply(op, tuple(expression(depth - 1) for _ in range(count)), base)

    expr = expression(draw(st.integers(1, 2)))
    if op := draw(st.sampled_from([None, "<", "<=", ">", ">=", "=", "!="])):
        expr = Apply(op, (expr, expression(0)), BOOL)
    values, ranges = [], {}
    for name in names:
        low, value, high = sorted(draw(NUMBERS[base]) for _ in range(3))
        values.append(value)
        lows, highs = [low, value, -math.inf], [high, value, math.inf]
        ranges[name.name] = draw(st.sampled_from(lows)), draw(st.sampled_from(highs))
    return expr, names, values, ranges


@settings(max_examples=300)
@given(cases())
def test_the_result_lies_in_the_estimate(case):
    expr, names, values, ranges = case
    estimate = Estimate(expr, ranges)
    try:
        result = function(expr, names)(*values)
    except Fault:
        assert estimate.may_fault
    else:
        assert estimate.range[0] <= result <= estimate.range[1]
