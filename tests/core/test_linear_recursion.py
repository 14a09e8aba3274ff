"""Linear recursion is filled by a search, which must find just what the rounds would."""

import random

import pytest

import bdi
from experts.rules import linear

BASE = "law one = edge(a, b) => path(a, b)"
LAWS = {
    "left": (f"{BASE} law more = path(a, b) and edge(b, c) => path(a, c)", True),
    "right": (f"{BASE} law more = edge(a, b) and path(b, c) => path(a, c)", True),
    "filtered": (
        f"{BASE} law more = path(a, b) and edge(b, c) and not shut(b) and c != 3 => path(a, c)"
        " law back = path(a, b) and shut(b) and edge(c, b) => path(a, c)",
        True,
    ),
    "three columns": (
        "law one = edge(a, b) => via(b, a, b) law all = via(_, a, b) => path(a, b)"
        " law more = via(x, a, b) and edge(b, c) and x != c => via(b, a, c)",
        True,
    ),
    "all carried": (f"{BASE} law same = path(a, b) and shut(_) => path(a, b)", True),
    "tests it": (f"{BASE} law more = path(a, b) and edge(b, c) and a != c => path(a, c)", False),
    "negates it": (
        f"{BASE} law more = path(a, b) and edge(b, c) and not shut(a) => path(a, c)",
        False,
    ),
    "counts it": (
        f"{BASE} law more = path(a, b) and edge(b, c) and count(x | edge(a, x)) > 1 => path(a, c)",
        False,
    ),
    "repeats it": (f"{BASE} law more = path(a, a) and shut(c) => path(a, c)", False),
    "copies it": (f"{BASE} law more = path(a, b) and shut(b) => path(a, a)", False),
    "both sides": (
        f"{BASE} law l = path(a, b) and edge(b, c) => path(a, c)"
        " law r = shut(a) and edge(b, a) and path(b, c) => path(a, c)",
        False,
    ),
    "twice": (f"{BASE} law more = path(a, b) and path(b, c) => path(a, c)", False),
}


def program(laws):
    beliefs = "belief edge(a: Int, b: Int) belief shut(a: Int)"
    return bdi.loads(f"agent Graph {{ commit blind {beliefs} {laws} }}")


def history(graph):
    chance, seen = random.Random(1), []
    edges = [("edge", chance.randrange(40), chance.randrange(40)) for _ in range(70)]
    with graph.start() as run:
        run.step(sense=[*edges, *[("shut", n) for n in range(0, 40, 7)]])
        for _ in range(6):
            seen.append(run.query("path(a, b)"))
            new = ("edge", chance.randrange(40), chance.randrange(40))
            run.step(sense=[new], retract=chance.sample(edges, 3))
    return seen


@pytest.mark.parametrize("name", LAWS)
def test_a_search_finds_what_rounds_do(name, monkeypatch):
    (laws, is_searched), searches, rows = LAWS[name], [], linear.NodeSearch.rows
    graph = program(laws)
    monkeypatch.setattr(linear.NodeSearch, "rows", lambda *a: searches.append(1) or rows(*a))
    searched = history(graph)
    assert bool(searches) == is_searched
    monkeypatch.setattr(linear.NodeSearch, "saves_work", False)
    assert searched == history(graph)


@pytest.mark.parametrize(("derivations", "passes"), [(21, False), (20, True)])
def test_a_search_keeps_to_the_limit(derivations, passes):
    with program(LAWS["left"][0]).start(limits=bdi.Limits(derivations=derivations)) as run:
        run.step(sense=[("edge", n, n + 1) for n in range(20)])  # 210 paths
        assert run.ended == passes
        assert not passes or "derives more than 200 facts" in run.ending.because
