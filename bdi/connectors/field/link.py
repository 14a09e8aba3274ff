"""One device's task: connect, scan on a grid, write in between, and come back after a loss.

Writes that a change has made urgent go before the next scan. Those that only repeat a value fill
the time that is left, at least one after each scan, so that neither can starve the other.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import anyio

from bdi.connectors.field.client import DeviceClient, RawScan, WriteRefused
from bdi.connectors.field.codec import Unfit
from bdi.connectors.field.image import WriteImage
from bdi.connectors.field.tags import Device, Tag, secret
from bdi.support.redaction import MARK, reason_for

FIRST_DELAY, LONGEST_DELAY = 0.1, 2.0  # seconds before a reconnection; each is twice the last
_LAST_BEAT = 32_767  # so that a heartbeat fits any register


@dataclass
class LinkState:
    """`up` from a good scan until a failure, which `error` then tells. `since` is a Unix time."""

    device: str
    url: str
    up: bool = False
    since: float = 0.0
    error: str = ""
    scans: int = 0
    missed_scans: int = 0
    losses: int = 0


class LinkListener(Protocol):
    async def scanned(self, device: Device, scan: RawScan) -> bool:
        """Whether an agent has taken it."""

    async def lost(self, device: Device) -> None: ...

    async def refused(self, tag: Tag, value: Any, because: str) -> None: ...

    def confirmed(self, tag: Tag) -> None: ...


class Link:
    """It writes nothing until it is given an `image`."""

    def __init__(
        self,
        device: Device,
        client: DeviceClient,
        listener: LinkListener,
        warn: Callable[[str], object],
    ) -> None:
        self.device = device
        self.image: WriteImage | None = None
        self.state = LinkState(device.name, device.url.geturl(), since=time.time())
        self.is_held_back = False  # whether a write waits for an interlocked one
        self._client, self._listener, self._warn = client, listener, warn
        self._woken = anyio.Event()
        self._hurried = anyio.Event()
        self._closing = False
        self._beat, self._beat_is_due = 0, False
        self._delay = FIRST_DELAY

    def wake(self) -> None:
        self._woken.set()

    def stop_scanning(self) -> None:
        """Only the last writes are left, so a link that is down is tried again at once."""
        self._closing, self._delay = True, FIRST_DELAY
        self._hurried.set()
        self.wake()

    async def run(self) -> None:
        while True:
            try:
                await self._call(self._client.open)
                await self._serve()
            except _Failed as failure:
                await self._lose(str(failure))
            finally:
                with anyio.CancelScope(shield=True), suppress(Exception):
                    await self._client.close()
            with anyio.move_on_after(self._delay):
                await self._hurried.wait()
            self._hurried = anyio.Event()
            self._delay = FIRST_DELAY if self._closing else min(self._delay * 2, LONGEST_DELAY)

    async def _call(self, method: Callable[..., Any], *args: Any) -> Any:
        """The libraries raise errors of many kinds, and none of them may end the run."""
        try:
            return await method(*args)
        except WriteRefused:
            raise
        except TimeoutError:
            raise _Failed(f"no answer within {self.device.settings.timeout:g}s") from None
        except Exception as error:
            raise _Failed(reason_for(error)) from None

    async def _lose(self, because: str) -> None:
        state, settings = self.state, self.device.settings
        for hidden in filter(
            None, map(secret, (settings.password_env, settings.private_key_password_env))
        ):
            because = because.replace(hidden, MARK)
        if self.image is not None:
            self.image.forget(self.device.writes)
        if state.up or not state.error:
            self._warn(f"{state.device} ({state.url}) is not there: {because}; trying again")
        if state.up:
            state.up, state.since, state.losses = False, time.time(), state.losses + 1
        state.error = because
        await self._listener.lost(self.device)

    async def _serve(self) -> None:
        settings, clock = self.device.settings, anyio.current_time
        scan_at = clock()
        refresh_at = scan_at + settings.refresh
        while True:
            if not self._closing and clock() >= scan_at:
                missed = math.floor((clock() - scan_at) / settings.scan)
                self.state.missed_scans += missed
                scan_at += (missed + 1) * settings.scan
                await self._scan()
            due = math.inf if self._closing else scan_at
            self._woken = anyio.Event()
            if self.image is not None:
                if clock() >= refresh_at:
                    refresh_at = clock() + settings.refresh
                    self.image.refresh(self.device.writes)
                await self._write_due(self.image, due)
                due = min(due, refresh_at)
            with anyio.CancelScope(deadline=due):
                await self._woken.wait()

    async def _scan(self) -> None:
        scan, state = await self._call(self._client.scan), self.state
        state.scans += 1
        if scan.warning:
            self._warn(f"{state.device}: {scan.warning}")
        if not state.up:
            if state.error:
                self._warn(f"{state.device} is there again")
            state.up, state.since, state.error = True, time.time(), ""
        elif self._delay > FIRST_DELAY and time.time() - state.since > LONGEST_DELAY:
            self._delay = FIRST_DELAY  # not sooner, or a device that fails each write is hammered
        self._beat_is_due = await self._listener.scanned(self.device, scan)

    async def _write_due(self, image: WriteImage, until: float) -> None:
        await self._call(self._client.begin)
        self.is_held_back = False
        urgent, repeats = image.next_writes(self.device.name)
        for tag in urgent:
            await self._write(image, tag)
        if self._beat_is_due and self.device.heartbeat is not None and not self._closing:
            await self._write_heartbeat(image, self.device.heartbeat)
        for tag in repeats:
            wrote = await self._write(image, tag)
            if wrote and (self._woken.is_set() or anyio.current_time() >= until):
                self.wake()
                return

    async def _write(self, image: WriteImage, tag: Tag) -> bool:
        if not image.is_due(tag):
            return False
        if image.waits_for(tag):
            self.is_held_back = True
            return False
        value, before = image.value(tag), image.sending(tag)
        if await self._send(image, tag, value, before):
            image.confirm(tag, value)
            self._listener.confirmed(tag)
        return True

    async def _write_heartbeat(self, image: WriteImage, tag: Tag) -> None:
        self._beat, self._beat_is_due = self._beat % _LAST_BEAT + 1, False
        value = self._beat % 2 if tag.codec.type == "bit" else self._beat
        if await self._send(image, tag, value, None):
            image.refused.pop(tag, None)

    async def _send(self, image: WriteImage, tag: Tag, value: Any, before: Any) -> bool:
        try:
            await self._call(self._client.write, tag, tag.codec.raw(value))
        except (WriteRefused, Unfit) as error:
            value = None if tag.kind == "heartbeat" else value
            if image.refuse(tag, value, str(error), before):
                await self._listener.refused(tag, value, str(error))
            return False
        return True


class _Failed(Exception):
    """The client has failed; the text is fit to show."""
