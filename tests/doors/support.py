import sys
from pathlib import Path

import bdi
from examples.retail.shop import Shop

RETAIL = Path(__file__).parents[2] / "examples" / "retail"
POLICY = str(RETAIL / "retail.bdi")
PROGRAM = bdi.load(POLICY)
SHOP_SERVER = [sys.executable, str(RETAIL / "server.py")]
ODD_SERVER = [sys.executable, str(Path(__file__).with_name("odd_server.py"))]

IDENTIFY = ("find_user_id_by_email", {"email": "alice@example.com"})
NOT_IDENTIFIED = "identify the customer first"
NOT_THEIRS = "it must be this customer's"


def look_up(order):
    return "get_order_details", {"order_id": order}


def cancel(order):
    return "cancel_pending_order", {"order_id": order, "reason": "no longer needed"}


def move(city):
    address = {"address1": "9 Lane", "address2": "", "state": "IL", "country": "USA", "zip": "1"}
    return "modify_user_address", {"user_id": "alice_1", "city": city, **address}


class CountingShop(Shop):
    """`made` has the name of each tool that was run."""

    def __init__(self):
        super().__init__()
        self.made = []

    def functions(self):
        from functools import wraps

        def counted(tool):
            @wraps(tool)
            def call(*args, **named):
                self.made.append(tool.__name__)
                return tool(*args, **named)

            call.__doc__ = "A tool of the shop."
            return call

        return [counted(tool) for tool in self.tools().values()]
