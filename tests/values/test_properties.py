"""Any value survives every boundary, values are totally ordered, and rules stay right."""

import itertools
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bdi
from bdi.events import parse_line, write_events
from bdi.journal import Journal
from lang.coercion import coerce
from lang.values import show
from tests.values.generated import kinds


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data())
def test_plain_data_gives_the_same_value_and_size_the_quick_way_as_the_slow(data):
    kind = data.draw(kinds())
    value = data.draw(kind.values)
    text = "\n".join(kind.records) + f" agent A {{ belief b(v: [{kind.text}]) }}"
    column = bdi.loads(text).unit.agents[0].relations["b"].columns[0]
    quick, slow = (coerce(whole, column.type, "v") for whole in ([value], (value,)))
    assert (show(quick), quick.size) == (show(slow), slow.size)


def echo(kind):
    """It believes what it senses, and holds what it is sent in a waiting plan."""
    return bdi.loads(
        "\n".join(kind.records)
        + f"""
        agent Echo {{
          belief seen(v: {kind.text})  belief go
          input box: {kind.text}  output out: {kind.text}
          commit blind  desire G  intend P for G when true
          plan P := v <- box ; await go ; v -> out ; STOP
        }}"""
    )


def seen(agent):
    return json.dumps([found["v"] for found in agent.query("seen(v)")])


@settings(max_examples=40, deadline=None)
@given(st.data())
def test_a_value_survives_python_json_events_the_journal_and_a_snapshot(tmp_path_factory, data):
    kind = data.draw(kinds())
    value, program = data.draw(kind.values), echo(kind)
    expected = json.dumps([value])  # unlike `==`, this tells 1 from 1.0 and from true
    path = tmp_path_factory.mktemp("run") / "run.db"
    agent = program.start(journal=path)
    step = agent.step(sense=[("seen", value)], send=[("box", value)])
    assert seen(agent) == expected
    (record,) = (each for each in step.records if each.kind == "believe")
    assert json.dumps(record.as_dict()["args"]) == expected
    assert json.dumps([json.loads(record.text[len("+seen(") : -1])]) == expected
    agent.detach()

    with Journal(path) as journal:
        written = write_events(journal.inputs())
    for line in (written.split("\n")[0], json.dumps({"sense": [["seen", value]]})):
        other = program.start()
        other.feed(parse_line(line))
        assert seen(other) == expected

    assert bdi.replay(path).ok
    agent = bdi.resume(path)
    assert agent.compact() == 1
    agent.detach()
    with bdi.resume(path) as agent:
        assert seen(agent) == expected
        assert json.dumps([sent for _, sent in agent.step(sense=["go"]).outputs]) == expected


@settings(max_examples=60, deadline=None)
@given(st.data())
def test_the_order_is_total_and_as_the_manual_says(data):
    kind = data.draw(kinds())
    declared = echo(kind).checked.unit().agents[0].ports["box"].type
    given_values = data.draw(st.lists(kind.values, min_size=2, max_size=5))
    for a, b in itertools.product(given_values, repeat=2):
        x, y = coerce(a, declared, "a"), coerce(b, declared, "b")
        p, q = kind.rank(a), kind.rank(b)
        assert (x < y, x <= y, x == y, x >= y, x > y) == (p < q, p <= q, p == q, p >= q, p > q)
        assert (x == y) == (show(x) == show(y))
        assert x != y or hash(x) == hash(y)


RULES = bdi.loads("""
record Box { owner: Int?, things: [Int], sizes: {String: Int} }
fn bulk(b: Box): Int = sum(n | (_, n) in b.sizes)
agent A {
  belief box(id: Int, latest b: Box)
  belief rare(n: Int)
  law box(id, b) and x in b.things and rare(x) => has_rare(id, x)
  law box(id, b) and (i, x) in b.things and not rare(x) => common(id, i)
  law box(id, b) and (k, n) in b.sizes and n in b.things => sized(id, k)
  law box(id, b) and b.owner != none and rare(b.owner) => owned(id)
  law box(id, b) and not (x in b.things and rare(x)) => clean(id)
  law box(id, b) and rare(b.things[1]) => second(id)
  law rare(x) and n = count(_ | box(_, b) and x in b.things) => copies(x, n)
  law totals = t = sum(x | box(_, b) and x in b.things)
    and u = sum(bulk(b) | box(_, b)) => totals(t, u)
  law box(_, b) and o = b.owner and ids = list(id | box(id, c) and c.owner = o) => group(o, ids)
  law box(id, b) and x in b.things => reaches(id, x)
  law reaches(id, next) and box(next, b) and x in b.things => reaches(id, x)
  law greatest = top = max(b.things | box(_, b)) => greatest(top)
}""")


def naively(boxes, rare):
    things = {id: box["things"] for id, box in boxes.items()}
    every = [x for xs in things.values() for x in xs]
    reaches = {(id, x) for id, xs in things.items() for x in xs}
    while more := {(id, x) for id, to in reaches for x in things.get(to, ())} - reaches:
        reaches |= more
    owners = {box["owner"] for box in boxes.values()}
    return {
        "has_rare(a, b)": {(id, x) for id, xs in things.items() for x in xs if x in rare},
        "common(a, b)": [(d, i) for d in things for i, x in enumerate(things[d]) if x not in rare],
        "sized(a, b)": [
            (d, k) for d in boxes for k, n in boxes[d]["sizes"].items() if n in things[d]
        ],
        "owned(a)": [(id,) for id, box in boxes.items() if box["owner"] in rare],
        "clean(a)": [(id,) for id, xs in things.items() if not rare & set(xs)],
        "second(a)": [(id,) for id, xs in things.items() if rare & set(xs[1:2])],
        "copies(a, b)": [(x, every.count(x)) for x in rare],
        "totals(a, b)": [(sum(every), sum(sum(b["sizes"].values()) for b in boxes.values()))],
        "group(a, b)": [(o, sorted(d for d in boxes if boxes[d]["owner"] == o)) for o in owners],
        "reaches(a, b)": reaches,
        "greatest(a)": [(max(things.values()),)] if things else [],
    }


@pytest.mark.parametrize("seed", range(4))
def test_rules_agree_with_a_naive_evaluator_under_random_changes(seed):
    rng, agent, boxes, rare = random.Random(seed), RULES.start(), {}, set()
    for _ in range(150):
        sense, retract = [], []
        for id in rng.sample(range(6), rng.randint(0, 3)):
            if rng.random() < 0.25:
                retract.append(("box", id, None))
                boxes.pop(id, None)
                continue
            sizes = {key: rng.randrange(6) for key in rng.sample("abc", rng.randint(0, 3))}
            things = rng.choices(range(6), k=rng.randint(0, 4))
            boxes[id] = {"owner": rng.choice([None, 0, 1]), "things": things, "sizes": sizes}
            sense.append(("box", id, boxes[id]))
        for n in rng.sample(range(6), rng.randint(0, 2)):
            (retract if n in rare else sense).append(("rare", n))
            rare ^= {n}
        agent.step(at=0, sense=sense, retract=retract)
        for query, rows in naively(boxes, rare).items():
            found = [tuple(solution.values()) for solution in agent.query(query)]
            assert sorted(map(repr, found)) == sorted(map(repr, rows)), query
