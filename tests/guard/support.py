import bdi

SHOP = """
record Order { user_id: String, status: String, items: [String] }
agent Shop {
  belief customer(latest id: String)
  belief order(id: String, latest o: Order)

  action login(name: String) : String gives customer(result) when not customer(_)
  action get_order(order_id: String "Such as #W1.", hint: String?) : Order
    about "Look an order up."
    requires customer(_) because "identify the customer first"
    gives order(order_id, result)
    idempotent
  action cancel(order_id: String, reason: "unwanted" | "mistake") : Order
    requires order(order_id, o) and customer(o.user_id) because "{order_id} is not theirs"
    requires order(order_id, o) and o.status = "pending" because "not pending" cite "Policy 3"
    gives order(order_id, result)
    needs confirmation
  action refund(amount: Float in 0..500, items: [String]?)
    requires sum(a | called refund(a, _)) + amount <= 300 because "at most 300 in all"
    needs confirmation needs approval if amount > 100 within 1h
  action tip(amount: Int) requires count(_ | called tip(_)) < 2
}
"""
ORDERS = {"mine": ("ada", "pending"), "sent": ("ada", "sent"), "bobs": ("bob", "sent")}


def tools(made):
    """`made` gains each call that writes."""

    def get_order(id, hint):
        return {"user_id": ORDERS[id][0], "status": ORDERS[id][1], "items": []}

    def cancel(id, reason):
        made.append(("cancel", id))
        return get_order(id, None) | {"status": "cancelled"}

    return {
        "login": lambda name: name,
        "get_order": get_order,
        "cancel": cancel,
        "refund": lambda amount, items: made.append(("refund", amount)),
        "tip": lambda amount: made.append(("tip", amount)),
    }


PROGRAM = bdi.loads(SHOP)


def informed(made, **options):
    """A guard whose customer is known, and whose orders are looked up."""
    agent = PROGRAM.start(actions=tools(made), **options)
    agent.attempt("login", ["ada"])
    for id in ORDERS:
        agent.attempt("get_order", [id])
    return agent


def agent_of(body, **options):
    return bdi.loads(f"agent A {{ {body} }}").start(**options)
