"""What a link needs of a protocol's client."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

from bdi.connectors.field.tags import Tag


class LinkLost(Exception):
    """The device does not answer, or not so that it can be believed."""


class WriteRefused(Exception):
    """The device has answered that it did not take the write."""


@dataclass(frozen=True)
class BadValue:
    """In place of a raw value: the device has answered, but gave none that can be used."""

    because: str


@dataclass
class RawScan:
    """`values` are states, each raw or a BadValue; `messages` are events, each to be sent once."""

    values: dict[Tag, Any] = field(default_factory=dict)
    messages: list[tuple[Tag, Any]] = field(default_factory=list)
    warning: str = ""


class DeviceClient(Protocol):
    """One task uses it, one call at a time, and each call ends within the device's timeouts.

    Any error but WriteRefused means that the link is lost: `close` follows, and later `open`.
    """

    async def open(self) -> None: ...

    async def scan(self) -> RawScan: ...

    async def begin(self) -> None:
        """Called before writes: from now on the agent is in charge, until `close`."""

    async def write(self, tag: Tag, raw: Any) -> None:
        """Returns once the device has confirmed it."""

    async def close(self) -> None: ...
