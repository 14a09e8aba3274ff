"""How a run begins an episode, stops its plans, and forgets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.protocol.records import ErrorRecord, ResetRecord
from lang.values import show_term
from plans.running import snapshot as plans

if TYPE_CHECKING:
    from bdi.core.run import Run


def begin(run: Run) -> None:
    run.started, run.deliberates = False, True
    run.watch_time_budget()
    for mind in run.minds.values():
        mind.beliefs.believe_facts()
        mind.deliberator.attend(mind.agent.initial_focus)
        mind.settle()
        mind.goals.changed = mind.goals.urgent = True
        mind.rouse()


def abort_all(run: Run, because: str) -> None:
    for mind in run.minds.values():
        for goal in sorted(mind.goals, key=lambda goal: goal.adopted):
            if goal.plan is not None:
                mind.goals.abort(goal, "Cancelled", because)


def cut_short(run: Run) -> None:
    """Gives up on the handlers that are still running, and makes every output safe."""
    for mind in run.minds.values():
        for pursuit in mind.goals.pursuits.values():
            mind.record(ErrorRecord, f"a handler of {show_term(*pursuit.key)}", "it was cut short")
            for task in plans.tasks_of(pursuit):
                if task.blocked is not None:
                    task.blocked.cancel(task)
        mind.outputs.make_all_safe()


def reset(run: Run) -> None:
    """Plans are aborted, but their handlers get only this instant."""
    if run.ending is not None:
        return
    run.deliberates = False
    abort_all(run, "reset")
    run.run_cycles()
    if run.ending is None:
        cut_short(run)
        run.episode += 1
        run.record(ResetRecord, run.episode)
        forget(run)
        begin(run)


def forget(run: Run) -> None:
    """Empties every part of every agent, but for credit and budgets."""
    run.clock.clear()
    run.mail.clear()
    run.calls.clear()
    run.asks.clear()
    run.load.clear()
    for mind in run.minds.values():
        mind.rouse()
        mind.engine.clear()
        mind.beliefs.clear()
        mind.goals.clear()
        mind.learning.given = frozenset()
        mind.deliberator.inputs = 0
        plans.clear(mind.scheduler)
        if mind.desk is not None:
            mind.desk.reset()
