"""The life cycle of a goal.

A goal is desired while a desire rule holds for it or a plan waits for it, as last deliberated.
It is adopted when its first plan starts, and is then intended until it is released, whatever
becomes of that plan. If the desire lapses meanwhile, the goal's commitment says whether it is
released or persists. A goal that is undesired leaves the table once no handler runs for it.

Only `Goal.change` moves a goal on, and only as `TRANSITIONS` allows.
"""

from __future__ import annotations

from enum import Enum, auto


class GoalState(Enum):
    """The values say whether the goal is desired, and whether it is intended."""

    UNDESIRED = (False, False)
    DESIRED = (True, False)
    INTENDED = (True, True)
    PERSISTING = (False, True)

    def __init__(self, desired: bool, intended: bool) -> None:
        self.desired, self.intended = desired, intended

    __hash__ = object.__hash__  # an Enum's own is written in Python, and costs more than the lookup


class GoalEvent(Enum):
    DESIRE = auto()
    LAPSE = auto()
    ADOPT = auto()
    RELEASE = auto()

    __hash__ = object.__hash__


TRANSITIONS: dict[GoalState, dict[GoalEvent, GoalState]] = {
    GoalState.UNDESIRED: {GoalEvent.DESIRE: GoalState.DESIRED},
    GoalState.DESIRED: {GoalEvent.LAPSE: GoalState.UNDESIRED, GoalEvent.ADOPT: GoalState.INTENDED},
    GoalState.INTENDED: {
        GoalEvent.LAPSE: GoalState.PERSISTING,
        GoalEvent.RELEASE: GoalState.DESIRED,
    },
    GoalState.PERSISTING: {
        GoalEvent.DESIRE: GoalState.INTENDED,
        GoalEvent.RELEASE: GoalState.UNDESIRED,
    },
}
