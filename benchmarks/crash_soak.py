"""Kill a journaled run with SIGKILL at seeded points, resume it, and check that nothing broke.

    python benchmarks/crash_soak.py [--kills 1000] [--seed 0]

Half of the kills come at a counted Python or C call, and half by a timer, which also lands
inside SQLite. Each run is killed several times, so recovery gets killed too. After each run:

- its trace equals that of an unbroken run in which the same calls fail with "in doubt";
- every input whose step had returned is in the journal, as is every output that was released;
- no call of an action that is not idempotent ran twice, and a resent call kept its key.
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import bdi
from bdi.protocol.inputs import Decide, Observe
from bdi.storage.journal import writer

SOURCE = """
agent Shop {
  input orders: Int
  output packed: Int safe 0
  belief placed(order: Int)
  belief troubled(order: Int, why: String)
  belief heat(latest celsius: Float) expires 3s
  action price(order: Int) : Int idempotent
  action charge(order: Int, amount: Int) needs approval if amount > 70 within 4s
  action ship(order: Int)
  commit single_minded
  desire Open
  intend Take for Open when true
  desire Served(o: Int) while placed(o)
  intend Serve(o) for Served(o) when true
  suspend Served(o) while heat(c) and c > 80 because "too hot"
  plan Take := o <- orders ; believe placed(o) ; Take
  plan Serve(o: Int) {
    body := try { p <- do price(o) ; (do charge(o, p) || wait 1500ms ; do ship(o)) ; o -> packed }
            else why { believe troubled(o, why) }
    on abort := wait 1s ; do ship(0 - o)
  }
}
"""
INPUTS = 24
KILLS_A_RUN = 4


def drive(agent, acknowledge):
    """The same inputs every time, one a second, from wherever the run has got to."""
    for second in range(int(agent.now) + 1, INPUTS + 1):
        if agent.run.ending:
            break
        if second % 3:
            agent.step(at=second, sense=[("heat", second * 37 % 100)], send=[("orders", second)])
        else:
            agent.feed(Decide(second * 1_000_000, ("charge", None), approve=second % 2 == 0))
        acknowledge(second)
    agent.close()


def actions(note, failing=()):
    def act(order, *_):
        call = bdi.current_call()
        if call.id in failing:
            raise RuntimeError("in doubt")
        note("call", call.name, call.id, call.key)
        return order * 29 % 100

    return dict.fromkeys(("price", "charge", "ship"), act)


def live(program, folder):
    """One process's life. What it does to the world goes into a file that no crash can undo."""
    world = os.open(folder / "world", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def note(*what):
        os.write(world, json.dumps(what).encode() + b"\n")

    host = {"actions": actions(note), "on_output": lambda _, value: note("output", value)}
    path = folder / "run.db"
    agent = bdi.resume(path, **host) if path.exists() else program.start(path, **host)
    drive(agent, lambda second: note("acknowledged", second))


def die_after_calls(count):
    def watch(*_):
        nonlocal count
        count -= 1
        if count < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def spawn(program, folder, calls=None, seconds=None):
    """Run `live` in a real process, and say whether it was killed."""
    child = os.fork()
    if child == 0:
        try:
            if calls is not None:
                die_after_calls(calls)
            live(program, folder)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), f"the run failed with status {status}"
    return status != 0


def check(program, folder, totals):
    path = folder / "run.db"
    world = [json.loads(line) for line in (folder / "world").read_text().splitlines()]
    assert bdi.replay(path).ok and bdi.status(path).status == "ended"
    with bdi.Journal(path) as journal:
        trace = list(journal.records())
        taken = [i.at // 1_000_000 for i in journal.inputs() if isinstance(i, (Observe, Decide))]

    in_doubt = {r.id: r.action for r in trace if r.kind == "result" and r.error == "in doubt"}
    assert "price" not in in_doubt.values(), "an idempotent call was failed, not sent again"
    unbroken = []
    quiet = actions(lambda *_: None, in_doubt)
    drive(program.start(actions=quiet, on_record=unbroken.append), lambda _: None)
    assert trace == unbroken, "the resumed trace differs from the unbroken one"

    assert taken == list(range(1, INPUTS + 1)), "an input was lost or taken twice"
    acknowledged = Counter(event[1] for event in world if event[0] == "acknowledged")
    assert set(acknowledged.values()) <= {1}, "an acknowledged input was lost, and so fed again"
    released = Counter(event[1] for event in world if event[0] == "output")
    assert not released - Counter(r.value for r in trace if r.kind == "output")

    calls = Counter(tuple(event[1:]) for event in world if event[0] == "call")
    assert len({id for _, id, _ in calls}) == len(calls), "a call changed its key"
    assert all(n == 1 for (name, _, _), n in calls.items() if name != "price"), "a call ran twice"
    totals.update(runs=1, in_doubt=len(in_doubt), resent=sum(calls.values()) - len(calls))


def measure(program, folder):
    """How many calls and seconds an unbroken run takes, so that kills fall all over it."""
    events = Counter()
    (folder / "counted").mkdir()
    sys.setprofile(lambda *_: events.update(["calls"]))
    live(program, folder / "counted")
    sys.setprofile(None)
    began = time.perf_counter()
    spawn(program, folder)
    return events["calls"], time.perf_counter() - began


def soak(kills, seed):
    writer.SNAPSHOT_WORK, writer.SNAPSHOT_BYTES_PER_WORK = 60, 10_000  # die in snapshots too
    program, rng, totals = bdi.loads(SOURCE), random.Random(seed), Counter()
    for _ in range(2):  # the first also pays for imports
        with tempfile.TemporaryDirectory() as name:
            calls, seconds = measure(program, Path(name))
            bdi.status(Path(name, "run.db"))
    while totals["kills"] < kills:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for _ in range(min(KILLS_A_RUN, kills - totals["kills"])):
                share = rng.random() * 0.8
                by_count = rng.random() < 0.5
                point = {"calls": int(share * calls)} if by_count else {"seconds": share * seconds}
                if not spawn(program, folder, **point):
                    break
                totals["kills"] += 1
            spawn(program, folder)
            check(program, folder, totals)
    return totals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(json.dumps(soak(options.kills, options.seed)))
