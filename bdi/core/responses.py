"""Applies the inputs that are not readings: responses, credit and feedback."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bdi.core.members import Members
from bdi.core.outstanding import Outstanding
from bdi.core.recorder import Recorder
from bdi.core.shared import Shared
from bdi.protocol.inputs import (
    Answer,
    BindOutputs,
    Decide,
    Feedback,
    Input,
    Note,
    Recall,
    Reply,
    Target,
)
from bdi.protocol.records import FeedbackRecord, LateRecord, UnmatchedRecord
from lang.values import Row, show_term

Response = Reply | Decide | Answer | Recall


def respond(shared: Shared, given: Input) -> None:
    assert isinstance(given, Response)
    id = target_of(shared, given)
    if id is None:
        _ignore(shared, given)
    elif isinstance(given, Reply):
        shared.calls[id].reply(given.value, given.error)
    elif isinstance(given, Decide):
        shared.calls[id].decide(given)
    else:
        shared.asks[id].receive(given)


def take_note(members: Members, recorder: Recorder, given: Note) -> None:
    """These start no cycle and do not move the clock."""
    if isinstance(given, Feedback):
        recorder.record(
            FeedbackRecord, given.rating, given.comment, given.who, given.when, given.about
        )
        return
    if isinstance(given, BindOutputs):
        members.outputs.bind(given.outputs)
        return
    for name, (average, count) in given.plans.items():
        members.owner_of(name).set_credit(name.rpartition(".")[2], average, count)


def has_no_target(shared: Shared, given: Input) -> bool:
    return isinstance(given, Response) and target_of(shared, given) is None


def target_of(shared: Shared, given: Response) -> int | None:
    table: Outstanding[Any] = shared.calls if isinstance(given, (Reply, Decide)) else shared.asks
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


def _ignore(shared: Shared, given: Response) -> None:
    id = _oldest(given.to, ((id, *call) for id, call in sorted(shared.cancelled.items())))
    if id is None and not isinstance(given.to, int):
        state = "is waiting for a decision" if isinstance(given, Decide) else "is open"
        what = "call" if isinstance(given, (Reply, Decide)) else "ask"
        shared.recorder.record(
            UnmatchedRecord, f"no {what} of {show_term(given.to[0], given.to[1] or ())} {state}"
        )
        return
    name = shared.cancelled.pop(id)[0] if id else ""
    value = given.value if isinstance(given, Reply) else getattr(given, "text", None)
    shared.recorder.record(
        LateRecord, id or given.to, name, value, getattr(given, "error", None) or None
    )
