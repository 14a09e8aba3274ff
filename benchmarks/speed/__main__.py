"""Compares medians. Each trial is a new process, run in turn with its rival's.

python -m benchmarks.speed [--rounds N] [--cpu] [--compiled DIR] [--release DIR] [WORKLOAD ...]

A build is a folder that holds the four packages. The pure one is this checkout.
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
MISSED = ", missed"


class Figure(NamedTuple):
    call: str  # a function of a module here, with its arguments
    measure: str = "seconds"


class Most(NamedTuple):
    """The greatest ratio allowed to each build."""

    pure: float | None = None
    compiled: float | None = None


NO_SLOWER, NEARLY_AS_FAST = Most(1, 1), Most(1.1, 1.1)


class Row(NamedTuple):
    """`most` bounds `ours`, over `other` if there is one. `of_release` bounds it over 5fc5af6's."""

    name: str
    ours: Figure
    other: Figure | None = None
    against: str = ""
    most: Most = Most()
    of_release: Most | None = NEARLY_AS_FAST  # None if the release cannot run it
    once: bool = False  # too long to repeat, and no timing


def rival(name: str, ours: str, theirs: str, against: str, most: Most) -> Row:
    return Row(name, Figure(f"ours.{ours}"), Figure(f"rivals.{theirs or ours}"), against, most)


def own(name: str, ours: str, other: str, against: str, most: float) -> Row:
    return Row(name, Figure(f"ours.{ours}"), Figure(f"ours.{other}"), against, Most(most, most))


def size(name: str, call: str, most: float | None = None) -> Row:
    figure = Figure(f"ours.{call}", "bytes")
    return Row(name, figure, most=Most(most, most), of_release=None, once=True)


def closure_rows(kind: str) -> list[Row]:
    call = f"closure('{kind}', 1000)"
    removal, fresh = Figure(f"ours.{call}", "remove"), Figure(f"ours.{call}")
    return [
        rival(f"closure, {kind}", call, "", "clingo", Most(1.5, 1))._replace(of_release=NO_SLOWER),
        Row(f"closure, {kind}: one edge goes", removal, fresh, "afresh", Most(1.5, 1.5)),
    ]


def drain_row(by: str) -> Row:
    """With n log n the ratio is 5/3, and with n² it is 100, as in the release."""
    many, few = (Figure(f"feeding.drain('{by}', {n})") for n in (100_000, 1000))
    return Row(f"drain by {by}", many, few, "1,000", Most(2, 2), of_release=None)


