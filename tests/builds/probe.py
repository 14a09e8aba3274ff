"""What one build makes of the trace cases: `python -m tests.builds.probe write|read FOLDER`."""

import sys
from pathlib import Path

import bdi
from bdi.core import COMPILED, restore, snapshot
from bdi.events import parse_line
from bdi.hosts.player import Script
from bdi.protocol.encoding import decode, encode
from bdi.protocol.record import as_tuples
from tests.core.driver import Driver
from tests.traces.test_traces import cases

SHOP = """agent Shop {
  commit single_minded
  belief order(i: Int, latest urgency: Float) expires 40s
  belief shipped(i: Int)
  output van: Int safe 0
  desire Shipped(i: Int) while order(i, u) priority u
  intend Ship(i) for Shipped(i) when true uses van
  achieved Shipped(i) when shipped(i)
  plan Ship(i: Int) := i -> van ; wait 3s ; believe shipped(i)
}"""


def play(driver, line):
    """The records and the snapshot, as a journal holds them: 1, 1.0 and true all differ."""
    script, entry = Script(driver.run, sys.exit), parse_line(line, driver.run.now)
    before = len(driver.records)
    for given in script.inputs(entry, "events", 1):
        driver.feed(given)
    return encode(driver.records[before:]), encode(snapshot(driver.run))


def orders(agent, numbers):
    for i in numbers:
        agent.step(at=i, sense=[("order", i, i % 3)])
    return agent.step(at=numbers[-1] + 0.5).raw, snapshot(agent.run)


def write(folder):
    for case in cases():
        driver = Driver(case.values[0])
        steps = [play(driver, line) for line in case.values[1].splitlines()]
        (folder / f"{case.id.replace('/', ' ')}.steps").write_bytes(encode(steps))
    for name in ("whole", "compacted"):
        agent = bdi.loads(SHOP).start(journal=folder / f"{name}.db")
        orders(agent, range(10))
        agent.detach()
    bdi.compact(folder / "compacted.db")


def read(folder):
    """Goes on from each snapshot and journal as their writer did, or would have."""
    for case in cases():
        steps = decode((folder / f"{case.id.replace('/', ' ')}.steps").read_bytes())
        lines = case.values[1].splitlines()
        for (_, saved), line, (records, _) in zip(steps, lines[1:], steps[1:], strict=False):
            driver = Driver(case.values[0])
            restore(driver.run, as_tuples(decode(saved)))
            assert play(driver, line)[0] == records, (case.id, line)
    unbroken = bdi.loads(SHOP).start()
    orders(unbroken, range(10))
    wanted = encode(orders(unbroken, range(10, 20)))
    for name in ("whole", "compacted"):
        assert bdi.replay(folder / f"{name}.db").ok
        with bdi.resume(folder / f"{name}.db") as agent:
            assert encode(orders(agent, range(10, 20))) == wanted, name


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))
    print("compiled" if COMPILED else "pure")
