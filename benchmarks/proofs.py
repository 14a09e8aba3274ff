"""Times `bdi prove` on the dining philosophers and on every example.

`python -m benchmarks.proofs [SEATS]` does the tables; `python -m benchmarks.proofs examples`
does the examples. Times are CPU seconds.
"""

import sys
import time
from pathlib import Path

import bdi
from bdi.prove import Prover
from lang.loader import load

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {"symmetric": "refuted", "left-handed": "proved", "butler": "proved"}


def table(seats, kind):
    """The program of examples/philosophers, for any number of seats."""
    forks = [(seat, (seat + 1) % seats) for seat in range(seats)]
    if kind == "left-handed":
        forks[-1] = forks[-1][::-1]
    branches = [f"Fork(take{i}, put{i})" for i in range(seats)]
    branches += [f"Dine({i}, take{a}, take{b}, put{a}, put{b})" for i, (a, b) in enumerate(forks)]
    meal = "Eat(a, b, put_a, put_b)"
    if kind == "butler":
        branches.append(f"Serve({seats - 1})")
        meal = f"true -> sit ; {meal} ; true -> leave"
    channels = [f"{name}{i}" for i in range(seats) for name in ("take", "put")] + ["sit", "leave"]
    return f"""{(EXAMPLES / "philosophers" / "table.bdi").read_text(encoding="utf-8")}
    agent Table {{
      action think(seat: Int)
      {" ".join(f"channel {name}: Bool" for name in channels)}
      commit blind  desire Dining  intend Dinner for Dining when true
      plan Dinner := {" || ".join(branches)}
      plan Dine(seat: Int, a: chan Bool, b: chan Bool, put_a: chan Bool, put_b: chan Bool) :=
        do think(seat) ; {meal} ; Dine(seat, a, b, put_a, put_b)
      plan Serve(free: Int) := if free = 0 {{ _ <- leave ; Serve(1) }}
        else {{ _ <- leave ; Serve(free + 1) [] _ <- sit ; Serve(free - 1) }}
    }}"""


def timed(name, unit):
    start = time.process_time()
    report = Prover(unit).prove()
    seconds = time.process_time() - start
    print(f"{name:<40} {report.verdict:<8} {report.states:>7,} states {seconds:6.1f} s", flush=True)
    for finding in report.findings:
        if finding.verdict == "unknown":
            print(f"    {finding.property.title}: {finding.reason}")
    return report.verdict


def main(what="5"):
    if what == "examples":
        for path in sorted(EXAMPLES.glob("*/*.bdi")):
            checked = load(path)
            for name in checked.runnable:
                timed(f"{path.relative_to(EXAMPLES)} {name}", checked.unit(name))
        return 0
    verdicts = {
        kind: timed(f"{what} philosophers, {kind}", bdi.loads(table(int(what), kind)).unit)
        for kind in EXPECTED
    }
    return int(verdicts != EXPECTED)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
