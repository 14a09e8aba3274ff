"""What one change costs among few and among many structured values: `python -m benchmarks.values`.

It prints CPU time, the best of five rounds, and exits with 1 if a ratio is above 2.
"""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable
from typing import Any

import bdi

PROGRAM = """
record Item { item_id: String, price: Float, note: String? }
record Order { id: String, customer: String, items: [Item], paid: {String: Float} }
fn total(o: Order): Float = sum(i.price | i in o.items)

agent Shop {
  belief order(id: String, latest o: Order)
  belief stock(item_id: String, latest count: Int)
  law dear = order(id, o) and i in o.items and i.price > 100 => dear(id, i.item_id)
  law large = order(id, o) and total(o) > 500 => large(id)
  law short = order(id, o) and i in o.items and stock(i.item_id, 0) => short(id)
  law takings = t = sum(amount | order(_, o) and (_, amount) in o.paid) => takings(t)
}
"""
SIZES, CHANGES, ROUNDS, MOST = (100, 100_000), 2_000, 5, 2.0

Change = Callable[[int, int], tuple[Any, ...]]


def order(n: int, version: int) -> tuple[Any, ...]:
    prices = (20 + version % 7, 90 + version % 20, 380 + version % 30)
    items = [{"item_id": f"item{n}-{k}", "price": price} for k, price in enumerate(prices)]
    value = {"id": f"o{n}", "customer": "ada", "items": items, "paid": {"card": version}}
    return "order", f"o{n}", value


def stock(n: int, version: int) -> tuple[Any, ...]:
    return "stock", f"item{n}-0", version % 3


def costs(size: int) -> list[float]:
    """Seconds for one change of an order, and for one of an item's stock."""
    agent = bdi.loads(PROGRAM).start()
    agent.step(at=0, sense=[make(n, 0) for n in range(size) for make in (order, stock)])
    gc.collect()
    return [_best(agent, size, change) for change in (order, stock)]


def _best(agent: bdi.Agent, size: int, change: Change) -> float:
    times = []
    for round_ in range(ROUNDS):
        versions = range(1 + round_ * CHANGES, 1 + (round_ + 1) * CHANGES)
        facts = [change(version * 7919 % size, version) for version in versions]
        start = time.process_time()
        for fact in facts:
            agent.step(at=0, sense=[fact])
        times.append((time.process_time() - start) / CHANGES)
    return min(times)


def main() -> int:
    few, many = map(costs, SIZES)
    for what, small, large in zip(("an order", "an item's stock"), few, many, strict=True):
        among = f"{small * 1e6:.0f} µs among {SIZES[0]}, {large * 1e6:.0f} µs among {SIZES[1]:,}"
        print(f"replacing {what}: {among}; ratio {large / small:.2f}")
    return int(any(large > MOST * small for small, large in zip(few, many, strict=True)))


if __name__ == "__main__":
    sys.exit(main())
