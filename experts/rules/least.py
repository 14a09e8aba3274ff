"""The least solution of one `if` or `await`, kept at the cost of the rows that change.

For each key, the values that a plan brings to the condition, there is a heap of candidates. It
holds every solution, and may hold former ones. Nothing is done when rows change, except that
their relation logs them. The next question adds the solutions that the logged rows could give,
and then drops candidates from the top until one holds.

A heap costs a few searches to build, so it is built only after several, and given up when
following the changes would cost about as much as a search. An error is always left to a search
to report. So the answer never depends on what is kept, and a snapshot needs none of it.
"""

from __future__ import annotations

from collections.abc import Callable
from heapq import heapify, heappop, heappush

from experts.rules.node import Functions
from experts.rules.relation import Relations, RowLog
from lang.emit.least import FEW, LeastQuery
from lang.emit.metering import SOME, Meter
from lang.emit.operations import Excess
from lang.emit.source import Linker
from lang.values import Fault, Row

SEARCHES = 8  # with one key, before it gets a heap
_PENALTY = 7  # times as many more, after a heap that did not pay for itself
_SPARE = 100_000  # keys and candidates kept, beyond four times the largest search


class Candidates:
    __slots__ = ("answers", "heap", "members", "read", "size")

    def __init__(self, solutions: list[Row], read: list[int], size: int) -> None:
        self.answers = 0
        self.members = set(solutions)
        self.heap = list(self.members)
        heapify(self.heap)
        self.read = read  # how far, in each log
        self.size = size  # of the search that found them


class KeptLeast:
    def __init__(self, query: LeastQuery, relations: Relations, link: Linker) -> None:
        self._query, self._relations, self._link = query, relations, link
        self._code: Functions = {}
        self._gains: list[tuple[RowLog, Callable[..., set[Row]], Callable[..., list[Row]]]] = []
        self._kept: dict[Row, Candidates | int] = {}  # or the searches so far
        self._added = self._largest = 0

    def find(self, key: Row, tried: int, meter: Meter) -> Row | None:
        """`tried` is the fewest rows that a search would go over."""
        if not self._code:
            self._start(meter)
        if self._added > 4 * self._largest + _SPARE:
            self._kept.clear()
            self._added = self._largest = 0
        kept = self._kept.pop(key, 0)
        try:
            if isinstance(kept, int):
                kept = kept + 1 if kept < SEARCHES else self._build(key, tried)
                self._added += 1
            elif not self._catch_up(kept, key, max(tried, kept.size)):
                kept = 0 if kept.answers >= SEARCHES else -_PENALTY * SEARCHES
            if isinstance(kept, Candidates):
                kept.answers += 1
                least = self._top(kept, key)
                self._kept[key] = kept
                return least
            self._kept[key] = kept
        except Excess:
            raise
        except Fault:
            pass
        searched: Row | None = self._code[self._query.code.search](key)
        return searched

    def _start(self, meter: Meter) -> None:
        compiled = self._query.code
        self._code = code = compiled.module.link(
            lambda kind, *what: meter if kind == "meter" else self._link(kind, *what)
        )
        self._gains = [
            (self._relations[gain.relation].log(gain.entering), code[gain.fixed], code[gain.solve])
            for gain in compiled.gains
        ]

    def _build(self, key: Row, tried: int) -> Candidates | int:
        solutions = self._code[self._query.code.solutions](key)
        if len(solutions) >= SOME:
            return 0
        size = max(tried, len(solutions))
        self._added += len(solutions)
        self._largest = max(self._largest, size)
        for log, _, _ in self._gains:
            log.reserve(_allowance(size))
        return Candidates(solutions, [log.count for log, _, _ in self._gains], size)

    def _catch_up(self, kept: Candidates, key: Row, size: int) -> bool:
        """False if that is not worth the work, or no longer possible."""
        left = room = _allowance(size)
        for i, (log, fixed, solve) in enumerate(self._gains):
            if behind := log.count - kept.read[i]:
                left -= behind
                if left < 0 or (rows := log.last(behind)) is None:
                    return False
                log.reserve(room)
                kept.read[i] = log.count
                for values in fixed(key, rows):
                    found = solve(key, values)
                    left -= len(found)
                    if left < 0 or len(found) >= SOME:
                        return False
                    for row in found:
                        if row not in kept.members:
                            kept.members.add(row)
                            heappush(kept.heap, row)
                            self._added += 1
        self._largest = max(self._largest, size)
        return True

    def _top(self, kept: Candidates, key: Row) -> Row | None:
        heap, holds = kept.heap, self._code[self._query.code.holds]
        while heap and not holds(key, heap[0]):
            kept.members.remove(heappop(heap))
        return heap[0] if heap else None


def _allowance(size: int) -> int:
    return FEW + size // 4
