"""The members of a run, taken together: how they begin an episode, stop their plans, and forget."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import inf

from bdi.core.compiled import CompiledAgent
from bdi.core.interpreter import Interpreter
from bdi.core.outputs import RunOutputs
from bdi.core.shared import Shared
from bdi.core.signals.calendar import RunCalendar
from lang.values import micros, show
from plans.clock import BUDGET
from plans.compiling.code import RETIRED
from plans.running.ports import Queue


class Members:
    def __init__(self, agents: list[CompiledAgent], shared: Shared) -> None:
        self._shared = shared
        self.all = tuple(Interpreter(agent, shared, i) for i, agent in enumerate(agents))
        self.by_name = {member.agent.name: member for member in self.all}
        self.outputs = RunOutputs((member.outputs for member in self.all), shared.image)
        self.stores = {
            member.recorder.qualified(name): (member.beliefs, store)
            for member in self.all
            for name, store in member.beliefs.stores.items()
        }
        self.queues = {
            member.recorder.qualified(name): inlet
            for member in self.all
            for name, inlet in member.scheduler.inlets.items()
            if isinstance(inlet, Queue)
        }
        parts = [(member.agent, member.engine) for member in self.all]
        self.calendar = RunCalendar(parts, shared.progress.clock) if shared.unit.zones else None

    def owner_of(self, qualified: str) -> Interpreter:
        return self.by_name[qualified.partition(".")[0]] if self.all[0].label else self.all[0]

    def awake(self) -> Iterator[Interpreter]:
        """Those with something to do, in order. The caller runs each one's cycle as it gets it.

        A member wakes when a relation that its rules read changes, a task becomes ready or a goal
        is touched. It sleeps once a cycle leaves it with nothing that the next would act on.
        """
        for place in sorted(self._shared.awake):
            yield self.all[place]
            if self.all[place].at_rest:
                self._shared.awake.remove(place)

    @property
    def have_plans(self) -> bool:
        return any(member.goals.instances for member in self.all)

    def least_budget(self, name: str) -> float:
        return min(member.agent.budget.get(name, inf) for member in self.all)

    def watch_time_budget(self) -> None:
        progress = self._shared.progress
        if (seconds := self.least_budget("time")) != inf and progress.ending is None:
            ring = partial(progress.halt, f"the budget of {show(seconds)}s of time is spent")
            progress.clock.set(max(micros(seconds), progress.clock.now), ring, (BUDGET,))

    def begin(self) -> None:
        self._shared.progress.started, self._shared.progress.deliberates = False, True
        self.watch_time_budget()
        if self.calendar is not None:
            self.calendar.begin()
        for member in self.all:
            member.begin()

    def abort_all(self, because: str) -> None:
        for member in self.all:
            for goal in sorted(member.goals, key=lambda goal: goal.adopted):
                if goal.plan is not None:
                    member.goals.abort(goal, "Cancelled", because)
            member.introspection.update()
            member.attempts.cancel_all(because)

    def abort_retired(self) -> None:
        """Those that an upgrade has restarted while the run was down."""
        for member in self.all:
            for goal in sorted(member.goals, key=lambda goal: goal.adopted):
                if goal.plan is not None and goal.plan.plan.name.endswith(RETIRED):
                    member.goals.abort(goal, "Upgraded", "the upgrade restarts it")
            member.introspection.update()

    def cut_short(self) -> None:
        for member in self.all:
            member.cut_short()

    def forget(self) -> None:
        """Empties every part of every member, but for credit and budgets."""
        shared = self._shared
        for part in (shared.progress.clock, shared.tells, shared.calls, shared.asks, shared.meter):
            part.clear()
        shared.messages.clear()
        for member in self.all:
            member.forget()
