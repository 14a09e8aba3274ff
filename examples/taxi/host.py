"""Gymnasium's Taxi-v4: observations become beliefs, and the output `move` the action."""

from pathlib import Path
from statistics import mean

import bdi

gymnasium = bdi.adapters.require("gymnasium", extra="gymnasium")

PLACES = ["red", "green", "yellow", "blue", "taxi"]
MOVES = ["south", "north", "east", "west", "pick up", "drop off"]


def simulate(agent, seeds):
    env = gymnasium.make("Taxi-v4")

    def sense(observation):
        row, column, passenger, destination = env.unwrapped.decode(observation)
        return [
            ("taxi", row, column),
            ("passenger", PLACES[passenger]),
            ("destination", PLACES[destination]),
        ]

    def act(outputs):
        return MOVES.index(outputs["move"])

    return bdi.adapters.run_gymnasium(agent, env, sense=sense, act=act, seeds=seeds)


def report(episodes):
    print(f"Mean return: {mean(e.total_reward for e in episodes):.2f} over {len(episodes)} seeds")


def main(agent):
    episodes = simulate(agent, range(agent.run.seed, agent.run.seed + 2))
    agent.close()
    report(episodes)


if __name__ == "__main__":
    with bdi.load(Path(__file__).with_name("taxi.bdi")).start() as taxi:
        report(simulate(taxi, range(1000)))
