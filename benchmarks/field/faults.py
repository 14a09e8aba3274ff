"""Random faults of the device and of the agent, while the batch plant makes batches.

    python -m benchmarks.field.faults [--faults 200] [--runs 4] [--seed 0]

The device's faults and the agent's overlap. Half of them strike just after a write has changed an
output, which is where a sequence of writes can be cut. After its faults each run must make another
batch, end with its outputs safe, and replay. No write in the device's log may break an interlock.
"""

import argparse
import asyncio
import logging
import random
import signal
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from benchmarks.field.agent_process import load
from benchmarks.field.batch_plant import OUTPUTS, BatchRig

SPEED = 300


async def dies(rig, chance):
    await rig.server.stop()
    await asyncio.sleep(chance.uniform(0.05, 2))
    await rig.server.start()


async def restarts_blank(rig, chance):
    await rig.server.stop()
    rig.blank()
    await asyncio.sleep(chance.uniform(0.05, 1))
    await rig.server.start()


async def hangs(rig, chance):
    """What it was asked meanwhile is carried out afterwards."""
    rig.unit.awake.clear()
    await asyncio.sleep(chance.uniform(0.3, 3.5))
    rig.unit.awake.set()


async def answers_late(rig, chance):
    rig.unit.delay = chance.uniform(0.2, 1.4)  # the timeout is 1 s
    await asyncio.sleep(chance.uniform(0.3, 2))
    rig.unit.delay = 0


async def refuses_writes(rig, chance):
    rig.unit.refuses = set(chance.sample(sorted(OUTPUTS), chance.randint(1, 4)))
    await asyncio.sleep(chance.uniform(0.5, 3))
    rig.unit.refuses = set()


async def killed(rig, _):
    await rig.restart(signal.SIGKILL)


async def paused(rig, chance):
    if chance.random() < 0.5:
        await rig.restart(signal.SIGTERM)
    else:
        await rig.bdi("pause")
        await rig.bdi("unpause")


async def upgraded(rig, chance):
    await rig.upgrade(too_hot=chance.randint(90, 99))


OF_DEVICE = dies, restarts_blank, hangs, answers_late, refuses_writes
OF_AGENT = killed, paused, upgraded


async def inflict(rig, faults, chance):
    for fault in faults:
        await rig.scans(chance.randint(1, 12))
        if chance.random() < 0.5:
            rig.changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(rig.changed.wait(), 2)
        await fault(rig, chance)


async def one_run(folder, faults, chance):
    async with BatchRig(folder, SPEED).running() as rig:
        async with asyncio.TaskGroup() as tasks:
            for kinds in (OF_DEVICE, OF_AGENT):
                own = [fault for fault in faults if fault in kinds]
                tasks.create_task(inflict(rig, own, random.Random(chance.random())))
        made = rig.plant.made
        await rig.until(lambda: rig.plant.made > made)
        wrong = await rig.finish()
    figures = {"batches": rig.plant.made, "writes": rig.writes, "changes": len(rig.changes)}
    return figures | {"journals replayed": 1}, wrong


async def all_runs(count, runs, seed):
    """Side by side, each with a plant, an agent and a journal of its own."""
    chance, kinds = random.Random(seed), OF_AGENT + OF_DEVICE * 2
    faults = [kinds[n % len(kinds)] for n in range(count)]
    chance.shuffle(faults)
    totals, wrong = Counter(fault.__name__.replace("_", " ") for fault in faults), []

    async def count_in(some, chance):
        with tempfile.TemporaryDirectory() as folder:
            figures, its_wrong = await one_run(Path(folder), some, chance)
        totals.update(figures)
        wrong.extend(its_wrong)
        print(f"{len(some)} faults, {len(its_wrong)} wrong", *its_wrong[:20], sep="\n", flush=True)

    async with asyncio.TaskGroup() as tasks:
        for n in range(runs):
            tasks.create_task(count_in(faults[n::runs], random.Random(chance.random())))
    print(*(f"{name}: {number:,}" for name, number in totals.items()), load(), sep="\n")
    return not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable(logging.CRITICAL)  # the server's own complaints about being stopped
    raise SystemExit(not asyncio.run(all_runs(options.faults, options.runs, options.seed)))


if __name__ == "__main__":
    main()
