"""A run's state in plain, sorted data, for people and for tools that show it."""

from __future__ import annotations

from typing import Any

from bdi.core.deliberation.table import Goal, PlanInstance
from bdi.core.interpreter import Interpreter
from bdi.core.run import Run
from lang.values import SECOND, show_term, to_python
from plans.compiling.code import POSITION
from plans.running.snapshot import tasks_of
from plans.running.tasks import FROZEN, Task

Item = dict[str, Any]


def beliefs(run: Run) -> list[Item]:
    """The asserted beliefs that hold, with their provenance."""
    return [
        {
            **_named(interpreter, name, row),
            **{"source": source.text, "trust": source.trust, "at": at / SECOND, "cycle": cycle},
        }
        for interpreter in run.interpreters.values()
        for name, store in interpreter.beliefs.stores.items()
        for row, (source, at, cycle) in sorted(store.shown().items())
    ]


def goals(run: Run) -> list[Item]:
    """The goals that are desired or intended. `status` is one of those that `status_of` gives."""
    return [
        describe_goal(interpreter, goal)
        for interpreter in run.interpreters.values()
        for kind in interpreter.goals.kinds.values()
        for _, goal in sorted(kind.goals.items())
        if goal.desired or goal.adopted
    ]


def describe_goal(interpreter: Interpreter, goal: Goal) -> Item:
    return {
        **_named(interpreter, goal.kind.name, goal.args),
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
        describe_intention(interpreter, instance)
        for interpreter in run.interpreters.values()
        for instance in interpreter.goals.instances.values()
    ]


def describe_intention(interpreter: Interpreter, instance: PlanInstance) -> Item:
    return {
        **_named(interpreter, *instance.key),
        "id": instance.id,
        "goal": str(instance.goal),
        "state": instance.state.value,
        "resources": [show_term(*resource) for resource in instance.resources],
        "tasks": _tasks(interpreter, instance),
    }


def _tasks(interpreter: Interpreter, instance: PlanInstance) -> list[Item]:
    return [
        {
            "role": task.role.value,
            "plan": label.plan.name,
            "span": label.span,
            "waits_for": _waits_for(task),
        }
        for task in tasks_of(instance)
        if task.frames
        for label in [interpreter.scheduler.labels[task.frames[-1][POSITION]]]
    ]


def _waits_for(task: Task) -> str:
    if task.blocked is not None:
        return str(task.blocked.snapshot()[0])
    return "receive" if task.listening else "resumption" if task.due == FROZEN else "its turn"


def spent(run: Run) -> dict[str, float]:
    interpreters = list(run.interpreters.values())
    totals = {
        name: sum(interpreter.budget.spent[name] for interpreter in interpreters)
        for name in interpreters[0].budget.spent
    }
    return totals | {"cycles": run.cycle, "time": run.now / SECOND}


def credit(run: Run) -> dict[str, tuple[float, int]]:
    return {
        interpreter.recorder.qualified(plan): earned
        for interpreter in run.interpreters.values()
        for plan, earned in sorted(interpreter.learning.credit.items())
    }


def _named(interpreter: Interpreter, name: str, args: tuple[Any, ...]) -> Item:
    return {
        "agent": interpreter.label,
        "name": name,
        "args": to_python(args),
        "text": show_term(name, args),
    }
