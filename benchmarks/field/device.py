"""A Modbus device for tests and benchmarks: pymodbus's server, with faults and a log of writes.

Like a PLC it carries out one request at a time, in the order in which they came.
"""

import asyncio
import socket
import time

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

SIZE = 2_400
TABLES = {1: "coil", 2: "di", 3: "hr", 4: "ir", 5: "coil", 6: "hr", 15: "coil", 16: "hr"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Unit:
    """`writes` has (time, table, address, values), and `reads` (table, address, count)."""

    def __init__(self):
        self.memory = {table: [0] * SIZE for table in TABLES.values()}
        self.coil, self.di, self.hr, self.ir = self.memory.values()
        self.writes, self.reads = [], []
        self.on_write = self.on_read = lambda: None
        self.refuses = set()  # of (table, address): for writes
        self.lacks = set()  # likewise, for reads
        self.delay = 0.0  # before a request is carried out
        self.awake = asyncio.Event()
        self.awake.set()
        self.life = 0  # a request that outlives its server is dropped
        self._turn = asyncio.Lock()

    def blank(self):
        for table in ("coil", "hr"):
            self.memory[table][:] = [0] * SIZE

    def written(self, table, address):
        return [values for _, *place, values in self.writes if place == [table, address]]

    async def act(self, code, start, address, count, registers, values):
        table, life = TABLES[code], self.life
        if code > 4 and values is None:  # the server reads back what it has written
            return None
        async with self._turn:
            await self.awake.wait()
            if self.delay:
                await asyncio.sleep(self.delay)
            if life != self.life:
                return ExcCodes.DEVICE_FAILURE
            if values is None:
                return self._read(table, address, count, registers)
            if (table, address) in self.refuses:
                return ExcCodes.ILLEGAL_VALUE
            self.memory[table][address : address + len(values)] = map(int, values)
            self.writes.append((time.monotonic(), table, address, [*map(int, values)]))
            self.on_write()
            return None

    def _read(self, table, address, count, registers):
        self.reads.append((table, address, count))
        self.on_read()
        cells = self.memory[table]
        if table in ("coil", "di"):  # `count` is of words, with 16 bits in each
            for word in range(address // 16, address // 16 + count):
                registers[word] = sum(bit << n for n, bit in enumerate(cells[word * 16 :][:16]))
        elif self.lacks and any((table, address + n) in self.lacks for n in range(count)):
            return ExcCodes.ILLEGAL_ADDRESS
        else:
            registers[address : address + count] = cells[address : address + count]
        return None


class Server:
    """Over TCP on loopback, or with `serial` over RTU on that port."""

    def __init__(self, *units, serial=None, trace_packet=None):
        self.units, self.port = units, free_port()
        self.url = f"modbus://127.0.0.1:{self.port}"
        self._serial, self._trace, self._server = serial, trace_packet, None

    async def start(self):
        devices = [
            SimDevice(number, self._tables(), action=unit.act)
            for number, unit in enumerate(self.units, 1)
        ]
        options = {"ignore_missing_devices": True, "trace_packet": self._trace}
        if self._serial:
            self._server = ModbusSerialServer(devices, port=self._serial, **options)
        else:
            self._server = ModbusTcpServer(devices, address=("127.0.0.1", self.port), **options)
        await self._server.serve_forever(background=True)

    @staticmethod
    def _tables():
        bits = [SimData(0, values=[False] * SIZE, datatype=DataType.BITS)]
        words = [SimData(0, count=SIZE, datatype=DataType.REGISTERS)]
        return bits, bits, words, words

    async def stop(self):
        for unit in self.units:
            unit.life += 1
        await self._server.shutdown()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()
