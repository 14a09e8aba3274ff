"""Every proof of a generated program passes the independent checker, which rejects bad ones."""

import itertools
import json
from collections import Counter

import pytest
from hypothesis import Phase, given, settings

import bdi
from bdi.core import state
from bdi.explain import Explainer
from bdi.protocol.inputs import Observe
from experts.proofs import search
from tests.explain import generated
from tests.explain.checker import Rejected, World, check


def lived(program, history):
    """An agent after the history, and what the checker is told was asserted."""
    agent, asserted, now = bdi.loads(generated.source(program)).start(), {}, 0
    for delay, source, sensed, retracted in history:
        now += delay
        agent.run.step(Observe(now * 1_000_000, tuple(sensed), tuple(retracted), (), source))
        ages = {fact: since for fact, (_, _, since) in asserted.items()}  # a step is all at once
        for fact, adding in [*((f, False) for f in retracted), *((f, True) for f in sensed)]:
            if source == "sensor" or asserted.get(fact, [source])[0] == source:
                asserted.pop(fact, None)
                asserted |= {fact: (source, now, ages.get(fact, now))} if adding else {}
    return agent, World(program, asserted, now)


def proof(explainer, name, row):
    return json.loads(json.dumps(explainer.fact(name, row).as_dict()))


@pytest.mark.parametrize("breadth_first", [search._BREADTH_FIRST, 2])
def test_every_answer_about_a_generated_program_is_accepted(breadth_first, monkeypatch):
    monkeypatch.setattr(search, "_BREADTH_FIRST", breadth_first)
    seen = Counter()

    @settings(max_examples=60, phases=[Phase.generate])
    @given(generated.programs, generated.histories)
    def accepted(program, history):
        agent, world = lived(program, history)
        unaided = {f: by for f, by in world.asserted.items() if by[0] == "sensor"}
        without_models = World(program, unaided, world.now).facts
        before, explainer = state.snapshot(agent.run), Explainer(agent.run, agent.program.checked)
        for name, arity in generated.ARITY.items():
            for row in itertools.product(generated.VALUES, repeat=arity):
                data = proof(explainer, name, row)
                assert data["holds"] == ((name, row) in world.facts)
                assert [data["nodes"][0][part] for part in ("relation", "args")] == [name, [*row]]
                check(data, world)
                if data["holds"]:
                    assert data["model"] or (name, row) in without_models
                    seen.update(node["kind"] for node in data["nodes"])
        assert state.snapshot(agent.run) == before

    accepted()
    assert seen.keys() == {"fact", "law", "test", "not", "held", "aggregate"}


PROGRAM = [
    *generated.CLOSURE,
    (
        "r",
        ("x",),
        [
            ("atom", "q", ("x", "x")),
            ("not", "a", ("x",)),
            ("compare", "<", "x", 2),
            ("aggregate", "e", ("y", "_"), "count", "y", "=", 2),
            ("held", "e", ("x", "_"), 1),
        ],
    ),
]
HISTORY = [
    (0, "sensor", [("e", (0, 1)), ("a", (1,))], []),
    (2, "model:Guess", [("e", (1, 0))], []),
]


@pytest.mark.parametrize(
    ("kind", "forgery"),
    [
        ("law", {"children": []}),
        ("law", {"args": [1]}),
        ("law", {"model": False}),
        ("fact", {"args": [2, 2]}),
        ("fact", {"source": "human"}),
        ("fact", {"children": [0]}),
        ("not", {"args": [1]}),
        ("test", {"text": "2 < 2"}),
        ("aggregate", {"value": 3}),
        ("aggregate", {"children": []}),
        ("held", {"since": 1}),
    ],
)
def test_the_checker_rejects_a_forged_step(kind, forgery):
    agent, world = lived(PROGRAM, HISTORY)
    data = agent.why("r(0)").as_dict()
    check(data, world)
    next(node for node in data["nodes"] if node["kind"] == kind).update(forgery)
    with pytest.raises(Rejected):
        check(data, world)
