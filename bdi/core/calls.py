"""Calls of host actions, from the gates before them to their results.

    made -> refused
         -> pending -> rejected, timeout, refused
                    -> sent
                    -> kept -> refused, sent
         -> sent    -> result, failure, timeout

An approval is kept, and the call is not open, until a suspended plan takes its next turn.
An open call can also be cancelled; a response that comes after that is late.
"""

from __future__ import annotations

from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Protocol

from bdi.core.edition import edition
from bdi.protocol.inputs import Decide
from bdi.protocol.records import (
    CallRecord,
    CancelRecord,
    DecideRecord,
    PendingRecord,
    RefuseRecord,
    ResultRecord,
)
from lang.emit.fitting import fit
from lang.ir.agents import Action
from lang.values import SECOND, Fault, Row, Value, micros, show_term
from plans.clock import DEADLINE, Timer

if TYPE_CHECKING:
    from bdi.core.interpreter import Interpreter
    from bdi.core.refusals import Refusals

_UNMET = "what it requires does not hold"
_KEPT = "kept"  # in a snapshot, where another call says whether it is pending


class CallOwner(Protocol):
    @property
    def suspended(self) -> bool: ...
    def settle(self, value: Value, error: str | None) -> None: ...


class Call:
    __slots__ = (
        "action", "args", "calls", "id", "kept", "name", "owner", "pending", "source", "timer",
    )  # fmt: skip

    def __init__(
        self, calls: Calls, id: int, action: Action, args: Row, source: str, owner: CallOwner
    ):
        self.calls = calls
        self.id = id
        self.action = action
        self.name = calls.interpreter.qualified(action.name)
        self.args = args
        self.source = source
        self.owner = owner
        self.pending = self.kept = False
        self.timer: Timer | None = None
        calls.interpreter.run.calls[id] = self

    @property
    def deadline(self) -> int | None:
        return None if self.timer is None else self.timer.due

    def expire_in(self, delay: int | None) -> None:
        clock = self.calls.interpreter.run.clock
        if self.timer is not None:
            self.timer.cancel()
        rank = (DEADLINE, self.id)
        self.timer = None if delay is None else clock.set(clock.now + delay, self._time_out, rank)

    def reply(self, value: Value, error: str | None) -> None:
        self.calls.interpreter.record(
            ResultRecord, self.id, self.action.name, self.args, value, error
        )
        self._close()
        self.owner.settle(value, error)

    def decide(self, decision: Decide) -> None:
        edited = decision.args is not None and decision.args != self.args
        self.args = self.args if decision.args is None else decision.args
        word = "edited" if edited else "approved" if decision.approve else "rejected"
        self._decided(word, decision.why, decision.who, decision.when)
        if not decision.approve:
            self._close()
            self.owner.settle(None, f"rejected: {decision.why}" if decision.why else "rejected")
        elif self.owner.suspended:
            self.keep()
        else:
            self._send_approved()

    def keep(self) -> None:
        self._close()
        self.pending, self.kept = False, True

    def send_if_kept(self) -> None:
        if self.kept:
            self.kept = False
            calls = self.calls.interpreter.run.calls
            younger = list(takewhile(lambda id: id > self.id, reversed(calls)))
            calls[self.id] = self
            for id in reversed(younger):  # the table is in order of age
                calls[id] = calls.pop(id)
            self._send_approved()

    def _send_approved(self) -> None:
        try:
            self.calls.require(self.action, self.args, self.source)
            self.calls.send(self)
        except Fault as fault:
            self._close()
            self.owner.settle(None, str(fault))

    def cancel(self) -> None:
        if not self.kept:
            self._close()
        self.calls.cancelled(self.id, self.action.name, self.args)

    def _time_out(self) -> None:
        if self.pending:
            self._decided("timeout", "", "", "")
        else:
            self.calls.interpreter.record(
                ResultRecord, self.id, self.action.name, self.args, None, "timeout"
            )
            self.calls.cancelled(self.id, self.action.name, self.args)
        self._close()
        self.owner.settle(None, "timeout")

    def _decided(self, decision: str, why: str, who: str, when: str) -> None:
        self.calls.interpreter.record(
            DecideRecord, self.id, self.action.name, self.args, decision, why, who, when
        )

    def _close(self) -> None:
        self.expire_in(None)
        del self.calls.interpreter.run.calls[self.id]

    def snapshot(self) -> Row:
        left = None if self.timer is None else self.timer.left
        pending = _KEPT if self.kept else self.pending
        return self.id, self.action.name, self.args, self.source, pending, left


