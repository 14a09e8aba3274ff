"""The addresses of the three protocols, and clashes between them."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterator

from bdi.connectors.field.places import KeyPath, Mistakes
from bdi.connectors.field.tags import BIT_TABLES, Device, Register, Tag
from lang.diagnostics import quote

_REGISTER = re.compile(r"(hr|ir|coil|di):([0-9]{1,9})(?:\.([0-9]{1,2}))?")
NODE = re.compile(
    r"(?:ns=(?P<index>[0-9]{1,5});|nsu=(?P<uri>[^;]+);)?"
    r"(?P<id>i=[0-9]{1,10}|s=.+|g=[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|b=\S+)"
)


def _place(tag: Tag) -> KeyPath:
    return (*tag.path, "heartbeat" if tag.kind == "heartbeat" else "address")


def locate(tag: Tag, device: Device, mistakes: Mistakes) -> bool:
    """Whether the tag's address is sound. A Modbus tag gets its register."""
    if device.protocol == "modbus":
        fault = _register_fault(tag)
    elif device.protocol == "mqtt":
        fault = topic_fault(tag.address)
    else:
        fault = _node_fault(tag.address)
    if fault:
        mistakes.add(_place(tag), fault)
    return not fault


def topic_fault(topic: str) -> str:
    if not topic or re.search(r"[+#\x00-\x1f]", topic) or len(topic.encode()) > 65_535:
        return f"{quote(topic)} is not one MQTT topic: write one like plant/steam, with no + or #"
    return ""


def _node_fault(address: str) -> str:
    if found := NODE.fullmatch(address):
        number = int(found["id"][2:]) if found["id"].startswith("i=") else 0
        if int(found["index"] or 0) < 2**16 and number < 2**32:
            return ""
    return f"{quote(address)} is not an OPC UA node id: write one like ns=2;s=Steam or ns=2;i=7"


def _register_fault(tag: Tag) -> str:
    shown, kind = quote(tag.address), tag.codec.type
    if not (found := _REGISTER.fullmatch(tag.address.strip().lower())):
        return (
            f"{shown} is not a Modbus address: write hr:N, ir:N, coil:N or di:N, "
            "counted from 0 (40001 is hr:0)"
        )
    table, number, bit = found[1], int(found[2]), None if found[3] is None else int(found[3])
    tag.register = Register(table, number, tag.codec.registers, bit)
    if (table in BIT_TABLES or bit is not None) and kind != "bit":
        return f"{shown} is one bit, and cannot hold {kind}"
    if bit is not None and (table in BIT_TABLES or bit > 15):
        return f"{shown} is no bit of a register: these are hr:N.0 to hr:N.15, and likewise ir"
    if number + tag.register.size > 65_536:
        return f"{shown} as {kind} goes past the last address, 65535"
    if tag.kind in ("output", "heartbeat") and (table in ("ir", "di") or bit is not None):
        return f"{shown} can only be read: a write goes to a coil, or to a whole hr"
    return ""


def serial_port(device: Device) -> str:
    return os.path.realpath(device.url.path) if device.url.path else device.url.netloc


def check_together(devices: list[Device], mistakes: Mistakes) -> None:
    """No two writes overlap, and the units of one serial line agree on its settings."""
    written: dict[Hashable, Tag] = {}
    lines: dict[str, Device] = {}
    for device in devices:
        for tag in filter(None, [device.heartbeat, *device.writes]):
            firsts = [written.setdefault(cell, tag) for cell in _cells(tag, device)]
            if other := next((first for first in firsts if first is not tag), None):
                there = f"{other.label} at {other.address}, on line {mistakes.line(_place(other))}"
                mistakes.add(_place(tag), f"{tag.label} at {tag.address} overlaps {there}")
        if device.url.scheme == "modbus+rtu":
            first = lines.setdefault(serial_port(device), device)
            for key in ("baudrate", "parity", "stopbits"):
                if getattr(first.settings, key) != getattr(device.settings, key):
                    message = f"{device.name} shares a line with {first.name}, but not its `{key}`"
                    mistakes.add(("device", device.name, key), message)


def _cells(tag: Tag, device: Device) -> Iterator[Hashable]:
    server = (device.protocol, device.url.netloc.lower(), device.url.path.rstrip("/"))
    if device.protocol != "modbus":
        yield server, tag.address
        return
    table, first, size, _ = tag.register
    for number in range(first, first + size):
        yield server, device.settings.unit, table, number
