"""Devices and their tags, as a checked TOML file gives them."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import SplitResult

from bdi.connectors.field.codec import Codec
from bdi.connectors.field.places import KeyPath, Mistakes
from bdi.connectors.field.settings import DeviceTable, ReadTable
from lang.values import Row, show_term

BIT_TABLES = ("coil", "di")


class Register(NamedTuple):
    """`size` registers or bits of a Modbus table, or with `bit` one bit of one register."""

    table: str
    number: int
    size: int = 1
    bit: int | None = None


@dataclass(eq=False)
class Tag:
    """One address on one device, and the name and keys that it has in the program."""

    kind: Literal["belief", "input", "output", "heartbeat"]
    name: str
    keys: Row
    device: str
    address: str
    codec: Codec
    path: KeyPath
    register: Register = field(default=Register("", 0))
    retained: bool = False

    @cached_property
    def label(self) -> str:
        return show_term(self.name, self.keys)


@dataclass(eq=False)
class Device:
    name: str
    url: SplitResult
    settings: DeviceTable
    folder: Path
    reads: dict[Tag, ReadTable] = field(default_factory=dict)
    writes: list[Tag] = field(default_factory=list)
    heartbeat: Tag | None = None

    @property
    def protocol(self) -> str:
        """The name of its extra."""
        return {"opc.tcp": "opcua", "mqtts": "mqtt"}.get(s := self.url.scheme, s.split("+")[0])

    def file(self, name: str) -> Path:
        return self.folder / os.path.expanduser(name)

    @property
    def username(self) -> str | None:
        return secret(self.settings.username_env) or self.settings.username


def secret(variable: str | None) -> str | None:
    return None if variable is None else os.environ.get(variable)


@dataclass
class Wiring:
    """A TOML file that has no mistake of its own."""

    file: str
    text: str
    devices: dict[str, Device]

    def mistakes(self) -> Mistakes:
        return Mistakes(self.file, self.text)
