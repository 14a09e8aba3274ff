"""A job shop in SimPy: jobs arrive at random, and machining takes simulated time."""

import random
from collections import Counter

import bdi

simpy = bdi.adapters.require("simpy", extra="simpy")


def simulate(agent, jobs, seed=0):
    """Run until every job is made, and return the time that took."""
    env, draw = simpy.Environment(), random.Random(seed)

    def machine(job, seconds):
        yield env.timeout(seconds)

    shop = bdi.adapters.SimPyLink(agent, env, actions={"machine": machine})

    def arrivals():
        for number in range(1, jobs + 1):
            shop.step(sense=[("office.job", f"J{number:02}", draw.randint(300, 900))])
            yield env.timeout(draw.expovariate(1 / 110))

    env.process(arrivals())
    shop.run()
    return agent.now


def main(agent):
    seconds = simulate(agent, jobs=12, seed=agent.run.seed)
    won = Counter(row["s"] for row in agent.query("awarded(id, s)", agent="office"))
    agent.close()
    print(f"\n{won.total()} jobs made in {seconds / 60:.0f} min")
    print(", ".join(f"{station}: {count}" for station, count in won.most_common()))
