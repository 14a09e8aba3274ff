"""A Tileworld without tiles: holes open and close on a grid, and standing on one fills it."""

import random
from dataclasses import dataclass

SIZE = 20
GAP, LIFE, SCORE = (60, 240), (240, 960), (1, 10)  # the world's own time; a move takes `rate`
MOVES = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}


@dataclass
class Hole:
    fact: tuple
    closes: float


class World:
    """The holes depend on the seed alone, so every agent meets the same ones."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.time = self.next_hole = 0.0
        self.holes = []
        self.opened = self.offered = self.scored = 0
        self.position = (SIZE // 2, SIZE // 2)

    def advance(self, time):
        self.time += time
        while self.next_hole <= self.time:
            x, y = self.random.randrange(SIZE), self.random.randrange(SIZE)
            score, life = self.random.randint(*SCORE), self.random.uniform(*LIFE)
            self.opened += 1
            self.offered += score
            self.holes.append(Hole(("hole", self.opened, x, y, score), self.next_hole + life))
            self.next_hole += self.random.uniform(*GAP)
        self.holes = [hole for hole in self.holes if hole.closes > self.time]

    def move(self, dx, dy):
        self.position = (self.position[0] + dx, self.position[1] + dy)
        self.scored += sum(hole.fact[4] for hole in self.holes if hole.fact[2:4] == self.position)
        self.holes = [hole for hole in self.holes if hole.fact[2:4] != self.position]


def simulate(agent, rate, cost, seed=0, holes=100):
    """Effectiveness: the share of all the holes' scores that the agent collects.

    A move takes one second, and a step in which the agent deliberates `cost` seconds more.
    The world runs `rate` times as fast as that clock.
    """
    world, seen = World(seed), []
    while world.opened < holes and not agent.ended:
        visible = [hole.fact for hole in world.holes]
        step = agent.step(
            at=world.time / rate,
            sense=[("position", *world.position), *(f for f in visible if f not in seen)],
            retract=[fact for fact in seen if fact not in visible],
        )
        seen = visible
        world.advance(rate * (1 + cost * step.deliberated))
        world.move(*MOVES.get(dict(step.outputs).get("move"), (0, 0)))
    return world.scored / world.offered


def main(agent):
    effectiveness = simulate(agent, rate=20, cost=2, seed=agent.run.seed, holes=10)
    agent.close()
    print(f"Effectiveness: {effectiveness:.2f}")
