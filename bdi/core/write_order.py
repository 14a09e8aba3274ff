"""An order for outputs that change together, so that no interlock is broken on the way.

For each interlock, a change that takes away one of its conditions goes before a change that
brings one about. Otherwise a change to the safe value goes first. The order is worked out from
the program's text: `sent` atoms, and the comparisons of their values with constants.
"""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple

from lang.analysis.outputs import OutputRead
from lang.ir.outputs import covers
from lang.values import Row, Value, to_python

_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


class OutputChange(NamedTuple):
    """In Python's values. `old` is None where it is not known."""

    output: str
    keys: Row
    old: Any
    new: Any
    safe: Any


class WriteOrder:
    def __init__(self, interlocks: Mapping[int, Sequence[OutputRead]]) -> None:
        self._reads: defaultdict[str, list[tuple[int, OutputRead]]] = defaultdict(list)
        for interlock, reads in interlocks.items():
            for read in reads:
                self._reads[read.output].append((interlock, read))

    def places(self, changes: Sequence[OutputChange]) -> list[int]:
        """The places of the changes, in the order to make them."""
        relieves: defaultdict[int, set[int]] = defaultdict(set)  # by place, the interlocks
        followers: defaultdict[int, list[int]] = defaultdict(list)  # by interlock, the places
        for place, change in enumerate(changes):
            effects: Counter[int] = Counter()
            for interlock, read in self._reads.get(change.output, ()):
                if covers(read.keys, change.keys):
                    effects[interlock] += _effect(read, change)
            for interlock, effect in effects.items():
                if effect < 0:
                    relieves[place].add(interlock)
                elif effect > 0:
                    followers[interlock].append(place)
        left = Counter(interlock for each in relieves.values() for interlock in each)
        waits = Counter(place for interlock in left for place in followers[interlock])
        unsafe = [change.new != change.safe for change in changes]
        # Changes that wait for one another come up last, and are then taken safe ones first.
        queue = [(waits[place] > 0, unsafe[place], place) for place in range(len(changes))]
        heapify(queue)
        order: dict[int, None] = {}
        while queue:
            if (place := heappop(queue)[-1]) in order:
                continue
            order[place] = None
            for interlock in relieves[place]:
                left[interlock] -= 1
                for other in () if left[interlock] else followers[interlock]:
                    waits[other] -= 1
                    if not waits[other]:
                        heappush(queue, (False, unsafe[other], other))
        return list(order)


def _effect(read: OutputRead, change: OutputChange) -> int:
    """1 if the change brings the interlock nearer to being broken, -1 if it takes it further."""

    def counts(value: Value) -> bool:
        if not read.tests:
            return bool(value != change.safe)
        passed = value is not None and all(_TESTS[op](value, to_python(c)) for op, c in read.tests)
        return passed != read.negated

    now = counts(change.new)
    return now - (not now if change.old is None else counts(change.old))
