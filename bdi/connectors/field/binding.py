"""Checking the tags against a program: their names, their keys and their types."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from bdi.connectors.field.codec import Unfit
from bdi.connectors.field.places import Mistakes
from bdi.connectors.field.settings import ReadTable
from bdi.connectors.field.tags import Device, Tag, Wiring
from bdi.connectors.field.wiring import read_leniently
from bdi.core import validator_of
from bdi.protocol.inputs import Fact, InputError
from bdi.protocol.output_names import OutputName, output_name
from bdi.storage.journal.errors import PathArg
from lang.coercion import coerce
from lang.diagnostics import counted
from lang.emit.fitting import fit
from lang.ir.agents import Port, Unit
from lang.types import BOOL, FLOAT, INT, STRING, Type, required
from lang.values import Fault, Row, show, to_python


@dataclass(frozen=True)
class ReadTarget:
    """Where a read goes: the value stands between the keys `before` and `after` it.

    With `present`, it has no column, and says whether the fact holds.
    """

    name: str
    type: Type
    before: Row = ()
    after: Row = ()
    present: bool = False
    latest: bool = True

    @property
    def pattern(self) -> Fact:
        """What matches its fact, whatever the value."""
        return self.name, (*self.before, *(() if self.present else (None,)), *self.after)


@dataclass(frozen=True)
class WriteTarget:
    output: OutputName
    safe: Any  # None if it has no safe value


@dataclass
class TagBinding:
    wiring: Wiring
    unit: Unit
    reads: dict[Tag, ReadTarget] = field(default_factory=dict)
    writes: dict[Tag, WriteTarget] = field(default_factory=dict)
    links: dict[str, list[str]] = field(default_factory=dict)  # the `link` beliefs, by device


class _Mistake(Exception):
    """Its arguments are the key, the message, and perhaps a suggestion."""


def read_bound(path: PathArg, unit: Unit) -> TagBinding:
    """Raises WiringError with every mistake, of the file by itself and against the program."""
    wiring, mistakes = read_leniently(path)
    return bind(wiring, unit, mistakes)


def bind(wiring: Wiring, unit: Unit, mistakes: Mistakes) -> TagBinding:
    binding = TagBinding(wiring, unit)
    outputs = validator_of(unit).outputs
    for device in wiring.devices.values():
        for tag in (*device.reads, *device.writes):
            try:
                if tag.kind == "output":
                    binding.writes[tag] = _writing(tag, device, *outputs.find(tag.name))
                else:
                    binding.reads[tag] = _reading(tag, device, unit)
            except (InputError, Fault) as error:
                mistakes.add((*tag.path, tag.kind), str(error))
            except _Mistake as error:
                mistakes.add((*tag.path, error.args[0]), *error.args[1:])
        _check_once_each(device, binding, mistakes)
        binding.links[device.name] = _links(device, unit, mistakes)
    mistakes.raise_any()
    return binding


def _links(device: Device, unit: Unit, mistakes: Mistakes) -> list[str]:
    names = []
    for name, belief in validator_of(unit).beliefs.items.items():
        if name.rpartition(".")[2] == "link" and [c.type.base for c in belief.columns] == [STRING]:
            words = belief.columns[0].type.words
            if belief.columns[0].latest:
                message = f"{name} has a `latest` column, so it cannot hold for each device"
                mistakes.add(("device", device.name), message, "declare link(device: String)")
            elif words is None or device.name in words:
                names.append(name)
    return names


def _check_once_each(device: Device, binding: TagBinding, mistakes: Mistakes) -> None:
    firsts: dict[object, Tag] = {}
    for tag in device.reads:
        if tag.kind == "belief" and tag in binding.reads:
            first = firsts.setdefault(binding.reads[tag].pattern, tag)
            if first is not tag:
                there = mistakes.line((*first.path, "belief"))
                mistakes.add((*tag.path, "belief"), f"{tag.label} is read already, on line {there}")


def _reading(tag: Tag, device: Device, unit: Unit) -> ReadTarget:
    validator, entry = validator_of(unit), device.reads[tag]
    if tag.kind == "input":
        hint = "it is a belief" if validator.beliefs.knows(tag.name) else ""
        reading = _message(tag, entry, *validator.inputs.find(tag.name, hint))
    else:
        hint = "it is an input" if validator.inputs.knows(tag.name) else ""
        name, belief = validator.beliefs.find(tag.name, hint)
        columns = belief.columns
        latest = [place for place, column in enumerate(columns) if column.latest]
        if len(tag.keys) == len(columns) and not latest:
            reading = ReadTarget(name, BOOL, fit(name, columns, tag.keys), present=True)
        elif len(latest) > 1:
            raise _Mistake("belief", f"{name} has several `latest` columns, and a read gives one")
        elif len(tag.keys) != len(columns) - 1:
            wanted = counted(len(columns) - 1, "key") if columns else "no keys"
            raise _Mistake("belief", f"{name} takes {wanted} here, not {len(tag.keys)}")
        else:
            at = latest[0] if latest else len(columns) - 1
            keys = fit(name, columns[:at] + columns[at + 1 :], tag.keys)
            reading = ReadTarget(name, columns[at].type, keys[:at], keys[at:], latest=bool(latest))
    _check_kind(tag, device, reading.type)
    codec = tag.codec
    if reading.type.base == INT and not (codec.scale % 1 == 0 == codec.offset % 1):
        key = "scale" if codec.scale % 1 else "offset"
        raise _Mistake(key, f"this `{key}` gives fractions, and {tag.label} is {reading.type}")
    for word in codec.words or ():
        coerce(word, reading.type, tag.label)
    return reading


def _message(tag: Tag, entry: ReadTable, name: str, port: Port) -> ReadTarget:
    if tag.keys:
        raise _Mistake("input", f"{name} takes no keys", "a push button sends its `value`")
    if entry.value is None:
        return ReadTarget(name, port.type)
    try:
        coerce(entry.value, port.type, name)
    except Fault as fault:
        raise _Mistake("value", str(fault)) from None
    return ReadTarget(name, BOOL)


def _check_kind(tag: Tag, device: Device, declared: Type) -> None:
    codec, base = tag.codec, required(declared).base
    if codec.words is not None:
        if base != STRING:
            raise _Mistake("words", f"`words` are for a String, and {tag.label} is {declared}")
    elif base not in (INT, FLOAT):
        if codec.scaled:
            key = "scale" if codec.scale != 1 else "offset"
            raise _Mistake(key, f"`{key}` is for numbers, and {tag.label} is {declared}")
        if base != BOOL and (codec.type or (base != STRING and device.protocol != "mqtt")):
            hint = 'number its values from 0: words = ["off", "on"]' if base == STRING else ""
            holder = codec.type or "a node"
            raise _Mistake("type", f"{holder} cannot hold {tag.label}, which is {declared}", hint)


def _writing(tag: Tag, device: Device, name: str, port: Port) -> WriteTarget:
    if len(tag.keys) != len(port.keys):
        wanted = counted(len(port.keys), "key")
        raise _Mistake("output", f"{name} takes {wanted}, not {len(tag.keys)}")
    keys = fit(name, port.keys, tag.keys)
    _check_kind(tag, device, port.type)
    if tag.codec.type == "bit" and port.type.base == FLOAT:
        raise _Mistake("type", f"bit cannot hold {tag.label}, which is {port.type}")
    safe = None if port.safe is None else to_python(port.safe)
    for value in (*(port.type.bounds or port.type.words or ()), *([] if safe is None else [safe])):
        try:
            tag.codec.raw(value)
        except Unfit as error:
            message = f"{tag.label} is {port.type}, but {show(value)} cannot be written: {error}"
            if tag.codec.words is not None:
                raise _Mistake("words", message) from None
            raise _Mistake("type", message, "take a wider `type`, or a larger `scale`") from None
    return WriteTarget(output_name(name, keys), safe)
