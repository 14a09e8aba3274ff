"""What became of a call that was offered from outside."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, cast

from msgspec import Struct

from bdi.core import Run
from bdi.protocol.gate_records import AttemptRecord, OutcomeRecord
from bdi.protocol.inputs import InputError
from bdi.protocol.record import Record
from bdi.protocol.records import CallRecord, PendingRecord
from lang.values import to_python

Status = Literal["done", "refused", "pending", "failed"]
Awaited = Literal["confirmation", "approval", "result", "unpause"]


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


def outcome_in(run: Run, records: Sequence[Record]) -> Outcome:
    """Of the last attempt among the records, as it stands now."""
    start = max((i for i, r in enumerate(records) if type(r) is AttemptRecord), default=None)
    for record in () if start is None else records[start:]:
        if type(record) is OutcomeRecord:
            return final_outcome(record)
        if isinstance(record, (CallRecord, PendingRecord)):
            return outcome_by_id(run, record.id)
    return Outcome("refused", reasons=["the run has ended"])  # a timer ended it first
