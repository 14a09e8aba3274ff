"""Calls of host actions, from the gates before them to their results. See `call_life_cycle`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile
from typing import Any, Protocol

from bdi.core.budget import Budget
from bdi.core.call_life_cycle import TRANSITIONS, CallEvent, CallState
from bdi.core.consequences import Consequences
from bdi.core.deliberation.table import instance_of
from bdi.core.gates import Gates, Refusal
from bdi.core.outstanding import Outstanding
from bdi.core.recorder import Recorder
from bdi.protocol.gate_records import ConfirmRecord
from bdi.protocol.inputs import Decide
from bdi.protocol.records import CallRecord, CancelRecord, DecideRecord, PendingRecord, ResultRecord
from lang.emit.fitting import fit
from lang.ir.agents import Action
from lang.values import SECOND, Fault, Row, Value, micros
from plans.clock import DEADLINE, Timer
from plans.running.tasks import FROZEN, Task, Waiting

LATE_RESPONSES = 100  # cancelled calls remembered, so that a response by name can be seen as late

Resume = Callable[[Task, Value, str | None], None]

# How a snapshot writes a state. It holds a closed call only if a handler was cut short.
_STORED: dict[CallState, bool | str] = {
    CallState.PENDING: True,
    CallState.SENT: False,
    CallState.KEPT: "kept",
    CallState.CLOSED: "closed",
}
_RESTORED = {stored: state for state, stored in _STORED.items()}


class CallOwner(Protocol):
    @property
    def task(self) -> Task | None: ...  # an attempt has none
    @property
    def suspended(self) -> bool: ...
    def settle(self, value: Value, error: str | None) -> None: ...


class Call:
    __slots__ = (
        "action", "approved", "args", "calls", "confirmed", "id", "name", "owner", "reasons",
        "source", "state", "timer", "was_sent",
    )  # fmt: skip

    def __init__(
        self, calls: Calls, id: int, action: Action, args: Row, source: str, owner: CallOwner
    ):
        self.calls = calls
        self.id = id
        self.action = action
        self.name = calls.recorder.qualified(action.name)
        self.args = args
        self.source = source
        self.owner = owner
        self.state = CallState.MADE
        self.timer: Timer | None = None
        self.confirmed = self.approved = self.was_sent = False
        self.reasons: tuple[str, ...] = ()  # if it is refused after a decision

    @property
    def pending(self) -> bool:
        return self.state is CallState.PENDING

    @property
    def confirming(self) -> bool:
        return self.pending and self.action.confirmation and not self.confirmed

    @property
    def deadline(self) -> int | None:
        return None if self.timer is None else self.timer.due

    @property
    def agent(self) -> str:
        return self.calls.recorder.label

    @property
    def plan_id(self) -> int:
        task = self.owner.task
        return 0 if task is None else instance_of(task.intention).id

    def change(self, event: CallEvent, seconds: float | None = None) -> None:
        """`seconds` is how long it may stay in its new state."""
        self.enter(TRANSITIONS[self.state][event], None if seconds is None else micros(seconds))

    def enter(self, state: CallState, delay: int | None) -> None:
        table, was_kept, self.state = self.calls.open, self.state is CallState.KEPT, state
        self.was_sent |= state is CallState.SENT
        self.expire_in(delay)
        if state is CallState.KEPT or state is CallState.CLOSED:
            table.pop(self.id, None)
            return
        younger = list(takewhile(lambda id: id > self.id, reversed(table))) if was_kept else []
        table[self.id] = self
        for id in reversed(younger):  # the table is in order of age
            table[id] = table.pop(id)
        table.note(self)

    def expire_in(self, delay: int | None) -> None:
        clock = self.calls.progress.clock
        if self.timer is not None:
            self.timer.cancel()
        rank = (DEADLINE, self.id)
        self.timer = None if delay is None else clock.set(clock.now + delay, self._time_out, rank)

    def send(self) -> None:
        self.change(CallEvent.SEND, self.action.timeout)
        self.calls.recorder.record(CallRecord, self.id, self.action.name, self.args, self.source)
        self.calls.consequences.note_call(self.action, self.args, self.id)

    def ask_for_decision(self) -> None:
        self.change(CallEvent.ASK_APPROVAL, self.action.within)
        about, record = (self.id, self.action.name, self.args), self.calls.recorder.record
        deadline = None if self.deadline is None else self.deadline / SECOND
        if self.confirming:
            record(ConfirmRecord, *about)
        record(PendingRecord, *about, self.source, deadline)

    def reply(self, value: Value, error: str | None) -> None:
        self.calls.recorder.record(ResultRecord, self.id, self.action.name, self.args, value, error)
        if error is None and self.action.gives:
            self.calls.consequences.give(self.action, self.args, value)
        self._close(CallEvent.REPLY, value, error)

    def decide(self, decision: Decide) -> None:
        edited = decision.args is not None and decision.args != self.args
        self.args = self.args if decision.args is None else decision.args
        if self.confirming:
            self.confirmed, self.approved = True, self.approved and not edited
        else:
            self.approved, self.confirmed = True, self.confirmed and not edited
        word = "edited" if edited else "approved" if decision.approve else "rejected"
        self._decided(word, decision.why, decision.who, decision.when)
        if not decision.approve:
            why = f"rejected: {decision.why}" if decision.why else "rejected"
            self._close(CallEvent.REJECT, None, why)
        elif self.owner.suspended:
            self.change(CallEvent.KEEP)
        else:
            self._send_approved()

    def send_if_kept(self) -> None:
        if self.state is CallState.KEPT:
            self._send_approved()

    def _send_approved(self) -> None:
        gates, about = self.calls.gates, (self.action, self.args, self.source)
        try:
            gates.require(*about)
            waits = (self.action.confirmation and not self.confirmed) or (
                not self.approved and gates.needs_approval(*about)
            )
            if not waits:
                self.calls.reserve()
        except Fault as fault:
            self.reasons = fault.reasons if isinstance(fault, Refusal) else ()
            self._close(CallEvent.REFUSE, None, str(fault))
            return
        if waits:
            self.ask_for_decision()
        else:
            self.send()

    def cancel(self) -> None:
        self.change(CallEvent.CANCEL)
        self.calls.cancelled(self.id, self.action.name, self.args)

    def _time_out(self) -> None:
        if self.pending:
            self._decided("timeout", "", "", "")
        else:
            about = self.id, self.action.name, self.args
            self.calls.recorder.record(ResultRecord, *about, None, "timeout")
            self.calls.cancelled(*about)
        self._close(CallEvent.TIME_OUT, None, "timeout")

    def _decided(self, decision: str, why: str, who: str, when: str) -> None:
        about = self.id, self.action.name, self.args
        self.calls.recorder.record(DecideRecord, *about, decision, why, who, when)

    def _close(self, event: CallEvent, value: Value, error: str | None) -> None:
        self.change(event)
        self.owner.settle(value, error)

    def snapshot(self) -> Row:
        left = None if self.timer is None else self.timer.left
        state = self.id, self.action.name, self.args, self.source, _STORED[self.state], left
        return (*state, self.confirmed, self.approved) if self.action.confirmation else state


class Calls:
    """One member's. `open` and `cancelled` are the run's."""

    def __init__(
        self,
        gates: Gates,
        consequences: Consequences,
        budget: Budget,
        recorder: Recorder,
        open: Outstanding[Call],
        cancelled: dict[int, tuple[str, Row]],
    ) -> None:
        self.gates, self.recorder, self.progress = gates, recorder, recorder.progress
        self.consequences, self.open = consequences, open
        self._budget, self._cancelled = budget, cancelled

    def make(self, name: str, args: Row, source: str, owner: CallOwner) -> Call:
        """Raises a Fault if the call is refused; otherwise `owner` is settled later."""
        action = self.gates.actions[name]
        # A model's record has not had its ranges checked, unless it was admitted as an attempt.
        if owner.task is not None and any(
            param.type.narrowed or param.type.structured for param in action.params
        ):
            args = fit(name, action.params, args)
        self.gates.require(action, args, source)
        waits = self.gates.needs_approval(action, args, source) or action.confirmation
        if not waits:
            self.reserve()
        call = Call(self, self.progress.next_id(), action, args, source, owner)
        if waits:
            call.ask_for_decision()
        else:
            call.send()
        return call

    def reserve(self) -> None:
        # Once the run is ending only handlers call, and a spent budget must not stop a clean-up.
        if self._budget.left("calls") < 1 and self.progress.ending is None:
            reason = f"the budget of {self._budget.limits['calls']:,.0f} calls is spent"
            self.progress.halt(reason)
            raise Fault(reason)
        self._budget.spend("calls", 1)

    def cancelled(self, id: int, name: str, args: Row) -> None:
        """Tells the host to stop a call or an ask, and expects a late response."""
        self.recorder.record(CancelRecord, id, name, args)
        self._cancelled[id] = (self.recorder.qualified(name), args)
        if len(self._cancelled) > LATE_RESPONSES:
            del self._cancelled[next(iter(self._cancelled))]

    def restore(self, data: Any, owner: CallOwner) -> Call:
        id, name, args, source, stored, left, *decided = data
        call = Call(self, id, self.gates.actions[name], args, source, owner)
        call.confirmed, call.approved = decided or (False, stored == "kept")
        call.enter(_RESTORED[stored], left)
        return call


class CallWait(Waiting):
    """A task's wait for an action's result."""

    __slots__ = ("_resume", "call", "task")

    def __init__(self, task: Task, resume: Resume) -> None:
        self.task = task
        self._resume = resume
        self.call: Call

    @property
    def suspended(self) -> bool:
        return self.task.due == FROZEN

    def take_turn(self) -> None:
        self.call.send_if_kept()

    def settle(self, value: Value, error: str | None) -> None:
        self._resume(self.task, value, error)

    def cancel(self, task: Task) -> None:
        self.call.cancel()

    def snapshot(self) -> Row:
        return "call", self.call.snapshot()
