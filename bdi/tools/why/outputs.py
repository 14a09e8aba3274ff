"""Why an output has the value that it has: who sent it, or what its `drive` rules say."""

from __future__ import annotations

from bdi.core import Key
from bdi.storage.events.times import format_time
from bdi.tools.why.grounds import MOST_SHOWN, Grounds
from experts.proofs.nodes import ProofNode, breadth_first
from experts.proofs.solving import head_env
from lang.ir.outputs import covers, fixed_keys
from lang.values import Row, show_term

_MOST_FOLLOWED = 3 * MOST_SHOWN  # driven outputs in one proof


def follow_outputs(grounds: Grounds, root: ProofNode) -> ProofNode:
    """Says where each `sent` came from. Rules may read each other, so each is shown once."""
    pending, followed = breadth_first(root), set[Key]()
    for node in pending:
        if node.kind != "sent" or node.note:
            continue
        name, keys = node.parts["output"], tuple(node.parts["args"][:-1])
        node.note = _sender(grounds, node, name, keys)
        rules = (rule for rule in grounds.member.agent.drives if rule.output == name)
        if any(covers(fixed_keys(rule.keys), keys) for rule in rules):
            node.parts["driven"] = True
            if (name, keys) not in followed and len(followed) < _MOST_FOLLOWED:
                followed.add((name, keys))
                # Proofs of its own share no node with those above, and so close no cycle.
                fresh = Grounds(grounds.run, grounds.member, grounds.solver)
                node.children = [driven(fresh, name, keys)]
                pending += breadth_first(node.children[0])
    return root


def _sender(grounds: Grounds, node: ProofNode, name: str, keys: Row) -> str:
    member = grounds.member
    if not member.has_sent(name, keys):
        return "its safe value; nothing has been sent"
    node.parts["cycle"] = grounds.run.cycle
    if (record := member.last_write(name, keys)) is None:  # a snapshot keeps only the value
        return "the last value sent"
    (plan, because), at = member.last_writer(name, keys), format_time(record.micros)
    who = f"{show_term(*plan.key)} for {plan.goal}" if plan else ""
    if record.source == "safe":
        reason = " ".join(filter(None, (who, because)))
        return f"its safe value, sent at {at}" + (f", as {reason}" if reason else "")
    return f"sent at {at}" + (f" by {who}" if who else "") + (f", as {because}" if because else "")


def driven(grounds: Grounds, name: str, keys: Row) -> ProofNode:
    """The rule that gives the output its value, or what each of its rules lacks."""
    run, solver = grounds.run, grounds.solver
    if run.paused or run.ended or (run.ending and run.ending.fault):
        how = "is paused" if run.paused else "has ended" if run.ended else "is ending for a fault"
        return ProofNode("rule", f"the run {how}", parts={"rule": "drive"})
    value, missed = grounds.member.output_value(name, keys), []
    for rule in (rule for rule in grounds.member.agent.drives if rule.output == name):
        found = solver.solve(solver.for_head(rule.keys, rule.when, keys).whole, head_env(keys))
        for env in found:
            if solver.value(rule.value, env) == value:
                return grounds.holding("drive", "it is driven", rule.when, env, rule.span)
        if found:
            text = "this rule holds, but its value was not sent"
            missed.append(grounds.holding("drive", text, rule.when, found[0], rule.span))
        elif attempt := grounds.why_not.attempt_rule(rule.keys, rule.when, keys):
            missed.append(grounds.failing("drive", "it is not driven", attempt, rule.span))
    if len(missed) == 1:
        return missed[0]
    return ProofNode(
        "rule", "no drive rule gives a value", parts={"rule": "drive"}, children=missed
    )
