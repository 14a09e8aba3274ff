"""The shop's tools, over users, orders and products in memory. They know nothing of the policy.

Like a real back end, they refuse what is impossible, and never ask who is calling.
"""

import ast
import json
import operator
from collections import Counter
from pathlib import Path

TOOLS = (
    "find_user_id_by_email", "find_user_id_by_name_zip", "get_user_details", "get_order_details",
    "get_product_details", "list_all_product_types", "calculate", "think",
    "transfer_to_human_agents", "modify_user_address", "modify_pending_order_address",
    "modify_pending_order_payment", "modify_pending_order_items", "cancel_pending_order",
    "return_delivered_order_items", "exchange_delivered_order_items",
)  # fmt: skip
_ADDRESS = ("address1", "address2", "city", "state", "country", "zip")
_OPERATORS = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip


class ShopError(Exception):
    """The call has changed nothing."""


class Shop:
    def __init__(self, data=None):
        """`data` is changed in place. Without it, the shop is the small one in shop.json."""
        data = data or json.loads(Path(__file__).with_name("shop.json").read_text("utf-8"))
        self.users, self.orders, self.products = data["users"], data["orders"], data["products"]

    def tools(self):
        return {name: getattr(self, name) for name in TOOLS}

    def find_user_id_by_email(self, email: str) -> str:
        return self._first(lambda user: user["email"].lower() == email.lower())

    def find_user_id_by_name_zip(self, first_name: str, last_name: str, zip: str) -> str:
        def matches(user):
            name = user["name"]["first_name"].lower(), user["name"]["last_name"].lower()
            return user["address"]["zip"] == zip and name == (first_name.lower(), last_name.lower())

        return self._first(matches)

    def get_user_details(self, user_id: str) -> dict:
        return _found(self.users, user_id, "user")

    def get_order_details(self, order_id: str) -> dict:
        return _found(self.orders, order_id, "order")

    def get_product_details(self, product_id: str) -> dict:
        return _found(self.products, product_id, "product")

    def list_all_product_types(self) -> dict[str, str]:
        return dict(sorted((product["name"], id) for id, product in self.products.items()))

    def calculate(self, expression: str) -> str:
        try:
            return str(round(_value(ast.parse(expression.strip(), mode="eval").body), 2))
        except (SyntaxError, ValueError, ArithmeticError, RecursionError):
            raise ShopError("the expression cannot be worked out") from None

    def think(self, thought: str) -> str:
        return ""

    def transfer_to_human_agents(self, summary: str) -> str:
        return "transferred"

    def modify_user_address(
        self, user_id: str, address1: str, address2: str, city: str, state: str, country: str,
        zip: str,
    ) -> dict:  # fmt: skip
        user = self.get_user_details(user_id)
        user["address"] = _address(address1, address2, city, state, country, zip)
        return user

    def modify_pending_order_address(
        self, order_id: str, address1: str, address2: str, city: str, state: str, country: str,
        zip: str,
    ) -> dict:  # fmt: skip
        order = self._order(order_id, "pending")
        order["address"] = _address(address1, address2, city, state, country, zip)
        return order

    def modify_pending_order_payment(self, order_id: str, payment_method_id: str) -> dict:
        order = self._order(order_id, "pending")
        method, (first, *later) = self._method(order, payment_method_id), order["payment_history"]
        if later or first["transaction_type"] != "payment":
            raise ShopError("the order does not have exactly one payment")
        if first["payment_method_id"] == payment_method_id:
            raise ShopError("the order is paid that way already")
        _check_balance(method, first["amount"])
        self._book(order, "payment", first["amount"], payment_method_id)
        self._book(order, "refund", first["amount"], first["payment_method_id"])
        return order

    def modify_pending_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> dict:
        order = self._order(order_id, "pending")
        swaps, difference = self._swaps(order, item_ids, new_item_ids, payment_method_id)
        kind = "payment" if difference > 0 else "refund"
        self._book(order, kind, abs(difference), payment_method_id)
        for item, variant in swaps:
            item.update({key: variant[key] for key in ("item_id", "price", "options")})
        order["status"] = "pending (item modified)"
        return order

    def cancel_pending_order(self, order_id: str, reason: str) -> dict:
        order = self._order(order_id, "pending")
        if reason not in ("no longer needed", "ordered by mistake"):
            raise ShopError("that is no reason to cancel")
        for entry in list(order["payment_history"]):
            self._book(order, "refund", entry["amount"], entry["payment_method_id"])
        order.update(status="cancelled", cancel_reason=reason)
        return order

    def return_delivered_order_items(
        self, order_id: str, item_ids: list[str], payment_method_id: str
    ) -> dict:
        order = self._order(order_id, "delivered")
        is_gift_card = self._method(order, payment_method_id)["source"] == "gift_card"
        original = order["payment_history"][0]["payment_method_id"]
        if payment_method_id != original and not is_gift_card:
            raise ShopError("a refund cannot go to that payment method")
        _items(order, item_ids)
        order.update(
            status="return requested",
            return_items=sorted(item_ids),
            return_payment_method_id=payment_method_id,
        )
        return order

    def exchange_delivered_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> dict:
        order = self._order(order_id, "delivered")
        _, difference = self._swaps(order, item_ids, new_item_ids, payment_method_id)
        order.update(
            status="exchange requested",
            exchange_items=sorted(item_ids),
            exchange_new_items=sorted(new_item_ids),
            exchange_payment_method_id=payment_method_id,
            exchange_price_difference=difference,
        )
        return order

    def _first(self, matches):
        for id, user in self.users.items():
            if matches(user):
                return id
        raise ShopError("there is no such user")

    def _order(self, order_id, status):
        order = self.get_order_details(order_id)
        if order["status"] != status:
            raise ShopError(f"the order is not {status}")
        return order

    def _method(self, order, id):
        return _found(self.users[order["user_id"]]["payment_methods"], id, "payment method")

    def _swaps(self, order, item_ids, new_item_ids, payment_method_id):
        """Each item with the variant that replaces it, and what they cost more."""
        items = _items(order, item_ids)
        if len(items) != len(new_item_ids):
            raise ShopError("the lists of items differ in length")
        swaps = []
        for item, id in zip(items, new_item_ids, strict=True):
            variant = _found(self.products[item["product_id"]]["variants"], id, "variant")
            if not variant["available"]:
                raise ShopError(f"the item {id} is not available")
            swaps.append((item, variant))
        difference = round(sum(new["price"] - old["price"] for old, new in swaps), 2)
        _check_balance(self._method(order, payment_method_id), difference)
        return swaps, difference

    def _book(self, order, kind, amount, id):
        entry = {"transaction_type": kind, "amount": amount, "payment_method_id": id}
        order["payment_history"].append(entry)
        method = self.users[order["user_id"]]["payment_methods"].get(id, {})
        if "balance" in method:
            change = amount if kind == "refund" else -amount
            method["balance"] = round(method["balance"] + change, 2)


def _found(table, id, what):
    if id not in table:
        raise ShopError(f"there is no such {what}")
    return table[id]


def _address(*parts):
    return dict(zip(_ADDRESS, parts, strict=True))


def _items(order, ids):
    """A different item of the order for each id."""
    if Counter(ids) - Counter(item["item_id"] for item in order["items"]):
        raise ShopError("the order does not have those items")
    left = {id: [item for item in order["items"] if item["item_id"] == id] for id in ids}
    return [left[id].pop(0) for id in ids]


def _check_balance(method, amount):
    if method.get("balance", amount) < amount:
        raise ShopError("the gift card holds too little")


def _value(node):
    match node:
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left), _value(right))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(operand))
    raise ValueError(node)
