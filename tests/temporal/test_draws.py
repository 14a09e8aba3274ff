"""Draws and introspection, carried from one execution to the next."""

from pathlib import Path

import pytest

import bdi
from bdi.events import EventsFile, Player
from bdi.temporal import Turnover
from tests.authoring.test_crew import CREW
from tests.cli.shell import write
from tests.temporal.programs import executions, exported

pytestmark = pytest.mark.anyio


async def test_the_trace_is_that_of_a_local_run(fleet):
    program, local, shown = bdi.loads(CREW), [], []
    lines = [f"at {n}s {'sense' if n % 2 else 'retract'} worker3.stop\n" for n in range(12)]
    Path("crew.events").write_text("".join(lines))
    parts = [write(f"part{n}.events", line) for n, line in enumerate(lines)]
    events = EventsFile(Path("crew.events"), program.unit)
    Player(program.start(seed=5, on_record=local.append), print).play_file(events)
    async with fleet.worker({}):
        run = await fleet.start(program, seed=5, clock="host", turnover=Turnover(events=20))
        for name in parts:
            await run.play(EventsFile(Path(name), program.unit), name, shown.append)
    assert shown == local == await exported(run)
    assert "log" in {record.kind for record in shown}
    assert len(await executions(fleet, run)) > 1
