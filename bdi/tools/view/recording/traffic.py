"""One agent's dealings with the world over time: outputs, open calls, and what it has spent."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from bdi.core import MemberView, Run
from bdi.protocol.output_names import OutputName, output_name, output_parts
from bdi.protocol.record import Record
from bdi.protocol.records import ActionRecord, CancelRecord, OutputRecord
from bdi.tools.view.recording.facts import column_data
from bdi.tools.view.recording.sources import place_shown
from bdi.tools.view.recording.tracks import Track, changes
from lang.ir.agents import Port
from lang.ir.processes import Column
from lang.values import Row, Value, show, show_term


class Traffic:
    def __init__(self, run: Run, member: MemberView) -> None:
        self._run = run
        self._ports: dict[str, Port] = {}  # of every program so far
        self._outputs: dict[str, Track[Row]] = {}
        self.follow(member, 0)
        self._calls: Track[int] = Track(["id", "text", "pending", "confirming", "deadline"])
        self._spent: Track[None] = Track(list(member.spent))
        self._written: dict[OutputName, tuple[str, Value]] = {}
        self._touched_calls: set[int] = set()

    def follow(self, member: MemberView, frame: int) -> None:
        self._member = member
        for port in member.agent.ports.values():
            if port.kind == "output":
                self._ports[_shape(port)] = replace(port, span=place_shown(self._run, port.span))
                fields = ["source", *map(str, range(len(port.keys) + 1))]
                self._outputs.setdefault(_shape(port), Track(fields))

    def close(self, frame: int) -> None:
        self._calls.close(frame)
        for track in self._outputs.values():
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
        prefix = member.qualified("")
        for qualified, last in self._run.outputs.items():
            name, keys = output_parts(qualified)
            track = self._outputs.get(f"{name.removeprefix(prefix)}/{len(keys)}")
            if name.startswith(prefix) and track and keys not in track.open:  # sent before frame 0
                self._written.setdefault(output_name(name.removeprefix(prefix), keys), ("", last))

    def update(self, frame: int) -> None:
        self._spent.set(None, tuple(self._member.spent.values()), frame)
        while self._written:
            output, (source, value) = self._written.popitem()
            name, keys = output_parts(output)
            shown = source, *map(show, keys), show(value)
            self._outputs[f"{name}/{len(keys)}"].set(keys, shown, frame)
        if self._touched_calls:
            for id in sorted(self._touched_calls):
                if call := self._run.calls.get(id):
                    text = show_term(call.action.name, call.args)
                    self._calls.set(
                        id, (id, text, call.pending, call.confirming, call.deadline), frame
                    )
                else:
                    self._calls.set(id, None, frame)
            self._touched_calls.clear()

    def take(self, first: bool) -> dict[str, Any]:
        outputs = [
            {
                "id": shape,
                "name": port.name,
                "place": port.span,
                "safe": None if port.safe is None or port.keys else show(port.safe),
                "columns": [*map(column_data, (*port.keys, Column("", port.type, latest=True)))],
                "spans": self._outputs[shape].take(),
            }
            for shape, port in self._ports.items()
            if first or self._outputs[shape].changed
        ]
        part = {"outputs": outputs, **changes(first, calls=self._calls, spent=self._spent)}
        return part | (self._declarations() if first else {})

    def _declarations(self) -> dict[str, Any]:
        """With what an operator may tell and send."""
        agent = self._member.agent
        return {
            "budget": self._member.budget if agent.prompts else agent.budget,
            "converses": any(prompt.conversation for prompt in agent.prompts.values()),
            "inputs": {
                n: str(port.type) for n, port in agent.ports.items() if port.kind == "input"
            },
            "beliefs": {
                name: [f"{column.name}: {column.type}" for column in relation.columns]
                for name, relation in agent.relations.items()
                if relation.declared
            },
        }


def _shape(port: Port) -> str:
    """An upgrade may give an output other keys."""
    return f"{port.name}/{len(port.keys)}"
