"""A run's state in plain, sorted data, for people and for tools that show it."""

from __future__ import annotations

from typing import Any

from bdi.core.deliberation.table import Goal, Pursuit
from bdi.core.mind import Mind
from bdi.core.run import Run
from lang.values import SECOND, show_term
from plans.compiling.code import POSITION
from plans.running.snapshot import tasks_of
from plans.running.tasks import FROZEN, Task

Item = dict[str, Any]


def beliefs(run: Run) -> list[Item]:
    """The asserted beliefs that hold, with their provenance."""
    return [
        {
            **_named(mind, name, row),
            **{"source": source.text, "trust": source.trust, "at": at / SECOND, "cycle": cycle},
        }
        for mind in run.minds.values()
        for name, store in mind.beliefs.stores.items()
        for row, (source, at, cycle) in sorted(store.shown().items())
    ]


def goals(run: Run) -> list[Item]:
    """The goals that are desired or intended. `status` is one of those that `status_of` gives."""
    return [
        describe_goal(mind, goal)
        for mind in run.minds.values()
        for kind in mind.goals.kinds.values()
        for _, goal in sorted(kind.goals.items())
        if goal.desired or goal.adopted
    ]


def describe_goal(mind: Mind, goal: Goal) -> Item:
    return {
        **_named(mind, goal.kind.name, goal.args),
        "status": status_of(goal),
        "desired": goal.desired,
        "intended": bool(goal.adopted),
        "plan": goal.plan and show_term(*goal.plan.key),
        "because": goal.impossible or goal.held or "",
    }


def status_of(goal: Goal) -> str:
    if goal.plan is not None:
        return "running" if goal.plan.running else "suspended"
    if goal.achieved:
        return "achieved"
    if goal.impossible is not None:
        return "impossible"
    if goal.held is not None:
        return "held"
    return "stuck" if goal.stuck else "waiting"


def intentions(run: Run) -> list[Item]:
    """Each plan, oldest first, with the place in the source of each of its tasks."""
    return [
        describe_intention(mind, pursuit)
        for mind in run.minds.values()
        for pursuit in mind.goals.pursuits.values()
    ]


def describe_intention(mind: Mind, pursuit: Pursuit) -> Item:
    return {
        **_named(mind, *pursuit.key),
        "id": pursuit.id,
        "goal": str(pursuit.goal),
        "state": pursuit.state.value,
        "resources": [show_term(*resource) for resource in pursuit.resources],
        "tasks": _tasks(mind, pursuit),
    }


def _tasks(mind: Mind, pursuit: Pursuit) -> list[Item]:
    return [
        {
            "role": task.role.value,
            "plan": label.plan.name,
            "span": label.span,
            "waits_for": _waits_for(task),
        }
        for task in tasks_of(pursuit)
        if task.frames
        for label in [mind.scheduler.labels[task.frames[-1][POSITION]]]
    ]


def _waits_for(task: Task) -> str:
    if task.blocked is not None:
        return str(task.blocked.snapshot()[0])
    return "receive" if task.listening else "resumption" if task.due == FROZEN else "its turn"


def spent(run: Run) -> dict[str, float]:
    minds = list(run.minds.values())
    totals = {
        name: sum(mind.budget.spent[name] for mind in minds) for name in minds[0].budget.spent
    }
    return totals | {"cycles": run.cycle, "time": run.now / SECOND}


def credit(run: Run) -> dict[str, tuple[float, int]]:
    return {
        mind.qualified(plan): earned
        for mind in run.minds.values()
        for plan, earned in sorted(mind.credit.items())
    }


def _named(mind: Mind, name: str, args: tuple[Any, ...]) -> Item:
    return {"agent": mind.label, "name": name, "args": args, "text": show_term(name, args)}
