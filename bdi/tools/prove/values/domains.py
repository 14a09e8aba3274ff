"""The values of places that pass values to one another, cut into regions.

All the values of a region pass and fail the same comparisons, so one can stand for the rest.
"""

from __future__ import annotations

import math
from bisect import bisect_right, insort
from collections.abc import Iterator
from enum import IntEnum
from itertools import count, islice

from lang.types import BOOL, FLOAT, INT, STRING, Type
from lang.values import FLOAT_MAX, INT_MAX, INT_MIN, Value

Number = int | float
Range = tuple[Number, Number]  # both ends included
EVERYTHING: Range = (-math.inf, math.inf)

SMALL = 32  # a range of so few Ints is taken value by value, where single values matter
NAMES, SAMPLED_NAMES = 2, 5
_EXACT = 2**52


class Precision(IntEnum):
    REGIONS = 0  # a computed value is known only by its region
    COUNTING = 1  # a computed Int is exact between the constants that it is compared with
    CONCRETE = 2  # every computed value that matters is exact


def above(number: Number) -> Number:
    if isinstance(number, int) and abs(number) > _EXACT:
        return number + 1
    return math.nextafter(number, math.inf)


def below(number: Number) -> Number:
    return -above(-number)


def whole(low: Number, high: Number) -> Range:
    """The range of the Ints within."""
    return (
        low if math.isinf(low) else math.ceil(low),
        high if math.isinf(high) else math.floor(high),
    )


