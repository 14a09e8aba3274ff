"""The example's simulated plant behind a device that can fail, and the example's agent on it."""

import asyncio
import importlib
import io
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import PIPE

from benchmarks.field.agent_process import command, run_agent, stop
from benchmarks.field.device import Server, Unit

EXAMPLE = Path(__file__).parents[2] / "examples" / "batch_plant"
sys.path.insert(0, str(EXAMPLE / "simulator"))  # it is a folder of scripts, and no package
simulated, served, auditing = map(importlib.import_module, ("plant", "modbus_server", "audit"))

OUTPUTS = {
    (table, address): tag
    for table in ("coil", "hr")
    for address, tag in enumerate(served.TABLES[table])
    if tag != "heartbeat"
}
TICK = 0.02


def program(too_hot=95):
    text = (EXAMPLE / "batch_plant.bdi").read_text(encoding="utf-8")
    assert "const too_hot = 95\n" in text
    text = text.replace("const too_hot = 95\n", f"const too_hot = {too_hot}\n")
    return text.replace("../tclab/alarms.bdi", "alarms.bdi")


class BatchRig:
    """`changes` has each write that changed an output, as (tag, value)."""

    def __init__(self, folder, speed):
        self.folder, self.journal, self.speed = folder, folder / "run.db", speed
        self.log, self.unit = io.StringIO(), Unit()
        self.plant, self.server = simulated.Plant(self.log), Server(self.unit)
        self.unit.on_read, self.unit.on_write = self._show_sensors, self._take_write
        self.changes, self.beats, self.changed = [], 0, asyncio.Event()
        self.agent, self._is_stopped_on_purpose = None, False

    def _show_sensors(self):
        self.unit.reads.clear()
        for table in ("di", "ir"):
            tags = served.TABLES[table]
            self.unit.memory[table][: len(tags)] = map(served.register, map(self.plant.read, tags))

    def _take_write(self):
        _, table, address, (value,) = self.unit.writes.pop()
        tag = served.TABLES[table][address]
        if tag == "heartbeat":
            self.beats += 1
        elif self.plant.values[tag] != value:
            self.changes.append((tag, value))
            self.changed.set()
        self.plant.write(tag, value)

    def blank(self):
        self.unit.blank()
        self.plant.blank()

    async def _advance(self):
        while True:
            await asyncio.sleep(TICK)
            self.plant.advance(TICK * self.speed)

    async def until(self, test):
        async with asyncio.timeout(120):
            while not test():
                if self.agent.returncode is not None and not self._is_stopped_on_purpose:
                    raise RuntimeError(f"the agent has exited with status {self.agent.returncode}")
                await asyncio.sleep(0.01)

    async def scans(self, count):
        first = self.beats
        await self.until(lambda: self.beats >= first + count)

    async def bdi(self, verb, *words):
        """Runs a command on the journal, which must succeed. Returns what it printed."""
        process = await command(verb, self.journal, *words, stdout=PIPE, stderr=PIPE)
        out, err = await process.communicate()
        if process.returncode:
            raise RuntimeError(f"bdi {verb} has failed:\n{out.decode()}{err.decode()}")
        return out.decode()

    async def upgrade(self, too_hot):
        (file := self.folder / "agent.bdi").write_text(program(too_hot), encoding="utf-8")
        await self.bdi("upgrade", file)

    async def restart(self, signal):
        self._is_stopped_on_purpose = True
        self.agent.send_signal(signal)
        await self.agent.wait()
        flags = "--io", self.folder / "io.toml", "--quiet"
        self.agent = await command("resume", self.journal, *flags, stderr=self._warnings)
        self._is_stopped_on_purpose = False
        await self.scans(3)  # one or two may be the last agent's, held up in the device

    async def finish(self):
        """Ends the run in order. Returns what is wrong with the plant's log or the journal."""
        await self.bdi("cancel")
        await asyncio.wait_for(self.agent.wait(), 60)
        await self.bdi("replay")
        _, wrong = auditing.audit(self.log.getvalue().splitlines())
        with_safe_value = sorted({*OUTPUTS.values()} - {"horn"})
        return wrong + [f"{tag} is left on" for tag in with_safe_value if self.plant.values[tag]]

    @property
    def writes(self):
        return sum("tag" in json.loads(line) for line in self.log.getvalue().splitlines())

    @asynccontextmanager
    async def running(self):
        alarms = (EXAMPLE.parent / "tclab" / "alarms.bdi").read_bytes()
        (self.folder / "alarms.bdi").write_bytes(alarms)
        wiring = (EXAMPLE / "modbus.toml").read_text(encoding="utf-8")
        wiring = wiring.replace("modbus://127.0.0.1:5020", self.server.url)
        assert self.server.url in wiring
        with (self.folder / "warnings.txt").open("w") as self._warnings:
            async with self.server:
                physics = asyncio.create_task(self._advance())
                self.agent = await run_agent(self.folder, program(), wiring, self._warnings)
                try:
                    await self.scans(1)
                    yield self
                except BaseException:
                    print((self.folder / "warnings.txt").read_text()[-2_000:], file=sys.stderr)
                    raise
                finally:
                    await stop(self.agent)
                    physics.cancel()
