"""An upgrade while the run holds a device."""

import sys

import anyio
import pytest

import bdi
from benchmarks.field.device import Server, Unit
from tests.cli import shell
from tests.field.rig import TANK, running, scans, toml, until
from tests.field.test_modbus import STEAM, TEMPERATURE

pytestmark = pytest.mark.anyio

LIMITED = TANK.replace("-50..400", "-50..30")


async def test_an_upgrade_moves_no_register_that_it_should_not():
    unit = Unit()
    unit.hr[0] = 200
    async with Server(unit) as server:
        start = {"input": "start", "address": "di:0"}
        async with running(toml({"url": server.url}, TEMPERATURE, start, STEAM)) as agent:
            await until(lambda: unit.hr[10] == 625)
            unit.di[0] = 1
            await agent.upgrade(bdi.loads(TANK.replace("c < 50", "c < 60")))
            await agent.until("starts(1)")
            await agent.upgrade(bdi.loads(LIMITED.replace("62.5", "70")), restart=["Heat"])
            await until(lambda: unit.hr[10] == 700)
            await scans(agent)
            assert {value for (value,) in unit.written("hr", 10)} == {625, 700}
            assert agent.holds("starts(1)")
            unit.hr[0] = 350  # which only the new range rules out
            await until(lambda: unit.hr[10] == 0)
            safer = LIMITED.replace("safe 0", "safe 5")
            await agent.upgrade(bdi.loads(safer))
    assert unit.hr[10] == 50
    assert bdi.replay("run.db").ok


async def test_a_program_that_does_not_fit_the_tags_is_refused():
    unit = Unit()
    async with Server(unit) as server:
        io = toml({"url": server.url}, TEMPERATURE, STEAM)
        async with running(io) as agent:
            wide = bdi.loads(TANK.replace("0..100", "0..9000"))
            with pytest.raises(bdi.UpgradeRefused, match=r"(?s)io\.toml:.*cannot be written"):
                await agent.upgrade(wide)
            with pytest.raises(bdi.InputError, match="cannot be written"):
                await anyio.to_thread.run_sync(bdi.upgrade, "run.db", wide)
            await scans(agent)
            assert (unit.hr[10], agent.state().upgrades) == (625, 0)


@pytest.mark.slow
async def test_the_commands_pause_upgrade_stop_and_resume_with_more_tags():
    async def command(*words):
        await anyio.run_process([sys.executable, "-m", "bdi", *words])

    unit, more = Unit(), TANK.replace("  fact", "  output lamp: Int safe 3\n  fact")
    async with Server(unit) as server:
        flags = "--io", toml({"url": server.url}, TEMPERATURE, STEAM)
        with shell.Process("run", shell.write("a.bdi", TANK), "--journal", "run.db", *flags) as run:
            await until(lambda: unit.hr[10] == 625)
            await command("pause", "run.db")
            await until(lambda: unit.hr[10] == 0)
            new = shell.write("b.bdi", TANK.replace("62.5", "70"))
            await command("upgrade", "run.db", new, "--restart", "Heat")
            await command("unpause", "run.db")
            await until(lambda: unit.hr[10] == 700)
            run.terminate()
            await until(lambda: run.poll() is not None)
        assert unit.hr[10] == 0
        await command("upgrade", "run.db", shell.write("c.bdi", more), "--restart", "Heat")
        toml({"url": server.url}, TEMPERATURE, STEAM, {"output": "lamp", "address": "hr:11"})
        with shell.Process("resume", "run.db", *flags):
            await until(lambda: unit.hr[10:12] == [625, 3])
    assert bdi.replay("run.db").ok
