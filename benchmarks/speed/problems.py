"""The inputs that both sides of a comparison get, and the results that they must reach."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

Measure = dict[str, float]
Edge = tuple[int, int]

LIMIT = 1_000_000
RING = 100

clock = time.perf_counter


@contextmanager
def timed(measure: Measure, name: str = "seconds", per: int = 1) -> Iterator[None]:
    start = clock()
    yield
    measure[name] = (clock() - start) / per


def check(got: object, wanted: object) -> None:
    if got != wanted:
        raise SystemExit(f"wrong result: {got!r}, not {wanted!r}")


def readings(sensors: int, count: int) -> list[tuple[int, int]]:
    """In every four: one goes over the limit, another moves, the first recovers, another moves."""
    draw, changes = random.Random(0).sample, []
    for i in range(0, count, 4):
        hot, second, third = draw(range(sensors), 3)
        changes += [(hot, 2 * LIMIT + i), (second, i + 1), (hot, i + 2), (third, i + 3)]
    return changes


def graph(kind: str, nodes: int) -> tuple[list[Edge], Edge]:
    """The edges, and one to remove that is the only way into an inner node."""
    if kind == "chain":
        return [(i, i + 1) for i in range(nodes - 1)], (nodes // 2 - 1, nodes // 2)
    draw, edges = random.Random(0).sample, dict[Edge, None]()
    while len(edges) < 2 * nodes:
        a, b = draw(range(nodes), 2)
        edges[a, b] = None
    starts, ends = [a for a, _ in edges], [b for _, b in edges]
    only_ways = ((a, b) for a, b in edges if ends.count(b) == 1 and a in ends and b in starts)
    return list(edges), next(only_ways)


def closure_size(edges: list[Edge]) -> int:
    successors = defaultdict(set)
    for a, b in edges:
        successors[a].add(b)
    total = 0
    for start in list(successors):
        reached, frontier = set[int](), successors[start]
        while frontier:
            reached |= frontier
            frontier = {b for a in frontier for b in successors[a]} - reached
        total += len(reached)
    return total
