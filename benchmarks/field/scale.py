"""Many tags at a fast scan: missed scans, processor time, memory and the journal's growth.

    python -m benchmarks.field.scale [--tags 1000] [--minutes 10] [--changing 1.0]

Each tag is a register with a belief that expires, and a law compares each with a limit. A plan
writes how many are over it. Scans are counted by the device, from the times of their requests.
"""

import argparse
import asyncio
import itertools
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.field.agent_process import cpu_seconds, load, megabytes, run_agent, stop, until
from benchmarks.field.device import Server, Unit

SCAN = 0.1
COUNT, HEARTBEAT = 2_300, 2_301
PROGRAM = """
agent Watch {
  belief level(tag: Int, latest percent: Float in 0..100) expires 1s
  belief link(device: String)
  belief high(tag: Int)
  output alarms: Int in 0..2000 safe 0

  law over = level(t, p) and p > 90 => high(t)

  commit blind
  desire Counted
  intend Count for Counted when true
  plan Count := every 100ms { if n = count(t | high(t)) { n -> alarms } }
}
"""


def wiring(url, tags):
    lines = [f'[device.plc]\nurl = "{url}"\nscan = "{SCAN}s"\nheartbeat = "hr:{HEARTBEAT}"']
    lines += [
        f'[[read]]\nbelief = "level({n})"\ndevice = "plc"\naddress = "hr:{n}"\nscale = 0.1'
        for n in range(tags)
    ]
    lines.append(f'[[write]]\noutput = "alarms"\ndevice = "plc"\naddress = "hr:{COUNT}"')
    return "\n".join(lines)


def journal_bytes(path):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as journal:
        (size,) = journal.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
    return size


async def measure(folder, tags, minutes, changing):
    unit, chance, scans = Unit(), random.Random(0), []
    unit.hr[:tags] = (chance.randrange(1_001) for _ in range(tags))

    def on_read():
        if unit.reads.pop()[1] == 0:
            scans.append(time.monotonic())
            for n in chance.sample(range(tags), round(tags * changing)):
                step = chance.choice((-2, -1, 1, 2))
                unit.hr[n] += step if 0 <= unit.hr[n] + step <= 1_000 else -step

    unit.on_read = on_read
    async with Server(unit) as server:
        agent = await run_agent(folder, PROGRAM, wiring(server.url, tags))
        try:
            await until(lambda: len(scans) > 20, agent)
            first, began = len(scans), time.monotonic()
            cpu, size = cpu_seconds(agent), journal_bytes(folder / "run.db")
            memory = [megabytes(agent)]
            for _ in range(10):
                await asyncio.sleep(minutes * 6)
                memory.append(megabytes(agent))
            seconds, times = time.monotonic() - began, scans[first:]
            cpu, size = cpu_seconds(agent) - cpu, journal_bytes(folder / "run.db") - size
        finally:
            await stop(agent)
    missed = round((times[-1] - times[0]) / SCAN) + 1 - len(times)
    gap = max(later - earlier for earlier, later in itertools.pairwise(times))
    print(f"{tags:,} tags, {changing:.0%} changing in each scan, {seconds:.0f} s, {load()}")
    print(f"scans: {len(times):,}, {missed} missed, at most {gap * 1e3:.0f} ms apart")
    print(f"writes: {len(unit.written('hr', COUNT)):,} of the count")
    print(f"processor: {cpu / seconds:.1%} of a core")
    print("memory at each tenth, MB:", " ".join(f"{each:.1f}" for each in memory))
    print(f"journal: {size / seconds * 3_600 / 1e6:,.0f} MB an hour")
    return missed <= 0 and cpu / seconds < 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tags", type=int, default=1_000)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--changing", type=float, default=1.0)
    with tempfile.TemporaryDirectory() as folder:
        met = asyncio.run(measure(Path(folder), **vars(parser.parse_args())))
    raise SystemExit(not met)


if __name__ == "__main__":
    main()
