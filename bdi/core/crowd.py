"""Keeps a cycle of a large system to the members that have something to do.

A member wakes when a relation that its rules read changes, a task becomes ready or a goal is
touched. It sleeps once a cycle leaves it with nothing that the next would act on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from bdi.core.mind import Mind

T = TypeVar("T")

CROWD = 8  # with fewer members, visiting each costs less than keeping track


class Crowd:
    def __init__(self, minds: Sequence[Mind], awake: set[int]) -> None:
        self._minds = minds
        self._awake = awake

    def __iter__(self) -> Iterator[Mind]:
        """In the order of the system. The caller runs each one's cycle before taking the next."""
        for place in sorted(self._awake):
            mind = self._minds[place]
            yield mind
            if mind.at_rest:
                self._awake.remove(place)


class Rousing(list[T]):
    """A member's list of things to do, which wakes it."""

    def __init__(self, rouse: Callable[[], None]) -> None:
        self._rouse = rouse

    def append(self, item: T) -> None:
        super().append(item)
        self._rouse()
