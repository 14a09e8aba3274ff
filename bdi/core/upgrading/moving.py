"""Moving a run's state into another run, through a snapshot, with nothing lost on the way."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from bdi.core.pausing import look_again
from bdi.core.stepper import Stepper
from plans.running.snapshot import tasks_of

# The parts of a snapshot that the upgrade either rewrites or knows to hold in any program. Any
# other is passed on as it is, and must read back the same, or the upgrade is refused.
KNOWN = {
    "RunSnapshot": "version now rung cycle instant steps ids episode started ending ended "
    "cancelled outputs interpreters paused bound_outputs shared_requests calendar program messages",
    "AgentSnapshot": "beliefs ages goals plans consultations rewards credit spent draws breached "
    "attempts windows",
    "GoalsSnapshot": "goals instances focus changed urgent inputs started draws",
    "GoalSnapshot": "name args own desired orphaned own_priority order adopted fulfilled stuck "
    "proposal draw aside unmet failures retries",
    "InstanceSnapshot": "id goal plan args rule resources state holds current unchanged lenders "
    "kept restores",
    "PlansState": "tasks offers",
    "TaskState": "intention role place parent frames outside depth scopes handlers blocked "
    "listening value failure yields began grace protected due",
}


def unknown_parts(state: Any) -> Iterator[tuple[str, Any]]:
    """Each part of a snapshot that is not `KNOWN`, by name."""
    if type(state).__name__ in KNOWN:
        known = KNOWN[type(state).__name__].split()
        for name, value in state._asdict().items():
            yield from unknown_parts(value) if name in known else [(name, value)]
    elif isinstance(state, tuple) and state and type(state[0]).__name__ in KNOWN:
        for each in state:
            yield from unknown_parts(each)


class LeftWaiting(NamedTuple):
    """What a run that is down has yet to do, which no snapshot holds."""

    halted: str | None
    ready: frozenset[tuple[str, int, int]]  # a member, a plan's id, and a place among its tasks

    @classmethod
    def of(cls, stepper: Stepper) -> LeftWaiting | None:
        if not stepper.clock.down:
            return None
        ready = {task for member in stepper.members.all for task in member.scheduler.ready}
        return cls(
            stepper.progress.halted,
            frozenset(
                (member.label, id, place)
                for member in stepper.members.all
                for id, instance in member.goals.instances.items()
                for place, task in enumerate(tasks_of(instance))
                if task in ready
            ),
        )

    def put_into(self, stepper: Stepper) -> None:
        stepper.clock.down = True
        if self.halted is not None:
            stepper.progress.halt(self.halted)
        look_again(stepper.members)
        for member in stepper.members.all:
            for id, instance in member.goals.instances.items():
                for place, task in enumerate(tasks_of(instance)):
                    if (member.label, id, place) in self.ready:
                        member.scheduler.wake(task)
