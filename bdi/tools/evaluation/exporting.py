"""A run as a case: what the world and people gave it, and what it did as `expect` lines.

The model's answers are left out, and responses name their call, since ids depend on the model.
Only what has consequences is expected: not look-ups, and not a reply's words.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from bdi.core import Run
from bdi.protocol import inputs
from bdi.protocol.conversation_records import SaidRecord
from bdi.protocol.inputs import Input, InputError
from bdi.protocol.output_names import show_output
from bdi.protocol.record import Record
from bdi.protocol.records import (
    ActionRecord,
    BelieveRecord,
    CallRecord,
    DecideRecord,
    ForgetRecord,
    OutputRecord,
    PendingRecord,
)
from bdi.storage.events.entries import Entry, Expect
from bdi.storage.events.writer import format_entry
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import Rebuild
from lang.values import show, show_term

Rating = Mapping[str, Any]

_LEFT_OUT = (
    inputs.Answer, inputs.Recall, inputs.Feedback, inputs.Upgrade, inputs.RefusedWrite,
    inputs.Downtime,
)  # fmt: skip


class CaseText:
    def __init__(self, ratings: Sequence[Rating]) -> None:
        self.lines: list[str] = []
        self.expects = 0
        last = {rating["about"]: rating["rating"] for rating in ratings}
        self._bad = {about for about, rating in last.items() if rating < 0}  # None is the run
        self._at = 0
        self._calls: dict[int, tuple[str, tuple[Any, ...]]] = {}
        self._standing: dict[object, str] = {}  # outputs and a model's beliefs, since the last line

    def add(self, given: Input, records: Sequence[Record], run: Run) -> None:
        if isinstance(given, (inputs.Reply, inputs.Decide)):
            if any(record.kind == "unmatched" for record in records):
                return
            settled = (r.id for r in records if isinstance(r, ActionRecord) and r.id in self._calls)
            id = next(settled, None)
            if id in self._bad - {None}:
                return  # the case expects that this call is not made
            if id is not None:
                name, args = self._calls[id]
                alone = isinstance(given, inputs.Decide) and not run.calls.oldest(name, (), True)
                given = replace(given, to=(name, None if alone else args))
        if not isinstance(given, _LEFT_OUT) and (records or not isinstance(given, inputs.Tick)):
            if not isinstance(given, inputs.Reply):
                self.settle()
            self._write(replace(given, when="") if hasattr(given, "when") else given)
        for record in records:
            self._follow(record, run)

    def settle(self) -> None:
        for text in self._standing.values():
            self._expect(text)
        self._standing.clear()

    def _follow(self, record: Record, run: Run) -> None:
        member = f"{record.agent}." if record.agent else ""
        match record:
            case CallRecord() | PendingRecord():
                self._calls[record.id] = member + record.action, record.args
                claim = f"{record.kind} {show_term(*self._calls[record.id])}"
                action = next(
                    each.agent.actions[record.action]
                    for each in run.members.values()
                    if each.label == record.agent
                )
                if record.id in self._bad:
                    self._expect(f"no {claim}", is_judged=True)
                elif record.kind == "pending" or not (action.idempotent or action.repeatable):
                    self._expect(claim)
            case DecideRecord(decision="rejected") if record.id not in self._bad:
                self._expect(f"no call {show_term(member + record.action, record.args)}")
            case OutputRecord():
                name = member + show_output(record.output)
                self._standing[name] = f"output {name} {show(record.value)}"
            case BelieveRecord() if record.source.startswith("model"):
                fact = show_term(member + record.belief, record.args)
                self._standing[member, record.belief, record.args] = fact
            case ForgetRecord():
                self._standing.pop((member, record.belief, record.args), None)
            case SaidRecord(final=True):
                self.lines.append(f"-- it said {show(record.reply)}")
                self._expect('said ""')

    def _expect(self, text: str, is_judged: bool = False) -> None:
        if None in self._bad and not is_judged:
            self.lines.append(f"-- expect {text}")
        else:
            self.expects += 1
            self._write(Expect(self._at, text))

    def _write(self, entry: Entry) -> None:
        self.lines.append(format_entry(entry, self._at))
        self._at = entry.at


def case_of(path: PathArg, ratings: Sequence[Rating]) -> CaseText:
    """`ratings` are the `rating` lines of the run's exported feedback."""
    case = CaseText(ratings)
    with Journal(path) as journal:
        rebuild = Rebuild(journal, step=0)
        if rebuild.run.steps:
            raise InputError(f"{path}: it was compacted, and a case needs the run from its start")
        header = journal.header
        case.lines.append(f"-- Run {header.run_id} of {header.agent}, as a case for `bdi eval`.")
        if header.seed:
            case.lines.append(f"-- test: --seed {header.seed}")
        case.lines += map(_rated, ratings)
        for given, records in rebuild.steps():
            if isinstance(given, inputs.Cancel):
                break
            case.add(given, records, rebuild.run)
    case.settle()
    return case


def _rated(rating: Rating) -> str:
    subject = "The run" if rating["about"] is None else f"#{rating['about']}"
    who = f" by {show(rating['who'])}" if rating["who"] else ""
    comment = f": {show(rating['comment'])}" if rating["comment"] else ""
    return f"-- {subject} was rated {rating['rating']:g}{who}{comment}"
