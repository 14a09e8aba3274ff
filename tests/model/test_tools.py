import json

import pytest

from bdi.core import state
from tests.model.support import Session
from tests.stamps import one_second

SHOP = """
theory Honest {
  def total(n: Int) def price(item: String, amount: Int)
  law invented = total(n) and not price(_, n) => gap("total", "no price was {n}")
}
agent Shop {
  belief total(latest n: Int) belief stocked(item: String) belief paused belief closed
  fact stocked("tea"), stocked("jam"), stocked("gold")
  output verdict: String
  action price(item: String) : Int requires stocked(item) needs approval if item = "gold"
  action order(count: Int in 1..9)
  action demolish
  prompt Cost { text "What does tea cost?" answer total judged by Honest
    tools price, order steps 5 attempts 2 }
  commit single_minded
  desire Known
  intend Find for Known when true
  suspend Known while paused because "paused"
  impossible Known when closed because "closed"
  plan Find := v <- ask Cost ; v -> verdict
}
"""


def step(action, knowledge=""):
    notes = {"goal": "g", "plan": "p", "knowledge": knowledge}
    return {"state": notes, "thought": "t", "action": action}


def use(tool, knowledge="", **args):
    return step({"tool": tool, "args": args}, knowledge)


def total(n, knowledge=""):
    return step({"answer": {"total": [{"n": n}]}}, knowledge)


def shop(**host):
    actions = {"price": {"tea": 3, "jam": 4, "gold": 900}.get, "order": lambda count: None}
    return Session(SHOP, actions=actions, **host)


def test_the_model_sees_its_state_and_the_last_observation_only():
    session = shop()
    session.answer(use("price", "first", item="jam"), use("price", "second", item="tea"))
    _, second, third = [ask.messages for ask in session.all("ask")]
    assert len(second) == len(third) == 4
    assert json.loads(third[2][1]) == use("price", "second", item="tea")
    assert third[3] == ("user", 'Observation: price("tea") = 3')
    session.answer(total(4))
    assert session.verdicts == ["sound"]
    assert [call.source for call in session.all("call")] == ["model:Cost"] * 2


@pytest.mark.parametrize(
    ("reply", "observation"),
    [
        (use("demolish"), "no such tool"),
        (use("price", item=7), "must be String"),
        (use("price"), 'lacks "item"'),
        (use("price", item="opium"), "refused"),
        (use("order", count=50), "1..9"),
        (step({"tool": "price", "args": ["tea"], "answer": {}}), "either one"),
        (step({"answer": 3}), "JSON object"),
        ("Let me see.", "no JSON"),
    ],
)
def test_a_refusal_is_the_next_observation(reply, observation):
    session = shop()
    session.answer(reply)
    assert not session.all("call")
    assert observation in session.last("ask").messages[-1][1]


def test_only_a_repeat_of_the_last_successful_call_is_not_run():
    session = Session(SHOP)
    session.answer(use("price", item="tea"))
    session.agent.reply("price", error="busy")
    assert "failed: busy" in session.last("observation").observation
    session.answer(use("price", item="tea"))
    session.agent.reply("price", 3)
    session.answer(use("price", item="tea"))
    assert len(session.all("call")) == 2
    assert "not run again" in session.last("ask").messages[-1][1]


def test_a_call_waits_for_approval_and_experts_see_what_was_approved():
    session = shop()
    session.answer(use("price", item="gold"))
    session.agent.reject("price", "too dear")
    assert "rejected: too dear" in session.last("observation").observation
    session.answer(use("price", item="gold"))
    assert not session.all("call")
    session.agent.approve("price", args=("jam",))
    assert session.last("observation").observation == 'price("jam") = 4'
    assert session.answer(total(900)) == [("gap", "total")]
    assert session.answer(total(4)) == []


def test_corrections_stay_in_sight_while_tools_are_used():
    session = shop()
    session.answer(total(3), use("price", item="tea"))
    assert "no price was 3" in session.last("ask").messages[-1][1]
    session.answer({"total": [{"n": 3}]})
    assert session.verdicts == ["gaps", "sound"]


def test_out_of_steps_gives_gaps():
    session = shop()
    session.answer(*[use("order", count=n) for n in range(1, 6)])
    assert "last step" in session.last("ask").messages[-1][1]
    assert session.outputs == {"verdict": "gaps"}
    assert not session.agent.run.asks


def test_a_suspended_plan_calls_no_tool_until_it_resumes():
    session = shop()
    session.agent.step(sense=["paused"])
    session.answer(use("order", count=1))
    assert not session.all("call")
    session.agent.step(retract=["paused"])
    assert session.texts("call") == ["call order(1)"]
    assert len(session.all("ask")) == 2


def test_an_abort_cancels_the_tool_call():
    session = Session(SHOP)
    session.answer(use("order", count=1))
    session.agent.step(sense=["closed"])
    assert session.texts("cancel") == ["cancel order(1)"]
    assert not session.agent.run.calls


@one_second
def test_a_snapshot_at_any_point_changes_nothing():
    moves = [
        lambda s: s.answer(total(3, "a guess")),
        lambda s: s.agent.step(sense=["paused"]),
        lambda s: s.answer(use("price", item="gold")),
        lambda s: s.agent.step(retract=["paused"]),
        lambda s: s.agent.approve("price"),
        lambda s: s.agent.reply("price", 900),
        lambda s: s.answer("nonsense"),
        lambda s: s.answer(use("price", item="gold")),
        lambda s: s.answer(total(900, "gold is 900")),
    ]
    unbroken, broken = Session(SHOP), Session(SHOP)
    for move in moves:
        state.restore(broken.agent.run, state.snapshot(unbroken.agent.run))
        move(unbroken)
        move(broken)
        assert broken.records == unbroken.records
    assert broken.verdicts == ["gaps", "sound"]
