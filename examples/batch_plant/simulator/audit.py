"""Checks the plant's log of writes against the interlocks, which are stated here a second time."""

import json
import sys
from collections import defaultdict


def broken(outputs):
    inlets = outputs["r1.inlet"] + outputs["r2.inlet"]
    rules = {"both inlets open": inlets == 2, "pump on, inlets shut": outputs["pump"] > inlets}
    for r in ("r1", "r2"):
        rules[f"{r} fed while draining"] = outputs[f"{r}.inlet"] and outputs[f"{r}.drain"]
        rules[f"{r} heated while draining"] = outputs[f"{r}.steam"] and outputs[f"{r}.drain"]
        rules[f"{r} heated unstirred"] = outputs[f"{r}.steam"] and not outputs[f"{r}.agitator"]
    return [rule for rule, is_broken in rules.items() if is_broken]


def audit(lines):
    """The number of writes, and each line after which an interlock was broken."""
    outputs, writes, breaches = defaultdict(int), 0, []
    for number, entry in enumerate(map(json.loads, lines), 1):
        if "tag" in entry:
            outputs[entry["tag"]] = entry["value"]
            writes += 1
            breaches += [f"line {number}: {rule}" for rule in broken(outputs)]
        else:  # the controller has started with blank registers
            outputs.clear()
    return writes, breaches


def report(path):
    """Returns an exit status."""
    with open(path, encoding="utf-8") as log:
        writes, breaches = audit(log)
    print(*breaches, f"{writes} writes in {path}, {len(breaches)} breaking an interlock", sep="\n")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(report(sys.argv[1]))
