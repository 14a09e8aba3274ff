"""Gives ready tasks their turns, and does for their blocks all that is not straight-line code.

A method that a block returns from gives the task to go on with, or None to end the turn.
"""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from lang.values import Fault, Row, Value, coerce, show_term
from plans.clock import Clock
from plans.compiling.code import INSIDE, LAST, LOCALS, POSITION, Code, Frame, PlanCode
from plans.running.commands import obey
from plans.running.guards import GUARDS, Guard, Lookout, Scope
from plans.running.ports import Inlet
from plans.running.tasks import (
    CHOOSING,
    FINISHED,
    JOINING,
    PLACE,
    STOPPED,
    TIDYING,
    Intention,
    Role,
    State,
    Task,
)
from plans.running.unwinding import begin_chore, fail, queue, unwind
from plans.running.world import World

MAX_DEPTH = 50_000  # plans open inside one another
MAX_SCOPES = 1_000  # interrupts in force around one step
MAX_BRANCHES = 200_000  # alive in one agent

_ORDER = attrgetter("order")


class Scheduler:
    def __init__(self, code: Code, world: World, clock: Clock, name: str, grace: int) -> None:
        self.code = code
        self.labels = code.labels
        self.world = world
        self.clock = clock
        self.inlets: dict[str, Inlet] = {}
        self.ready: list[Task] = []
        self.round = 1  # counts the Reacts
        self.made = 0
        self.branches = 0
        self.name = name
        self.grace = grace

    def link(self) -> None:
        """Binds the compiled plans to this scheduler and its world, once the ports are there."""
        self._functions = functions = self.code.module.link(self._supply)
        self._blocks = [functions[label.block] for label in self.labels]
        self.lookouts = [
            Lookout(*self.world.watched(i), functions[watch.solve])
            for i, watch in enumerate(self.code.watches)
        ]

    def _supply(self, kind: str, *what: Any) -> Any:
        return getattr(self, what[0]) if kind == "scheduler" else self.world.link(kind, *what)

    # Turns

    def wake(self, task: Task) -> None:
        if not task.due:
            task.due = self.round + 1
            self.ready.append(task)

    def resume(self, task: Task, value: Value = None, failure: str | None = None) -> None:
        """Ends the task's wait for the world."""
        task.blocked, task.value, task.failure = None, value, failure
        self.wake(task)

    def react(self) -> None:
        """Each task that is ready now takes one turn, oldest first."""
        batch, self.ready = self.ready, []
        if len(batch) > 1:
            batch.sort(key=_ORDER)
        self.round = now = self.round + 1
        blocks = self._blocks
        task: Task | None
        for task in batch:
            if task.due != now:
                continue
            task.due = 0
            if task.scopes or task.blocked is not None:
                task = self._begin_turn(task)
            while task is not None:
                frame = task.frames[-1]
                try:
                    task = blocks[frame[0]](task, frame)
                except Fault as fault:
                    task = fail(self, task, str(fault))

    def _begin_turn(self, task: Task) -> Task | None:
        for scope in task.scopes:
            try:
                if guard := self._first_possible(scope):
                    return self._fire(scope, guard)
            except Fault as fault:
                unwind(self, scope.task, scope.depth + 1, scope.level)
                opening = scope.guards[0].opening
                scope.task.frames[-1][POSITION] = opening.landing  # outside any inner `try`
                return fail(self, scope.task, str(fault))
        if task.blocked is TIDYING:
            return self.proceed(task)
        if task.blocked is None:
            return task
        task.blocked.take_turn()
        return None

    def proceed(self, task: Task) -> Task | None:
        """Goes on with the task's next chore, else with the task, else with what waited for it."""
        while True:
            if task.chores:
                task.blocked = TIDYING
                return None if task.chores[0].began else begin_chore(self, task.chores[0])
            task.blocked = None
            if task.frames:
                if not task.rests:
                    return task
                task.rests = False
                self.wake(task)
                return None
            waiter = self._finish(task)
            if waiter is None:
                return None
            if task.began != self.round and waiter.scopes:
                return self._begin_turn(waiter)
            task = waiter

    def _finish(self, task: Task) -> Task | None:
        task.due = FINISHED
        parent, failure = task.parent, task.failure
        if task.role is Role.ROOT:
            task.intention.state = State.ENDED
            self.world.finished(task.intention, failure)
            return None
        if task.role is Role.BRANCH:
            assert parent is not None and parent.branches is not None
            self.branches -= 1
            del parent.branches[task]
            if not parent.branches:
                parent.branches = None
                self.resume(parent)
            return None
        if task.role is Role.STEWARD:
            obey(self, task.intention)
        elif task.grace is not None:
            task.grace.cancel()
        if parent is None:
            return None
        assert parent.chores is not None
        was_next = parent.chores[0] is task
        parent.chores.remove(task)
        return parent if was_next else None

    def plan_of(self, task: Task) -> PlanCode:
        """The plan whose text the task is in."""
        return self.labels[task.frames[-1][POSITION]].plan

    def stop(self, task: Task) -> None:
        task.blocked = STOPPED

    def new_task(
        self, intention: Intention, role: Role, parent: Task | None, place: int = 0
    ) -> Task:
        self.made += 1
        return Task(intention, role, (place or self.made) << PLACE | self.made, parent)

    # Calls and branches

    def call(self, task: Task, plan: PlanCode, args: Row, last: bool) -> Task | None:
        self.enter(task, plan, args, last)
        return self.proceed(task)

    def enter(self, task: Task, plan: PlanCode, args: Row, last: bool) -> Frame:
        """Opens the plan, or in a loop takes its open frame back to the start."""
        for i, param in plan.narrowed:
            coerce(args[i], param.type, f"{param.name} of {plan.name}")
        frames = task.frames
        inside = frames[-1][INSIDE] if frames else 0
        if inside & plan.bit:
            if last and (depth := self._loop_start(frames, plan)) is not None:
                unwind(self, task, depth + 1, len(task.scopes))
                task.rests = True
                frames[depth][POSITION] = plan.entry
                frames[depth][LOCALS : LOCALS + plan.arity] = args
                return frames[depth]
            if task.depth + len(frames) >= MAX_DEPTH:
                self._exceed(f"{plan.name} calls itself more than {MAX_DEPTH:,} deep", task)
            task.rests = True
        frames.append(
            [plan.entry, inside | plan.bit, last, *args, *[None] * (plan.size - len(args))]
        )
        return frames[-1]

    def _loop_start(self, frames: list[Frame], plan: PlanCode) -> int | None:
        depth = len(frames) - 1
        while self.labels[frames[depth][POSITION]].plan is not plan:
            if not frames[depth][LAST]:
                return None
            depth -= 1
        return depth

    def _exceed(self, what: str, task: Task) -> None:
        intention = task.intention
        reason = f"limit passed in {show_term(intention.plan.name, intention.args)}: {what}"
        self.world.exceeded(f"{reason}; only a call in last position is a loop")
        raise Fault(reason)

    def leave(self, task: Task) -> Task | None:
        queue(task, self.handlers(task, task.frames.pop(), ("exit",)))
        return self.proceed(task)

    def handlers(
        self,
        task: Task,
        frame: Frame,
        kinds: tuple[str, ...],
        owner: Task | None = None,
    ) -> list[Task]:
        label = self.labels[frame[POSITION]]
        plan = label.plan
        if not (plan.handlers and label.activation):
            return []
        found = []
        for entry in (plan.handlers[kind] for kind in kinds if kind in plan.handlers):
            handler = self.new_task(
                task.intention, Role.HANDLER, None, (owner or task).order >> PLACE
            )
            handler.frames.append([entry, frame[INSIDE], False, *frame[LOCALS:]])
            handler.depth = task.depth + len(task.frames) + 1
            found.append(handler)
        return found

    def fork(self, task: Task, entries: tuple[int, ...]) -> None:
        if self.branches + len(entries) > MAX_BRANCHES:
            self._exceed(f"more than {MAX_BRANCHES:,} branches are running", task)
        self.branches += len(entries)
        frame = task.frames[-1]
        task.blocked, task.branches = JOINING, {}
        for entry in entries:
            branch = self.new_task(task.intention, Role.BRANCH, task)
            branch.frames.append([entry, frame[INSIDE], False, *frame[LOCALS:]])
            branch.depth = task.depth + len(task.frames) - 1
            branch.scopes, branch.protected = task.scopes, task.protected
            task.branches[branch] = None
            self.wake(branch)

    # Interrupts and choices

    def choose(self, task: Task, site: int) -> Task | None:
        if self._fires_on_entry(task, site):
            return task
        task.blocked = CHOOSING
        return None

    def guard(self, task: Task, site: int) -> Task:
        self._fires_on_entry(task, site)
        return task

    def _fires_on_entry(self, task: Task, site: int) -> bool:
        scope = self._scope(task, site)
        if guard := self._first_possible(scope):
            self._fire(scope, guard)
        else:
            self.put_in_force(scope)
        return guard is not None

    def arm(self, task: Task, site: int) -> None:
        self.put_in_force(self._scope(task, site))

    def put_in_force(self, scope: Scope) -> None:
        if scope.level >= MAX_SCOPES:
            self._exceed(f"more than {MAX_SCOPES:,} interrupts are in force", scope.task)
        scope.task.scopes += (scope,)
        scope.arm()

    def unguard(self, task: Task) -> None:
        task.scopes[-1].disarm()
        task.scopes = task.scopes[:-1]

    def _scope(self, task: Task, site: int) -> Scope:
        frame = task.frames[-1]
        guards = [
            GUARDS[opening.kind](self, task, opening, self._functions[opening.operand](frame))
            for opening in self.code.sites[site].openings
        ]
        return Scope(task, site, guards, len(task.frames) - 1)

    @staticmethod
    def _first_possible(scope: Scope) -> Guard | None:
        for guard in scope.guards:
            if guard.possible():
                return guard
        return None

    def _fire(self, scope: Scope, guard: Guard) -> Task:
        """The event happens first; its landing then lets the exit handlers run."""
        task, value = scope.task, guard.take()
        unwind(self, task, scope.depth + 1, scope.level)
        task.value = value
        task.frames[-1][POSITION] = guard.opening.landing
        if self.code.sites[scope.site].interrupts:
            self.world.interrupted(task.intention, guard.describe())
        return task
