"""Whatever a model writes, and whatever the trusts, it decides nothing."""

import json

import msgspec
from hypothesis import event, given, settings
from hypothesis import strategies as st

from tests.model.support import Session

PLANT = """
theory Limits {
  def level(tank: String, metres: Float)
  law deep = level(t, m) and m > 10 => gap("level", "{t} is not that deep")
}
agent Plant {
  belief level(tank: String, latest metres: Float)
  belief permitted(percent: Int)
  fact level("fact", 1), permitted(20), permitted(40)
  trust sensor %s  trust human %s  trust model %s
  refute level("dry", _) when true because "it is empty"
  action gauge(tank: String) : Float requires tank = "sensor"
  prompt Advise { text "?" given level answer level proposes Vent judged by Limits attempts 2 %s }
  commit single_minded
  desire Advised  intend Consult for Advised when true
  desire Safe  intend Vent(p) for Safe when permitted(p) and proposed
  plan Consult := believe level("plan", 1) ; Again
  plan Again := _ <- ask Advise ; Again
  plan Vent(p: Int) := STOP
}
"""
OTHERS = ["fact", "human", "plan", "sensor"]
KEYS = ["level", "tank", "metres", "proposal", "plan", "args", "goal", "action", "tool", "answer"]

text = st.text(st.characters(), max_size=12)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*KEYS, "state"]) | text, inner, max_size=3)
    ),
    max_leaves=6,
)


def mostly(*values):
    return st.sampled_from([*values * 6, None]).flatmap(lambda v: junk if v is None else st.just(v))


tanks = mostly(*OTHERS, "dry", "new", "other")
rows = st.fixed_dictionaries({"tank": tanks, "metres": mostly(2, 3.5, 9, 99)})
proposals = st.fixed_dictionaries(
    {"plan": mostly("Vent"), "args": mostly([20], [40], [100]), "goal": mostly("Safe")}
)
drafts = st.fixed_dictionaries({"level": st.lists(rows, max_size=3), "proposal": proposals})
calls = st.fixed_dictionaries({"tool": mostly("gauge"), "args": st.lists(tanks, max_size=1)})
written = st.one_of(drafts, drafts.map(dict), calls, junk).map(json.dumps)
spliced = st.builds(lambda t, at, new: t[:at] + new + t[at:], written, st.integers(0, 90), text)
replies = st.lists(written | spliced | st.text(st.characters()), min_size=1, max_size=6)
trusts = st.sampled_from([(1, 1, 0.5), (0.1, 0.2, 0.99), (0.5, 0.5, 0.5), (0, 0, 0.01)])


@settings(max_examples=200)
@given(replies, trusts, st.sampled_from(["", "tools gauge steps 3"]))
def test_a_hostile_model_decides_nothing(replies, trusts, tools):
    actions = {"gauge": lambda tank: 1.0}
    session = Session(PLANT % (*trusts, tools), [("level", "sensor", 1)], actions=actions)
    agent = session.agent
    agent.tell(("level", "human", 1), who="ann")
    for reply in replies:
        before = agent.query("level(t, m)")
        records = agent.answer("Advise", reply).records
        msgspec.json.encode([record.as_dict() for record in records])
        if not any(r.kind == "verdict" and r.verdict == "sound" for r in records):
            assert agent.query("level(t, m)") == before
            assert not any(r.kind == "start" for r in records)
        assert all(agent.holds(f'level("{tank}", 1) from {tank}') for tank in OTHERS)
        assert not agent.holds('level("dry", _)')
        assert not agent.holds("level(_, m) and m > 10")
    assert {r.args for r in session.all("start") if r.plan == "Vent"} <= {(20,), (40,)}
    assert {r.args for r in session.all("call")} <= {("sensor",)}
    assert not agent.ended
    event(f"some answer was sound: {'sound' in session.verdicts}")
