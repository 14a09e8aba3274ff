import time
from itertools import permutations

import pytest

from tests.cli.programs import DESK
from tests.cli.shell import bdi, play, write

CLAIMS = 'sense claim("A", 200), claim("B", 300), claim("C", 400)'


@pytest.fixture
def waiting():
    return play("desk.bdi", CLAIMS, "--journal", "run.db", "--tenant", "acme")


def state():
    return bdi("status", "run.db", "--json", "--beliefs").records[0]


def test_a_run_that_only_a_person_can_move_exits_3_and_says_how(waiting):
    assert waiting.status == 3
    assert '#2 refund("B", 300.0)' in waiting.err and "bdi approve run.db 1" in waiting.err
    shown = bdi("status", "run.db").out
    assert "awaiting a person, stopped" in shown
    assert '#3 refund("C", 400.0), until 2:00:00' in shown


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_three_gates_reach_their_own_plans_in_any_order(waiting, order):
    words = [("approve", "1"), ("reject", "#2", "too old"), ("approve", 'refund("C", 50)')]
    for command, *rest in (words[index] for index in order):
        assert bdi(command, "run.db", *rest, "--who", "ana").status == 0
    write("host.py", "def refund(order, amount): print('paid', order, amount)")
    events = write("more", 'expect outcome("A", "paid") and outcome("B", "rejected: too old")')
    result = bdi("resume", "run.db", "--events", events, "--host", "host.py", "-q")
    assert result.status == 0
    assert sorted(result.out.splitlines()) == ["paid A 200.0", "paid C 50.0"]


def test_the_journal_says_who_and_when_and_a_second_answer_is_refused(waiting):
    bdi("approve", "run.db", "2", "--args", '["B", 80]', "--who", "ana")
    assert bdi("reject", "run.db", "2").status == 2
    (decision,) = bdi("replay", "run.db", "--json", "--only", "decide").records
    assert (decision["text"], decision["who"]) == ('decide refund("B", 80.0) (edited)', "ana")
    assert decision["when"].startswith("20")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name the call by its id"),
        (["refund"], "name the call by its id"),
        (['refund("Z", 1)'], "no such call"),
        (["9"], "9"),
        (["1", "--args", '"A"'], "refund"),
        (["refund(A)"], "quotes"),
    ],
)
def test_an_unclear_approval_decides_nothing(waiting, words, message):
    result = bdi("approve", "run.db", *words)
    assert result.status == 2 and message in result.err
    assert len(state()["pending"]) == 3


def test_tell_gives_a_belief_from_a_named_person(waiting):
    bdi("tell", "run.db", 'claim("D", 500)', "--retract", 'claim("A", _)', "--who", "ops")
    sources = {belief["args"][0]: belief["source"] for belief in state()["beliefs"]}
    assert sources == {"B": "sensor", "C": "sensor", "D": "human:ops"}
    assert bdi("tell", "run.db", "claim(1)").status == 2


def test_cancel_ends_a_stopped_run_which_can_still_be_rated(waiting):
    assert "end (closing time)" in bdi("cancel", "run.db", "--reason", "closing time").out
    assert (state()["status"], state()["reason"]) == ("ended", "closing time")
    assert bdi("approve", "run.db", "1").status == 2
    assert bdi("feedback", "run.db", "-1", "--comment", "slow", "--who", "ana").status == 0
    lines = bdi("export", "run.db", "--feedback").records
    (rating,) = [line for line in lines if line["signal"] == "rating"]
    assert (rating["rating"], rating["comment"], rating["tenant"]) == (-1, "slow", "acme")


def test_a_deadline_that_passed_while_the_run_was_down_fires_on_resume():
    brief = DESK.replace("2h", "1s").replace("commit", 'fact claim("A", 200) commit')
    assert bdi("run", write("desk.bdi", brief), "--journal", "run.db").status == 3
    time.sleep(1)
    result = bdi("resume", "run.db", "--json")
    assert (result.status, result.texts[0]) == (0, 'decide refund("A", 200.0) (timeout)')
