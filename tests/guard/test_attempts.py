"""Calls from outside: their outcomes, their decisions, and what they leave behind."""

import pytest

import bdi
from bdi import Outcome
from bdi.events import parse_line, write_events
from bdi.journal import Journal
from bdi.storage.journal import writer
from tests.guard.support import PROGRAM, SHOP, agent_of, informed, tools


@pytest.fixture
def made():
    return []


@pytest.fixture
def agent(made):
    return informed(made)


def test_a_call_is_refused_until_the_facts_that_it_needs_are_given(made):
    agent = PROGRAM.start(actions=tools(made))
    refused = agent.attempt("get_order", {"order_id": "mine"})
    assert refused == Outcome("refused", reasons=["identify the customer first"])
    assert agent.attempt("login", {"name": "ada"}) == Outcome("done", "ada", id=1)
    assert agent.attempt("get_order", {"order_id": "mine"}).result["status"] == "pending"
    assert agent.holds('order("mine", _) from action "get_order"')


def test_every_requirement_that_fails_is_reported(agent):
    outcome = agent.attempt("cancel", ["bobs", "mistake"])
    assert outcome.reasons == ["bobs is not theirs", "not pending (Policy 3)"]
    assert agent.attempt("cancel", ["sent", "mistake"]).reasons == ["not pending (Policy 3)"]


@pytest.mark.parametrize(
    "args", [{"amount": 2}, [2], (2,), '{"amount": 2}', "[2]", {"amount": 2.0}]
)
def test_each_form_of_arguments_gives_the_same_call(agent, made, args):
    assert agent.attempt("tip", args).status == "done"
    assert made == [("tip", 2)]


@pytest.mark.parametrize(
    ("action", "args", "reason"),
    [
        ("tips", [1], '"tips" is not an action; did you mean tip?'),
        (None, [1], "must be a string"),
        ("tip", {"amount": "2"}, 'amount of tip must be Int, not "2"'),
        ("tip", {"amount": object()}, "must be Int, not a object"),
        ("tip", "", "amount of tip is missing"),
        ("tip", {"amount": 1, "confirmed": True}, 'no parameter "confirmed"'),
        ("tip", [1, 2], "too many arguments"),
        ("tip", '{"amount": ', "not one whole JSON object"),
        ("tip", "[" * 100_000, "not one whole JSON object"),
        ("tip", 3, "must be an object or a list"),
        ("refund", [501], "must be Float in 0..500"),
        ("cancel", ["mine", "bored"], 'must be "unwanted" | "mistake"'),
        ("login", ["\ud800"], "must be String"),
    ],
    ids=range(13),
)
def test_what_does_not_fit_is_refused_and_replays(tmp_path, made, action, args, reason):
    with PROGRAM.start(tmp_path / "run.db", actions=tools(made), durability="batch") as agent:
        outcome = agent.attempt(action, args)
    assert (outcome.status, outcome.id, made) == ("refused", None, [])
    assert reason in outcome.reasons[0]
    assert bdi.replay(tmp_path / "run.db").divergence is None


def test_a_tool_that_raises_fails_the_call_and_gives_nothing(agent):
    outcome = agent.attempt("get_order", ["lost"])
    assert (outcome.status, outcome.reasons) == ("failed", ["KeyError: 'lost'"])
    assert not agent.holds('order("lost", _)')


def test_only_a_decision_on_its_id_confirms_a_call(agent, made):
    first, second = (agent.attempt("cancel", ["mine", "mistake"]) for _ in range(2))
    assert (first.status, first.awaits, made) == ("pending", "confirmation", [])
    agent.approve(second.id)
    assert agent.outcome(second.id).result["status"] == "cancelled"
    agent.approve(first.id)
    assert agent.outcome(first.id).reasons == ["not pending (Policy 3)"]
    assert made == [("cancel", "mine")]
    with pytest.raises(bdi.InputError, match="not waiting for a decision"):
        agent.approve(second.id)
    with pytest.raises(bdi.InputError, match="no open or recent attempt"):
        agent.outcome(99)


def test_a_rejected_or_forgotten_call_is_refused(agent, made):
    rejected, forgotten = agent.attempt("refund", [1]).id, agent.attempt("refund", [2]).id
    agent.reject(rejected, "no")
    agent.step(at=3600)
    assert agent.outcome(rejected) == Outcome("refused", None, ["rejected: no"], rejected)
    assert agent.outcome(forgotten) == Outcome("refused", None, ["timeout"], forgotten)
    assert made == []


def test_a_confirmation_and_an_approval_are_both_for_the_final_arguments(agent, made):
    id, awaited = agent.attempt("refund", [50]).id, []
    for args in ([200], [150], None):  # the user asks for more; the approver grants less
        awaited.append(agent.outcome(id).awaits)
        assert made == []
        agent.approve(id, args)
    assert awaited == ["confirmation", "approval", "confirmation"]
    assert made == [("refund", 150)]


