"""Modbus TCP and RTU, on pymodbus.

A scan reads neighbouring tags in one request. If the device rejects such a block's addresses, the
block is halved until the tags that it does have come through.

An answer that comes after its timeout must never pass for another's. Over TCP each unit has its
own connection, which is closed then. A serial line has neither connections nor numbered requests,
so a unit is first asked for a length that no scan asks for. It answers in order: once that length
has come back, nothing older is on its way.
"""

from __future__ import annotations

import itertools
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

import anyio
from pymodbus.client import AsyncModbusSerialClient, AsyncModbusTcpClient
from pymodbus.client.base import ModbusBaseClient
from pymodbus.exceptions import ModbusIOException
from pymodbus.pdu import ModbusPDU

from bdi.connectors.field.addresses import serial_port
from bdi.connectors.field.client import BadValue, LinkLost, RawScan, WriteRefused
from bdi.connectors.field.tags import BIT_TABLES, Device, Tag

MOST_REGISTERS, MOST_BITS = 125, 2_000
_EXCEPTIONS = {
    1: "illegal function", 2: "illegal address", 3: "illegal value", 4: "device failure",
    5: "acknowledge", 6: "device busy", 8: "memory parity error",
    10: "the gateway has no path", 11: "the gateway got no answer",
}  # fmt: skip
_OF_ADDRESSES, _OF_GATEWAYS = (2, 3), (10, 11)


