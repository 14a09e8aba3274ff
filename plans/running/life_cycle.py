"""The life cycle of a running plan.

Deliberation commands a plan to suspend, resume or abort. The command takes hold at once, and the
plan is then in an `-ING` state until the handlers that the command set off have ended. A later
command may overtake an earlier one, whose handlers still run first. A plan that reaches its end,
or fails, has already run its exit handlers, so it goes straight to `ENDED`.

Only `Intention.change` moves a plan on, and only as `TRANSITIONS` allows.
"""

from __future__ import annotations

from enum import Enum, auto


class PlanState(Enum):
    """The values are stored in snapshots."""

    RUNNING = "running"
    SUSPENDING = "suspending"
    SUSPENDED = "suspended"
    RESUMING = "resuming"
    ABORTING = "aborting"
    ENDED = "ended"

    __hash__ = object.__hash__  # an Enum's own is written in Python, and costs more than the lookup


class PlanEvent(Enum):
    SUSPEND = auto()
    RESUME = auto()
    ABORT = auto()
    HANDLERS_END = auto()
    FINISH = auto()

    __hash__ = object.__hash__


TRANSITIONS: dict[PlanState, dict[PlanEvent, PlanState]] = {
    PlanState.RUNNING: {
        PlanEvent.SUSPEND: PlanState.SUSPENDING,
        PlanEvent.ABORT: PlanState.ABORTING,
        PlanEvent.FINISH: PlanState.ENDED,
    },
    PlanState.SUSPENDING: {
        PlanEvent.ABORT: PlanState.ABORTING,
        PlanEvent.HANDLERS_END: PlanState.SUSPENDED,
    },
    PlanState.SUSPENDED: {
        PlanEvent.RESUME: PlanState.RESUMING,
        PlanEvent.ABORT: PlanState.ABORTING,
    },
    PlanState.RESUMING: {
        PlanEvent.SUSPEND: PlanState.SUSPENDING,
        PlanEvent.ABORT: PlanState.ABORTING,
        PlanEvent.HANDLERS_END: PlanState.RUNNING,
    },
    PlanState.ABORTING: {PlanEvent.HANDLERS_END: PlanState.ENDED},
    PlanState.ENDED: {},
}
