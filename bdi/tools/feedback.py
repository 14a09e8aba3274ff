"""How a run went, as lines to evaluate or train on: people's ratings and what it shows itself."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from bdi.core import Run, spent_by
from bdi.protocol.inputs import Feedback, InputError
from bdi.protocol.model_records import VerdictRecord
from bdi.protocol.record import Record
from bdi.protocol.records import DecideRecord, EndingRecord, PendingRecord, ResultRecord
from bdi.storage.journal import steering
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import Rebuild
from lang.values import SECOND, to_python

VERSION = 1

_BUDGET_SPENT = re.compile(r"the budget .* spent")
_DECISIONS = {
    "approved": "approval",
    "edited": "edit",
    "rejected": "rejection",
    "timeout": "timeout",
}


def export_feedback(path: PathArg, tenant: str | None = None) -> Iterator[dict[str, Any]]:
    """One JSON-ready object for each signal, and last one for the budget."""
    with Journal(path) as journal:
        journal.verify()
        header = journal.header
        tag = {
            "version": VERSION,
            "run": header.run_id,
            "parent": header.parent,
            "tenant": (header.tenant if tenant is None else tenant) or None,
            "program": header.agent,
        }
        for signal in _signals(journal):
            yield msgspec.to_builtins(tag | signal, enc_hook=to_python)


def _signals(journal: Journal) -> Iterator[dict[str, Any]]:
    rebuild = Rebuild(journal, step=0)
    run = rebuild.run
    proposed = {call.id: call.args for call in run.calls.values()}
    kept = True
    for _, records in rebuild.steps():
        for record in records:
            if isinstance(record, (VerdictRecord, EndingRecord)) and _BUDGET_SPENT.match(
                record.because
            ):
                kept = False
            if isinstance(record, PendingRecord):
                proposed[record.id] = record.args
            elif isinstance(record, DecideRecord):
                asked = proposed.pop(record.id, None)
                yield _line(_DECISIONS[record.decision], record) | {"proposed": asked}
            elif isinstance(record, ResultRecord) and record.error is not None:
                yield _line("failed_call", record)
            elif record.kind == "verdict":
                yield _line("verdict", record)
            elif record.kind == "feedback":
                yield _line("rating", record)
    yield from _queued_ratings(journal, run)
    yield _budget(run, kept)


def _queued_ratings(journal: Journal, run: Run) -> Iterator[dict[str, Any]]:
    for _, body in journal.mail:
        with suppress(InputError):
            if isinstance(given := steering.opened(body), Feedback):
                for record in run.step(steering.addressed(run, given, run.now)):
                    if record.kind == "feedback":
                        yield _line("rating", record)


def _line(signal: str, record: Record) -> dict[str, Any]:
    return {"signal": signal} | record.as_dict()


def _budget(run: Run, kept: bool) -> dict[str, Any]:
    return {
        "signal": "budget",
        "kind": "budget",
        "at": run.now / SECOND,
        "kept": kept,
        "spent": spent_by(run),
        "status": run.status,
    }
