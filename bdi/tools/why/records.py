"""Why a record was made. The agent must be as it was at that instant, in the middle of a step."""

from __future__ import annotations

from bdi.core import GoalView
from bdi.protocol.inputs import InputError
from bdi.protocol.record import Record
from bdi.protocol.records import (
    AttendRecord,
    BreachRecord,
    CallRecord,
    CommandRecord,
    NeverRecord,
    PendingRecord,
    RefuseRecord,
    ReleaseRecord,
    StopRecord,
    StuckRecord,
)
from bdi.storage.events.scanner import parse_facts
from bdi.storage.events.times import format_time
from bdi.tools.why.goals import options
from bdi.tools.why.grounds import Grounds
from experts.proofs.nodes import ProofNode
from lang.emit.fitting import fit
from lang.values import Fault, Row, show_term

COMMANDS = frozenset(
    {"start", "abort", "suspend", "resume", "release", "stuck", "attend", "never", "breach"}
)
GATES = frozenset({"call", "pending", "refuse"})


def record_node(record: Record) -> ProofNode:
    fields = record.fields
    notes = [str(fields[name]) for name in ("because", "source") if fields.get(name)]
    note = ", ".join(
        [f"at {format_time(record.micros)}", *(n for n in notes if n not in record.text)]
    )
    parts = {"record": record.kind, "at": record.at, "cycle": record.cycle}
    if record.agent:
        parts["agent"] = record.agent
    return ProofNode("record", record.text, note, parts=parts)


def explain_record(grounds: Grounds, record: Record) -> ProofNode:
    node = record_node(record)
    match record:
        case AttendRecord():
            node.children = _attention(grounds, record.focus)
        case NeverRecord():
            broken = [
                rule
                for rule in grounds.member.agent.nevers
                for env in grounds.solutions(rule, ())
                if grounds.solver.value(rule.because, env) == record.because
            ]
            node.children = grounds.first_holding("never", "this must never be", broken, ())
        case BreachRecord():
            node.children = _breaches(grounds, record.because)
        case CallRecord() | PendingRecord():
            node.children = _gates(grounds, record.action, record.args)
        case RefuseRecord() if record.what.startswith("call "):
            node.children = _refused(grounds, record.what.removeprefix("call "))
        case CommandRecord() | ReleaseRecord() | StuckRecord() if record.kind in COMMANDS:
            goal = grounds.member.goal(record.goal, record.goal_args)
            assert goal is not None
            node.children = _command(grounds, record, goal)
    return node


def _command(
    grounds: Grounds, record: CommandRecord | ReleaseRecord | StuckRecord, goal: GoalView
) -> list[ProofNode]:
    declared, args = goal.declared, goal.args
    if isinstance(record, StuckRecord):
        return options(grounds, goal)
    if isinstance(record, ReleaseRecord):
        return _release(grounds, goal, record.reason)
    plan = grounds.member.plans[record.id]
    match record.reason:
        case "adopted" | "Free":
            return [*grounds.desire(declared, args), grounds.licence(goal, plan.key, plan.rule)]
        case "Unlicensed":
            return [grounds.licence(goal, plan.key, plan.rule)]
        case "Superseded" if isinstance(record, StopRecord):
            named = [o for o in goal.options if record.because.startswith(show_term(*o.plan) + " ")]
            return [grounds.licence(goal, o.plan, o.rule) for o in named[:1]] + [
                grounds.licence(goal, plan.key, plan.rule)
            ]
        case "Held":
            return grounds.held(declared, args)
        case "Preempted":
            return list(filter(None, [grounds.rival(goal, plan.resources)]))
    return _release(grounds, goal, record.reason)


def _release(grounds: Grounds, goal: GoalView, reason: str) -> list[ProofNode]:
    explain = {
        "Achieved": grounds.achieved,
        "Unreachable": grounds.impossible,
        "Undesired": grounds.desire,
    }
    return explain[reason](goal.declared, goal.args) if reason in explain else []


def _attention(grounds: Grounds, focus: str) -> list[ProofNode]:
    for rule in grounds.member.agent.attends:
        if rule.focus == focus and (found := grounds.solver.solve(rule.when, {})):
            text = "it is the first attend rule that holds"
            return [grounds.holding("attend", text, rule.when, found[0], rule.span)]
    return [
        ProofNode("rule", "no attend rule holds", "the initial focus", parts={"rule": "attend"})
    ]


def _breaches(grounds: Grounds, because: str) -> list[ProofNode]:
    nodes = []
    for rule in grounds.member.agent.assumptions:
        if grounds.solver.value(rule.because, {}) == because and not grounds.solutions(rule, ()):
            attempt = grounds.why_not.attempt(rule.when, {})
            nodes.append(grounds.failing("assume", "it does not hold", attempt, rule.span))
    return nodes


def _refused(grounds: Grounds, call: str) -> list[ProofNode]:
    """An attempt that fits no action never reached the gates."""
    try:
        name, args = parse_facts(call)[0]
        args = fit(name, grounds.member.agent.actions[name].params, args)
    except (InputError, KeyError, Fault):
        return []
    return _gates(grounds, name, args)


def _gates(grounds: Grounds, name: str, args: Row) -> list[ProofNode]:
    action, nodes = grounds.member.agent.actions[name], []
    env = {param.name: value for param, value in zip(action.params, args, strict=True)}
    if action.requires is not None:
        if found := grounds.solver.solve(action.requires, env):
            text = "what it requires holds"
            nodes.append(grounds.holding("requires", text, action.requires, found[0], action.span))
        else:
            attempt = grounds.why_not.attempt(action.requires, env)
            return [grounds.failing("requires", "it is refused", attempt, action.span)]
    if action.confirmation:
        nodes.append(ProofNode("rule", "it needs confirmation", parts={"rule": "confirmation"}))
    if action.approval is not None and (found := grounds.solver.solve(action.approval, env)):
        text = "it needs approval"
        nodes.append(grounds.holding("approval", text, action.approval, found[0], action.span))
    return nodes
