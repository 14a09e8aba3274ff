"""Compares medians. Each trial is a new process, run in turn with its rival's.

python -m benchmarks.speed [--rounds N] [WORKLOAD ...]
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class Figure(NamedTuple):
    call: str  # a function of `ours` or `rivals`, with its arguments
    measure: str = "seconds"


class Row(NamedTuple):
    """`ours`, divided by `other` if there is one, should be at most `most`."""

    name: str
    ours: Figure
    other: Figure | None = None
    against: str = ""
    most: float | None = None
    once: bool = False  # too long to repeat, and no timing


def rival(name: str, ours: str, theirs: str, against: str, most: float) -> Row:
    return Row(name, Figure(f"ours.{ours}"), Figure(f"rivals.{theirs or ours}"), against, most)


def own(name: str, ours: str, other: str, against: str, most: float) -> Row:
    return Row(name, Figure(f"ours.{ours}"), Figure(f"ours.{other}"), against, most)


def closure_rows(kind: str) -> list[Row]:
    call = f"closure('{kind}', 1000)"
    removal, fresh = Figure(f"ours.{call}", "remove"), Figure(f"ours.{call}")
    return [
        rival(f"closure, {kind}", call, "", "clingo", 1.5),
        Row(f"closure, {kind}: one edge goes", removal, fresh, "afresh", 1.5),
    ]


COUNT = "ours.count(300_000)"
ROWS = [
    rival("count", "count(300_000)", "count(30_000)", "agentspeak", 1 / 8),
    Row("count: replay", Figure(COUNT, "replay"), Figure(COUNT), "the live run"),
    rival("ring", "ring(300_000)", "ring(30_000)", "agentspeak", 1 / 8),
    rival("react", "react(100_000)", "", "CLIPS", 1.5),
    own("react: scaling", "react(100_000)", "react(100)", "100 readings", 2),
    *closure_rows("chain"),
    *closure_rows("random"),
    rival("durable", "durable(3000)", "durable(1000)", "LangGraph", 1 / 3),
    Row("durable: a step on disk", Figure("ours.durable(3000)", "bytes"), most=200),
    *(
        own(f"crowd of {kind}", f"crowd('{kind}', 10_000)", f"crowd('{kind}', 100)", "100", 2)
        for kind in ("plans", "goals", "timers")
    ),
    rival("start-up", "start_up()", "", "LangGraph", 1 / 3),
    Row("memory: 5 million steps", Figure("ours.growth(5_000_000)", "bytes"), once=True),
    Row("memory: a plan", Figure("ours.footprint('plan', 10_000)", "bytes"), most=4096, once=True),
    Row(
        "memory: a belief",
        Figure("ours.footprint('belief', 100_000)", "bytes"),
        most=400,
        once=True,
    ),
    own("checking", "checking(10_000)", "checking(1000)", "1,000 lines", 12),
    *(
        Row(
            f"latency, journal {journal}: {measure}",
            Figure(f"ours.latency('{journal}', 5000)", measure),
        )
        for journal in ("none", "durable")
        for measure in ("median", "p99")
    ),
]


def trial(call: str) -> dict[str, float]:
    module = call.partition(".")[0]
    code = f"import json; from benchmarks.speed import {module}; print(json.dumps({call}))"
    # On the checkout's disk, since a temporary folder may be in memory.
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        done = subprocess.run(
            [sys.executable, "-c", code],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            check=True,
        )
    measures: dict[str, float] = json.loads(done.stdout)
    return measures


def written(value: float, measure: str) -> str:
    if measure == "bytes":
        return f"{value:,.0f} B"
    scale, unit = (1e6, "µs") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
    return f"{value * scale:.3g} {unit}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="the beginnings of the names of rows")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    # pip wrote the rivals' bytecode, but writes none for a checkout that is installed in place.
    for package in ("lang", "experts", "plans", "bdi"):
        compileall.compile_dir(ROOT / package, quiet=1)
    trials: dict[str, list[dict[str, float]]] = defaultdict(list)

    def median(figure: Figure) -> float:
        return statistics.median(each[figure.measure] for each in trials[figure.call])

    missed = 0
    print("| workload | bdi | against | ratio | target |\n|---|---|---|---|---|")
    for row in ROWS:
        if not row.name.startswith(tuple(options.workloads) or ""):
            continue
        for round_number in range(1 if row.once else options.rounds):
            for figure in filter(None, (row.ours, row.other)):
                if len(trials[figure.call]) == round_number:
                    trials[figure.call].append(trial(figure.call))
        result = median(row.ours)
        cells = [row.name, written(result, row.ours.measure), "", "", ""]
        if row.other is not None:
            cells[2] = f"{row.against}: {written(median(row.other), row.other.measure)}"
            result /= median(row.other)
            cells[3] = f"{result:.3g}"
        if row.most is not None:
            missed += result > row.most
            cells[4] = f"≤ {row.most:.4g}" + (" (missed)" if result > row.most else "")
        print(f"| {' | '.join(cells)} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
