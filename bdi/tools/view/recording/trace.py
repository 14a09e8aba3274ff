"""The trace as the page lists it, and the model's records gathered by the `ask` they belong to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bdi.core import Run
from bdi.protocol.model_records import AskRecord, PromptRecord
from bdi.protocol.record import Record
from bdi.protocol.records import BelieveRecord, CancelRecord, ForgetRecord, IntentionRecord
from bdi.tools.view.recording.goals import ABOUT_A_PLAN
from bdi.tools.view.recording.proofs import Proof, Proofs
from bdi.tools.view.recording.tracks import differences
from lang.types import FLOAT, INT
from lang.values import show_term

_FIELDS = ("kind", "agent", "text", "note", "proof", "plan", "exchange")
_NOTES = ("because", "reason", "source", "who", "comment")


class Trace:
    def __init__(self, run: Run, proofs: Proofs) -> None:
        self.exchanges: list[dict[str, Any]] = []
        self._proofs = proofs
        self._frames: list[int] = []
        self._rows: list[tuple[Any, ...]] = []
        self._proved: dict[int, int] = {}  # by the identity of a record of this cycle
        self._exchange_of: dict[int, int] = {}  # by the id of a request
        self.follow(run)
        proofs.explainer.watch_all(self._commanded)

    def follow(self, run: Run) -> None:
        """At the start, and after each upgrade."""
        self._members = {member.label: member for member in run.members.values()}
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
        if self._proofs.afford(subject):
            self._proved[id(record)], _ = self._proofs.keep(
                subject, self._members[record.agent], explain
            )

    def add(self, record: Record, frame: int) -> None:
        kind, agent = record.kind, record.agent
        if isinstance(record, (BelieveRecord, ForgetRecord)) and self._is_reading(record):
            return
        text, fields = record.text, record.fields
        notes = dict.fromkeys([*(fields.get(name) for name in _NOTES), *fields.get("notes", ())])
        note = " · ".join(each for each in notes if each and f"({each})" not in text)
        plan = record.id if isinstance(record, IntentionRecord) and kind in ABOUT_A_PLAN else None
        proof = self._proved.pop(id(record), None)
        self._frames.append(frame)
        self._rows.append((kind, agent, text, note, proof, plan, self._file(record, frame)))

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
            self._exchange_of[first] = len(self.exchanges)
            title = show_term(record.prompt, record.args)
            self.exchanges.append({"agent": record.agent, "title": title, "entries": []})
        number = self._exchange_of[record.id] = self._exchange_of[first]
        entry = record.fields | {"kind": record.kind, "frame": frame, "text": record.text}
        self.exchanges[number]["entries"].append(entry)
        return number

    def result(self) -> dict[str, list[Any]]:
        columns = {name: [row[i] for row in self._rows] for i, name in enumerate(_FIELDS)}
        return {"frame": differences(self._frames), **columns}
