"""Measures every agent at every rate of change, prints the table and draws the plot."""

import argparse
from itertools import product
from pathlib import Path
from statistics import mean

from host import simulate

import bdi

AGENTS = {
    "Blind": "bold, blind to a vanished hole",
    "Bold": "bold, drops a vanished hole",
    "Measured": "open-minded, every 4 moves",
    "Cautious": "open-minded, cautious",
}
RATES = (2, 4, 8, 16, 32, 64)
COSTS = (0, 2)


def measure(holes, seeds):
    """Mean effectiveness by (cost, agent, rate)."""
    source = Path(__file__).with_name("tileworld.bdi")
    programs = {name: bdi.load(source, agent=name) for name in AGENTS}

    def once(cost, name, rate, seed):
        with programs[name].start() as agent:
            return simulate(agent, rate, cost, seed, holes)

    settings = bdi.adapters.track(list(product(COSTS, AGENTS, RATES)), "Tileworld")
    return {setting: mean(once(*setting, seed) for seed in range(seeds)) for setting in settings}


def plot(results, path):
    figure = bdi.adapters.require("matplotlib.figure", extra="plot").Figure(figsize=(9, 3.8))
    panels = figure.subplots(1, len(COSTS), sharey=True)
    for panel, cost in zip(panels, COSTS, strict=True):
        for (name, label), marker in zip(AGENTS.items(), "so^D", strict=True):
            panel.plot(RATES, [results[cost, name, r] for r in RATES], marker=marker, label=label)
        panel.set_xscale("log")
        panel.set_xticks(RATES, map(str, RATES))
        panel.minorticks_off()
        panel.grid(alpha=0.3)
        title = f"Deliberating costs {cost} moves" if cost else "Deliberating is free"
        panel.set(title=title, xlabel="the world's rate of change", ylim=(0, 1.03))
    panels[0].set_ylabel("effectiveness")
    panels[0].legend(loc="upper center", bbox_to_anchor=(1.1, -0.17), ncols=2, frameon=False)
    figure.savefig(path, dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", type=Path, help="the picture to write, such as plot.png")
    parser.add_argument("--holes", type=int, default=200, help="holes in each run")
    parser.add_argument("--seeds", type=int, default=5, help="runs for each point")
    arguments = parser.parse_args()
    results = measure(arguments.holes, arguments.seeds)
    print(f"{'cost':5}{'agent':9}" + "".join(f"{rate:6}" for rate in RATES))
    for cost, name in product(COSTS, AGENTS):
        print(f"{cost:<5}{name:9}" + "".join(f"{results[cost, name, r]:6.2f}" for r in RATES))
    plot(results, arguments.plot)
