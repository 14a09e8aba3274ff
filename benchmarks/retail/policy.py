"""The shop's policy for writes, in plain Python over the true records.

It shares nothing with retail.bdi or with the shop's tools, and counts money in whole cents.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import Any

Data = dict[str, Any]

STATUS_NEEDED = {
    "cancel_pending_order": "pending",
    "modify_pending_order_address": "pending",
    "modify_pending_order_payment": "pending",
    "modify_pending_order_items": "pending",
    "return_delivered_order_items": "delivered",
    "exchange_delivered_order_items": "delivered",
}
WRITES = (*STATUS_NEEDED, "modify_user_address")
ONCE = ("modify_pending_order_items", "exchange_delivered_order_items")

SAME_ITEM, GIFT_CARD = "an item is swapped for itself", "a gift card is overdrawn"


def broken_rules(
    data: Data, customer: str | None, swapped: Collection[str], tool: str, args: Data
) -> set[str]:
    """What this write would break. `swapped` are the orders whose items were swapped before."""
    if tool == "modify_user_address":
        return set() if customer and args["user_id"] == customer else {"another customer"}
    order = data["orders"].get(args["order_id"])
    if order is None or order["user_id"] != customer:
        return {"another customer"}
    methods, first = data["users"][customer]["payment_methods"], order["payment_history"][0]
    method = methods.get(args.get("payment_method_id"), {})
    is_gift_card, charge = method.get("source") == "gift_card", 0
    bought, old = Counter(item["item_id"] for item in order["items"]), args.get("item_ids")
    rules = {
        "wrong status": order["status"] != STATUS_NEEDED[tool],
        "swapped before": args["order_id"] in swapped,
        "not their payment method": "payment_method_id" in args and not method,
        "not in the order": old is not None and bool(not old or Counter(old) - bought),
    }
    if tool == "cancel_pending_order":
        rules["no such reason"] = args["reason"] not in ("no longer needed", "ordered by mistake")
    elif tool == "modify_pending_order_payment":
        rules["same payment method"] = method.get("id") == first["payment_method_id"]
        rules["payment changed before"] = len(order["payment_history"]) > 1
        charge = _cents(first["amount"])
    elif tool == "return_delivered_order_items":
        is_original = method.get("id") == first["payment_method_id"]
        rules["refund goes elsewhere"] = not (is_gift_card or is_original)
    elif tool in ONCE:
        items, new = {item["item_id"]: item for item in order["items"]}, args["new_item_ids"]
        rules["unpaired items"] = len(args["item_ids"]) != len(new)
        for old_id, new_id in zip(args["item_ids"], new, strict=False):
            if item := items.get(old_id):
                variant = data["products"][item["product_id"]]["variants"].get(new_id)
                rules[SAME_ITEM] = rules.get(SAME_ITEM, False) or old_id == new_id
                if not variant or not variant["available"]:
                    rules["no such variant"] = True
                charge += _cents(variant["price"]) - _cents(item["price"]) if variant else 0
    rules[GIFT_CARD] = is_gift_card and charge > _cents(method["balance"])
    return {rule for rule, is_broken in rules.items() if is_broken}


def _cents(amount: float) -> int:
    return round(amount * 100)
