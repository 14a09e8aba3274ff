"""Pause, downtime and upgrade, against a real server."""

import asyncio

import pytest

import bdi
from bdi.temporal import Turnover
from tests.cli import shell
from tests.operating.test_upgrade import KILN, changed
from tests.operating.test_upgrade_plant import MOVES, UNIT
from tests.temporal.cluster import WorkerProcess
from tests.temporal.programs import believed, desk, exported, texts

pytestmark = pytest.mark.anyio

RAMP = """agent Ramp {
  belief reading expires 1s
  belief finished
  output heat: Int safe 0
  commit single_minded  desire Hot  intend Heat for Hot uses heat
  plan Heat := await reading ; wait 1.5s ; 1 -> heat ;
    wait 0.2s ; 2 -> heat ; believe finished ; STOP
}"""


async def test_pauses_and_upgrades_give_the_local_trace_across_continuations(fleet):
    program, outputs = bdi.loads(UNIT), []
    local = program.start(start="2026-03-02T07:00")
    lower = changed("c > 95", "c > 50", "Europe/Berlin", "Asia/Tokyo", text=UNIT)
    other = changed("60 ->", "70 ->", "  belief hold", "  belief hold  belief door", text=UNIT)
    async with fleet.worker(on_output=lambda *output: outputs.append(output)):
        options = {"clock": "host", "turnover": Turnover(updates=1), "start": "2026-03-02T07:00"}
        run = await fleet.start(program, **options)

        async def both(method, *args, **keys):
            expected = getattr(local, method)(*args, **keys).records
            assert texts((await getattr(run, method)(*args, **keys)).records) == texts(expected)

        await both("step", **MOVES[0])
        await both("upgrade", lower, dry_run=True)
        await both("upgrade", lower)
        await both("pause")
        assert (await run.state()).status == "paused"
        with pytest.raises(bdi.InputError, match="--restart Heat"):
            await run.upgrade(other)
        await both("upgrade", other, restart=["Heat"])
        await both("step", **MOVES[1])
        await both("unpause")
        stranger = await fleet.run(run.name)
        assert texts((await stranger.tell("door")).records) == ["+door"]
        assert await run.query("door and smooth(c)") == local.query("smooth(c)")
    assert dict(outputs) == local.outputs
    assert texts(await exported(run)).count("upgrade") == 2


@pytest.mark.slow
def test_down_and_up_lines_give_the_local_trace(server, queue, tmp_path):
    where = "--temporal", server.address, "--task-queue", queue
    lines = "sense temperature(90)\nat 10s down\nat 100s sense temperature(120)\nat 200s up\n"
    files = shell.write("old.bdi", KILN), "--events", shell.write("a.events", lines)
    with WorkerProcess(server.address, queue, tmp_path):
        local = shell.bdi("run", *files, "--json")
        remote = shell.bdi("run", *files, "--json", *where, "--name", queue)
        assert remote.records == local.records[: len(remote.records)]
        assert [r["at"] for r in remote.records if r["text"] == "output horn true"] == [200]


@pytest.mark.slow
def test_a_live_run_is_operated_from_the_command_line(server, queue, tmp_path):
    where = "--temporal", server.address, "--task-queue", queue
    new = shell.write("new.bdi", KILN.replace("160", "100").replace("  input", "belief door input"))
    with WorkerProcess(server.address, queue, tmp_path):
        shell.bdi("run", shell.write("a.bdi", KILN), *where, "--name", queue, "--wait", "--detach")
        assert "output heat 0.0" in shell.bdi("pause", queue, *where).out
        refused = shell.bdi("upgrade", queue, new, *where)
        assert (refused.status, "--restart Fire" in refused.err) == (2, True)
        for flags in (["--dry-run"], []):
            assert "after 1 upgrade" not in shell.bdi("status", queue, *where).out
            assert (
                "upgrade"
                in shell.bdi("upgrade", queue, new, "--restart", "Fire", *flags, *where).out
            )
        assert "output heat 50.0" in shell.bdi("unpause", queue, *where).out
        assert "+door" in shell.bdi("tell", queue, "door", *where).out
    assert "after 1 upgrade" in shell.bdi("status", queue, *where).out
    assert shell.bdi("export", queue, *where, "-o", "run.db").status == 0
    assert shell.bdi("replay", "run.db").status == 0


@pytest.mark.slow
async def test_no_plan_takes_a_step_while_no_worker_is_there(fleet):
    async with fleet.worker(cached_runs=0):
        run = await fleet.start(bdi.loads(RAMP))
        await run.step(sense=["reading"])
    await asyncio.sleep(4)
    async with fleet.worker(cached_runs=0):
        await believed(run, "finished")
    times = {record.text: record.at for record in await exported(run)}
    times = {text: at - times["+reading"] for text, at in times.items()}
    assert times["-reading"] == pytest.approx(1)
    assert times["output heat 1"] > 4
    assert times["output heat 2"] - times["output heat 1"] == pytest.approx(0.2)


@pytest.mark.slow
async def test_a_decision_left_in_a_downtime_counts_only_before_its_deadline(fleet):
    paid = []
    actions = {"refund": lambda order, amount: paid.append(order)}
    async with fleet.worker(actions, cached_runs=0):
        run = await fleet.start(desk("3s"))
        await run.step(sense=[("claim", "A", 200), ("claim", "B", 300)])
        pending = (await run.state()).pending
    assert (await run.approve(pending[0].id)).outcome == "queued"  # which takes 4 s to learn
    with pytest.raises(bdi.InputError, match="too late"):
        await run.approve(pending[1].id)
    async with fleet.worker(actions, cached_runs=0):
        outcomes = dict(await believed(run, "outcome", 2))
    assert (paid, outcomes["A"], "timeout" in outcomes["B"]) == (["A"], "refunded", True)
    assert [record.at > 4 for record in await exported(run) if record.kind == "result"] == [True]