@dataclass
class ReadBlock:
    table: str
    start: int
    count: int
    tags: list[Tag]

    @classmethod
    def of(cls, tags: list[Tag]) -> ReadBlock:
        table, start = tags[0].register[:2]
        return cls(
            table, start, max(t.register.number + t.register.size for t in tags) - start, tags
        )

    @property
    def length(self) -> int:
        """Of its answer, where bits come in whole bytes."""
        return -(-self.count // 8) * 8 if self.table in BIT_TABLES else self.count


def blocks_of(tags: Iterable[Tag], gap: int) -> list[ReadBlock]:
    blocks: list[ReadBlock] = []
    for tag in sorted(tags, key=lambda tag: tag.register[:3]):
        table, number, size, _ = tag.register
        most = MOST_BITS if table in BIT_TABLES else MOST_REGISTERS
        last = blocks[-1] if blocks and blocks[-1].table == table else None
        if last and number <= last.start + last.count + gap and number + size - last.start <= most:
            last.tags.append(tag)
            last.count = max(last.count, number + size - last.start)
        else:
            blocks.append(ReadBlock.of([tag]))
    return blocks


class ModbusLine:
    """A TCP connection of one unit, or a serial port that the units on it use in turn."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._client: ModbusBaseClient | None = None
        self._turn = anyio.Lock(fast_acquire=True)
        self._users: set[str] = set()
        self.serial = device.url.scheme == "modbus+rtu"
        self.timeout = device.settings.timeout  # the longest of its units'

    async def open(self, user: str) -> None:
        async with self._turn:
            self._users.add(user)
            if self._client is None or not self._client.connected:
                self._client = self._new_client()
                if not await self._client.connect():
                    raise LinkLost("cannot open the port" if self.serial else "cannot connect")

    def _new_client(self) -> ModbusBaseClient:
        url, settings = self._device.url, self._device.settings
        once: dict[str, Any] = {"timeout": self.timeout, "retries": 0, "reconnect_delay": 0}
        if not self.serial:
            return AsyncModbusTcpClient(url.hostname or "", port=url.port or 502, **once)
        return AsyncModbusSerialClient(
            url.path or url.netloc,
            baudrate=settings.baudrate,
            parity=settings.parity,
            stopbits=settings.stopbits,
            **once,
        )

    async def ask(
        self, request: Callable[[ModbusBaseClient], Awaitable[ModbusPDU]], timeout: float
    ) -> ModbusPDU:
        async with self._turn:
            if self._client is None or not self._client.connected:
                raise LinkLost("the connection was closed")
            try:
                with anyio.fail_after(timeout if timeout < self.timeout else None):
                    answer = await request(self._client)
            except ModbusIOException:
                raise TimeoutError from None
        if answer.isError() and answer.exception_code in _OF_GATEWAYS:
            raise LinkLost(_exception(answer))
        return answer

    def close(self, user: str) -> None:
        self._users.discard(user)
        if self._client is not None and not self._users:
            self._client.close()
            self._client = None


def _exception(answer: ModbusPDU) -> str:
    code = answer.exception_code
    return f"Modbus exception {code}" + (f" ({_EXCEPTIONS[code]})" if code in _EXCEPTIONS else "")


class ModbusClient:
    """`lines` has the serial ports that other devices of the same file have opened."""

    def __init__(self, device: Device, lines: dict[str, ModbusLine]) -> None:
        self._device, self._unit = device, device.settings.unit
        self._line = ModbusLine(device)
        if self._line.serial:
            self._line = lines.setdefault(serial_port(device), self._line)
            self._line.timeout = max(self._line.timeout, device.settings.timeout)
        self._blocks = blocks_of(device.reads, device.settings.gap)

    async def open(self) -> None:
        await self._line.open(self._device.name)
        if self._line.serial and (probe := self._probe()):
            await self._read(probe)

    def _probe(self) -> ReadBlock | None:
        device = self._device
        if not (tag := next(filter(None, [*device.reads, *device.writes, device.heartbeat]), None)):
            return None
        table, start = tag.register[:2]
        usual = {block.length for block in self._blocks if block.table == table}
        counts = itertools.count(1, 8 if table in BIT_TABLES else 1)
        probes = (ReadBlock(table, start, count, []) for count in counts)
        return next(probe for probe in probes if probe.length not in usual)

    async def close(self) -> None:
        self._line.close(self._device.name)

    async def _read(self, block: ReadBlock) -> ModbusPDU:
        def request(client: ModbusBaseClient) -> Awaitable[ModbusPDU]:
            read = {
                "hr": client.read_holding_registers,
                "ir": client.read_input_registers,
                "coil": client.read_coils,
                "di": client.read_discrete_inputs,
            }[block.table]
            return read(block.start, count=block.count, device_id=self._unit)

        answer = await self._line.ask(request, self._device.settings.timeout)
        if (
            self._line.serial
            and not answer.isError()
            and len(_cells(block, answer)) != block.length
        ):
            raise LinkLost("an answer did not fit its request")
        return answer

    async def scan(self) -> RawScan:
        values: dict[Tag, Any] = {}
        place = 0
        while place < len(self._blocks):
            block = self._blocks[place]
            answer = await self._read(block)
            if answer.isError() and answer.exception_code in _OF_ADDRESSES and len(block.tags) > 1:
                half = len(block.tags) // 2
                halves = map(ReadBlock.of, (block.tags[:half], block.tags[half:]))
                self._blocks[place : place + 1] = halves
                continue
            _decode(block, answer, values)
            place += 1
        if len(self._blocks) > 1 and all(type(raw) is BadValue for raw in values.values()):
            # It rejects everything, as while it starts up, so the halving has taught nothing.
            self._blocks = blocks_of(self._device.reads, self._device.settings.gap)
        return RawScan(values)

    async def begin(self) -> None:
        pass

    async def write(self, tag: Tag, raw: Any) -> None:
        table, number, size, _ = tag.register

        def request(client: ModbusBaseClient) -> Awaitable[ModbusPDU]:
            if table == "coil":
                return client.write_coil(number, raw, device_id=self._unit)
            if size == 1:
                return client.write_register(number, tag.codec.pack(raw)[0], device_id=self._unit)
            return client.write_registers(number, tag.codec.pack(raw), device_id=self._unit)

        answer = await self._line.ask(request, self._device.settings.timeout)
        if answer.isError():
            raise WriteRefused(_exception(answer))
        if answer.address != number:
            raise LinkLost("an answer did not fit its request")


def _cells(block: ReadBlock, answer: ModbusPDU) -> list[Any]:
    return list(answer.bits if block.table in BIT_TABLES else answer.registers)


def _decode(block: ReadBlock, answer: ModbusPDU, values: dict[Tag, Any]) -> None:
    if answer.isError():
        values.update(dict.fromkeys(block.tags, BadValue(_exception(answer))))
        return
    cells = _cells(block, answer)
    if len(cells) != block.length:
        because = f"the device sent {len(cells)} values for {block.length}"
        values.update(dict.fromkeys(block.tags, BadValue(because)))
        return
    for tag in block.tags:
        _, number, size, bit = tag.register
        at = number - block.start
        if block.table in BIT_TABLES:
            values[tag] = cells[at]
        else:
            raw = tag.codec.unpack(cells[at : at + size])
            values[tag] = raw if bit is None else bool(raw >> bit & 1)
