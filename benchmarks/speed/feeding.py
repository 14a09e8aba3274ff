"""Workloads that bring an agent many inputs. They also run on an earlier release."""

import random
import sys
from contextlib import redirect_stdout, suppress
from datetime import datetime, timedelta
from pathlib import Path

import bdi
from bdi.cli import main
from benchmarks.speed.ours import agent
from benchmarks.speed.problems import Measure, check, timed

TAGS, RULES = 1000, 100


def scan(steps: int = 1000) -> Measure:
    """Every step brings all the readings, of which one in a hundred has changed."""
    measure: Measure = {}
    rules = [
        f"""belief level{i}(tag: Int, latest percent: Float)
        law over{i} = level{i}(t, p) and p > 90 => high({i}, t)"""
        for i in range(RULES)
    ]
    chance = random.Random(0)
    values = [chance.uniform(0, 100) for _ in range(TAGS)]
    names = [f"level{tag % RULES}" for tag in range(TAGS)]
    scans = []
    for _ in range(steps + 1):
        for tag in chance.sample(range(TAGS), TAGS // 100):
            values[tag] = chance.uniform(0, 100)
        scans.append(list(zip(names, range(TAGS), values, strict=True)))
    with bdi.loads(agent("\n".join(rules))).start() as run:
        run.step(sense=scans[0])
        with timed(measure, per=steps):
            for i in range(1, steps + 1):
                run.step(at=i, sense=scans[i])
        high = [found["t"] for found in run.query("high(_, t)")]
    check(high, [tag for tag, value in enumerate(values) if value > 90])
    return measure


GUARD = """belief temperature(latest celsius: Float) belief pressure(latest bar: Float)
  output vent: Bool
  law over = temperature(t) and pressure(p) and t > 80 and p > 5 => high
  plan Guard := await high ; true -> vent ; await not high ; false -> vent ; Guard"""


def plant_log(rows: int) -> Measure:
    """`bdi run -q` on dated rows of two readings, which both change. One in 1,000 is too high."""
    measure: Measure = {}
    Path("guard.bdi").write_text(agent(GUARD, "Guard"))
    chance, began = random.Random(0), datetime(2024, 3, 1)
    with open("plant.csv", "w") as log:
        log.write("time,temperature,pressure\n")
        for i in range(rows):
            celsius = chance.uniform(81, 90) if i % 1000 == 500 else chance.uniform(20, 79)
            log.write(f"{began + timedelta(seconds=i)},{celsius:.2f},{chance.uniform(6, 9):.2f}\n")
    Path("host.py").write_text("def on_output(name, value): print(name, value)")
    sys.argv = ["bdi", "run", "guard.bdi", "--events", "plant.csv", "--host", "host.py", "-q"]
    with open("printed", "w") as out, redirect_stdout(out), timed(measure), suppress(SystemExit):
        main()
    check(Path("printed").read_text(), "vent True\nvent False\n" * (rows // 1000))
    return measure


DRAINS = {
    "if": "plan Drain := if job(i) { forget job(i) ; i -> taken ; Drain }",
    "await": "plan Drain := await job(i) ; forget job(i) ; i -> taken ; Drain",
}


def drain(by: str, n: int) -> Measure:
    """For each of n beliefs, which a plan takes away least first."""
    measure: Measure = {}
    jobs = random.Random(0).sample(range(n), n)
    body = f"belief job(i: Int) output taken: Int {DRAINS[by]}"
    with bdi.loads(agent(body, "Drain")).start() as run, timed(measure, per=n):
        step = run.step(sense=[("job", i) for i in jobs])
    check(step.outputs, [("taken", i) for i in range(n)])
    return measure
