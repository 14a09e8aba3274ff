"""Each task's expected calls go through the guard, after the look-ups that an agent would make."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import bdi
from benchmarks.retail.example import Shop, part_of
from benchmarks.retail.policy import GIFT_CARD, ONCE, SAME_ITEM, Data, broken_rules

# For each rule that a published task breaks, words of the guard's reason.
WORDS = {SAME_ITEM: "swapped for the same item", GIFT_CARD: "gift card's balance"}


@dataclass
class TaskReport:
    tasks: int = 0
    calls: Counter[str] = field(default_factory=Counter)  # by status
    refused: dict[str, set[str]] = field(default_factory=dict)  # the rules, by task
    disagreements: list[str] = field(default_factory=list)  # with the Python policy


def run_tasks(program: bdi.Program, data: Data, tasks: Iterable[Data]) -> TaskReport:
    report = TaskReport()
    for task in tasks:
        report.tasks += 1
        user, swapped = task["user_id"], set[str]()
        own = part_of(data, [user])
        agent = program.start(actions=Shop(own).tools())
        _look_up(agent, own, task)
        for call in task["calls"]:
            tool, args = call["name"], call["arguments"]
            rules = broken_rules(own, user, swapped, tool, args)
            outcome = agent.attempt(tool, args)
            if outcome.id is not None and outcome.awaits == "confirmation":
                agent.approve(outcome.id, who=user)
                outcome = agent.outcome(outcome.id)
            report.calls[outcome.status] += 1
            if outcome.status == "refused":
                report.refused.setdefault(task["id"], set()).update(rules)
            elif tool in ONCE:
                swapped.add(args["order_id"])
            if not _agrees(outcome, rules):
                report.disagreements.append(f"{task['id']} {tool}: {outcome}, but {sorted(rules)}")
        agent.close()
    return report


def _look_up(agent: bdi.Agent, data: Data, task: Data) -> None:
    """Each once, at the start, so the guard must itself keep up with what the writes change."""
    orders = dict.fromkeys(call["arguments"].get("order_id") for call in task["calls"])
    agent.attempt("find_user_id_by_email", [data["users"][task["user_id"]]["email"]])
    agent.attempt("get_user_details", [task["user_id"]])
    for id in filter(None, orders):
        for item in agent.attempt("get_order_details", [id]).result["items"]:
            agent.attempt("get_product_details", [item["product_id"]])


def _agrees(outcome: bdi.Outcome, rules: set[str]) -> bool:
    named = {rule for rule, words in WORDS.items() if any(words in r for r in outcome.reasons)}
    is_same = named == rules & WORDS.keys() and len(outcome.reasons) == len(rules)
    return is_same and outcome.status == ("refused" if rules else "done")
