"""A computation in the program, done on values that stand for regions.

If the regions decide the result, that is the result. If a finer cut of one operand would, the
cut is made. Otherwise a plan goes on with each result in turn; a rule cannot, since the engine
must get the same answer every time that it asks.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from bdi.tools.prove.values.domains import (
    EVERYTHING,
    NAMES,
    SMALL,
    Domain,
    Number,
    Precision,
    Range,
)
from bdi.tools.prove.values.oracle import MAX_REFINEMENTS, Oracle
from bdi.tools.prove.values.ranges import ANY_TEXT, Estimate
from lang.emit.expressions import function
from lang.ir.logic import Expr, Var
from lang.types import BOOL, FLOAT, INT, STRING
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN, MAX_SECONDS, SECOND, Fault, Value

SOME_TIME = MAX_SECONDS - 1  # stands for a wait of any length above zero
MAX_PIECES = 8
_FAULT = ("an error in arithmetic",)
NO_TIME = 0.5 / SECOND  # a wait up to this long is rounded to none


class Operand(Struct):
    """`domains` are a variable's own, or those of what an aggregate ranges over."""

    var: Var
    kind: Literal["value", "now", "count", "sum"]
    domains: list[Domain] = []

    def range_of(self, value: Value) -> Range:
        if self.kind == "now":
            return 0.0, MAX_SECONDS
        if self.kind == "sum" and any(domain.abstract for domain in self.domains):
            return EVERYTHING
        if self.kind == "count" and value >= NAMES and any(d.wide for d in self.domains):
            return NAMES, math.inf
        if self.kind != "value" or not self.domains or self.domains[0].is_exact(value):
            return value, value
        if isinstance(value, str):
            unknown: Range = ANY_TEXT
            return unknown
        return self.domains[0].range_of(value, self.var.base)


