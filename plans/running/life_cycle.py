"""The life cycle of a running plan.

Deliberation commands a plan to suspend, resume or abort. The command takes hold at once, and the
plan is then in an `-ING` state until the handlers that the command set off have ended. A later
command may overtake an earlier one, whose handlers still run first. A plan that reaches its end,
or fails, has already run its exit handlers, so it goes straight to `ENDED`.

Only `Intention.change` moves a plan on, and only as `TRANSITIONS` allows.
"""

from __future__ import annotations

from enum import Enum, auto


class State(Enum):
    """The values are stored in snapshots."""

    RUNNING = "running"
    SUSPENDING = "suspending"
    SUSPENDED = "suspended"
    RESUMING = "resuming"
    ABORTING = "aborting"
    ENDED = "ended"


class PlanEvent(Enum):
    SUSPEND = auto()
    RESUME = auto()
    ABORT = auto()
    HANDLERS_END = auto()
    FINISH = auto()


TRANSITIONS: dict[State, dict[PlanEvent, State]] = {
    State.RUNNING: {
        PlanEvent.SUSPEND: State.SUSPENDING,
        PlanEvent.ABORT: State.ABORTING,
        PlanEvent.FINISH: State.ENDED,
    },
    State.SUSPENDING: {
        PlanEvent.ABORT: State.ABORTING,
        PlanEvent.HANDLERS_END: State.SUSPENDED,
    },
    State.SUSPENDED: {
        PlanEvent.RESUME: State.RESUMING,
        PlanEvent.ABORT: State.ABORTING,
    },
    State.RESUMING: {
        PlanEvent.SUSPEND: State.SUSPENDING,
        PlanEvent.ABORT: State.ABORTING,
        PlanEvent.HANDLERS_END: State.RUNNING,
    },
    State.ABORTING: {PlanEvent.HANDLERS_END: State.ENDED},
    State.ENDED: {},
}
