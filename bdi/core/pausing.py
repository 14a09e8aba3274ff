"""A pause: from a `Pause` until an `Unpause`.

    going -> paused (plans suspended, handlers running) -> paused and safe -> going

Inputs are applied, laws are drawn and `never` is checked as ever, but goals stand still: none is
adopted, resumed or released. Only a goal that a handler waits for is served, so that the handler
can end. Once none is left, every safe output is sent.
"""

from __future__ import annotations

from bdi.core.members import Members
from bdi.core.progress import Paused
from bdi.core.shared import Shared
from bdi.protocol.inputs import Pause, Unpause
from bdi.protocol.operation_records import PauseRecord, UnpauseRecord
from plans.running.life_cycle import PlanState


def pause(members: Members, shared: Shared, given: Pause) -> None:
    """A person's pause takes over from a signal's, so that a resume does not lift it."""
    progress, before = shared.progress, shared.progress.paused
    progress.started = True
    if progress.ending is not None or (before and (given.signal or not before.signal)):
        return
    progress.paused = Paused(given.who, given.signal, before is not None and before.safe)
    shared.recorder.record(PauseRecord, given.who, given.when, given.signal)
    if not progress.clock.down:  # a suspension sends safe outputs, so it waits for a host
        suspend_all(members)


def suspend_all(members: Members) -> None:
    for member in members.all:
        for goal in sorted(member.goals, key=lambda goal: goal.adopted):
            if goal.plan is not None and goal.plan.running and not goal.serves_a_handler:
                member.goals.suspend(goal.plan, "Paused", "the run is paused")
        member.introspection.update()
    look_again(members)


def make_safe(members: Members, shared: Shared) -> bool:
    """Sends the safe outputs if that is still to do and no handler is left. Whether it did."""
    progress = shared.progress
    if progress.paused is None or progress.paused.safe or not progress.deliberates:
        return False
    plans = (plan for member in members.all for plan in member.goals.instances.values())
    if any(plan.state is not PlanState.SUSPENDED for plan in plans):
        return False
    progress.paused = progress.paused._replace(safe=True)
    for member in members.all:
        member.outputs.make_all_safe("the run is paused")
    return True


def unpause(members: Members, shared: Shared, given: Unpause) -> None:
    progress = shared.progress
    if progress.paused is not None and progress.ending is None:
        progress.paused = None
        shared.recorder.record(UnpauseRecord, given.who, given.when)
        look_again(members)
        for member in members.all:
            member.attempts.send_kept()


def look_again(members: Members) -> None:
    """Has every member deliberate on every goal in the next cycle, however bold it is."""
    for member in members.all:
        member.goals.urgent = True
        member.wake()
        for goal in member.goals:
            member.goals.touch(goal)