class Calls:
    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        functions = interpreter.compiled.gate_module.link(interpreter.engine.link_query)
        self._gates = {key: functions[name] for key, name in interpreter.compiled.gates.items()}

    def make(self, name: str, args: Row, source: str, owner: CallOwner) -> Call:
        """Raises a Fault if the call is refused; otherwise `owner` is settled later."""
        interpreter, action = self.interpreter, self.interpreter.agent.actions[name]
        if any(param.type.narrowed for param in action.params):
            args = fit(name, action.params, args)
        self.require(action, args, source)
        needs_approval = action.approval is not None and self._holds(name, "approval", args)
        if not needs_approval:
            self._reserve()
        call = Call(self, interpreter.run.next_id(), action, args, source, owner)
        if needs_approval:
            call.pending = True
            interpreter.run.calls.note(call)
            call.expire_in(_delay(action.within))
            deadline = None if call.deadline is None else call.deadline / SECOND
            interpreter.record(PendingRecord, call.id, name, args, source, deadline)
        else:
            self._dispatch(call)
        return call

    def require(self, action: Action, args: Row, source: str) -> None:
        if action.requires is not None and not self._holds(action.name, "requires", args):
            what = f"call {show_term(action.name, args)}"
            explained = edition(self.interpreter.run.limits) >= 2
            why = self._refusals.explain(action.name, args) if explained else _UNMET
            self.interpreter.record(RefuseRecord, what, source, why)
            # Plans compare the reason with "refused", so only a model is told more.
            told = explained and source.startswith("model:")
            raise Fault(f"refused: {why}" if told else "refused")

    @cached_property
    def _refusals(self) -> Refusals:
        from bdi.core.refusals import Refusals

        return Refusals(self.interpreter)

    def send(self, call: Call) -> None:
        self._reserve()
        self._dispatch(call)

    def _reserve(self) -> None:
        budget, run = self.interpreter.budget, self.interpreter.run
        # Once the run is ending only handlers call, and a spent budget must not stop a clean-up.
        if budget.left("calls") < 1 and run.ending is None:
            reason = f"the budget of {budget.limits['calls']:,.0f} calls is spent"
            run.halt(reason)
            raise Fault(reason)
        budget.spend("calls", 1)

    def _dispatch(self, call: Call) -> None:
        call.pending = False
        self.interpreter.run.calls.note(call)
        call.expire_in(_delay(call.action.timeout))
        self.interpreter.record(CallRecord, call.id, call.action.name, call.args, call.source)

    def _holds(self, action: str, which: str, args: Row) -> bool:
        self.interpreter.settle()
        return bool(self._gates[action, which](*args))

    def cancelled(self, id: int, name: str, args: Row) -> None:
        """Tells the host to stop a call or an ask, and expects a late response."""
        self.interpreter.record(CancelRecord, id, name, args)
        self.interpreter.run.expect_late(id, self.interpreter.qualified(name), args)

    def restore(self, data: Any, owner: CallOwner) -> Call:
        id, name, args, source, pending, left = data
        call = Call(self, id, self.interpreter.agent.actions[name], args, source, owner)
        if pending == _KEPT:
            call.keep()
        else:
            call.pending = pending
            call.expire_in(left)
        return call


def _delay(seconds: float | None) -> int | None:
    return None if seconds is None else micros(seconds)
