"""One agent's dealings with the world over time: outputs, open calls, and what it has spent."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from bdi.core import MemberView, Run
from bdi.protocol.record import Record
from bdi.protocol.records import ActionRecord, CancelRecord, OutputRecord
from bdi.tools.view.recording.facts import column_data
from bdi.tools.view.recording.sources import place_shown
from bdi.tools.view.recording.tracks import Track
from lang.ir.agents import Port
from lang.ir.processes import Column
from lang.values import Value, show, show_term


class Traffic:
    def __init__(self, run: Run, member: MemberView) -> None:
        self._run = run
        self._ports: dict[str, Port] = {}  # of every program so far
        self._outputs: dict[str, Track[None]] = {}
        self.follow(member, 0)
        self._calls: Track[int] = Track(["id", "text", "pending", "deadline"])
        self._spent: Track[None] = Track(list(member.spent))
        self._written: dict[str, tuple[str, Value]] = {}
        self._touched_calls: set[int] = set()

    def follow(self, member: MemberView, frame: int) -> None:
        self._member = member
        for name, port in member.agent.ports.items():
            if port.kind == "output":
                self._ports[name] = replace(port, span=place_shown(self._run, port.span))
                self._outputs.setdefault(name, Track(["source", "0"]))

    def close(self, frame: int) -> None:
        for track in (self._calls, *self._outputs.values()):
            track.close(frame)

    def note(self, record: Record) -> None:
        if isinstance(record, OutputRecord):
            self._written[record.output] = record.source, record.value
        elif isinstance(record, (ActionRecord, CancelRecord)):
            self._touched_calls.add(record.id)

    def touch_all(self) -> None:
        member = self._member
        own = (id for id, call in self._run.calls.items() if call.agent == member.label)
        self._touched_calls.update(self._calls.open, own)
        for name, track in self._outputs.items():
            last = self._run.outputs.get(member.qualified(name))
            if last is not None and not track.open:  # sent before frame 0
                self._written.setdefault(name, ("", last))

    def update(self, frame: int) -> None:
        self._spent.set(None, tuple(self._member.spent.values()), frame)
        while self._written:
            name, (source, value) = self._written.popitem()
            self._outputs[name].set(None, (source, show(value)), frame)
        if self._touched_calls:
            for id in sorted(self._touched_calls):
                if call := self._run.calls.get(id):
                    text = show_term(call.action.name, call.args)
                    self._calls.set(id, (id, text, call.pending, call.deadline), frame)
                else:
                    self._calls.set(id, None, frame)
            self._touched_calls.clear()

    def result(self) -> dict[str, Any]:
        agent = self._member.agent
        return {
            "outputs": [
                {
                    "name": name,
                    "place": port.span,
                    "columns": [column_data(Column("", port.type, latest=True))],
                    "spans": self._outputs[name].result(),
                }
                for name, port in self._ports.items()
            ],
            "calls": self._calls.result(),
            "spent": self._spent.result(),
            "budget": self._member.budget if agent.prompts else agent.budget,
        }