COUNT = "ours.count(300_000)"
ROWS = [
    rival("count", "count(300_000)", "count(30_000)", "agentspeak", Most(1 / 10, 1 / 16)),
    rival(
        "count: achieved",
        "count(300_000, True)",
        "count(30_000)",
        "agentspeak",
        Most(1 / 8, 1 / 12),
    ),
    Row("count: replay", Figure(COUNT, "replay"), Figure(COUNT), "the live run"),
    rival("ring", "ring(300_000)", "ring(30_000)", "agentspeak", Most(1 / 8, 1 / 25))._replace(
        of_release=NO_SLOWER
    ),
    Row("goals", Figure("ours.goals(20_000)"), of_release=Most(1 / 1.5, 1 / 3.5)),
    rival("react", "react(100_000)", "", "CLIPS", Most(1.5, 1))._replace(of_release=NO_SLOWER),
    own("react: scaling", "react(100_000)", "react(100)", "100 readings", 2),
    Row("scan", Figure("feeding.scan()"), of_release=Most(1 / 1.5, 1 / 3)),
    Row("plant log", Figure("feeding.plant_log(1_000_000)"), of_release=Most(1 / 3, 1 / 4)),
    *map(drain_row, ("if", "await")),
    *closure_rows("chain"),
    *closure_rows("random"),
    rival("durable", "durable(3000)", "durable(1000)", "LangGraph", Most(1 / 3, 1 / 3)),
    Row(
        "durable: 100 runs",
        Figure("grouped.durable(100, 200)"),
        Figure("rivals.durable(1000)"),
        "LangGraph",
        Most(1 / 10, 1 / 10),
        of_release=None,
    ),
    size("durable: a step on disk", "durable(3000)", 200),
    *(
        own(f"crowd of {kind}", f"crowd('{kind}', 10_000)", f"crowd('{kind}', 100)", "100", 2)
        for kind in ("plans", "goals", "timers")
    ),
    rival("start-up", "start_up()", "", "LangGraph", Most(1 / 3, 1 / 3)),
    size("memory: 5 million steps", "growth(5_000_000)"),
    size("memory: a plan", "footprint('plan', 10_000)", 4096),
    size("memory: a belief", "footprint('belief', 100_000)", 400),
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


def trial(call: str, build: Path, cpu: bool) -> dict[str, float]:
    # The workloads are this checkout's, even where the build's folder has some of its own.
    code = f"""import json, sys, time
sys.path.insert(0, {str(ROOT)!r})
from benchmarks.speed import problems
del sys.path[0]
problems.clock = time.{"process_time" if cpu else "perf_counter"}
from benchmarks.speed import {call.partition(".")[0]}
print(json.dumps({call}))"""
    # On the checkout's disk, since a temporary folder may be in memory.
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        done = subprocess.run(
            [sys.executable, "-c", code],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(build.absolute())},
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


def judged(text: str, value: float, most: float | None) -> str:
    if most is None:
        return text
    return f"{text} (≤ {most:.4g}{MISSED if value > most else ''})"


class Table:
    def __init__(self, builds: dict[str, Path], rounds: int, cpu: bool) -> None:
        self._builds, self._rounds, self._cpu = builds, rounds, cpu
        self._ours = [name for name in Most._fields if name in builds]
        self._trials: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)

    def heading(self) -> list[str]:
        groups = ["against", *(["5fc5af6"] if "release" in self._builds else [])]
        ratios = [f"{build} ratio" for build in self._ours]
        return ["workload", *self._ours, *(cell for group in groups for cell in (group, *ratios))]

    def cells(self, row: Row) -> list[str]:
        self._measure(row)
        times = {build: self._median(row.ours, build) for build in self._ours}
        most, cells = row.most._asdict(), [row.name]
        for build, value in times.items():
            bound = None if row.other else most[build]
            cells.append(judged(written(value, row.ours.measure), value, bound))
        if row.other is None:
            cells += [""] * (1 + len(times))
        else:
            others = {build: self._median(row.other, build) for build in times}
            cells.append(f"{row.against}: {written(others['pure'], row.other.measure)}")
            cells += self._ratios(times, others, row.most)
        if "release" in self._builds and row.of_release is not None:
            released = self._median(row.ours, "release")
            cells.append(written(released, row.ours.measure))
            cells += self._ratios(times, dict.fromkeys(times, released), row.of_release)
        return cells + [""] * (len(self.heading()) - len(cells))

    @staticmethod
    def _ratios(times: dict[str, float], others: dict[str, float], most: Most) -> list[str]:
        ratios = {build: value / others[build] for build, value in times.items()}
        return [judged(f"{r:.3g}", r, getattr(most, build)) for build, r in ratios.items()]

    def _measure(self, row: Row) -> None:
        wanted = [(row.ours, build) for build in (self._builds if row.of_release else self._ours)]
        wanted += [(row.other, build) for build in self._ours if row.other]
        for round_number in range(1 if row.once else self._rounds):
            for figure, build in wanted:
                if len(trials := self._trials_of(figure, build)) == round_number:
                    trials.append(trial(figure.call, self._builds[build], self._cpu))

    def _trials_of(self, figure: Figure, build: str) -> list[dict[str, float]]:
        return self._trials[figure.call, "" if figure.call.startswith("rivals.") else build]

    def _median(self, figure: Figure, build: str) -> float:
        return statistics.median(each[figure.measure] for each in self._trials_of(figure, build))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="the beginnings of the names of rows")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    parser.add_argument("--compiled", type=Path, help="the compiled build")
    parser.add_argument("--release", type=Path, help="a checkout of 5fc5af6")
    options = parser.parse_args()
    given = {"pure": ROOT, "compiled": options.compiled, "release": options.release}
    builds = {name: folder for name, folder in given.items() if folder is not None}
    for folder in builds.values():
        if not (folder / "bdi").is_dir():
            parser.error(f"{folder} holds no build of bdi")
        # pip wrote the rivals' bytecode, but writes none for a checkout.
        for package in ("lang", "experts", "plans", "bdi"):
            compileall.compile_dir(folder / package, quiet=1)
    if options.compiled and not any(options.compiled.glob("bdi/core/stepper.*.*")):
        parser.error(f"the build in {options.compiled} is not compiled")
    table = Table(builds, options.rounds, options.cpu)
    print(f"| {' | '.join(table.heading())} |\n|{'---|' * len(table.heading())}")
    missed = False
    for row in ROWS:
        if row.name.startswith(tuple(options.workloads) or ""):
            line = f"| {' | '.join(table.cells(row))} |"
            missed |= MISSED in line
            print(line, flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
