"""An order for outputs that change together, so that no interlock is broken on the way.

For each interlock, a change that takes away one of its conditions goes before a change that
brings one about. Otherwise a change to the safe value goes first. The order is worked out from
the program's text: `sent` atoms, and the comparisons of their values with constants. Where these
say nothing, as in a limit on a sum, a number that moves towards its safe value counts as relief.

A rule in which every `sent` has the same variable for a key is one interlock for each such key.
"""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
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
    """In Python's values. `old` is None where it is not known.

    Unless `sure`, it is what was last sent, and the device may hold something else by now.
    """

    output: str
    keys: Row
    old: Any
    new: Any
    safe: Any
    sure: bool = True


class WriteOrder:
    def __init__(self, interlocks: Mapping[int, Sequence[OutputRead]]) -> None:
        # By output: the rule, the read, and the places of the keys that all its reads share.
        self._reads: defaultdict[str, list[tuple[int, OutputRead, list[int]]]] = defaultdict(list)
        for rule, reads in interlocks.items():
            names = filter(None, reads[0].variables)
            shared = [name for name in names if all(name in read.variables for read in reads)]
            for read in reads:
                self._reads[read.output].append((rule, read, [*map(read.variables.index, shared)]))

    def effects(self, change: OutputChange) -> Counter[Hashable]:
        """By interlock: above 0 if the change brings it nearer to being broken."""
        effects: Counter[Hashable] = Counter()
        for rule, read, shared in self._reads.get(change.output, ()):
            if covers(read.keys, change.keys):
                interlock = rule, *(change.keys[place] for place in shared)
                effects[interlock, "as sent"] += _effect(read, change)
                if not change.sure:
                    effects[interlock, "unknown"] += _effect(read, change._replace(old=None))
        return effects

    def places(self, changes: Sequence[OutputChange]) -> list[int]:
        """The places of the changes, in the order to make them."""
        relieves: defaultdict[int, set[Hashable]] = defaultdict(set)  # by place, the interlocks
        followers: defaultdict[Hashable, list[int]] = defaultdict(list)  # by interlock, the places
        for place, change in enumerate(changes):
            for interlock, effect in self.effects(change).items():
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
    old, new, safe = change.old, change.new, change.safe or 0
    effect = now - (not now if old is None else counts(old))
    if now and not effect and old != new and {type(old), type(new)} <= {int, float}:
        return 1 if (abs(new - safe) > abs(old - safe)) != read.negated else -1
    return effect
