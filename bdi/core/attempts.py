"""Calls that are offered from outside. They pass the same gates as any other, with no plan."""

from __future__ import annotations

from typing import Any

from bdi.core.calls import Call, Calls
from bdi.core.gates import Refusal
from bdi.core.recorder import Recorder
from bdi.protocol.gate_records import AttemptRecord, OutcomeRecord
from bdi.protocol.records import RefuseRecord
from lang.values import Fault, Row, Value, show_term

SOURCE = "model:attempt"
KEPT_OUTCOMES = 1_000


def refuse_attempt(recorder: Recorder, name: str, args: Row, why: str) -> None:
    """For one that does not get as far as the gates."""
    recorder.record(AttemptRecord, name, args)
    recorder.record(RefuseRecord, f"call {show_term(name, args)}", SOURCE, why)
    recorder.record(OutcomeRecord, None, name, args, "refused", None, (why,))


class OpenAttempt:
    """The owner of an attempt's call."""

    task = None

    def __init__(self, attempts: Attempts) -> None:
        self._attempts = attempts
        self.call: Call

    @property
    def suspended(self) -> bool:
        return self._attempts.recorder.progress.paused is not None

    def settle(self, value: Value, error: str | None) -> None:
        call = self.call
        if error is None:
            self._attempts.close(call, "done", value, ())
        elif call.was_sent:
            self._attempts.close(call, "failed", None, (error,))
        else:
            self._attempts.close(call, "refused", None, call.reasons or (error,))


class Attempts:
    """One member's. `outcomes` are the run's latest, by id; no snapshot holds them."""

    def __init__(self, calls: Calls, outcomes: dict[int, OutcomeRecord]) -> None:
        self.recorder = calls.recorder
        self._calls, self._outcomes = calls, outcomes
        self._open: dict[int, Call] = {}

    def make(self, name: str, args: Row) -> None:
        recorder, progress = self.recorder, self.recorder.progress
        if progress.ending or progress.halted or progress.paused:
            state = "ending" if progress.ending or progress.halted else "paused"
            refuse_attempt(recorder, name, args, f"the run is {state}")
            return
        recorder.record(AttemptRecord, name, args)
        owner = OpenAttempt(self)
        try:
            owner.call = self._calls.make(name, args, SOURCE, owner)
        except Fault as fault:
            reasons = fault.reasons if isinstance(fault, Refusal) else (str(fault),)
            recorder.record(OutcomeRecord, None, name, args, "refused", None, reasons)
        else:
            self._open[owner.call.id] = owner.call

    def close(self, call: Call, status: str, value: Value, reasons: tuple[str, ...]) -> None:
        del self._open[call.id]
        recorder, outcomes = self.recorder, self._outcomes
        now, cycle = recorder.progress.clock.now, recorder.progress.cycle
        parts = call.id, call.action.name, call.args, status, value, reasons
        outcomes[call.id] = OutcomeRecord(now, cycle, recorder.label, *parts)
        recorder.log(outcomes[call.id])
        if len(outcomes) > KEPT_OUTCOMES:
            del outcomes[next(iter(outcomes))]

    def send_kept(self) -> None:
        """Makes the calls that were approved during a pause."""
        for call in list(self._open.values()):
            call.send_if_kept()

    def cancel_all(self, because: str) -> None:
        for call in list(self._open.values()):
            call.cancel()
            status = "failed" if call.was_sent else "refused"
            self.close(call, status, None, (f"cancelled: {because}",))

    def __contains__(self, id: int) -> bool:
        return id in self._open

    def clear(self) -> None:
        self._open.clear()

    def snapshot(self) -> Row:
        return tuple(call.snapshot() for call in self._open.values())

    def restore(self, data: Any) -> None:
        for each in data:
            owner = OpenAttempt(self)
            owner.call = self._calls.restore(each, owner)
            self._open[owner.call.id] = owner.call
