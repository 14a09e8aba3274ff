"""Structured values on the command line, in events files and in the tools."""

import json
import subprocess
import sys

import pytest

import bdi
from bdi.commands.lsp.completion import completions
from bdi.commands.lsp.hover import hover
from bdi.events import parse_line
from lang.formatting import format_text
from tests.editors.test_meaning import at
from tests.values.shop import INK, PEN, SHOP, order

EVENTS = """\
send wanted ["a"]
reply fetch("a") Order(id = "a", status = "pending", paid = {}, items = [Item(item_id = "pen", price = 2), {"item_id": "ink", "price": 600, "note": null}])
expect order("a", o) and o.items[1].price = 600 and large("a")
expect output dearest = Item(item_id = "pen", price = 2, note = none)
expect pending refund([{"item_id": "pen", "price": 2}, {"item_id": "ink", "price": 600}])
at 1s approve refund([{"item_id": "pen", "price": 1}])
expect call refund([{"item_id": "pen", "price": 1}])
sense tag(none), tag("x")
retract tag(none)
expect tag("x") and not tag(none)
"""  # noqa: E501


def run(folder, *words, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "bdi", *words], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_the_commands(tmp_path):
    (tmp_path / "shop.bdi").write_text(SHOP)
    (tmp_path / "shop.events").write_text(EVENTS)
    trace = run(
        tmp_path, "run", "shop.bdi", "--events", "shop.events", "--journal", "run.db", "--json"
    )
    (output, *_) = (r for r in map(json.loads, trace.splitlines()) if r["kind"] == "output")
    assert (output["value"], output["text"]) == (PEN, f"output dearest {json.dumps(PEN)}")
    assert run(tmp_path, "replay", "run.db", "--json") == trace
    assert "600.0 > 100.0  -- i.price > 100.0" in run(tmp_path, "why", "run.db", 'dear("a", _)')
    assert '"item_id":"ink"' in run(tmp_path, "why", "run.db", 'large("a")', "--json")
    run(tmp_path, "view", "run.db", "-o", "run.html")
    assert "item_id" in (tmp_path / "run.html").read_text(encoding="utf-8")
    assert "order" in run(tmp_path, "graph", "shop.bdi")


def test_why_names_what_is_lacking():
    agent = bdi.loads(SHOP).start()
    agent.step(sense=[("order", "a", order(items=[PEN])), ("order", "b", order(items=[INK]))])
    assert "lacks total(o) > 500.0" in agent.why('large("a")')
    assert "2.0 > 100.0 is false" in agent.why('dear("a", _)')
    assert agent.why('order("b", o) and o.items[0].note != none').holds


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("send wanted " + "[" * 5000, "at most 32 levels"),
        ('send wanted ["a" "b"]', "expected `,` or `]`"),
        ('sense order("a", Item(price = 1))', "must be Order, not a record Item"),
        ('sense order("a", Order(idd = "a"))', 'unknown field "idd"; did you mean id?'),
    ],
    ids=lambda each: each[:30],
)
def test_a_bad_line(line, message):
    with pytest.raises(bdi.InputError) as caught:
        bdi.loads(SHOP).start().feed(parse_line(line))
    assert message in str(caught.value)


def test_the_formatter():
    assert format_text(SHOP) == SHOP
    untidy = 'const m={ "a" :[ 1,-2 ] }["a"] [0]??- 1\nconst e=[]\ntype T={ String:[ Int ?]} ?\n'
    tidy = 'const m = {"a": [1, -2]}["a"][0] ?? -1\nconst e = []\ntype T = {String: [Int?]}?\n'
    assert format_text(untidy, spelling="unicode") == tidy


def test_the_language_server():
    assert "price: Float in 0..1000" in hover(*at(SHOP.replace("i.price > 100", "i.pr‸ice > 100")))
    assert "fn total(o: Order)" in hover(*at(SHOP.replace("and total(o)", "and to‸tal(o)")))
    assert "record Item" in hover(*at(SHOP.replace("dearest: Item?", "dearest: It‸em?")))
    offered = completions(*at(SHOP.replace("i.price > 100", "i.‸ > 100")))
    assert {"price", "items"} <= offered.keys()
    assert set(offered.values()) == {"field"}


@pytest.mark.parametrize(
    "never",
    [
        "xs(v) and 3 in v",
        "n(v) and v in [1, 2]",
        "n(v) and big(v)",
        "n(v) and (if v > 1 then v else 0) = 7",
    ],
)
def test_the_prover_claims_nothing_that_it_does_not_follow(tmp_path, never):
    declared = "belief xs(v: [Int])" if "xs" in never else "belief n(v: Int) fn big(v: Int) = v > 9"
    (tmp_path / "a.bdi").write_text(f'agent A {{ {declared} never {never} because "no" }}')
    done = subprocess.run(
        [sys.executable, "-m", "bdi", "prove", "a.bdi"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "unknown" in done.stdout or "refuted" in done.stdout
    assert not done.stderr


def test_a_plant_log_fills_optional_columns(tmp_path):
    (tmp_path / "a.bdi").write_text(
        "agent A { belief mode(latest m: String?) belief n(latest v: Int?) }"
    )
    (tmp_path / "a.csv").write_text("time,mode,n\n0,auto,3\n1,hand,4\n")
    trace = run(tmp_path, "run", "a.bdi", "--events", "a.csv")
    assert '+mode("hand")' in trace
    assert "+n(4)" in trace


def test_an_approval_finds_its_call_by_a_structured_argument(tmp_path):
    (tmp_path / "a.bdi").write_text(
        """record Box { n: Float, note: String? }
        agent A {
          action ship(box: Box) needs approval
          commit blind  desire G  intend P for G when true
          plan P := do ship(Box(n = 1)) || do ship(Box(n = 2))
        }"""
    )
    (tmp_path / "a.events").write_text(
        'tick\napprove ship({"n": 2})\nexpect pending ship(Box(n = 1)) and call ship(Box(n = 2))\n'
    )
    assert "(approved)" in run(tmp_path, "run", "a.bdi", "--events", "a.events")
