"""The incremental engine against the plainest possible evaluation."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.driver import agent

VALUES = range(4)

# Each body is written twice: in the language, and in Python over `a`, `e`, `p`, `q`, x and y.
# `p` is the relation being defined, and `q` that of the stratum below.
BODIES = [
    ("e(x, y)", "(x, y) in e"),
    ("q(y, x)", "(y, x) in q"),
    ("a(x) and a(y) and x < y", "x in a and y in a and x < y"),
    ("e(x, x) and y = x", "(x, x) in e and y == x"),
    ("p(x, z) and e(z, y)", "any((x, z) in p and (z, y) in e for z in V)"),
    ("p(x, z) and p(z, y)", "any((x, z) in p and (z, y) in p for z in V)"),
    ("p(y, x) and not a(x)", "(y, x) in p and x not in a"),
    ("p(x, z) and y = z + 1 and y < 4", "(x, y - 1) in p"),
    ("p(x, _) and a(y)", "any((x, z) in p for z in V) and y in a"),
    ("e(x, y) and not q(y, _)", "(x, y) in e and not any((y, z) in q for z in V)"),
    ("e(x, y) and not q(x + 1, y)", "(x, y) in e and (x + 1, y) not in q"),
    ("e(x, y) or p(y, x) and a(y)", "(x, y) in e or ((y, x) in p and y in a)"),
    ("e(x, y) and (p(y, x) or x = 0)", "(x, y) in e and ((y, x) in p or x == 0)"),
    ("a(x) and (q(x, y) or y = x)", "x in a and ((x, y) in q or y == x)"),
    (
        "e(x, y) and not (q(x, z) and z > y)",
        "(x, y) in e and not any((x, z) in q and z > y for z in V)",
    ),
    (
        "e(x, y) and not (q(x, z) and not a(z))",
        "(x, y) in e and not any((x, z) in q and z not in a for z in V)",
    ),
    ("a(x) and y = count(z | q(x, z)) and y < 4", "x in a and y == sum((x, z) in q for z in V)"),
    (
        "a(x) and y = count(z | q(z, _) and z > x)",
        "x in a and y == len({z for z, _ in q if z > x})",
    ),
    ("a(x) and y = sum(z | e(_, z)) % 4", "x in a and y == sum(z for _, z in e) % 4"),
    (
        "a(x) and y = max(z | q(x, z))",
        "x in a and y == max((z for w, z in q if w == x), default=9)",
    ),
    (
        "p(x, z) and y = min(w | e(z, w))",
        "any((x, z) in p and y == min((w for u, w in e if u == z), default=9) for z in V)",
    ),
    ("x = 0 and y = 1 and not a(_)", "x == 0 and y == 1 and not a"),
]

strata = st.lists(st.lists(st.sampled_from(BODIES), min_size=1, max_size=3), min_size=1, max_size=3)
values = st.sampled_from(VALUES)
facts = st.tuples(st.just("a"), values) | st.tuples(st.just("e"), values, values)
batches = st.lists(st.lists(facts, min_size=1, max_size=4, unique=True), min_size=1, max_size=20)


def program(layers):
    lines = ["belief a(v: Int)  belief e(v: Int, w: Int)  law base = e(x, y) => r0(x, y)"]
    for i, bodies in enumerate(layers, 1):
        lines.append(f"law typed{i} = e(x, y) and x > 9 => r{i}(x, y)")
        for j, (text, _) in enumerate(bodies):
            body = text.replace("p(", f"r{i}(").replace("q(", f"r{i - 1}(")
            lines.append(f"law l{i}_{j} = {body} => r{i}(x, y)")
    return "\n".join(lines)


def naive(layers, held):
    a = {fact[1] for fact in held if fact[0] == "a"}
    q = e = {fact[1:] for fact in held if fact[0] == "e"}
    for bodies in layers:
        test = eval(
            "lambda a, e, p, q, x, y: " + " or ".join(f"({b})" for _, b in bodies), {"V": VALUES}
        )
        p = set()
        while more := {(x, y) for x, y in product(VALUES, VALUES) if test(a, e, p, q, x, y)} - p:
            p |= more
        yield p
        q = p


@settings(max_examples=150)
@given(strata, batches)
def test_after_any_additions_and_removals_the_engine_equals_a_naive_evaluation(layers, changes):
    a, held = agent(program(layers)), set()
    for batch in changes:
        a.step(sense=[f for f in batch if f not in held], retract=[f for f in batch if f in held])
        held ^= set(batch)
        for i, expected in enumerate(naive(layers, held), 1):
            assert set(a.run.internals.members.by_name["A"].rows(f"r{i}")) == expected


CLOSURE = """
  belief edge(a: Int, b: Int)
  law one = edge(a, b) => path(a, b)
  law more = path(a, b) and edge(b, c) => path(a, c)
  law size = n = sum(1 | path(_, _)) => size(n)
"""


def test_a_removal_that_spreads_gives_the_same_result():
    a = agent(CLOSURE)
    a.sense(*(("edge", i, i + 1) for i in range(99)))
    assert a.run.holds("size(4950)")
    a.retract(("edge", 49, 50))
    assert a.run.holds("size(2450) and path(0, 49) and not path(0, 50)")


def test_facts_that_support_only_each_other_go_with_their_outside_support():
    a = agent("""
      belief seed
      law s = seed => left  law l = left => right  law r = right => left
    """)
    a.sense("seed")
    assert a.run.holds("left and right")
    a.retract("seed")
    assert not a.run.holds("left or right")


def test_a_conclusion_from_an_absence_goes_when_the_absence_ends():
    laws = "belief tank(t: Int)  belief full(t: Int)  law e = tank(t) and not full(t) => empty(t)"
    together, apart = agent(laws), agent(laws)
    together.sense(("tank", 1), ("tank", 2), ("full", 1))
    apart.sense(("tank", 1), ("tank", 2))
    assert apart.run.holds("empty(1)")
    apart.sense(("full", 1))
    assert apart.run.query("empty(t)") == together.run.query("empty(t)") == [{"t": 2}]


def test_a_long_join_compiles():
    body = " and ".join(f"e(x{i}, x{i + 1})" for i in range(30))
    a = agent(f"belief e(a: Int, b: Int)  law far = {body} => far(x0, x30)")
    a.sense(*(("e", i, i + 1) for i in range(31)))
    assert a.run.query("far(a, b)") == [{"a": 0, "b": 30}, {"a": 1, "b": 31}]


def test_observers_see_each_net_change_and_do_not_displace_each_other():
    a = agent("belief n(v: Int) law big = n(x) and x > 1 => big(x)")
    (interpreter,) = a.run.internals.members.by_name.values()
    engine, first, second, sizes = interpreter.engine, [], [], []
    rows = engine.rows("big")
    engine.observe_changes("big", lambda _, added, removed: first.append(({*added}, {*removed})))
    engine.observe_changes("big", lambda name, *_: second.append(name))
    engine.observe_settling(lambda: sizes.append(len(rows)))
    a.sense(("n", 1))
    a.sense(("n", 2), ("n", 3))
    a.retract(("n", 2))
    assert first == [({(2,), (3,)}, set()), (set(), {(2,)})]
    assert second == ["big", "big"]
    assert list(dict.fromkeys(sizes)) == [0, 2, 1]
    assert list(engine.matching("big", (None,))) == [(3,)]
