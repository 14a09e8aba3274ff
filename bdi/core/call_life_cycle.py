"""The life cycle of a call.

A call that passes its gates is sent at once, or is pending until a person decides. An approval
that comes while its plan is suspended is kept until that plan's next turn. An approved call meets
its `requires` and the budget again, and may be refused. Only a pending or a sent call is open,
which means that a host can see it; a response to one that was cancelled is late.

A call may need two decisions under its one id: first the user's confirmation, then an approval.
A decision that changes the arguments undoes the other, which is asked for again.

Only `Call.change` moves a call on, and only as `TRANSITIONS` allows.
"""

from __future__ import annotations

from enum import Enum, auto


class CallState(Enum):
    MADE = auto()
    PENDING = auto()
    KEPT = auto()
    SENT = auto()
    CLOSED = auto()


class CallEvent(Enum):
    ASK_APPROVAL = auto()
    KEEP = auto()
    SEND = auto()
    REJECT = auto()
    REFUSE = auto()
    REPLY = auto()
    TIME_OUT = auto()
    CANCEL = auto()


TRANSITIONS: dict[CallState, dict[CallEvent, CallState]] = {
    CallState.MADE: {CallEvent.ASK_APPROVAL: CallState.PENDING, CallEvent.SEND: CallState.SENT},
    CallState.PENDING: {
        CallEvent.ASK_APPROVAL: CallState.PENDING,
        CallEvent.KEEP: CallState.KEPT,
        CallEvent.SEND: CallState.SENT,
        CallEvent.REJECT: CallState.CLOSED,
        CallEvent.REFUSE: CallState.CLOSED,
        CallEvent.TIME_OUT: CallState.CLOSED,
        CallEvent.CANCEL: CallState.CLOSED,
    },
    CallState.KEPT: {
        CallEvent.ASK_APPROVAL: CallState.PENDING,
        CallEvent.SEND: CallState.SENT,
        CallEvent.REFUSE: CallState.CLOSED,
        CallEvent.CANCEL: CallState.CLOSED,
    },
    CallState.SENT: {
        CallEvent.REPLY: CallState.CLOSED,
        CallEvent.TIME_OUT: CallState.CLOSED,
        CallEvent.CANCEL: CallState.CLOSED,
    },
    CallState.CLOSED: {},
}
