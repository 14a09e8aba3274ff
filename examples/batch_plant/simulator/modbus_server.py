"""The plant as a Modbus TCP server. Analogue inputs are in tenths, as int16."""

from contextlib import asynccontextmanager

from plant import BUTTONS, OUTPUTS, SENSORS
from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

# Each table's tags, from address 0.
_INPUTS = SENSORS | BUTTONS
TABLES = {
    "coil": [tag for tag, value in OUTPUTS.items() if isinstance(value, bool)],
    "di": [tag for tag, value in _INPUTS.items() if isinstance(value, bool)],
    "hr": [tag for tag, value in OUTPUTS.items() if not isinstance(value, bool)],
    "ir": [tag for tag, value in _INPUTS.items() if not isinstance(value, bool)],
}
_BY_FUNCTION = {1: "coil", 2: "di", 3: "hr", 4: "ir", 5: "coil", 6: "hr", 15: "coil", 16: "hr"}


def register(value):
    return round(value * 10) % 2**16 if isinstance(value, float) else int(value)


@asynccontextmanager
async def serve(plant, port):
    async def access(function, start, address, count, registers, values):
        if (table := _BY_FUNCTION.get(function)) is None:
            return ExcCodes.ILLEGAL_FUNCTION
        tags = TABLES[table]
        if values is not None:
            if address + len(values) > len(tags):
                return ExcCodes.ILLEGAL_ADDRESS
            for tag, value in zip(tags[address:], values, strict=False):
                plant.write(tag, value)
        elif table in ("coil", "di"):  # pymodbus keeps 16 bits in a word
            registers[0] = sum(plant.read(tag) << bit for bit, tag in enumerate(tags))
        else:
            registers[: len(tags)] = [register(plant.read(tag)) for tag in tags]
        return None

    async def publish():
        """Clients poll."""

    bits = [SimData(0, values=[False] * 16, datatype=DataType.BITS)]
    hr, ir = ([SimData(0, len(TABLES[t]), datatype=DataType.REGISTERS)] for t in ("hr", "ir"))
    device = SimDevice(1, (bits, bits, hr, ir), action=access)
    server = ModbusTcpServer(device, address=("127.0.0.1", port))
    await server.serve_forever(background=True)
    try:
        yield publish
    finally:
        await server.shutdown()
