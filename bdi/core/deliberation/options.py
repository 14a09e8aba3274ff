"""The options of a goal: the plans that are licensed for it."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from lang.values import Row

Key = tuple[str, Row]  # a goal, a plan or a resource, with its arguments


class Option(Struct, frozen=True, order=True, gc=False):
    """A licensed plan. Options sort best first."""

    unproposed: bool
    loss: float  # its worth, negated
    rule: int
    plan: Key
    resources: tuple[Key, ...]
    kept: tuple[Key, ...] = ()  # those of them that it does not give up in a suspension


class Ranking:
    """Those of a goal that has many, kept in order at the cost of those that change."""

    def __init__(self, basis: Row, options: list[Option], tried: set[Key]) -> None:
        self.basis = basis
        self.options = options
        self.licensed = Counter([option.plan for option in options])
        self.doubtful = tried  # plans that have failed and may have lost their licence
        self._ahead = options[:]

    def add(self, option: Option) -> None:
        insort(self.options, option)
        insort(self._ahead, option)
        self.licensed[option.plan] += 1

    def remove(self, option: Option) -> None:
        for options in (self.options, self._ahead):
            place = bisect_left(options, option)
            if place < len(options) and options[place] == option:
                del options[place]
        self.licensed[option.plan] -= 1
        if not self.licensed[option.plan]:
            del self.licensed[option.plan]
            self.doubtful.add(option.plan)

    def ahead(self, aside: Collection[Key]) -> list[Option]:
        """The options from the first that is not set aside."""
        ahead, passed = self._ahead, 0
        while passed < len(ahead) and ahead[passed].plan in aside:
            passed += 1
        del ahead[:passed]
        return ahead

    def start_afresh(self) -> None:
        self._ahead = self.options[:]
