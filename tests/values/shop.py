"""A program that passes structured values through every kind of boundary."""

SHOP = """\
record Item { item_id: String, price: Float in 0..1000, note: String? }
record Order "An order as the shop stores it." {
  id: String
  status: "pending" | "delivered"
  items: [Item]
  paid: {String: Float}
}
fn total(o: Order): Float = sum(i.price | i in o.items)

agent Shop {
  belief order(id: String, latest o: Order)
  belief tag(name: String?)
  input wanted: [String]
  output dearest: Item? safe none
  channel belt: Order
  action fetch(id: String, hint: {String: Int}?) : Order
  action refund(items: [Item]) requires items[0].price < 500
    needs approval if length(items) > 1

  law dear = order(id, o) and i in o.items and i.price > 100 => dear(id, i.item_id)
  law large = order(id, o) and total(o) > 500 => large(id)

  commit single_minded
  desire Serving
  intend Serve for Serving when true
  plan Serve := Fetch || Refund
  plan Fetch := ids <- wanted ; for id in ids { o <- do fetch(id) ; o -> belt } ; Fetch
  plan Refund := o <- belt ; believe order(o.id, o) ;
    if o.items != [] { max(i with (note = none) | i in o.items) -> dearest } ;
    try { do refund(o.items) } else why { believe tag(why) } ; Refund
}
"""

PEN = {"item_id": "pen", "price": 2.0, "note": None}
INK = {"item_id": "ink", "price": 600.0, "note": "blue"}


def order(id="a", items=(PEN, INK), **more):
    return {"id": id, "status": "pending", "items": list(items), "paid": {"card": 4.0}} | more
