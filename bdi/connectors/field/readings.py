"""A device's scan as the parts of one step.

A value is converted only when it has changed. A tag that goes bad is reported once, and is then
left out until it is good again. An input at a polled address gets a message when the value
changes. The first value after a connection is no change: a button that was pressed during an
outage must not start anything later.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from bdi.connectors.field.binding import ReadTarget, TagBinding
from bdi.connectors.field.client import BadValue, RawScan
from bdi.connectors.field.codec import Unfit
from bdi.connectors.field.tags import Device, Tag
from bdi.protocol.inputs import BadReading, Fact, Scan
from lang.coercion import coerce
from lang.types import BoolType, IntType, NumberType, Type, required
from lang.values import Fault

_TRUTHS = {"true": True, "on": True, "false": False, "off": False}
_UNSEEN = object()


@dataclass
class StepParts:
    sense: list[Fact] = field(default_factory=list)
    retract: list[Fact] = field(default_factory=list)
    send: list[tuple[str, Any]] = field(default_factory=list)
    bad: list[BadReading] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.sense or self.retract or self.send or self.bad)

    def scan(self, at: int, device: str) -> Scan:
        facts = tuple(self.sense), tuple(self.retract), tuple(self.send)
        return Scan(at, *facts, f"sensor:{device}", bad=tuple(self.bad))


def value_of(tag: Tag, reading: ReadTarget, raw: Any) -> Any:
    """The value as the program declares it, or a BadValue."""
    if type(raw) is BadValue:
        return raw
    kind = required(reading.type)
    try:
        value = tag.codec.value(raw)
        if type(kind) is BoolType:
            if isinstance(value, str):
                value = _TRUTHS.get(value.strip().lower(), value)
            elif isinstance(value, int | float) and value == value:
                value = value != 0
        elif _is_whole(value, kind):
            value = int(value)
        fitted = coerce(value, reading.type, tag.label)
    except (Unfit, Fault, OverflowError) as error:
        return BadValue(str(error))
    return value if reading.type.structured else fitted


def _is_whole(value: object, kind: Type) -> bool:
    """Whether it is a float that an Int can stand for, or a bit that stands for a number."""
    if type(value) is float:
        return type(kind) is IntType and value.is_integer()
    return type(value) is bool and isinstance(kind, NumberType)


class DeviceReadings:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._reads: dict[Tag, ReadTarget] = {}
        self._links: list[Fact] = []
        self._raws: dict[Tag, Any] = {}
        self._facts: dict[Tag, Fact] = {}
        self.values: dict[Tag, Any] = {}  # each is a value or a BadValue
        self.linked = False

    def bind(self, binding: TagBinding) -> None:
        """The next scan is converted afresh. Buttons keep their state, so no press is lost."""
        name = self._device.name
        self._reads, self._links = binding.reads, [(link, (name,)) for link in binding.links[name]]
        self._raws, self._facts = {}, {}

    def lost(self) -> StepParts:
        self._raws, self._facts, self.values = {}, {}, {}
        self.linked = False
        return StepParts(retract=list(self._links))

    def take(self, scan: RawScan) -> StepParts:
        parts, raws, self.linked = StepParts(), self._raws, True
        for tag, raw in scan.values.items():
            if raws.get(tag, _UNSEEN) != raw:
                raws[tag] = raw
                self._change(tag, value_of(tag, self._reads[tag], raw), parts)
        for tag, raw in scan.messages:
            self._message(tag, raw, parts)
        parts.sense += self._facts.values()
        parts.sense += self._links
        return parts

    def _change(self, tag: Tag, value: Any, parts: StepParts) -> None:
        reading, before = self._reads[tag], self.values.get(tag, _UNSEEN)
        self.values[tag] = value
        if type(value) is BadValue:
            self._facts.pop(tag, None)
            if type(before) is BadValue:
                return
            if tag.kind == "input":
                parts.bad.append((reading.name, None, value.because))
            else:
                parts.bad.append((*reading.pattern, value.because))
        elif tag.kind == "input":
            if before is not _UNSEEN and type(before) is not BadValue and value != before:
                entry = self._device.reads[tag]
                if value is not False or entry.edge == "both":
                    parts.send.append((reading.name, value if entry.value is None else entry.value))
        elif not reading.present:
            self._facts[tag] = reading.name, (*reading.before, value, *reading.after)
            if not reading.latest:
                parts.retract.append(reading.pattern)
        elif value:
            self._facts[tag] = reading.pattern
        else:
            self._facts.pop(tag, None)
            parts.retract.append(reading.pattern)

    def _message(self, tag: Tag, raw: Any, parts: StepParts) -> None:
        reading, entry = self._reads[tag], self._device.reads[tag]
        value = self.values[tag] = value_of(tag, reading, raw)
        if type(value) is BadValue:
            parts.bad.append((reading.name, None, value.because))
        elif entry.value is None:
            parts.send.append((reading.name, value))
        elif value or entry.edge == "both":
            parts.send.append((reading.name, entry.value))
