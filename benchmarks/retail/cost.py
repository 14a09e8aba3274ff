"""What the guard adds to a call, in CPU time, with many orders believed and no journal."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable
from copy import deepcopy
from functools import wraps
from statistics import median
from typing import Any

import bdi
from benchmarks.retail.example import Shop, part_of
from benchmarks.retail.policy import Data

ORDERS = 1_000


def run_cost(program: bdi.Program, data: Data) -> dict[str, list[float]]:
    """Seconds for each call of each kind, without the time spent in the tool."""
    own, user, swap = _one_buyer(data)
    in_tools = 0.0

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: Any) -> Any:
            nonlocal in_tools
            start = time.thread_time()
            result = function(*args)
            in_tools += time.thread_time() - start
            return result

        return call

    agent = program.start(actions={name: timed(f) for name, f in Shop(own).tools().items()})
    ids = list(own["orders"])
    agent.attempt("find_user_id_by_email", [own["users"][user]["email"]])
    agent.attempt("get_user_details", [user])
    for product in own["products"]:
        agent.attempt("get_product_details", [product])
    for id in ids:
        agent.attempt("get_order_details", [id])
    assert len(agent.query("order(id, _)")) == ORDERS

    def cost(status: str, tool: str, args: Data) -> float:
        start, before = time.thread_time(), in_tools
        outcome = agent.attempt(tool, args)
        if outcome.id is not None and outcome.status == "pending":
            agent.approve(outcome.id, who=user)
            outcome = agent.outcome(outcome.id)
        seconds = time.thread_time() - start - (in_tools - before)
        assert outcome.status == status, outcome
        return seconds

    gc.collect()
    same = swap | {"new_item_ids": swap["item_ids"]}
    exchange, cancel = "exchange_delivered_order_items", {"reason": "no longer needed"}
    kinds = {
        "an order's look-up": ("done", "get_order_details", {}, ids),
        "a refused exchange": ("refused", exchange, same, ids[::2]),
        "an exchange, confirmed": ("done", exchange, swap, ids[::2]),
        "a cancellation, confirmed": ("done", "cancel_pending_order", cancel, ids[1::2]),
    }
    products = [{"product_id": id} for id in own["products"]] * 10
    return {"a product's look-up": [cost("done", "get_product_details", p) for p in products]} | {
        kind: [cost(status, tool, args | {"order_id": id}) for id in orders]
        for kind, (status, tool, args, orders) in kinds.items()
    }


def _one_buyer(data: Data) -> tuple[Data, str, Data]:
    """A customer with copies of one three-item order, delivered and pending by turns; a swap."""
    order = next(order for order in data["orders"].values() if len(order["items"]) == 3)
    user, item = order["user_id"], order["items"][0]
    own = part_of(data, [user])
    own["users"][user]["payment_methods"]["paypal_0"] = {"id": "paypal_0", "source": "paypal"}
    own["orders"] = {
        f"#W{n}": deepcopy(order)
        | {"order_id": f"#W{n}", "status": "pending" if n % 2 else "delivered"}
        for n in range(ORDERS)
    }
    variants = data["products"][item["product_id"]]["variants"]
    new = next(id for id, v in variants.items() if v["available"] and id != item["item_id"])
    swap = {"item_ids": [item["item_id"]], "new_item_ids": [new], "payment_method_id": "paypal_0"}
    return own, user, swap


def summary(seconds: list[float]) -> str:
    mean, p99 = sum(seconds) / len(seconds), sorted(seconds)[len(seconds) * 99 // 100]
    return f"median {median(seconds) * 1e6:.0f} µs, mean {mean * 1e6:.0f}, p99 {p99 * 1e6:.0f}"