class Site:
    """`target` is where the result goes; a test or the length of a wait has none."""

    def __init__(
        self, expr: Expr, operands: list[Operand], oracle: Oracle, place: str, in_rule: bool
    ) -> None:
        self.expr = expr
        self.operands = operands
        self.target: Domain | None = None
        self._oracle = oracle
        self._place = place
        self._in_rule = in_rule
        self._compute: Callable[..., Value] = function(expr, [each.var for each in operands])
        self._results: dict[tuple[Value, ...], list[Value]] = {}
        self._cut_at = 0

    def __call__(self, *values: Value) -> Value:
        if self._cut_at != self._oracle.refinements or len(self._results) > 10_000:
            self._cut_at, self._results = self._oracle.refinements, {}
        if values not in self._results:
            self._results[values] = self._work_out(values)
        self._oracle.results_guessed += len(self._results[values]) > 1
        result = self._oracle.choose(self._results[values])
        if result is _FAULT:
            raise Fault(*result)
        return result

    def _work_out(self, values: tuple[Value, ...]) -> list[Value]:
        pairs = zip(self.operands, values, strict=True)
        ranges = {each.var.name: each.range_of(value) for each, value in pairs}
        vague = [each for each in self.operands if len({*ranges[each.var.name]}) > 1]
        if not vague:
            return [self._kept(self._compute(*values))]
        results = self._possible(ranges)
        decided = results is not None and len(results) == 1
        if not decided and len(vague) == 1 and len(results or ()) <= MAX_PIECES:
            self._refine(vague[0], ranges)
        matters = self.target is None or self.target.observed
        concrete = self._oracle.precision is Precision.CONCRETE and matters
        settled = decided and results != [SOME_TIME]
        if results is None or (not settled and (self._in_rule or concrete)):
            self._oracle.give_up(self._complaint(vague))
        elif not (concrete and self.target is not None and self.target.observed):
            return results
        return [self._kept(self._compute(*values))]

    def _complaint(self, vague: list[Operand]) -> str:
        kinds = {each.kind for each in vague}
        if "now" in kinds:
            what = "depends on `now`"
        elif kinds != {"value"}:
            what = "counts or adds up facts of which there can be any number or size"
        elif len(vague) > 1:
            what = "combines several values of wide types"
        else:
            what = "computes with a value of a wide type"
        return f"{self._place} {what}"

    def _kept(self, value: Value) -> Value:
        """What stands for an exact result."""
        target = self.target
        if target is None or target.is_exact(value):
            return value
        if target.matched:  # the world must be able to send this very value
            if self._oracle.refinements < MAX_REFINEMENTS:
                target.single_out(value)
                raise self._oracle.refined()
            self._oracle.give_up(f"{self._place} computes values that inputs are matched with")
        if target.identity or (target.observed and self._oracle.precision is Precision.CONCRETE):
            return value
        return target.standing_for((value, value), self.expr.base)[-1]

    def _possible(self, ranges: dict[str, Range]) -> list[Value] | None:
        """What stands for each result that there can be; None if nothing does."""
        estimate = Estimate(self.expr, ranges)
        may_fault = estimate.may_fault or any(
            each.kind == "sum" and ranges[each.var.name] == EVERYTHING for each in self.operands
        )
        if self.target is None and self.expr.base != BOOL:  # a wait, which the clock limits
            low, high = estimate.range
            may_fault |= max(-low, high) > MAX_SECONDS
            estimate.must_fault |= low > MAX_SECONDS or high < -MAX_SECONDS
        if estimate.must_fault:
            return [_FAULT]
        results = self._covering(estimate.range)
        return [*results, _FAULT] if results and may_fault else results

    def _covering(self, found: Range) -> list[Value] | None:
        (low, high), base, target = found, self.expr.base, self.target
        if base == BOOL:
            return sorted({bool(low), bool(high)})
        if target is None:
            return [0.0] * (low <= NO_TIME) + [float(low) if low == high else SOME_TIME] * (
                high > NO_TIME
            )
        if target.merges:
            if base == STRING and low == high:
                return [self._kept(low)]
            return target.standing_for(found, base)
        if low == high and (base == STRING or math.isfinite(low)):
            return [self._kept(float(low) if base == FLOAT else low)]
        if base == INT and not target.abstract and high - low < SMALL:
            return list(range(int(low), int(high) + 1))
        return None

    def _refine(self, operand: Operand, ranges: dict[str, Range]) -> None:
        """Cuts the operand's region into a few that each decide the result, if there are such."""
        if operand.kind != "value" or operand.var.base == STRING:
            return
        domain, name = operand.domains[0], operand.var.name
        computed = any(d.computed for each in self.operands for d in each.domains)
        feeds_itself = computed and not self._in_rule
        if feeds_itself or self._oracle.refinements >= MAX_REFINEMENTS:
            return
        if self.target is not None and self.target.identity and self.target.abstract:
            return
        scale = _Ints() if operand.var.base == INT else _Floats()
        first, last = map(scale.place, ranges[name])
        starts: list[Number] = []

        def decides(start: int, end: int) -> bool:
            results = self._possible(ranges | {name: (scale.at(start), scale.at(end))})
            return results is not None and len(results) == 1

        while not decides(first, last):
            if len(starts) == MAX_PIECES:
                return
            good, bad = first, last
            while bad - good > 1:
                middle = (good + bad) // 2
                good, bad = (middle, bad) if decides(first, middle) else (good, middle)
            if bad == first:
                break
            first = bad
            starts.append(scale.at(first))
        if sum(map(domain.split, starts)):
            raise self._oracle.refined()


class _Ints:
    def place(self, number: Number) -> int:
        return int(max(INT_MIN, min(number, INT_MAX)))

    def at(self, place: int) -> Number:
        return place


class _Floats(_Ints):
    """Numbers the floats in order, so that they can be bisected."""

    def place(self, number: Number) -> int:
        (bits,) = struct.unpack("q", struct.pack("d", min(abs(number), FLOAT_MAX)))
        return int(bits if number >= 0 else -bits)

    def at(self, place: int) -> Number:
        (size,) = struct.unpack("d", struct.pack("q", abs(place)))
        return float(size if place >= 0 else -size)
