"""Keeps a cycle of a large system to the members that have something to do.

A member wakes when a relation that its rules read changes, a task becomes ready or a goal is
touched. It sleeps once a cycle leaves it with nothing that the next would act on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from bdi.core.interpreter import Interpreter

T = TypeVar("T")

MANY_MEMBERS = 8  # with fewer members, visiting each costs less than keeping track


class ActiveMembers:
    def __init__(self, interpreters: Sequence[Interpreter], awake: set[int]) -> None:
        self._interpreters = interpreters
        self._awake = awake

    def __iter__(self) -> Iterator[Interpreter]:
        """In the order of the system. The caller runs each one's cycle before taking the next."""
        for place in sorted(self._awake):
            interpreter = self._interpreters[place]
            yield interpreter
            if interpreter.at_rest:
                self._awake.remove(place)


class WakingList(list[T]):
    """A member's list of things to do, which wakes it."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def append(self, item: T) -> None:
        super().append(item)
        self._wake()
