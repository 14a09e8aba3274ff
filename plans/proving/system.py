"""What the explorer needs of the thing that it explores.

A state says which timers are set, but not how long each has left: the explorer keeps that. A
state also has *obligations*, one bit each: what must remain possible, such as reaching a goal.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from enum import Enum
from typing import NamedTuple, Protocol


class Fresh(NamedTuple):
    """A timer set by this move, for so many microseconds."""

    least: int
    most: int


Origin = int | Fresh  # an int is the timer's place in the state before


class Pace(Enum):
    FREE = "free"  # time passes unnoticed until a timer rings
    NOTICED = "noticed"  # that any time has passed is itself a change
    HELD = "held"  # no time passes until the next move
    STOPPED = "stopped"  # not begun: to wait is to begin, and takes no time


class StateSummary(NamedTuple):
    running: tuple[bool, ...]  # for each timer; one that is not running stands still
    pace: Pace
    obligations: int
    hears: bool  # false if no input can make any difference, now or later


class Elapse(NamedTuple):
    """The move in which these timers ring together; with none, some time passes.

    With `given`, that move of the world comes first, at the same instant.
    """

    ringing: frozenset[int]
    given: Hashable = None


DRIFT = Elapse(frozenset())


class Successor(NamedTuple):
    """A move ends in a state, or in `faults` and no state."""

    state: int | None
    timers: tuple[Origin, ...] = ()
    met: int = 0  # obligations met on the way, even if the state has them anew
    faults: tuple[Hashable, ...] = ()
    excluded: bool = False  # it is no way to meet an obligation
    incidental: bool = False  # it can happen, but the world can always keep from it in the end


class System(Protocol):
    # Whether a move can set a timer for its own instant, which then rings with those that are due.
    ties: bool

    def start(self) -> Successor: ...

    def summary(self, state: int) -> StateSummary: ...

    def moves(self, state: int) -> Sequence[Hashable]:
        """What the world may do at once, simplest first."""

    def outcomes(self, state: int, move: Hashable) -> Sequence[Successor]:
        """There are several where data left unknown decides."""
