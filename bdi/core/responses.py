"""Applies the inputs that are not readings: responses, a cancel, credit and feedback."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bdi.core.outstanding import Outstanding
from bdi.protocol.inputs import (
    Answer,
    Cancel,
    Credit,
    Decide,
    Feedback,
    Input,
    Recall,
    Reply,
    Target,
)
from bdi.protocol.records import FeedbackRecord, LateRecord, UnmatchedRecord
from lang.values import Row, show_term

if TYPE_CHECKING:
    from bdi.core.run import Run

Response = Reply | Decide | Answer | Recall


def apply(run: Run, given: Input) -> None:
    if isinstance(given, Cancel):
        run.end(given.reason, given.fault, given.who, given.when)
        return
    assert isinstance(given, Response)
    id = open_target(run, given)
    if id is None:
        _ignore(run, given)
    elif isinstance(given, Reply):
        run.calls[id].reply(given.value, given.error)
    elif isinstance(given, Decide):
        run.calls[id].decide(given)
    else:
        run.asks[id].receive(given)


def take_note(run: Run, given: Credit | Feedback) -> None:
    """These start no cycle and do not move the clock."""
    if isinstance(given, Feedback):
        run.record(FeedbackRecord, given.rating, given.comment, given.who, given.when, given.about)
        return
    for name, (average, count) in given.plans.items():
        run.interpreter_of(name).learning.set_credit(name.rpartition(".")[2], average, count)


def has_no_target(run: Run, given: Input) -> bool:
    return isinstance(given, Response) and open_target(run, given) is None


def open_target(run: Run, given: Response) -> int | None:
    table: Outstanding[Any] = run.calls if isinstance(given, (Reply, Decide)) else run.asks
    pending = isinstance(given, Decide)
    if isinstance(given.to, int):
        found = table.get(given.to)
    else:
        found = table.oldest(given.to[0], given.to[1] or (), pending)
    return found.id if found is not None and found.pending == pending else None


def _oldest(to: Target, candidates: Iterable[tuple[int, str, Row]]) -> int | None:
    """The candidates come in order of age."""

    def meant(id: int, name: str, args: Row) -> bool:
        if isinstance(to, int):
            return id == to
        return name == to[0] and all(
            a is None or a == b for a, b in zip(to[1] or (), args, strict=False)
        )

    return next((candidate[0] for candidate in candidates if meant(*candidate)), None)


def _ignore(run: Run, given: Response) -> None:
    id = _oldest(given.to, ((id, *call) for id, call in sorted(run.cancelled.items())))
    if id is None and not isinstance(given.to, int):
        state = "is waiting for a decision" if isinstance(given, Decide) else "is open"
        what = "call" if isinstance(given, (Reply, Decide)) else "ask"
        run.record(
            UnmatchedRecord, f"no {what} of {show_term(given.to[0], given.to[1] or ())} {state}"
        )
        return
    name = run.cancelled.pop(id)[0] if id else ""
    value = given.value if isinstance(given, Reply) else getattr(given, "text", None)
    run.record(LateRecord, id or given.to, name, value, getattr(given, "error", None) or None)
