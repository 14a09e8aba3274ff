"""The trace as the page lists it, and the model's records gathered by the `ask` they belong to."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any

from bdi.core import Run
from bdi.protocol.model_records import AskRecord, PromptRecord
from bdi.protocol.record import Record
from bdi.protocol.records import BelieveRecord, CancelRecord, ForgetRecord, IntentionRecord
from bdi.tools.view.recording.goals import ABOUT_A_PLAN
from bdi.tools.view.recording.proofs import Made, Proof, Proofs, WriteCause
from bdi.tools.view.recording.tracks import differences
from lang.types import FLOAT, INT
from lang.values import show_term

_FIELDS = ("kind", "agent", "text", "note", "proof", "plan", "exchange", "parts")
_NOTES = ("because", "reason", "source", "comment")
# The kinds whose parts the page reads: for approvals and messages, and for a conversation.
_WITH_PARTS = frozenset({"pending", "confirm", "decide", "cancel", "tell", "pause", "ending"})
_OF_A_CHAT = frozenset(
    {"heard", "hangup", "said", "requested", "call", "refuse", "result", "observation", "ask",
     "verdict", "correction", "checklist"}
)  # fmt: skip
_OPEN_EXCHANGES = 10_000


class Trace:
    def __init__(self, run: Run, proofs: Proofs) -> None:
        self._exchanges: dict[int, dict[str, Any]] = {}  # the new entries, by number
        self._numbers = count()
        self._proofs = proofs
        self._frames: list[int] = []
        self._rows: list[tuple[Any, ...]] = []
        self._proved: dict[int, Made | None] = {}  # by the identity of a record of this cycle
        self._causes: dict[int, tuple[Record, WriteCause]] = {}  # held, so no other has its id
        self._exchange_of: dict[int, int] = {}  # by the id of a request
        self.follow(run)
        proofs.explainer.watch_all(self._commanded)
        proofs.explainer.watch_writes(proofs.offer, self._written)

    def follow(self, run: Run) -> None:
        """At the start, and after each upgrade."""
        self._members = {member.label: member for member in run.members.values()}
        prompts = (each for m in run.members.values() for each in m.agent.prompts.values())
        converses = any(prompt.conversation for prompt in prompts)
        self._with_parts = _WITH_PARTS | _OF_A_CHAT if converses else _WITH_PARTS
        self._gauges = {
            (member.label, name)
            for member in run.members.values()
            for name, relation in member.agent.relations.items()
            if any(c.latest and c.type.base in (INT, FLOAT) for c in relation.columns)
        }

    def _commanded(self, record: Record, explain: Callable[[], Proof]) -> None:
        fields = record.fields
        subject = (
            record.kind,
            record.agent,
            fields.get("goal") or fields.get("action"),
            fields.get("reason"),
        )
        self._proved[id(record)] = self._proofs.offer(self._members[record.agent], subject, explain)

    def _written(self, record: Record, cause: WriteCause) -> None:
        self._causes[id(record)] = record, cause

    def add(self, record: Record, frame: int) -> None:
        kind, agent = record.kind, record.agent
        if isinstance(record, (BelieveRecord, ForgetRecord)) and self._is_reading(record):
            return
        text, fields = record.text, record.fields
        plan = record.id if isinstance(record, IntentionRecord) and kind in ABOUT_A_PLAN else None
        proof = self._proved.pop(id(record), None)
        notes = [*(fields.get(name) for name in _NOTES), *fields.get("notes", ())]
        notes += [f"by {fields['who']}"] if fields.get("who") else []
        if id(record) in self._causes:
            _, cause = self._causes.pop(id(record))
            plan, proof = cause.plan.id if cause.plan else None, proof or cause.grounds
            notes.append(cause.because)
        note = " · ".join(each for each in dict.fromkeys(notes) if each and f"({each})" not in text)
        parts = (
            {"prompt": fields["prompt"], "schema": bool(fields["schema"])}
            if kind == "ask"
            else fields
        )
        self._frames.append(frame)
        self._rows.append(
            (
                *(kind, agent, text, note, self._proofs.keep(proof), plan),
                *(self._file(record, frame), parts if kind in self._with_parts else None),
            )
        )

    def _is_reading(self, record: BelieveRecord | ForgetRecord) -> bool:
        """A sensor's new number. The plots show these, and they would drown the list."""
        is_new = isinstance(record, BelieveRecord) or record.because == "replaced"
        is_gauge = (record.agent, record.belief) in self._gauges
        return is_new and is_gauge and record.source.startswith("sensor")

    def _file(self, record: Record, frame: int) -> int | None:
        """Adds a record about a request to its exchange, and gives that one's number."""
        if not isinstance(record, (PromptRecord, CancelRecord)):
            return None
        first = record.first if isinstance(record, AskRecord) else record.id
        if first not in self._exchange_of:
            if isinstance(record, CancelRecord):
                return None
            self._exchange_of[first] = next(self._numbers)
        number = self._exchange_of[record.id] = self._exchange_of.pop(first)
        self._exchange_of[first] = number  # which makes it the youngest again
        while len(self._exchange_of) > _OPEN_EXCHANGES:
            del self._exchange_of[next(iter(self._exchange_of))]
        if number not in self._exchanges:
            name = record.name if isinstance(record, CancelRecord) else record.prompt
            title = show_term(name, record.args)
            about = {"number": number, "agent": record.agent, "title": title}
            self._exchanges[number] = about | {"entries": []}
        entry = record.fields | {"kind": record.kind, "frame": frame, "text": record.text}
        self._exchanges[number]["entries"].append(entry)
        return number

    def take(self) -> dict[str, Any]:
        columns = {name: [row[i] for row in self._rows] for i, name in enumerate(_FIELDS)}
        trace, exchanges = {"frame": differences(self._frames), **columns}, self._exchanges
        self._frames, self._rows, self._exchanges = [], [], {}
        self._proved.clear()  # of records that an interlock has withheld
        self._causes.clear()
        return {"trace": trace, "exchanges": list(exchanges.values())}
