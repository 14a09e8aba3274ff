import asyncio
import json
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

import bdi
from benchmarks.field.agent_process import command
from benchmarks.field.device import Server, Unit
from tests.field.rig import TANK, level, toml, until

pytestmark = pytest.mark.anyio

TEMPERATURE = {"belief": "temperature", "address": "hr:0", "scale": 0.1}
STEAM = {"output": "steam", "address": "hr:10"}


@pytest.fixture
async def start():
    started = []

    async def start(*words):
        started.append(await command(*words, stdout=PIPE, stderr=PIPE))
        return started[-1]

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
            await process.wait()


async def outcome(process):
    out, err = await asyncio.wait_for(process.communicate(), 60)
    assert b"Traceback" not in err
    return process.returncode, out.decode(), err.decode()


async def test_io_shows_the_values_and_writes_nothing(start):
    unit = Unit()
    unit.hr[0], unit.lacks = 234, {("hr", 1)}
    async with Server(unit) as server:
        io = toml({"url": server.url, "heartbeat": "hr:99"}, TEMPERATURE, level("a", "hr:1"), STEAM)
        status, out, _ = await outcome(await start("io", io, "--json"))
    good, bad = map(json.loads, out.splitlines())
    assert (status, good["value"], unit.writes) == (0, 23.4, [])
    assert "illegal address" in bad["problem"]


@pytest.mark.slow
async def test_a_signal_pauses_a_resume_goes_on_and_the_status_tells_of_unsafe_outputs(start):
    unit = Unit()
    Path("tank.bdi").write_text(TANK.replace("safe 0", "safe 0 restore"))
    server = Server(unit)
    await server.start()
    io = toml({"url": server.url}, TEMPERATURE, STEAM)
    agent = await start("run", "tank.bdi", "--io", io, "--journal", "run.db")
    await until(lambda: unit.hr[10])
    agent.terminate()
    _, _, err = await outcome(agent)
    assert unit.hr[10] == 0 and "bdi resume run.db --io io.toml" in err

    agent = await start("resume", "run.db", "--io", io)
    await until(lambda: unit.hr[10])
    await server.stop()
    agent.send_signal(signal.SIGINT)
    status, _, err = await outcome(agent)
    assert status == 1 and "safe values could not be written:\n  steam on plc at hr:10" in err
    assert bdi.replay("run.db").ok
    status, out, _ = await outcome(await start("io", io))
    assert status == 1 and "? cannot connect" in out
