"""The live values of a TOML file's reads, with no program and no write."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio

from bdi.connectors.field.agent import TagState
from bdi.connectors.field.client import BadValue, RawScan
from bdi.connectors.field.codec import Unfit
from bdi.connectors.field.links import make_links
from bdi.connectors.field.tags import Device, Tag, Wiring


class Monitor:
    def __init__(self, wiring: Wiring, warn: Callable[[str], object]) -> None:
        self._devices = list(wiring.devices.values())
        self._raws: dict[str, dict[Tag, Any]] = {name: {} for name in wiring.devices}
        self._changed = anyio.Event()
        self.links = make_links(wiring, self, warn)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """The block begins once every belief has a value, or after the timeout."""
        async with anyio.create_task_group() as tasks:
            for link in self.links.values():
                tasks.start_soon(link.run)
            with anyio.move_on_after(max(device.settings.timeout for device in self._devices)):
                while not all(map(self._is_complete, self._devices)):
                    await self.next_scan()
            yield
            tasks.cancel_scope.cancel()

    def _is_complete(self, device: Device) -> bool:
        beliefs = (tag for tag in device.reads if tag.kind == "belief")
        return self.links[device.name].state.up and all(t in self._raws[t.device] for t in beliefs)

    async def next_scan(self) -> None:
        self._changed = anyio.Event()
        await self._changed.wait()

    @property
    def tags(self) -> list[TagState]:
        return [TagState.of(t, self._value(t)) for device in self._devices for t in device.reads]

    def _value(self, tag: Tag) -> Any:
        if (raw := self._raws[tag.device].get(tag)) is None:
            return BadValue(self.links[tag.device].state.error or "nothing has come yet")
        try:
            value = raw if type(raw) is BadValue else tag.codec.value(raw)
        except (Unfit, OverflowError) as error:
            return BadValue(str(error))
        return value if value == value else BadValue("it is not a number")

    async def scanned(self, device: Device, scan: RawScan) -> bool:
        self._raws[device.name].update([*scan.values.items(), *scan.messages])
        self._changed.set()
        return False

    async def lost(self, device: Device) -> None:
        self._raws[device.name] = {}
        self._changed.set()

    async def refused(self, tag: Tag, value: Any, because: str) -> None:
        """Nothing is written."""

    def confirmed(self, tag: Tag) -> None:
        """Nothing is written."""
