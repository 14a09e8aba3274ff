"""The time from a changed register to the written output, by the device's own clock.

    python -m benchmarks.field.latency [--changes 1000] [--scan 100]

The device flips a register at a random moment of the scan, and an output follows it. The time has
the wait for the next scan, the step, the journal's sync and the write in it.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.field.agent_process import load, run_agent, stop, until
from benchmarks.field.device import Server, Unit

ALLOWED = 20  # ms beyond one scan
PROGRAM = """
agent Follow {
  belief high
  output pump: Bool safe false
  drive pump = true while high
}
"""
WIRING = """
read = [{{ belief = "high", device = "plc", address = "hr:0" }}]
write = [{{ output = "pump", device = "plc", address = "hr:10" }}]

[device.plc]
url = "{url}"
scan = "{scan}ms"
heartbeat = "hr:99"
"""


async def measure(folder, changes, scan):
    unit, chance, followed, read_at = Unit(), random.Random(0), asyncio.Queue(), []
    unit.on_read = lambda: read_at.append(time.monotonic())
    whole, after_read = [], []
    async with Server(unit) as server:
        agent = await run_agent(folder, PROGRAM, WIRING.format(url=server.url, scan=scan))
        try:
            await until(lambda: len(unit.reads) > 5, agent)
            unit.on_write = lambda: followed.put_nowait(time.monotonic())
            for _ in range(changes):
                await asyncio.sleep(chance.random() * scan / 1e3)
                read_at.clear()
                unit.hr[0], changed = 1 - unit.hr[0], time.monotonic()
                async with asyncio.timeout(10):
                    while unit.hr[10] != unit.hr[0]:
                        await followed.get()
                written = next(at for at, _, address, _ in reversed(unit.writes) if address == 10)
                whole.append((written - changed) * 1e3)
                after_read.append((written - read_at[0]) * 1e3)
        finally:
            await stop(agent)
    print(f"{changes:,} changes at a scan of {scan} ms, {load()}")
    for name, times in (("from the change", whole), ("from the read", after_read)):
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        print(f"{name}: median {cuts[49]:.1f} ms, 99% {cuts[98]:.1f} ms, most {max(times):.1f} ms")
    return statistics.quantiles(whole, n=100, method="inclusive")[98] <= scan + ALLOWED


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--changes", type=int, default=1_000)
    parser.add_argument("--scan", type=int, default=100, help="in ms")
    with tempfile.TemporaryDirectory() as folder:
        met = asyncio.run(measure(Path(folder), **vars(parser.parse_args())))
    raise SystemExit(not met)


if __name__ == "__main__":
    main()
