"""One agent's dealings with the world over time: outputs, open calls, and what it has spent."""

from __future__ import annotations

from typing import Any

from bdi.core.interpreter import Interpreter
from bdi.protocol.record import Record
from bdi.protocol.records import ActionRecord, CancelRecord, OutputRecord
from bdi.tools.view.recording.tracks import Track
from lang.values import Value, show, show_term


class Traffic:
    def __init__(self, interpreter: Interpreter, last: dict[str, Value]) -> None:
        self._last = last
        self._interpreter = interpreter
        self._ports = {name: output.port for name, output in interpreter.outputs.items()}
        self._outputs: dict[str, Track[None]] = {
            name: Track(["source", "0"]) for name in self._ports
        }
        self._calls: Track[int] = Track(["id", "text", "pending", "deadline"])
        self._spent: Track[None] = Track(list(interpreter.budget.spent))
        self._written: dict[str, tuple[str, Value]] = {}
        self._touched_calls: set[int] = set()

    def note(self, record: Record) -> None:
        if isinstance(record, OutputRecord):
            self._written[record.output] = record.source, record.value
        elif isinstance(record, (ActionRecord, CancelRecord)):
            self._touched_calls.add(record.id)

    def touch_all(self) -> None:
        interpreter = self._interpreter
        own = (id for id, call in interpreter.calls.open.items() if call.calls is interpreter.calls)
        self._touched_calls.update(self._calls.open, own)
        for name, track in self._outputs.items():
            if (
                not track.open and interpreter.recorder.qualified(name) in self._last
            ):  # sent before frame 0
                self._written.setdefault(
                    name, ("", self._last[interpreter.recorder.qualified(name)])
                )

    def update(self, frame: int) -> None:
        self._spent.set(None, tuple(self._interpreter.budget.spent.values()), frame)
        while self._written:
            name, (source, value) = self._written.popitem()
            self._outputs[name].set(None, (source, show(value)), frame)
        if self._touched_calls:
            for id in sorted(self._touched_calls):
                if call := self._interpreter.calls.open.get(id):
                    text = show_term(call.action.name, call.args)
                    self._calls.set(id, (id, text, call.pending, call.deadline), frame)
                else:
                    self._calls.set(id, None, frame)
            self._touched_calls.clear()

    def result(self) -> dict[str, Any]:
        agent = self._interpreter.agent
        return {
            "outputs": [
                {
                    "name": name,
                    "place": port.span,
                    "columns": [{"name": "", "type": str(port.type.base), "latest": True}],
                    "spans": self._outputs[name].result(),
                }
                for name, port in self._ports.items()
            ],
            "calls": self._calls.result(),
            "spent": self._spent.result(),
            "budget": self._interpreter.budget.limits if agent.prompts else agent.budget,
        }
