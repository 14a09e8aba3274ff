"""Gives ready tasks their turns, and does for their blocks all that is not straight-line code.

A running plan is a tree of tasks: its root, a task for each branch of a `||`, and one for each
handler. A task is a stack of frames, and a frame's position names the compiled block that runs
next. In one React each ready task takes a turn: it fires the outermost interrupt or choice whose
event is possible, then runs blocks until it must wait. A block, and any method here that a block
returns from, gives the task to go on with, or None to end the turn.

What stays true:

- Turns go oldest task first, and a task that is woken in one React runs in the next. So a run
  depends only on its inputs.
- A plan that calls itself ends its turn, so no turn is endless.
- Nothing is polled. A task that is not ready is known to whatever will wake it.
- A task's `scopes` are the interrupts in force around it, outermost first. Its branches share them.
- Each frame that is left has its exit handler run once, innermost first, before its task goes on.
- Between turns all of this is data, which `snapshot` saves and restores.

Tools follow a run through `before_react`, `on_condition`, `on_first_visit` and `turn`.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Final

from lang.coercion import coerce
from lang.values import Fault, Row, Value, show_term
from plans.clock import Clock
from plans.compiling.code import INSIDE, LAST, LOCALS, POSITION, Code, Frame, Opening, PlanCode
from plans.running.commands import Commands
from plans.running.guards import Arrival, AwaitIndex, Condition, Delay, NextRound
from plans.running.life_cycle import PlanEvent
from plans.running.ports import PortQueue
from plans.running.tasks import (
    CHOOSING,
    FINISHED,
    IN_HANDLERS,
    JOINING,
    STOPPED,
    Guard,
    GuardScope,
    Intention,
    Role,
    Task,
    TaskPool,
)
from plans.running.unwinding import Unwinder, queue
from plans.running.world import PlanOwner

MAX_DEPTH = 50_000  # plans open inside one another
MAX_SCOPES = 1_000  # interrupts in force around one step
MAX_BRANCHES = 200_000  # alive in one agent

_ORDER: Final = attrgetter("order")


class Scheduler:
    def __init__(
        self,
        code: Code,
        world: PlanOwner,
        clock: Clock,
        name: str,
        grace: int,
        ready: list[Task] | None = None,
    ) -> None:
        self.code = code
        self.labels = code.labels
        self.world = world
        self.clock = clock
        self.inlets: dict[str, PortQueue] = {}
        self.pool = pool = TaskPool(ready)
        self.ready, self.wake = pool.ready, pool.wake
        self.unwinder = Unwinder(pool, code.labels, clock, name, grace, world.handler_failed)
        self.commands = Commands(pool, self.unwinder, world.obeyed)
        self.before_react: list[Callable[[list[Task]], None]] = []  # given the tasks that are ready
        self.on_condition: list[Callable[[Condition], None]] = []  # as a task goes on by it
        self.turn: Task | None = None  # the task whose turn it is

    def link(self) -> None:
        """Binds the compiled plans to this scheduler and its world, once the ports are there."""
        self._functions = functions = self.code.module.link(self._supply)
        self._blocks = [functions[label.block] for label in self.labels]
        self.await_indexes = [
            AwaitIndex(*self.world.watched(i), functions[watch.solve])
            for i, watch in enumerate(self.code.watches)
        ]

    def _supply(self, kind: str, *what: Any) -> Any:
        return getattr(self, what[0]) if kind == "scheduler" else self.world.link(kind, *what)

    def on_first_visit(self, position: int, hook: Callable[[], None]) -> None:
        """Calls the hook when a task first gets to that label. Later visits pay nothing."""
        block = self._blocks[position]

        def visit(task: Task, frame: Frame) -> Any:
            self._blocks[position] = block
            hook()
            return block(task, frame)

        self._blocks[position] = visit

    # Turns

    def start(self, intention: Intention) -> None:
        intention.root = root = self.pool.new_task(intention, Role.ROOT, None)
        try:
            self.enter(root, intention.plan, intention.args, False)
        except Fault as fault:
            root.failure, root.blocked = str(fault), IN_HANDLERS
        self.wake(root)

    def resume(self, task: Task, value: Value = None, failure: str | None = None) -> None:
        """Ends the task's wait for the world."""
        task.blocked, task.value, task.failure = None, value, failure
        self.wake(task)

    def react(self) -> None:
        """Each task that is ready now takes one turn, oldest first."""
        ready, pool = self.ready, self.pool
        batch = [*ready]
        ready.clear()
        if self.before_react:
            for hook in self.before_react:
                hook(batch)
        if (count := len(batch)) > 2:
            batch.sort(key=_ORDER)
        elif count == 2 and batch[0].order > batch[1].order:  # as after every rendezvous
            batch.reverse()
        pool.round = now = pool.round + 1
        blocks = self._blocks
        task: Task | None
        for task in batch:
            if task.due != now:
                continue
            task.due, self.turn = 0, task
            if task.scopes or task.blocked is not None:
                task = self._begin_turn(task)
            while task is not None:
                frame = task.frames[-1]
                try:
                    task = blocks[frame[0]](task, frame)
                except Fault as fault:
                    task = self._fail(task, str(fault))
        self.turn = None

    def _begin_turn(self, task: Task) -> Task | None:
        for scope in task.scopes:
            try:
                if guard := self._first_possible(scope):
                    return self._fire(scope, guard)
            except Fault as fault:
                self.unwinder.unwind(scope.task, scope.depth + 1, scope.level)
                opening = scope.guards[0].opening
                scope.task.frames[-1][POSITION] = opening.landing  # outside any inner `try`
                return self._fail(scope.task, str(fault))
        if task.blocked is IN_HANDLERS:
            return self.proceed(task)
        if task.blocked is None:
            return task
        task.blocked.take_turn()
        return None

    def _fail(self, task: Task, reason: str) -> Task | None:
        catcher = self.unwinder.fail(task, reason)
        if catcher is task:
            return self.proceed(task)
        catcher.blocked = IN_HANDLERS
        self.wake(catcher)
        return None

    def proceed(self, task: Task) -> Task | None:
        """Goes on with the task's next handler, else the task, else what waited for it."""
        while True:
            if task.handlers:
                task.blocked = IN_HANDLERS
                return (
                    None
                    if task.handlers[0].began
                    else self.unwinder.begin_handler(task.handlers[0])
                )
            task.blocked = None
            if task.frames:
                if not task.yields:
                    return task
                task.yields = False
                self.wake(task)
                return None
            waiter = self._finish(task)
            if waiter is None:
                return None
            if task.began != self.pool.round and waiter.scopes:
                return self._begin_turn(waiter)
            task = waiter

    def _finish(self, task: Task) -> Task | None:
        task.due = FINISHED
        parent, failure = task.parent, task.failure
        if task.role is Role.ROOT:
            task.intention.change(PlanEvent.FINISH)
            self.world.finished(task.intention, failure)
            return None
        if task.role is Role.BRANCH:
            assert parent is not None and parent.branches is not None
            self.pool.branches -= 1
            del parent.branches[task]
            if not parent.branches:
                parent.branches = None
                self.resume(parent)
            return None
        if task.role is Role.SUPERVISOR:
            self.commands.complete(task.intention)
        elif task.grace is not None:
            task.grace.cancel()
        if parent is None:
            return None
        assert parent.handlers is not None
        was_next = parent.handlers[0] is task
        parent.handlers.remove(task)
        return parent if was_next else None

    def plan_of(self, task: Task) -> PlanCode:
        """The plan whose text the task is in."""
        return self.labels[task.frames[-1][POSITION]].plan

    def stop(self, task: Task) -> None:
        task.blocked = STOPPED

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
                self.unwinder.unwind(task, depth + 1, len(task.scopes))
                task.yields = True
                frames[depth][POSITION] = plan.entry
                frames[depth][LOCALS : LOCALS + plan.arity] = args
                return frames[depth]
            if task.depth + len(frames) >= MAX_DEPTH:
                self._exceed(f"{plan.name} calls itself more than {MAX_DEPTH:,} deep", task)
            task.yields = True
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
        frame = task.frames.pop()
        if self.labels[frame[POSITION]].plan.handlers:
            queue(task, self.unwinder.handlers_for(task, frame, ("exit",)))
        return self.proceed(task)

    def fork(self, task: Task, entries: tuple[int, ...]) -> None:
        if self.pool.branches + len(entries) > MAX_BRANCHES:
            self._exceed(f"more than {MAX_BRANCHES:,} branches are running", task)
        self.pool.branches += len(entries)
        frame = task.frames[-1]
        task.blocked, task.branches = JOINING, {}
        for entry in entries:
            branch = self.pool.new_task(task.intention, Role.BRANCH, task)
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

    def put_in_force(self, scope: GuardScope) -> None:
        if scope.level >= MAX_SCOPES:
            self._exceed(f"more than {MAX_SCOPES:,} interrupts are in force", scope.task)
        scope.task.scopes += (scope,)
        scope.arm()

    def unguard(self, task: Task) -> None:
        task.scopes[-1].disarm()
        task.scopes = task.scopes[:-1]

    def _scope(self, task: Task, site: int) -> GuardScope:
        frame = task.frames[-1]
        guards = [
            self.new_guard(task, opening, self._functions[opening.operand](frame))
            for opening in self.code.sites[site].openings
        ]
        return GuardScope(task, site, guards, len(task.frames) - 1)

    def new_guard(self, task: Task, opening: Opening, operand: Any) -> Guard:
        if opening.kind == "receive":
            return Arrival(task, opening, operand, self.inlets[operand])
        if opening.kind == "wait":
            return Delay(task, opening, operand, self.clock, self.wake)
        if opening.kind == "round":
            return NextRound(task, opening, operand, self.clock, self.wake)
        return Condition(
            task, opening, operand, self.await_indexes[opening.watch], self.world.settle
        )

    @staticmethod
    def _first_possible(scope: GuardScope) -> Guard | None:
        for guard in scope.guards:
            if guard.possible():
                return guard
        return None

    def _fire(self, scope: GuardScope, guard: Guard) -> Task:
        """The event happens first; its landing then lets the exit handlers run."""
        if self.on_condition and isinstance(guard, Condition):
            for hook in self.on_condition:
                hook(guard)
        task, value = scope.task, guard.take()
        self.unwinder.unwind(task, scope.depth + 1, scope.level)
        task.value = value
        task.frames[-1][POSITION] = guard.opening.landing
        if self.code.sites[scope.site].interrupts:
            self.world.interrupted(task.intention, guard.describe())
        return task
