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
    for interpreter in run.interpreters.values():
        interpreter.beliefs.believe_facts()
        interpreter.deliberator.attend(interpreter.agent.initial_focus)
        interpreter.settle()
        interpreter.goals.changed = interpreter.goals.urgent = True
        interpreter.wake()


def abort_all(run: Run, because: str) -> None:
    for interpreter in run.interpreters.values():
        for goal in sorted(interpreter.goals, key=lambda goal: goal.adopted):
            if goal.plan is not None:
                interpreter.goals.abort(goal, "Cancelled", because)
        interpreter.introspection.update()


def cut_short(run: Run) -> None:
    """Gives up on the handlers that are still running, and makes every output safe."""
    for interpreter in run.interpreters.values():
        for instance in interpreter.goals.instances.values():
            interpreter.record(
                ErrorRecord, f"a handler of {show_term(*instance.key)}", "it was cut short"
            )
            for task in plans.tasks_of(instance):
                if task.blocked is not None:
                    task.blocked.cancel(task)
        interpreter.outputs.make_all_safe()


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
    run.tells.clear()
    run.calls.clear()
    run.asks.clear()
    run.meter.clear()
    for interpreter in run.interpreters.values():
        interpreter.wake()
        interpreter.engine.clear()
        interpreter.beliefs.clear()
        interpreter.goals.clear()
        interpreter.introspection.clear()
        interpreter.learning.given = frozenset()
        interpreter.deliberator.inputs = 0
        plans.clear(interpreter.scheduler)
        if interpreter.consultations is not None:
            interpreter.consultations.reset()
