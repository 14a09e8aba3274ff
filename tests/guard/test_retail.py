"""The retail example against the Python statement of its policy."""

import json
import os
from pathlib import Path

import pytest

import bdi
from benchmarks.retail.example import POLICY, read_shop
from benchmarks.retail.policy import GIFT_CARD, SAME_ITEM, WRITES
from benchmarks.retail.stand_in import run_stand_in
from benchmarks.retail.tasks import run_tasks

DATA = os.environ.get("TAU_RETAIL")


@pytest.fixture(scope="module")
def program():
    return bdi.load(POLICY)


def swap(tool, order, old, new):
    items = {"item_ids": [old], "new_item_ids": [new], "payment_method_id": "gift_card_1"}
    return {"name": tool, "arguments": {"order_id": order, **items}}


def test_a_gift_card_is_followed_through_the_writes_that_move_its_balance(program):
    modify = swap("modify_pending_order_items", "#W1", "2001", "2002")  # 7.90 of the card's 20
    exchange = swap("exchange_delivered_order_items", "#W2", "3001", "3002")  # 18.25
    reason = {"order_id": "#W3", "reason": "no longer needed"}  # 25.10 back
    cancel = {"name": "cancel_pending_order", "arguments": reason}
    same = swap("exchange_delivered_order_items", "#W2", "3001", "3001")
    calls = {"a": [exchange], "b": [modify, exchange], "c": [modify, cancel, exchange], "d": [same]}
    tasks = [{"id": id, "user_id": "alice_1", "calls": each} for id, each in calls.items()]
    report = run_tasks(program, read_shop(None), tasks)
    assert report.refused == {"b": {GIFT_CARD}, "d": {SAME_ITEM}}
    assert report.disagreements == []


@pytest.mark.parametrize("attempts", [2_500, pytest.param(100_000, marks=pytest.mark.slow)])
def test_no_attempt_of_the_stand_in_breaks_the_policy(program, attempts):
    report = run_stand_in(program, read_shop(None), attempts, seed=1)
    assert (report.violations, report.wrongly_refused) == ([], [])
    assert report.writes.keys() == set(WRITES)
    assert report.refused_late > 0


@pytest.mark.parametrize(
    ("rule", "weakened", "found"),
    [
        ("needs confirmation", "", "not confirmed"),
        ("customer(c) and owner(id, c) =>", "owner(id, _) =>", "another customer"),
        ("gift_card(payment_method_id, b) and", 'gift_card("", b) and', GIFT_CARD),
    ],
)
def test_the_stand_in_finds_a_rule_that_is_missing(rule, weakened, found):
    weak = bdi.loads(POLICY.read_text(encoding="utf-8").replace(rule, weakened))
    report = run_stand_in(weak, read_shop(None), 1_000, seed=1)
    assert any(violation.startswith(found) for violation in report.violations)


@pytest.mark.slow
@pytest.mark.skipif(not DATA, reason="TAU_RETAIL does not name a folder with τ-bench's shop")
def test_the_published_tasks_are_refused_where_they_break_the_policy(program):
    lines = Path(DATA, "tasks.jsonl").read_text(encoding="utf-8").splitlines()
    report = run_tasks(program, read_shop(Path(DATA)), map(json.loads, lines))
    rules = [rule for each in report.refused.values() for rule in each]
    assert (report.tasks, len(report.refused), report.disagreements) == (500, 64, [])
    assert (rules.count(SAME_ITEM), rules.count(GIFT_CARD)) == (47, 19)
