"""Where a goal stands, and why."""

from __future__ import annotations

from bdi.core import GoalView, Option, PlanView
from bdi.storage.events.times import format_time
from bdi.tools.why.grounds import MOST_SHOWN, Grounds, some_of
from experts.proofs.nodes import ProofNode, place
from lang.ir import agents
from lang.values import Row, show_term

_FINE = ("running", "achieved")


def matches(pattern: Row, row: Row) -> bool:
    return all(want is None or want == have for want, have in zip(pattern, row, strict=True))


def explain_goals(grounds: Grounds, name: str, pattern: Row) -> ProofNode:
    """Every desired or intended goal that matches the pattern, or why there is none."""
    declared, known = grounds.member.agent.goals[name], grounds.member.goal_arguments(name)
    found = sorted(args for args in known if matches(pattern, args))
    nodes = [_explain(grounds, declared, args) for args in found[:MOST_SHOWN] or [pattern]]
    if len(nodes) == 1:
        return nodes[0]
    return some_of(f"{len(found):,} goals match {show_term(name, pattern)}", nodes, len(found))


def _explain(grounds: Grounds, declared: agents.GoalSchema, args: Row) -> ProofNode:
    goal = grounds.member.goal(declared.name, args)
    children = grounds.desire(declared, args)
    if None not in args:
        for clauses in (grounds.achieved, grounds.impossible, grounds.held):
            children += clauses(declared, args)
    if goal is not None and (goal.desired or goal.intended):
        status = goal.status
        because, more = _reason(grounds, goal, status)
        children += more
    elif children[0].holds:
        status, because = "waiting", _not_deliberated(grounds)
    else:
        status, because = "not desired", ""
    text = f"{show_term(declared.name, args)} is {status}" + (f": {because}" if because else "")
    intended = goal is not None and goal.intended
    parts = {"goal": declared.name, "args": list(args), "status": status, "because": because}
    note = f"{'intended' if intended else 'not intended'}, {declared.commitment}"
    holds = status in _FINE
    return ProofNode(
        "goal", text, note, holds, parts=parts | {"intended": intended}, children=children
    )


def _reason(grounds: Grounds, goal: GoalView, status: str) -> tuple[str, list[ProofNode]]:
    if goal.plan is not None:
        return _pursued(grounds, goal, goal.plan)
    if status == "achieved":
        return "its plan is done" if goal.fulfilled else "", []
    if status in ("impossible", "held"):
        return (goal.impossible if status == "impossible" else goal.held) or "", []
    nodes = options(grounds, goal)
    obstacles = [node.parts["because"] for node in nodes if node.kind == "option"]
    if grounds.run.ending is not None:
        return _not_deliberated(grounds), nodes
    return obstacles[0] if obstacles else "no option is licensed", nodes


def _pursued(grounds: Grounds, goal: GoalView, plan: PlanView) -> tuple[str, list[ProofNode]]:
    declared = goal.declared
    nodes = [grounds.licence(goal, plan.key, plan.rule)]
    if not goal.achieved:
        nodes += grounds.nearest("achieved", "it is not achieved", declared.achieved, goal.args)
    if plan.running:
        tasks = grounds.member.describe_plan(plan.id)["tasks"]
        places = dict.fromkeys(place(task["span"]) for task in tasks)
        return f"{show_term(*plan.key)} stands at {', '.join(places)}", nodes
    if grounds.run.paused:
        return _not_deliberated(grounds), nodes
    if goal.held is not None:
        return goal.held, nodes
    if goal.dormant:
        return "every plan that wants it is suspended", nodes
    if rival := grounds.rival(goal, plan.resources):
        return rival.text, [rival, *nodes]
    return f"{show_term(*plan.key)} resumes when its handlers end and the agent deliberates", nodes


def options(grounds: Grounds, goal: GoalView) -> list[ProofNode]:
    """What keeps each licensed option from starting, best first; then what the others lack."""
    licensed = sorted(goal.licensed, key=lambda option: option.plan in goal.aside)
    nodes = [_option(grounds, goal, option) for option in licensed[:MOST_SHOWN]]
    return nodes + grounds.unlicensed(goal.declared, goal.args)


def _option(grounds: Grounds, goal: GoalView, option: Option) -> ProofNode:
    name, children = show_term(*option.plan), [grounds.licence(goal, option.plan, option.rule)]
    if option.plan in goal.aside:
        because = f"{name} failed, and is set aside"
    elif option.plan in goal.retry_times:
        because = (
            f"{name} failed, and is tried again at {format_time(goal.retry_times[option.plan])}"
        )
    elif option.plan in goal.unmet:
        because = f"{name} was done with the goal unmet, and nothing has changed since"
    elif rival := grounds.rival(goal, option.resources):
        because = rival.text
        children.insert(0, rival)
    elif goal.leaving is not None:
        because = f"the handlers of {show_term(*goal.leaving.key)} are still running"
    elif goal.dormant:
        because = "every plan that wants it is suspended"
    elif goal.unmet or goal.retry_times:
        because = "the goal waits for a better option"
    else:
        because = _not_deliberated(grounds)
    text = because if because.startswith(f"{name} ") else f"{name} has not started: {because}"
    parts = {"plan": option.plan[0], "args": list(option.plan[1]), "because": because}
    return ProofNode("option", text, holds=False, parts=parts, children=children)


def _not_deliberated(grounds: Grounds) -> str:
    run = grounds.run
    if run.ending is not None:
        return f"the run {'has ended' if run.ended else 'is ending'} ({run.ending.because})"
    if run.paused is not None:
        return "the run is paused"
    return "the agent has not deliberated since" if run.started else "the run has not started"
