"""`python -m benchmarks.retail [tasks] [stand-in] [cost] [--data FOLDER]`; it exits 1 on a miss.

FOLDER has `db.json.gz` and `tasks.jsonl`, the shop and the train split of τ-bench's retail domain
(Shunyu Yao, Noah Shinn, Pedram Razavi and Karthik Narasimhan; arXiv 2406.12045; MIT licence).
Without it there are no tasks, and the other parts use the example's small shop.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import Counter
from pathlib import Path
from statistics import mean

import bdi
from benchmarks.retail.cost import ORDERS, run_cost, summary
from benchmarks.retail.example import POLICY, read_shop
from benchmarks.retail.stand_in import run_stand_in
from benchmarks.retail.tasks import run_tasks

PARTS = ("tasks", "stand-in", "cost")


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--attempts", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    parts = options.parts or PARTS[options.data is None :]
    if not set(parts) <= set(PARTS) or ("tasks" in parts and options.data is None):
        parser.error(f"the parts are {', '.join(PARTS)}, and tasks needs --data")
    program, data, misses = bdi.load(POLICY), read_shop(options.data), list[str]()
    if "tasks" in parts:
        lines = (options.data / "tasks.jsonl").read_text(encoding="utf-8").splitlines()
        tasks = run_tasks(program, data, map(json.loads, lines))
        for id, rules in tasks.refused.items():
            print(f"{id}: {'; '.join(sorted(rules))}")
        by_rule = Counter(rule for rules in tasks.refused.values() for rule in rules)
        print(f"{tasks.tasks} tasks; calls: {_counts(tasks.calls)}")
        print(f"  tasks with a refusal: {len(tasks.refused)} ({_counts(by_rule)})")
        print(f"  disagreements with the Python policy: {len(tasks.disagreements)}")
        misses += tasks.disagreements
    if "stand-in" in parts:
        report = run_stand_in(program, data, options.attempts, options.seed)
        print(f"{report.attempts.total():,} attempts: {_counts(report.attempts)}")
        print(f"  at first: {_counts(report.first_status)}")
        print(f"  writes that would break a rule: {_counts(report.tried)}")
        print(f"  refused at their confirmation: {report.refused_late:,}")
        print(f"  {report.writes.total():,} writes made: {_counts(report.writes)}")
        print(f"  violations: {len(report.violations)}")
        print(f"  lawful writes refused: {len(report.wrongly_refused)} of {report.lawful:,}")
        misses += report.violations + report.wrongly_refused
    if "cost" in parts:
        print(f"over the tool itself, with {ORDERS:,} orders (load {os.getloadavg()[0]:.1f}):")
        for kind, seconds in run_cost(program, data).items():
            print(f"  {kind}: {summary(seconds)}")
            misses += [f"{kind} takes over 1 ms"] * (mean(seconds) >= 1e-3)
    for miss in misses[:20]:
        print(f"miss: {miss!a}")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
