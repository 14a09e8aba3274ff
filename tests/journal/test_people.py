import json
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

import bdi
from bdi.journal import send
from bdi.protocol.inputs import Decide, Feedback
from tests.journal.support import (
    DESK,
    desk_journal,
    finished,
    folder_contents,
    load,
    one_plan,
    python,
    sql,
    texts,
    trace,
)

APPROVAL = Decide(0, ("refund", None), True, who="ana")


def test_the_state_of_a_run_that_waits_for_a_person(path):
    state = bdi.status(desk_journal(path, "A", tenant="acme"))
    assert (state.status, state.steps, state.live) == ("awaiting a person", 1, False)
    assert state.pending == [bdi.OpenCall(1, "refund", ("A", 250.0), 7200.0)]
    plain = json.loads(json.dumps(state.as_dict()))
    assert (plain["version"], plain["tenant"], plain["parent"]) == (1, "acme", None)


def test_effect_gate_gate_effect_with_restarts_does_each_once(path):
    program = one_plan(
        ":= do first ; do gate(1) ; do gate(2) ; do last",
        "action first  action last  action gate(n: Int) needs approval if true",
    )
    done = []
    actions = dict.fromkeys(("first", "gate", "last"), lambda *_: done.append(bdi.current_call()))
    agent = program.start(path, actions=actions)
    agent.step()
    for _ in range(2):
        agent.detach()
        bdi.approve(path, "gate")
        agent = bdi.resume(path, actions=actions)
    agent.close()
    assert [call[2:4] for call in done] == [
        ("first", ()), ("gate", (1,)), ("gate", (2,)), ("last", ())
    ]  # fmt: skip


@pytest.mark.parametrize("order", list(permutations("ABC")))
def test_three_gates_have_stable_ids_and_take_answers_in_any_order(path, order):
    ids = {call.args[0]: call.id for call in bdi.status(desk_journal(path, *"ABC")).pending}
    answers = {
        "A": lambda: bdi.approve(path, ids["A"]),
        "B": lambda: bdi.approve(path, ids["B"], ["B", 80]),
        "C": lambda: bdi.reject(path, ids["C"], "too old"),
    }
    refunds = {}
    for name in order:
        answers[name]()
        with pytest.raises(bdi.InputError, match="not waiting for a decision"):
            answers[name]()
        agent = bdi.resume(path, actions={"refund": refunds.__setitem__})
        assert all(call.id == ids[call.args[0]] for call in agent.pending)
        agent.detach()
    assert refunds == {"A": 250.0, "B": 80.0}
    assert agent.query("escalated(o, why)") == [{"o": "C", "why": "rejected: too old"}]


def test_the_journal_says_who_and_when(path):
    desk_journal(path, "A")
    assert texts(bdi.approve(path, "refund", who="ana").records, "decide")
    bdi.tell(path, ("claim", "B"), who="bo")
    bdi.cancel(path, "closing time", who="cy")
    decision, ending = (r for r in trace(path) if r.kind in ("decide", "ending"))
    assert (decision.who, ending.who) == ("ana", "cy")
    with bdi.Journal(path) as journal:
        told = list(journal.inputs())[2]
        assert told.source == "human:bo" and told.when >= decision.when >= journal.header.created
    assert bdi.status(path).reason == "closing time" and bdi.replay(path).ok


def test_what_mail_did_to_a_stopped_run_reaches_the_next_host_once(path):
    bdi.cancel(desk_journal(path, "A"))
    bdi.feedback(path, 1)
    bdi.compact(path)
    outputs = []
    for _ in range(2):
        assert bdi.resume(path, on_output=lambda *output: outputs.append(output)).ended
    assert outputs == [("open", False)]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda path: bdi.approve(path, 7),
        lambda path: bdi.approve(path, ("refund", ["Z", 250])),
        lambda path: bdi.approve(path, "refund", ["A", "much"]),
        lambda path: bdi.approve(path, 1.5),
        lambda path: bdi.tell(path, ("clam", "A")),
        lambda path: bdi.feedback(path, float("nan")),
    ],
)
def test_a_refused_letter_changes_nothing(path, mistake):
    desk_journal(path, "A")
    before = folder_contents(path.parent)
    with pytest.raises(bdi.InputError):
        mistake(path)
    assert folder_contents(path.parent) == before


