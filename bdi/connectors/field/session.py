"""The links of one run, from their first scans to the last safe value.

    opened, and still down -> every device has been scanned, or has had its timeout
                           -> the first step -> scans are steps, and the image is written
                           -> the run has stopped, for whatever reason -> the safe values

Nothing is written before the first step, and nothing but safe values after the last.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import anyio

from bdi.connectors.field.binding import TagBinding, bind, read_bound
from bdi.connectors.field.client import RawScan
from bdi.connectors.field.compiling import UpgradeCompiler
from bdi.connectors.field.image import WriteImage
from bdi.connectors.field.links import make_links
from bdi.connectors.field.places import WiringError
from bdi.connectors.field.readings import DeviceReadings, StepParts
from bdi.connectors.field.tags import Device, Tag
from bdi.core import UpgradeRefused, unit_after
from bdi.hosts.agent import Agent
from bdi.hosts.live.host import LiveHost
from bdi.protocol.inputs import Downtime, InputError, RefusedWrite, Upgrade
from bdi.storage.journal.errors import PathArg
from lang.ir.agents import Unit
from lang.types import STRING, required
from lang.values import show

_RETRY = 0.2  # seconds between tries of a safe value that is refused


class UnsafeOutputs(Exception):
    """The run is over, and devices have not confirmed these safe values."""

    def __init__(self, outputs: dict[str, str]) -> None:
        self.outputs = outputs  # why not, by output and address
        shown = [f"  {output}: {because}" for output, because in outputs.items()]
        more = [f"  and {len(shown) - 20:,} more"] if len(shown) > 20 else []
        super().__init__("\n".join(["safe values could not be written:", *shown[:20], *more]))


class FieldSession:
    """Making one checks everything, and connects to nothing."""

    def __init__(
        self, io: PathArg, unit: Unit, shadow: bool, warn: Callable[[str], object]
    ) -> None:
        self.shadow, self._warn = shadow, warn
        self.binding = read_bound(io, unit)
        self.wiring = wiring = self.binding.wiring
        self.image = WriteImage()
        self.readings = {name: DeviceReadings(d) for name, d in wiring.devices.items()}
        self._texts: set[Tag] = set()  # the reads that the program takes as text
        self.links = make_links(wiring, self, warn, None if shadow else unit.name, self._texts)
        self._host: LiveHost | None = None
        self._early: dict[str, RawScan | None] = {}  # before the first step; None is a loss
        self._progress = anyio.Event()

    def open_host(self, open_agent: Callable[..., Agent], options: dict[str, Any]) -> LiveHost:
        bound = [writing.output for writing in self.binding.writes.values()]
        bound += options.get("bound_outputs") or ()
        host = LiveHost(open_agent, **{**options, "bound_outputs": bound, "stay_down": True})
        self._use(self.binding, host.agent)
        releaser = host.agent.driver.releaser
        releaser.before_upgrade.append(partial(self._prepare_upgrade, host.agent))
        releaser.is_ready_for = UpgradeCompiler(host).is_ready
        return host

    def _use(self, binding: TagBinding, agent: Agent) -> None:
        self.binding = binding
        self.image.bind(binding.writes, agent.run.compiled)
        for readings in self.readings.values():
            readings.bind(binding)
        self._texts.clear()
        self._texts.update(t for t, read in binding.reads.items() if _is_text(t, read.type))

    def _prepare_upgrade(self, agent: Agent, given: Upgrade) -> Callable[[], None]:
        """The new program must fit the TOML file as the first did."""
        unit = unit_after(self.binding.unit, given)
        try:
            binding = bind(self.wiring, unit, self.wiring.mistakes())
        except WiringError as error:
            found = (f"{d.span.file}:{d.span.line}: {d.message}" for d in error.diagnostics)
            raise UpgradeRefused(list(found)) from None
        return partial(self._use, binding, agent)

    def _follow(self, agent: Agent) -> None:
        """After each step, so a value that an output has only within a step is never seen."""
        if self.image.want(agent.image):
            for link in self.links.values():
                link.wake()

    # The first step

    async def take_first_step(self, host: LiveHost) -> None:
        async with anyio.create_task_group() as tasks:
            for device in self.wiring.devices.values():
                tasks.start_soon(self._await_first_scan, device)
        await host.do(partial(self._first_step, host.agent))
        self._host, host.on_step = host, partial(self._follow, host.agent)
        host.on_step()
        for link in () if self.shadow else self.links.values():
            link.image = self.image
            link.wake()

    async def _await_first_scan(self, device: Device) -> None:
        beliefs = {tag for tag in device.reads if tag.kind == "belief"}
        with anyio.move_on_after(device.settings.timeout):
            while not ((scan := self._early.get(device.name)) and beliefs <= scan.values.keys()):
                await self._progress.wait()

    def _first_step(self, agent: Agent) -> None:
        """Several scans come before the first cycle by being taken while the run is down."""
        at = agent.present()
        if agent.run.started:
            self.image.inherit(agent.image)
        if len(self.links) > 1 and not agent.run.started:
            agent.feed(Downtime(at))
        for name, readings in self.readings.items():
            scan = self._early.get(name)
            if not agent.ended:
                agent.feed((readings.take(scan) if scan else readings.lost()).scan(at, name))
        if not agent.ended:
            agent.driver.work(agent.driver.come_up)

    def _made_progress(self) -> None:
        self._progress.set()
        self._progress = anyio.Event()

    # What the links report

    async def scanned(self, device: Device, scan: RawScan) -> bool:
        if self._host is None:
            if earlier := self._early.get(device.name):
                scan.messages[:0] = earlier.messages
            self._early[device.name] = scan
            self._made_progress()
            return False
        return await self._step(device, lambda readings: readings.take(scan))

    async def lost(self, device: Device) -> None:
        self._early[device.name] = None
        if self.readings[device.name].linked:
            await self._step(device, DeviceReadings.lost)

    async def refused(self, tag: Tag, value: Any, because: str) -> None:
        what = "heartbeat" if value is None else f"output {tag.label} {_shown(value)}"
        self._warn(f"{what} was not written to {tag.device} at {tag.address}: {because}")
        reason = f"{tag.device} at {tag.address}: {because}"
        await self._feed(lambda a: a.feed(RefusedWrite(a.present(), what, tag.device, reason)))

    def confirmed(self, tag: Tag) -> None:
        for name, link in self.links.items():
            if link.is_held_back and name != tag.device:
                link.wake()
        self._made_progress()

    async def _step(self, device: Device, parts_of: Callable[[DeviceReadings], StepParts]) -> bool:
        def step(agent: Agent) -> None:
            if parts := parts_of(self.readings[device.name]):
                agent.feed(parts.scan(agent.present(), device.name))

        return await self._feed(step)

    async def _feed(self, work: Callable[[Agent], object]) -> bool:
        host = self._host
        if host is None or host.stopped or host.agent.ended:
            return False
        try:
            await host.do(partial(work, host.agent))
        except InputError as error:
            await host.end(f"a scan cannot be taken: {error}", True)
            return False
        except Exception:  # the host has it as its failure, and has stopped
            return False
        return True

    # The end

    async def write_safe_values(self) -> UnsafeOutputs | None:
        if self.shadow or self._host is None:
            return None
        image = self.image
        image.go_safe()
        for link in self.links.values():
            link.stop_scanning()
        # Time for a request that hangs, a new connection, and then each write as it comes.
        patience = 3 * max(device.settings.timeout for device in self.wiring.devices.values())
        with anyio.move_on_after(patience) as scope:
            while due := list(filter(image.is_due, image.writes)):
                with anyio.move_on_after(_RETRY):
                    await self._progress.wait()
                    if not all(map(image.is_due, due)):
                        scope.deadline = anyio.current_time() + patience
                    continue
                image.refresh(list(filter(image.is_due, due)))
                for link in self.links.values():
                    link.wake()
        unsafe = {
            f"{tag.label} on {tag.device} at {tag.address}": self.why_unwritten(tag)
            for tag, writing in image.writes.items()
            if writing.safe is not None and image.is_due(tag)
        }
        return UnsafeOutputs(unsafe) if unsafe else None

    def why_unwritten(self, tag: Tag) -> str:
        if error := self.links[tag.device].state.error:
            return error
        if other := self.image.waits_for(tag):
            return f"it waits for {other.label}, with which it is interlocked"
        return self.image.refused.get(tag, (None, "the device has not answered"))[1]


def _is_text(tag: Tag, kind: Any) -> bool:
    return required(kind).base == STRING and tag.codec.words is None


def _shown(value: Any) -> str:
    return show(value) if isinstance(value, str | int | float) else str(value)
