"""Upgrades in mid-batch that lower the temperature limit, and the outputs that they move.

    python -m benchmarks.field.upgrade

The plant is held still with r1 heating at 92 °C, so that only an upgrade can move an output. From
95 to 93 nothing may move. From 93 to 90 r1's steam must go off, and nothing else may move.
"""

import asyncio
import json
import tempfile
from pathlib import Path

from benchmarks.field.batch_plant import BatchRig

SPEED = 300
SETTLING = 35  # scans: past the alarms' delays, and three refreshes of every output


async def measure(folder):
    wrong = []
    async with BatchRig(folder, SPEED).running() as rig:
        values = rig.plant.values
        await rig.until(lambda: values["r1.steam"] and values["pump"] and values["r2.level"] > 5)
        rig.speed, values["r1.temperature"] = 0, 92.0
        await rig.scans(SETTLING)
        print("standing:", *(f"{t}={v}" for t, v in dict(rig.changes).items() if v))
        for limit, expected in ((93, []), (90, [("r1.steam", 0)])):
            rig.changes.clear()
            await rig.upgrade(too_hot=limit)
            await rig.scans(SETTLING)
            print(f"limit {limit}: moved {rig.changes or 'nothing'}")
            wrong += [] if rig.changes == expected else [f"at {limit}, expected {expected}"]
        rig.speed = SPEED
        await rig.until(lambda: rig.plant.made >= 2)
        trace = map(json.loads, (await rig.bdi("replay", "--json")).splitlines())
        kinds = [record["kind"] for record in trace if "kind" in record]
        print(
            f"both batches made; {kinds.count('upgrade')} upgrades, {kinds.count('abort')} aborts"
        )
        wrong += await rig.finish()
    print(*wrong or ["no interlock broken, and the journal replays"], sep="\n")
    return not wrong


def main():
    with tempfile.TemporaryDirectory() as folder:
        met = asyncio.run(measure(Path(folder)))
    raise SystemExit(not met)


if __name__ == "__main__":
    main()
