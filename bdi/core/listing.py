"""A run's state in plain, sorted data, for people and for tools that show it."""

from __future__ import annotations

from bdi.core.member_view import Item as Item
from bdi.core.run import Run
from lang.ir.called import as_written
from lang.values import SECOND


def list_beliefs(run: Run) -> list[Item]:
    """The asserted beliefs that hold, with their provenance."""
    return [
        {
            **member.describe(name, tuple(as_written(name, row))),
            **{"source": source.text, "trust": source.trust, "at": at / SECOND, "cycle": cycle},
        }
        for member in run.members.values()
        for name in member.agent.relations
        for row, (source, at, cycle) in sorted(member.asserted(name).items())
    ]


def list_goals(run: Run) -> list[Item]:
    """The goals that are desired or intended, in the order of their declarations."""
    return [
        member.describe_goal(goal)
        for member in run.members.values()
        for name in member.agent.goals
        for args in sorted(member.goal_arguments(name))
        if (goal := member.goal(name, args)) and (goal.desired or goal.intended)
    ]


def list_intentions(run: Run) -> list[Item]:
    """Each plan, oldest first."""
    return [member.describe_plan(id) for member in run.members.values() for id in member.plans]


def spent_by(run: Run) -> dict[str, float]:
    spent = [member.spent for member in run.members.values()]
    totals = {name: sum(each[name] for each in spent) for name in spent[0]}
    return totals | {"cycles": run.cycle, "time": run.now / SECOND}


def credit_of(run: Run) -> dict[str, tuple[float, int]]:
    """Each plan's average reward, and of how many."""
    return {
        member.recorder.qualified(plan): earned
        for member in run.internals.members.all
        for plan, earned in sorted(member.learning.credit.items())
    }


def list_conversations(run: Run) -> list[Item]:
    """Each conversation that is open or has ended, with its transcript.

    `state` is listening, asking, calling, pending, suspended or ended, and `verdict` is how it
    ended. `waiting` has the messages that have not had their turn. Each of `messages` has a `role`,
    `at`, `text` and `in_window`. The model's also have `shown`, `corrections` and `calls`, each
    with its `id`, `name`, `arguments`, `status` and `result`. Text not `shown` is not for the user.
    """
    return [item for member in run.members.values() for item in member.describe_conversations()]


def list_checklists(run: Run) -> list[Item]:
    """Of each tool loop that is under way and has one: `items`, each an `item` and `done`."""
    return [item for member in run.members.values() for item in member.describe_checklists()]
