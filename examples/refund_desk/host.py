"""The desk's actions. Each adds a line to ledger.jsonl in the current folder."""

import json

import bdi


def _book(**entry):
    # The key is the same if a call is ever sent again, so a real service can drop the repeat.
    with open("ledger.jsonl", "a", encoding="utf-8") as ledger:
        print(json.dumps({**entry, "key": bdi.current_call().key}), file=ledger)


def refund(order, amount):
    _book(order=order, refunded=amount)


def decline(order, why):
    _book(order=order, declined=why)


def escalate(order, why):
    _book(order=order, escalated=why)
