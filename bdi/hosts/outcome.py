"""What became of a call that was offered from outside."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, cast

from msgspec import Struct

from bdi.core import CallView, Run
from bdi.protocol.gate_records import AttemptRecord, OutcomeRecord
from bdi.protocol.inputs import InputError
from bdi.protocol.record import Record
from bdi.protocol.records import ActionRecord, CallRecord, PendingRecord
from lang.values import show, to_python

Status = Literal["done", "refused", "pending", "failed"]
Awaited = Literal["confirmation", "approval", "result", "unpause"]

_AWAITED: dict[str, Awaited] = {
    "pending": "approval",
    "confirm": "confirmation",
    "decide": "unpause",
    "call": "result",
}


class Outcome(Struct, frozen=True):
    """A `refused` call was never made; a `failed` one was. Both have `reasons`.

    A `pending` one `awaits` something. A call that is refused at once has no `id`.
    """

    status: Status
    result: Any = None
    reasons: list[str] = []
    id: int | None = None
    awaits: Awaited | None = None


def final_outcome(record: OutcomeRecord) -> Outcome:
    status = cast(Status, record.status)
    return Outcome(status, to_python(record.value), list(record.reasons), record.id)


def outcome_by_id(run: Run, id: int) -> Outcome:
    if (record := run.outcomes.get(id)) is not None:
        return final_outcome(record)
    if (call := run.calls.get(id)) is not None:
        decision: Awaited = "confirmation" if call.confirming else "approval"
        return Outcome("pending", id=id, awaits=decision if call.pending else "result")
    if run.is_attempting(id):
        return Outcome("pending", id=id, awaits="unpause")
    raise InputError(f"no open or recent attempt has the id {id!r:.40}")


def after_record(record: Record, id: int, before: Outcome | None) -> Outcome | None:
    """How the record leaves that attempt."""
    if isinstance(record, PendingRecord) and before and before.awaits == "confirmation":
        return before
    if isinstance(record, OutcomeRecord):
        return final_outcome(record) if record.id == id else before
    if isinstance(record, ActionRecord) and record.id == id and record.kind in _AWAITED:
        return Outcome("pending", id=id, awaits=_AWAITED[record.kind])
    return before


def first_outcome(records: Sequence[Record]) -> Outcome:
    """What the gate said at once to the last attempt among the records."""
    start = max((i for i, r in enumerate(records) if type(r) is AttemptRecord), default=None)
    for record in () if start is None else records[start:]:
        if isinstance(record, OutcomeRecord):
            return final_outcome(record)
        if isinstance(record, (CallRecord, PendingRecord)):
            return Outcome("pending", id=record.id)
    return Outcome("refused", reasons=["the run has ended"])  # a timer ended it first


def outcome_in(run: Run, records: Sequence[Record]) -> Outcome:
    """Of the last attempt among the records, as it stands now."""
    first = first_outcome(records)
    return first if first.id is None else outcome_by_id(run, first.id)


def outcome_text(name: str, outcome: Outcome) -> str:
    """What a model is told of a call that is not done."""
    verb = "was refused" if outcome.status == "refused" else "failed"
    return f"{name[:80]} {verb}: {'; '.join(outcome.reasons) or 'the run has stopped'}"


def call_text(call: CallView) -> str:
    """What a person is asked about: every argument, by name and in full."""
    pairs = zip(call.action.params, call.args, strict=True)
    return f"{call.name}({', '.join(f'{param.name} = {show(arg)}' for param, arg in pairs)})"