class Domain:
    def __init__(self) -> None:
        self.names: list[str] = []  # of the places that the world fills, for the report
        self.constants: set[Value] = set()
        self.sources: list[Type] = []  # of what the world may put here
        self.starts: list[Number] = []  # of each region of numbers but the first
        self.words: set[str] = set()  # each a region; all other strings are one more
        self.hints: set[Value] = set()  # worth trying where regions say too little
        self.computed = False
        self.bounded = False  # a declared range can refuse a value
        self.observed = False  # which value it is can change what the agent does
        self.tested = False  # a Bool here is used
        self.matched = False  # two values are compared for being the same
        self.keyed = False  # different values make different facts
        self.crowded = False  # and those facts cannot be merged
        self.operand = False  # of arithmetic that is observed
        self.counted = False
        self.together = NAMES  # the most variables that one condition has here
        self.wide = self.identity = self.abstract = False
        self._precision = Precision.REGIONS
        self._firsts: dict[Type, list[Number | None]] = {}  # a value of each region, if it has any

    def absorb(self, other: Domain) -> None:
        self.names += other.names
        self.sources += other.sources
        self.constants |= other.constants
        self.words |= other.words
        self.computed |= other.computed
        self.bounded |= other.bounded
        self.observed |= other.observed
        self.tested |= other.tested
        self.matched |= other.matched
        self.keyed |= other.keyed
        self.crowded |= other.crowded
        for start in other.starts:
            self.split(start)

    def close(self, precision: Precision) -> None:
        """Decides how values are treated, once all their uses are known."""
        self._precision = precision
        for source in self.sources:
            if values := self.listed(source):
                self.constants.update(values)
            else:
                self.wide = True
        mergeable = self.computed and not (self.wide or self.crowded)
        self.identity = self.matched or (self.keyed and not mergeable)
        exact = self.identity or (self.observed and precision is Precision.CONCRETE)
        self.abstract = self.wide or (self.computed and not exact)
        for constant in self.constants if self.observed else ():
            self.single_out(constant)
        if precision is Precision.COUNTING and self.wide and self.operand:
            self.single_out(0)  # so that the world can be sure to add something

    def listed(self, source: Type) -> list[Value]:
        if source.words is not None:
            return list(source.words)
        if source.base == INT and source.bounds:
            low, high = source.bounds
            singly = self.matched or self.keyed or self.operand
            if singly and high - low < SMALL:
                return list(range(int(low), int(high) + 1))
        return []

    @property
    def merges(self) -> bool:
        """Whether one value stands for all of its region."""
        return self.abstract and not self.identity

    def split(self, start: Number) -> bool:
        """Begins a region at `start`. Returns whether that is new."""
        place = bisect_right(self.starts, start)
        if math.isinf(start) or (place and self.starts[place - 1] == start):
            return False
        insort(self.starts, start)
        return True

    def single_out(self, value: Value) -> None:
        if isinstance(value, str):
            self.words.add(value)
        else:
            self.split(value)
            self.split(above(value))

    def _region(self, place: int, base: Type) -> Range:
        low = self.starts[place - 1] if place else -math.inf
        high = below(self.starts[place]) if place < len(self.starts) else math.inf
        return whole(low, high) if base == INT else (low, high)

    def range_of(self, value: Number, base: Type) -> Range:
        """The numbers for which this one stands."""
        if not self.abstract:
            return value, value
        return self._region(bisect_right(self.starts, value), base)

    def is_exact(self, value: Value) -> bool:
        """Whether the value stands only for itself."""
        if not self.abstract or isinstance(value, bool):
            return True
        if isinstance(value, str):
            return value in self.words
        low, high = self.range_of(value, INT if isinstance(value, int) else FLOAT)
        return low == high

    def standing_for(self, within: Range, base: Type) -> list[Value]:
        """One value for each region that the range meets."""
        if base == STRING:
            return [*sorted(self.words), next(self._other_words())]
        first, last = (bisect_right(self.starts, end) for end in within)
        if len(self._firsts.get(base, ())) != len(self.starts) + 1:
            regions = (self._region(place, base) for place in range(len(self.starts) + 1))
            self._firsts[base] = [next(_within(region, base), None) for region in regions]
        return [value for value in self._firsts[base][first : last + 1] if value is not None]

    def offers(self, declared: Type) -> list[Value]:
        """What the world is taken to send to a place of this type."""
        base = declared.base
        if base == BOOL:
            return [False, True]
        if listed := self.listed(declared):
            return listed
        sampling = self._precision is Precision.CONCRETE
        each = self.together if self.identity else 1
        if sampling and self.counted:
            each = SAMPLED_NAMES
        hints = self.hints if sampling and self.operand else set()
        if base == STRING:
            known = self.words | {hint for hint in hints if isinstance(hint, str)}
            return [*sorted(known), *islice(self._other_words(), each)]
        regions = (self._region(place, base) for place in range(len(self.starts) + 1))
        values = {value for region in regions for value in islice(_within(region, base), each)}
        for hint in hints:
            if not isinstance(hint, str) and abs(hint) < _EXACT:
                values.add(float(hint) if base == FLOAT else math.ceil(hint))
        if declared.bounds:
            low, high = declared.bounds
            values = {value for value in values if low <= value <= high}
        return sorted(values, key=lambda value: (value < 0, abs(value)))

    def arrivals(self, declared: Type) -> list[Value]:
        """As `offers`, for messages and results, which are gone unless a plan uses them."""
        unused = declared.base == BOOL and not (self.tested or self.observed)
        return [True] if unused else self.offers(declared)

    def _other_words(self) -> Iterator[str]:
        names = (f"other{number if number > 1 else ''}" for number in count(1))
        return (name for name in names if name not in self.words and name not in self.constants)


def _within(region: Range, base: Type) -> Iterator[Number]:
    """Different values of a region: whole numbers near zero first, since they read best."""
    limits = (INT_MIN, INT_MAX) if base == INT else (-FLOAT_MAX, FLOAT_MAX)
    low, high = max(region[0], limits[0]), min(region[1], limits[1])
    if low > high:
        return
    first, last = math.ceil(low), math.floor(high)
    numbers = range(max(first, 0), last + 1) if last >= 0 else range(last, first - 1, -1)
    if base == INT:
        yield from numbers
        yield from range(-1, first - 1, -1) if last >= 0 else ()
        return
    candidates = [*map(float, islice(numbers, SAMPLED_NAMES))]
    for share in (0.5, 0.25, 0.75, 0.0, 1.0):
        point = low * (1 - share) + high * share
        candidates += [round(point, digits) for digits in (1, 3, 6)] + [point]
    yield from (n + 0.0 for n in dict.fromkeys([*candidates, float(low)]) if low <= n <= high)