def test_equal_calls_each_count(agent, made):
    for id in [agent.attempt("refund", [100]).id for _ in range(4)]:
        agent.approve(id)
    assert made == [("refund", 100)] * 3
    assert agent.outcome(id).reasons == ["at most 300 in all"]


def test_a_call_with_no_function_waits_for_its_reply():
    agent = PROGRAM.start()
    outcome = agent.attempt("login", ["x"])
    assert (outcome.status, outcome.awaits) == ("pending", "result")
    agent.reply(outcome.id, "ada")
    assert agent.outcome(outcome.id).result == "ada"


def test_a_pause_refuses_new_calls_and_keeps_a_confirmed_one(agent, made):
    id = agent.attempt("refund", [1]).id
    agent.pause()
    assert agent.attempt("tip", [1]).reasons == ["the run is paused"]
    agent.approve(id)
    assert (agent.outcome(id).awaits, made) == ("unpause", [])
    agent.unpause()
    assert made == [("refund", 1)]


def test_the_end_and_a_reset_cancel_what_is_pending(agent):
    id = agent.attempt("refund", [1]).id
    agent.reset()
    assert (agent.outcome(id).reasons, agent.pending) == (["cancelled: reset"], [])
    id = agent.attempt("refund", [1]).id
    agent.close()
    assert agent.outcome(id).reasons == ["cancelled: closed"]


def test_attempts_spend_the_budget_of_calls(made):
    agent = agent_of("action a budget calls 1", actions={"a": lambda: made.append(1)})
    outcomes = [agent.attempt("a") for _ in range(2)]
    assert (outcomes[1].reasons, made) == (["the budget of 1 calls is spent"], [1])


def test_a_call_that_breaks_a_never_rule_is_not_made(made):
    body = 'action a(n: Int) never called a(n) and n > 5 because "too much"'
    agent = agent_of(body, actions={"a": made.append})
    assert [agent.attempt("a", [n]).status for n in (1, 9)] == ["done", "failed"]
    assert (made, agent.ending.fault) == ([1], True)


def test_a_member_of_a_system_is_named(made):
    text = "agent A { action a(n: Int) requires not called a(n) } system S { x = A, y = A }"
    agent = bdi.loads(text).start(actions={"a": made.append})
    statuses = [agent.attempt(name, [1]).status for name in ("x.a", "x.a", "y.a", "a")]
    assert statuses == ["done", "refused", "done", "refused"]


@pytest.mark.parametrize("work", [1, 10**9], ids=["from a snapshot", "from the start"])
def test_decisions_and_called_survive_a_restart_at_each_step(tmp_path, made, monkeypatch, work):
    monkeypatch.setattr(writer, "SNAPSHOT_WORK", work)
    path = tmp_path / "run.db"
    agent = informed(made, journal=path)
    id = agent.attempt("refund", [200, ["pen"]]).id
    for awaited in ("confirmation", "approval", None):
        if work == 1:
            agent.compact()
        agent.detach()
        agent = bdi.resume(path, actions=tools(made))
        if awaited:
            assert agent.outcome(id).awaits == awaited
            agent.approve(id)
    assert agent.attempt("refund", [101]).reasons == ["at most 300 in all"]
    agent.close()
    assert made == [("refund", 200)]
    assert bdi.replay(path).divergence is None


def test_attempts_are_written_as_events_and_read_back(tmp_path, made):
    with informed(made, journal=tmp_path / "run.db") as agent:
        agent.attempt("refund", {"amount": 2, "items": ["pen"]})
        agent.attempt("tip", ["x"])
    with Journal(tmp_path / "run.db") as journal:
        lines = write_events(journal.inputs()).splitlines()
    assert 'attempt refund(2.0, ["pen"])' in lines
    again = PROGRAM.start()
    texts = [record.text for line in lines for record in again.feed(parse_line(line)).records]
    assert 'refuse call tip (amount of tip must be Int, not "x")' in texts
    assert 'pending refund(2.0, ["pen"])' in texts


def test_an_upgrade_keeps_the_calls_made_and_the_open_attempts(agent, made):
    done = agent.attempt("tip", [1]).id
    id = agent.attempt("refund", [1]).id
    with pytest.raises(bdi.UpgradeRefused, match=f"the open attempt #{id} of refund"):
        agent.upgrade(bdi.loads(SHOP.replace("0..500", "5..500")))
    agent.upgrade(bdi.loads(SHOP.replace("< 2", "< 1")))
    assert agent.attempt("tip", [1]).status == "refused"
    agent.approve(id)
    assert (made, agent.outcome(done).status) == ([("tip", 1), ("refund", 1)], "done")
    agent.upgrade(bdi.loads(SHOP.replace("requires count(_ | called tip(_)) < 2", "")))
    assert agent.attempt("tip", [1]).status == "done"
