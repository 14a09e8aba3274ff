import json

import bdi
from bdi.core import state
from bdi.models import resolve
from bdi.protocol.inputs import Answer
from tests.model.server import hangs, says
from tests.model.support import GUESS, Session, crowd, jobs


def outcomes(agent):
    return [row["v"] for row in agent.query("outcome(n, v, _)")]


def answer_using(session, **usage):
    session.agent.feed(Answer(0, min(session.agent.run.asks), json.dumps(GUESS), **usage))


def test_of_eight_asks_at_once_only_six_are_sent_even_after_a_restart(server, tmp_path):
    server.script[:] = [says(GUESS)]
    model, journal = resolve("small", server.url), tmp_path / "run.db"
    session = Session(crowd("budget asks 6"), jobs(*range(8)), model=model, journal=journal)
    assert outcomes(session.agent) == ["sound"] * 6 + ["unavailable"] * 2
    session.agent.detach()
    with bdi.resume(journal, model=model) as agent:
        agent.step(sense=jobs(8))
        agent.wait()
        assert agent.holds('outcome(8, "unavailable", "the budget of asks is spent")')
    assert len(server.requests) == 6


def test_a_request_in_flight_at_a_stop_is_counted_before_it_is_sent_again(server, tmp_path):
    server.script[:] = hangs, hangs, says(GUESS)
    model, journal = resolve("small", server.url), tmp_path / "run.db"
    agent = crowd("budget asks 3").start(journal, model=model)
    agent.step(sense=jobs(1, 2))
    server.wait_for(2)
    agent.detach()
    with bdi.resume(journal, model=model) as agent:
        agent.wait()
        assert outcomes(agent) == ["sound", "unavailable"]
    assert len(server.requests) == 3


def test_with_no_budget_there_are_a_hundred_asks():
    assert len(Session(crowd(), jobs(*range(103))).all("ask")) == 100


def test_tokens_are_held_while_a_request_is_out_and_given_back():
    session = Session(crowd("budget tokens 1200"), jobs(1, 2, 3, 4))
    run = session.agent.run
    assert len(run.asks) == 2
    assert sum(ask.request.tokens + ask.request.max_tokens for ask in run.asks.values()) <= 1200
    state.restore(run, state.snapshot(run))
    for _ in range(4):
        answer_using(session, tokens_in=40, tokens_out=10)
    assert outcomes(session.agent) == ["sound"] * 4
    assert session.agent.state().spent["tokens"] == 200


def test_spent_tokens_leave_the_other_layers_running():
    session = Session(crowd("budget tokens 500"), jobs(1, 2))
    answer_using(session, tokens_in=40, tokens_out=450)
    assert session.agent.holds('outcome(2, "unavailable", "the budget of tokens is spent")')
    assert not session.agent.ended


def test_tokens_are_estimated_when_none_are_reported():
    session = Session(crowd(), jobs(1), model=lambda question: GUESS)
    assert 20 < session.agent.state().spent["tokens"] < 100


def test_cost_is_held_at_the_price_seen():
    session = Session(crowd("budget cost 0.1"), jobs(*range(5)))
    while session.agent.run.asks:
        assert len(session.agent.run.asks) == 1
        answer_using(session, tokens_in=40, tokens_out=10, cost=0.04)
    assert outcomes(session.agent) == ["sound"] * 2 + ["unavailable"] * 3
    assert session.agent.state().spent["cost"] == 0.08


def test_a_cancelled_ask_makes_room_and_its_late_answer_is_ignored():
    session = Session(crowd("budget tokens 600"), jobs(1, 2))
    (first,) = session.agent.run.asks
    session.agent.step(retract=jobs(1))
    assert session.texts("ask") == ["ask Guess(1)", "ask Guess(2)"]
    session.agent.answer(first, json.dumps(GUESS))
    assert session.all("late")
    assert not session.agent.holds("guess(_, _)")


def test_asks_that_wait_for_room_are_not_sent_when_all_are_cancelled_together():
    session = Session(crowd("budget tokens 600"), jobs(1, 2, 3))
    session.agent.step(retract=jobs(1, 2, 3))
    assert session.texts("ask") == ["ask Guess(1)"]