def test_another_process_steers_a_live_run(path):
    code = """
        agent = load(DESK).start(sys.argv[1], clock="real", actions={"refund": print})
        agent.step()
        print("started")
        while not agent.ended:
            agent.listen()
    """
    process = python(code, path)
    assert process.stdout.readline() == "started\n"
    assert bdi.tell(path, ("claim", "A")) == bdi.Receipt("taken", True)
    assert bdi.approve(path, "refund").outcome == "taken"
    with pytest.raises(bdi.InputError, match="no call of refund"):
        bdi.reject(path, "refund")
    assert bdi.cancel(path).outcome == "taken"
    assert finished(process) == "A 250.0\n"
    assert bdi.replay(path).ok


def test_mail_waits_for_a_host_that_is_between_steps(path):
    with load(DESK).start(path) as agent:
        agent.step(sense=[("claim", "A")])
        assert send(path, APPROVAL, timeout=0).outcome == "queued"
        assert bdi.status(path).queued == 1
        with pytest.raises(bdi.InputError):
            send(path, APPROVAL, timeout=0)
        assert texts(agent.step(at=5).records, "call") == ['call refund("A", 250.0)']


def test_queued_mail_outlives_the_host(path):
    agent = load(DESK).start(path)
    agent.step(sense=[("claim", "A")])
    send(path, APPROVAL, timeout=0)
    agent.detach()
    refunds = {}
    with bdi.resume(path, actions={"refund": refunds.__setitem__}) as agent:
        assert refunds == {"A": 250.0}
        send(path, Feedback(0, 5), timeout=0)
    assert texts(trace(path), "feedback") == ["feedback 5.0"]


def test_a_sender_learns_that_the_live_run_refused(path):
    with load(DESK).start(path) as agent, ThreadPoolExecutor() as pool:
        agent.step(sense=[("claim", "A")])
        sending = pool.submit(send, path, APPROVAL, 30)
        while not bdi.status(path).queued:
            assert not sending.done()
        agent.reject("refund")
        with pytest.raises(bdi.InputError, match="not waiting for a decision"):
            sending.result()


def test_of_many_who_answer_at_once_one_is_taken(path):
    desk_journal(path, "A")
    with ThreadPoolExecutor(6) as pool:
        sent = [pool.submit(bdi.approve, path, 1) for _ in range(6)]
    errors = [type(future.exception()).__name__ for future in sent]
    assert sorted(errors) == ["InputError"] * 5 + ["NoneType"]
    assert len(texts(trace(path), "decide")) == 1


def test_unreadable_mail_does_not_stop_the_run(path):
    with load(DESK).start(path) as agent:
        sql(path, "INSERT INTO mail(body) VALUES (x'c1'), (NULL), (x'920600')")
        assert texts(agent.step(sense=[("claim", "A")]).records, "pending")
        assert bdi.status(path).queued == 0 and agent.run.steps == 1


def test_feedback_is_exported_with_the_implicit_signals(path):
    def refund(*_):
        raise OSError("the bank is down")

    with load(DESK).start(path, actions={"refund": refund}, tenant="acme") as agent:
        agent.step(sense=[("claim", order) for order in "ABC"])
        agent.approve(agent.pending[0], ("A", 80))
        agent.reject("refund", "too old")
        agent.step(at=8000)
    agent.feedback(2, "slow", who="ana")
    lines = json.loads(json.dumps(list(bdi.export_feedback(path))))
    assert {(line["run"], line["tenant"]) for line in lines} == {(agent.id, "acme")}
    edit, failure, rejection, timeout, rating, budget = lines
    assert (edit["signal"], edit["proposed"], edit["args"]) == ("edit", ["A", 250], ["A", 80])
    assert (failure["signal"], failure["error"]) == ("failed_call", "the bank is down")
    assert (rejection["because"], timeout["signal"]) == ("too old", "timeout")
    assert (rating["rating"], rating["comment"], rating["who"]) == (2, "slow", "ana")
    assert budget["kept"] and budget["spent"]["calls"] == 1
