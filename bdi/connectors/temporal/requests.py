"""Taking a server's request: all of its inputs or none, and only once. This is workflow code."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from bdi.connectors.temporal.messages import InputBatch, RequestOutcome, clipped
from bdi.connectors.temporal.workflow_state import WorkflowState
from bdi.hosts.serving.backend import NoSuchItem, OutOfDate, Overloaded, Submission
from bdi.hosts.serving.submitting import KEY_REUSED, feed_all
from bdi.protocol.inputs import Input, InputError
from bdi.storage.journal.shared.layout import PendingCall

KEYS_KEPT = 1_000  # they are carried through each turnover
REFUSALS: dict[str, type[InputError]] = {
    "missing": NoSuchItem,
    "stale": OutOfDate,
    "full": Overloaded,
}
NOT_PERMITTED = "the call no longer waits for that decision"


def earlier_outcome(run_state: WorkflowState, batch: InputBatch) -> RequestOutcome | None:
    assert batch.request is not None
    if (first := run_state.answers.get(batch.request.key)) is None:
        return None
    digest, taken, preceding, last = first
    if digest != batch.request.digest:
        return RequestOutcome(refusal=KEY_REUSED)
    return RequestOutcome(taken, preceding, last, repeated=True)


def take_request(
    run_state: WorkflowState, batch: InputBatch, at: int, feed: Callable[[Input], object]
) -> RequestOutcome:
    request, preceding = batch.request, run_state.records
    assert request is not None

    def permit(call: PendingCall) -> None:
        if (call.id, call.needs) != request.permitted:
            raise OutOfDate(NOT_PERMITTED)

    submission = Submission(cast("list[Input]", batch.entries), batch.lines, permit=permit)
    try:
        taken = feed_all(run_state.run, submission, at, feed)
    except InputError as error:
        kind = next((name for name, each in REFUSALS.items() if type(error) is each), "")
        return RequestOutcome(refusal=clipped(str(error)), kind=kind)
    if request.key:
        answers = run_state.answers
        answers[request.key] = request.digest, taken, preceding, run_state.records
        if len(answers) > KEYS_KEPT:
            del answers[next(iter(answers))]
    return RequestOutcome(taken, preceding, run_state.records)
