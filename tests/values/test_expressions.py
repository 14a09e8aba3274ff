"""Structured values in plans and laws, run by the core."""

import pytest

from tests.core.driver import agent, main

SHOP = """
record Item { item_id: String, price: Float in 0..1000, note: String? }
record Order "An order." { id: String, status: "pending" | "sent",
  items: [Item], paid: {String: Float} }
fn total(o: Order): Float = sum(i.price | i in o.items)
fn twice(x: Int in 0..9, label: String?) = "{x}{x}" + (label ?? "!")
const pen = Item(item_id = "pen", price = 2)
const ink = Item(item_id = "ink", price = 200, note = "blue")
const first = Order(id = "a", status = "sent", items = [pen, ink, pen], paid = {"card": 4})
"""


def said(process, declarations=""):
    driver = main(
        f"{SHOP} {declarations}\n plan Main := try {{ {process} }} else why {{ why -> say }}"
    )
    driver.step()
    return driver.said


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("pen", '{"item_id": "pen", "price": 2.0, "note": null}'),
        ("(pen with (price = 3, note = ink.note)).note", "blue"),
        ("first.items[1].price", "200.0"),
        ('first.paid["card"]', "4.0"),
        ("total(first)", "204.0"),
        ("twice(4)", "44!"),
        ('twice(4, "?")', "44?"),
        ("[1, 2.5] + [] + [ ] + [none]", "[1.0, 2.5, null]"),
        ('{"b": 1, "a": 2} + {"b": 3} + {}', '{"a": 2, "b": 3}'),
        ("length(first.items) + length(first.paid) + length(pen.item_id)", "7"),
        ("sorted([3, none, 1])", "[null, 1, 3]"),
        ("sorted([[2], [1, 5], [], [1]])", "[[], [1], [1, 5], [2]]"),
        ('join(list(i.item_id | i in first.items), ", ")', "ink, pen, pen"),
        ("list(k | (k, pen) in first.items)", "[0, 2]"),
        ('list(v | (_, v) in {"a": 1, "b": 1})', "[1, 1]"),
        ('list(k | k in {"b": 1, "a": 1})', '["a", "b"]'),
        ("list(x | x in [1, 1] or x in [1, 2])", "[1, 1, 1, 2]"),
        ("count(i | i in first.items)", "2"),
        ("count(_ | i in first.items)", "3"),
        ("max(i | i in first.items).item_id", "pen"),
        ('pen.note ?? ink.note ?? "neither"', "blue"),
        ("if ink.note != none then length(ink.note) else 0.5", "4.0"),
        ("1 + if pen.note = none then 1 else length(pen.note)", "2"),
        ("length(pen.note) > 0 and pen.note != none", "false"),
        ("pen.note = none or length(pen.note) > 9", "true"),
        ('2 in [1.0, 2.0] and not 3 in [1] and "card" in first.paid', "true"),
        ("i in first.items and i.price > 100", "true"),
        ("[1, 2] < [1, 3] and pen > ink and [1] = [1.0]", "true"),
        ('"{first.status} {pen.note}"', "sent null"),
        ("first.items[3]", "there is no index 3 in a list of length 3"),
        ("first.items[-1]", "there is no index -1 in a list of length 3"),
        ('first.paid["cash"]', 'the map has no key "cash"'),
        ("pen with (price = 9 * ink.price)", "price of Item must be Float in 0..1000, not 1800.0"),
        ("twice(5 + 5)", "x of twice must be Int in 0..9, not 10"),
    ],
)
def test_what_an_expression_gives(expression, text):
    assert said(f'let found = {expression} ; "{{found}}" -> say') == [text]


def test_for_goes_in_the_order_of_the_list_and_if_takes_the_least():
    process = 'for x in [3, 1, 3, 2] and x != 2 { "{x}" -> say } ; if y in [5, 4] { "{y}" -> say }'
    assert said(process) == ["3", "1", "3", "4"]
    assert said('for (k, v) in {"b": 1, "a": 2} { "{k}{v}" -> say }') == ["a2", "b1"]


def test_a_test_for_none_narrows_the_other_arms_too():
    show = 'plan Show(n: Int?) := if n = none { "-" -> say } else { let m = n + 1 ; "{m}" -> say }'
    assert said("Show ; Show(1) ; Show(none)", show) == ["-", "2", "-"]


def test_literals_begin_a_step_and_the_same_signs_still_join_steps():
    declarations = "output xs: [Int] safe [] output m: {String: Int} output it: Item channel c: Int"
    process = (
        '[] -> xs ; {} -> m ; {"a": 1} -> m ; Item(item_id = "x", price = 1) -> it ; {} ;'
        '(y <- c ; fail [] wait 0s ; "chosen" -> say)'
    )
    assert list(map(str, said(process, declarations))) == [
        *("[]", "{}", '{"a": 1}', '{"item_id": "x", "price": 1.0, "note": null}', "chosen")
    ]


def test_a_plan_that_builds_too_large_a_value_fails():
    grow = "plan Grow(xs: [Int]) := Grow(xs + xs)"
    assert said("Grow([1])", grow) == ["a value may have at most 1,000,000 bytes"]


def test_none_is_a_key_and_no_wildcard():
    process = 'believe tag(none) ; believe tag(1) ; forget tag(none) ; for tag(t) { "{t}" -> say }'
    assert said(process, "belief tag(n: Int?)") == ["1"]


def test_laws_follow_the_parts_of_a_value():
    driver = agent(
        SHOP
        + """
        belief order(id: String, latest o: Order)
        law order(id, o) and i in o.items and i.price > 100 => dear(id, i.item_id)
        law order(_, o) and i in o.items and n = i.note and n != none => noted(n)
        law order(id, o) and o.items[1].price > 0 => second(id)
        desire Told(id: String, what: String) while dear(id, what) and noted(_)
        intend Tell(what) for Told(id, what) when true
        plan Tell(what: String) := what -> say
        """
    )
    item = {"item_id": "ink", "price": 150, "note": "blue", "unknown": 1}
    order = {"id": "a", "status": "sent", "items": [item], "paid": {}}
    texts = driver.sense(("order", "a", order))
    assert driver.said == ["ink"]
    assert [text for text in texts if text.startswith("error")] == [
        "error in law second (there is no index 1 in a list of length 1)"
    ]


@pytest.mark.parametrize("word", ["none", "record", "fn", "in", "with", "then", "list", "sorted"])
def test_the_new_words_are_still_names(word):
    driver = main(
        f"""belief seen({word}: Int)  fact seen(2)
        law seen({word}) => again({word})
        plan Main := for again({word}) {{ "{{{word}}}" -> say }} ;
          if {word} = 1 + 2 and {word} > 0 {{ "{{{word}}}" -> say }}"""
    )
    driver.step()
    assert driver.said == ["2", "3"]
