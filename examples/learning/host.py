"""A town in which the bike is on time nine times in ten, and the van three."""

import random

import bdi

ON_TIME = {"van": 0.3, "bike": 0.9, "drone": 1.0}
traffic = random.Random(0)


def ship(carrier):
    return traffic.random() < ON_TIME[carrier]


def simulate(agent, parcels):
    """The carrier of each parcel. Each is an episode: only credit outlasts the reset."""
    carriers = []
    for _ in bdi.adapters.track(range(parcels), "Parcels"):
        agent.step(at=agent.now + 3600, sense=["parcel"])
        carriers += [row["carrier"] for row in agent.query("arrived(carrier, _)")]
        agent.reset()
    return carriers


def main(agent):
    carriers = simulate(agent, 40)
    agent.close()
    print("\nCarriers, in order:", "".join(carrier[0] for carrier in carriers))
    print(", ".join(f"{name}: {carriers.count(name)}" for name in ON_TIME))
