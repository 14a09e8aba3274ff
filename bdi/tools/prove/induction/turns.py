"""Every turn that the tasks of one intention can take, as paths.

One pass goes over the plans, with each call written out in place. Where a task must end its
turn, the path that arrives is finished there, and a new one leaves from there: that of a later
turn which finds the task at this place. A loop always ends the turn, so no path goes back.
Leaving a plan early (a failure, an interrupt) is also a step forwards in the text: such paths
are gathered while the part that they leave is passed over, and joined after it.

What is kept true: each real turn is one of the paths. To that end an input or a channel may give
any value at any turn, a timer may ring at any turn, and a call may end in any way. Only an `await`
is exact, and a task is *woken*, and so must take a turn, only where a real one is sure to be.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import count

import z3
from msgspec import Struct
from msgspec.structs import replace

from bdi.tools.prove.induction.conditions import Evaluator, some
from bdi.tools.prove.induction.paths import NOWHERE, Path, merged
from bdi.tools.prove.induction.statements import (
    FailurePaths,
    Names,
    Statements,
    Thread,
    TurnContext,
    Writer,
)
from bdi.tools.prove.induction.symbols import (
    NO,
    YES,
    Term,
    Unmodelled,
    Variable,
    all_of,
    any_of,
    negated,
)
from bdi.tools.prove.induction.theory import Theory
from lang.ir import processes as p
from lang.ir.logic import Const, Var
from lang.types import BOOL, CHANNEL, INT
from plans.proving.cross_reference import in_rings

MAX_PLACES = 300
IDLE = 0
Event = p.Receive | p.Await | p.Wait


class Varies(Exception):
    """A loop changes a parameter that was taken to be constant, so the pass begins again."""


class Frame(Struct, eq=False):
    plan: p.Plan
    names: Names
    last: bool
    context: TurnContext
    again: int | None = None  # the place at which a loop comes round
    open: Variable | None = None  # these two only if it has handlers
    owed: Variable | None = None  # it has been left, and its exit handler has yet to run


class GuardEvent(Struct, eq=False):
    """A first event of a choice or an interrupt. `route` has the processes on the way to it."""

    event: Event
    route: frozenset[int]
    calls: tuple[p.PlanCall, ...]
    carriers: list[Variable]  # of the values that it binds
    taken: list[Path]


class Guards(Struct, eq=False):
    context: TurnContext
    openings: list[GuardEvent]


Arrival = tuple[GuardEvent, Path]  # a path on which the event has just happened


class Turns(Statements):
    """`varying` has the parameters that loops change, and grows until a pass succeeds."""

    def __init__(
        self, theory: Theory, kept: bool, write: Writer, varying: set[tuple[str, int]]
    ) -> None:
        super().__init__(theory, kept, write)
        self.finished: list[Path] = []
        self.threads: list[Thread] = []
        self.frames: list[Frame] = []  # with handlers; innermost first, then from left to right
        self.may_move = Path(self.symbols.choice())  # narrowed by whoever makes the intention
        self._mover = self.symbols.choice(INT)
        self._varying = varying
        self._looping = in_rings(theory.xref.callees)
        self._places = count(IDLE + 1)

    def thread(self) -> Thread:
        place, due = self.slot("place", INT), self.slot("due", BOOL)
        self.threads.append(Thread(len(self.threads), place, due, []))
        return self.threads[-1]

    # Places

    def place(self, context: TurnContext) -> int:
        if context.in_handler:
            raise Unmodelled(f"a handler of {context.frames[-1].plan.name} waits")
        if (place := next(self._places)) > MAX_PLACES:
            raise Unmodelled("its plans can wait at too many places")
        return place

    def park(self, path: Path, thread: Thread, place: int) -> None:
        self.finished.append(path.write(thread.place, place).write(thread.due, False))

    def _turn_at(self, thread: Thread, place: int) -> Path:
        here = all_of(self._mover == thread.number, thread.place.term == place)
        return self.may_move.given(here).write(thread.due, False)

    def resume(self, context: TurnContext, place: int, ready: bool = False) -> Path:
        """A turn at the place that no interrupt has taken. With `ready`, it comes next cycle."""
        thread = context.thread
        path = self._turn_at(thread, place)
        if ready:
            path = path.given(thread.due.term)
        own = [guards for guards in context.guards if guards.context.thread is thread]
        thread.woken.append((place, (lambda _: YES) if ready else self._awaited(own)))
        for guards in context.guards:
            path = self._fire(guards, path)
        return path

    def pause(self, context: TurnContext, path: Path) -> Path:
        """Waits for something outside, which may come at any turn."""
        self.park(path, context.thread, place := self.place(context))
        come, waiting = self.resume(context, place).split(self.symbols.choice())
        self.finished.append(waiting)
        return come

    # Events

    def _guards(self, process: p.Process, context: TurnContext, path: Path) -> tuple[Guards, Path]:
        guards = Guards(replace(context, names=dict(context.names)), [*self._openings(process)])
        for opening in guards.openings:
            names, ok = self._along(opening, context, path)
            if isinstance(opening.event, p.Wait):
                ok = all_of(ok, self.can_wait(opening.event.seconds, names, path))
            path = self.unless(ok, context, path)
            event = opening.event
            kinds = [each.base for each in event.query.binds] if isinstance(event, p.Await) else []
            opening.carriers = [self.symbols.variable("event", kind, kept=False) for kind in kinds]
            if isinstance(event, p.Receive) and event.target is not None:
                port = self.agent.ports[self.port(event.port, names)]
                opening.carriers = [self.arrival(port.name, port.type)]
        return guards, path

    def _openings(
        self, process: p.Process, route: tuple[int, ...] = (), calls: tuple[p.PlanCall, ...] = ()
    ) -> Iterator[GuardEvent]:
        route = (*route, id(process))
        inner: Sequence[p.Process] = ()
        match process:
            case p.Receive() | p.Await() | p.Wait():
                yield GuardEvent(process, frozenset(route), calls, [], [])
            case p.Sequence():
                inner = process.steps[:1]
            case p.Try():
                inner = [process.body]
            case p.PlanCall():
                inner, calls = [self.agent.plans[process.plan].body], (*calls, process)
            case p.Choice():
                inner = process.sides
            case p.Interrupt():
                inner = [process.by, process.body]
        for each in inner:
            yield from self._openings(each, route, calls)

    def _along(self, opening: GuardEvent, context: TurnContext, path: Path) -> tuple[Names, Term]:
        """The names as the event sees them, and whether the calls on the way have arguments."""
        names, ok = context.names, YES
        for call in opening.calls:
            values, computed = self.arguments(call.args, names, path)
            params = self.agent.plans[call.plan].params
            names = {param.name: value for param, value in zip(params, values, strict=True)}
            ok = all_of(ok, computed)
        return names, ok

    def _fire(self, guards: Guards, path: Path) -> Path:
        """Gives the path on which none of the events can happen."""
        for opening in guards.openings:
            if isinstance(opening.event, p.Await):
                names, _ = self._along(opening, guards.context, path)
                query = opening.event.query
                found, values, path = self.solve(query, names, guards.context, path)
                for carrier, value in zip(opening.carriers, values, strict=True):
                    found = found.write(carrier, value)
            else:
                found, path = path.split(self.symbols.choice())
            opening.taken.append(found)
        return path

    def _awaited(self, scopes: list[Guards]) -> Callable[[Path], Term]:
        def holds(path: Path) -> Term:
            found = []
            for guards in scopes:
                for opening in guards.openings:
                    if isinstance(opening.event, p.Await):
                        bound = self.bound(self._along(opening, guards.context, path)[0], path)
                        for each in opening.event.query.binds:
                            bound.pop(each.name, None)
                        cond = opening.event.query.cond
                        found.append(some(Evaluator(self.theory, path).cases(cond, bound)))
            return any_of(*found)

        return holds

    def _choose(self, process: p.Process, context: TurnContext, path: Path) -> list[Arrival]:
        if not path.possible:
            return []
        guards, path = self._guards(process, context, path)
        self.park(self._fire(guards, path), context.thread, place := self.place(context))
        waiting = replace(context, guards=(*context.guards, guards))
        self.finished.append(self.resume(waiting, place))
        return [(opening, merged(opening.taken)) for opening in guards.openings]

    # Processes

    def run(
        self, process: p.Process, context: TurnContext, path: Path, arrivals: Sequence[Arrival] = ()
    ) -> Path:
        """Gives the path on which the process ends well."""
        arrivals = [each for each in arrivals if id(process) in each[0].route]
        if not (path.possible or arrivals):
            return NOWHERE
        match process:
            case p.Sequence():
                for number, step in enumerate(process.steps, 1):
                    last = context.last and number == len(process.steps)
                    path = self.run(step, replace(context, last=last), path, arrivals)
                    arrivals = []
                return path
            case p.Receive() | p.Await() | p.Wait():
                arrivals += self._choose(process, context, path)
                return self._after(process, context, arrivals)
            case p.Choice():
                arrivals += self._choose(process, context, path)
                return merged([self.run(s, context, NOWHERE, arrivals) for s in process.sides])
            case p.Interrupt():
                return self._interrupt(process, context, path, arrivals)
            case p.Try():
                return self._try(process, context, path, arrivals)
            case p.PlanCall():
                return self.call(process, context, path, arrivals)
            case p.Parallel():
                return self._parallel(process, context, path)
            case p.If():
                return self._if(process, context, path)
            case p.For():
                return self._for(process, context, path)
            case p.Repeat():
                return self._repeat(process, context, path)
            case p.Stop():
                self.park(path, context.thread, place := self.place(context))
                self.finished.append(self.resume(context, place))
                return NOWHERE
        return self.statement(process, context, path, self.pause)

    def _after(self, event: Event, context: TurnContext, arrivals: list[Arrival]) -> Path:
        if isinstance(event, p.Await):
            slots = [self.declare(each, context) for each in event.query.binds]
        elif isinstance(event, p.Receive) and event.target is not None:
            kind = self.agent.ports[self.port(event.port, context.names)].type
            slots = [self.declare(event.target, context, kind)]
        else:
            slots = []
        paths = []
        for opening, path in arrivals:
            for slot, carrier in zip(slots, opening.carriers, strict=True):
                path = path.write(slot, path.read(carrier))
            paths.append(path)
        return merged(paths)

    def _if(self, process: p.If, context: TurnContext, path: Path) -> Path:
        ends = []
        for query, body in process.arms:
            found, values, path = self.solve(query, context.names, context, path)
            for variable, value in zip(query.binds, values, strict=True):
                found = found.write(self.declare(variable, context), value)
            ends.append(self.run(body, context, found))
        return merged([*ends, self.run(process.otherwise, context, path)])

    def _for(self, process: p.For, context: TurnContext, path: Path) -> Path:
        """Any number of rounds with any values, each a transition within the same turn."""
        thread, place = context.thread, self.place(context)
        found, _, empty = self.solve(process.query, context.names, context, path)
        more, done = self._turn_at(thread, place).split(self.symbols.choice())
        for variable in process.query.binds:
            more = more.write(self.declare(variable, context), self.symbols.value(variable.base))
        for each in (found, self.run(process.body, replace(context, last=False), more)):
            self.finished.append(each.write(thread.place, place).write(thread.due, True))
        return merged([empty, done])

    def _repeat(self, process: p.Repeat, context: TurnContext, path: Path) -> Path:
        """A round begins in the turn in which the last one's wait ends."""
        thread, place = context.thread, self.place(context)
        rounds = merged([path, self._turn_at(thread, place)])
        end = self.run(process.body, replace(context, last=False), rounds)
        self.finished.append(end.write(thread.place, place).write(thread.due, True))
        return NOWHERE

    def _parallel(self, process: p.Parallel, context: TurnContext, path: Path) -> Path:
        threads = []
        for branch in process.branches:
            threads.append(thread := self.thread())
            inner = replace(context, thread=thread, last=False, branched=len(context.frames))
            path = path.write(thread.place, start := self.place(context))
            self.park(self.run(branch, inner, self.resume(inner, start, True)), thread, IDLE)

        def joined(path: Path) -> Term:
            return all_of(*(path.read(thread.place) == IDLE for thread in threads))

        self.park(path, context.thread, place := self.place(context))
        context.thread.woken.append((place, joined))
        turn = self.resume(context, place)
        ended, waiting = turn.split(joined(turn))
        early, ended = ended.split(all_of(negated(context.thread.due.term), self.symbols.choice()))
        self.finished += [waiting, early]
        return ended

    def _interrupt(
        self, process: p.Interrupt, context: TurnContext, path: Path, arrivals: list[Arrival]
    ) -> Path:
        guards, path = self._guards(process.by, context, path)
        path = self._fire(guards, path)
        frames, threads = len(self.frames), len(self.threads)
        guarded = replace(context, last=False, guards=(*context.guards, guards))
        caught = FailurePaths(context.thread, [], [])  # an error in a guard leaves the body too
        guards.context.catch, outer = caught, context.catch
        end = self.run(process.body, guarded, path, arrivals)
        self.fail(replace(context, catch=outer), self._stop(merged(caught.now), threads))
        for opening in guards.openings:
            taken = self._stop(merged(opening.taken), threads)
            arrivals.append((opening, self.leave(taken, self.frames[frames:], ("exit",))))
        return merged([end, self.run(process.by, context, NOWHERE, arrivals)])

    def _try(
        self, process: p.Try, context: TurnContext, path: Path, arrivals: list[Arrival]
    ) -> Path:
        end, failed = self.attempt(context, lambda c: self.run(process.body, c, path, arrivals))
        if process.why is not None:
            reason = self.symbols.value(process.why.base)
            failed = failed.write(self.declare(process.why, context), reason)
        return merged([end, self.run(process.rescue, context, failed)])

    def attempt(
        self, context: TurnContext, body: Callable[[TurnContext], Path]
    ) -> tuple[Path, Path]:
        """The paths on which the body ends well, and on which it has failed and been left."""
        frames, threads, catch = (
            len(self.frames),
            len(self.threads),
            FailurePaths(context.thread, [], []),
        )
        end = body(replace(context, last=False, catch=catch))
        failed, left = self._stop(merged(catch.now), threads), self.frames[frames:]
        if catch.later:  # a branch has failed, which its parent learns in its next turn
            path = self._stop(merged(catch.later), threads)
            for frame in left:
                assert frame.open is not None and frame.owed is not None
                owed = any_of(path.read(frame.open), path.read(frame.owed))
                path = path.write(frame.owed, owed).write(frame.open, False)
            self.park(path, context.thread, place := self.place(context))
            failed = merged([failed, self.resume(context, place, True)])
        return end, self.leave(failed, left, ("exit",))

    def _stop(self, path: Path, first: int) -> Path:
        for thread in self.threads[first:]:
            path = path.write(thread.place, IDLE).write(thread.due, False)
        return path

    # Calls and handlers

    def call(
        self, call: p.PlanCall, context: TurnContext, path: Path, arrivals: Sequence[Arrival] = ()
    ) -> Path:
        plan = self.agent.plans[call.plan]
        if any(frame.plan is plan for frame in context.frames):
            if arrivals:
                raise Unmodelled(f"{plan.name} begins a choice inside itself")
            return self._loop(call, context, path)
        frame = Frame(plan, {}, context.last, context)
        slots = {}
        for i, (param, arg) in enumerate(zip(plan.params, call.args, strict=True)):
            if isinstance(arg, (Var, Const)) and (plan.name, i) not in self._varying:
                frame.names[param.name] = self.alias(arg, context.names)
            elif param.type.base == CHANNEL:
                raise Unmodelled(f"{plan.name} changes its channels as it loops")
            else:
                slots[i] = frame.names[param.name] = self.slot(param.name, param.type)
        if plan.handlers:
            frame.open, frame.owed = self.slot("open", BOOL), self.slot("owed", BOOL)

        def entered(path: Path) -> Path:
            values, path = self.checked(call.args, plan.params, context, path)
            for i, slot in slots.items():
                path = path.write(slot, values[i])
            return path if frame.open is None else path.write(frame.open, True)

        inner = replace(
            context, names=dict(frame.names), frames=(*context.frames, frame), last=True
        )
        path, arrivals = entered(path), [(each, entered(path)) for each, path in arrivals]
        if plan.name in self._looping:
            frame.again = self.place(inner)
            path = merged([path, self.resume(inner, frame.again, True)])
        end = self.run(plan.body, inner, path, arrivals)
        if plan.handlers:
            self.frames.append(frame)
        return self.leave(end, [frame], ("exit",))

    def _loop(self, call: p.PlanCall, context: TurnContext, path: Path) -> Path:
        frames: tuple[Frame, ...] = context.frames
        depth = max(i for i, frame in enumerate(frames) if frame.plan.name == call.plan)
        frame, between = frames[depth], frames[depth + 1 :]
        if not (context.last and all(each.last for each in between) and depth >= context.branched):
            raise Unmodelled(f"{call.plan} calls itself, and not in last position")
        values, path = self.checked(call.args, frame.plan.params, context, path)
        path = self.leave(path, between[::-1], ("exit",))
        for i, (param, arg) in enumerate(zip(frame.plan.params, call.args, strict=True)):
            held = frame.names[param.name]
            if (call.plan, i) in self._varying and isinstance(held, Variable):
                path = path.write(held, values[i])
            elif not (
                isinstance(arg, (Var, Const)) and _same(self.alias(arg, context.names), held)
            ):
                self._varying.add((call.plan, i))
                raise Varies
        assert frame.again is not None
        self.park(path, context.thread, frame.again)
        return NOWHERE

    def leave(self, path: Path, frames: Sequence[Frame], kinds: tuple[str, ...]) -> Path:
        """Runs these handlers of those of the frames that are open, and closes them."""
        path = self.pay(path, frames)
        for frame in frames:
            if frame.open is not None:
                path = self.handle(path, [frame], kinds).write(frame.open, False)
        return path

    def pay(self, path: Path, frames: Sequence[Frame]) -> Path:
        for frame in frames:
            if frame.owed is not None:
                path = self._handlers(path, frame, ("exit",), frame.owed).write(frame.owed, False)
        return path

    def handle(self, path: Path, frames: Sequence[Frame], kinds: tuple[str, ...]) -> Path:
        for frame in frames:
            assert frame.open is not None
            path = self._handlers(path, frame, kinds, frame.open)
        return path

    def _handlers(self, path: Path, frame: Frame, kinds: tuple[str, ...], flag: Variable) -> Path:
        bodies = [frame.plan.handlers[kind] for kind in kinds if kind in frame.plan.handlers]
        if not (bodies and path.possible) or path.read(flag) is NO:
            return path
        path, closed = path.split(path.read(flag))
        frames, mark = (*frame.context.frames, frame), len(self.frames)
        for body in bodies:
            context = replace(frame.context, names=dict(frame.names), frames=frames, guards=())
            context = replace(context, in_handler=True, branched=len(frames))
            start = path
            path = merged(self.attempt(context, lambda c: self.run(body, c, start)))  # noqa: B023
        del self.frames[mark:]
        return merged([path, closed])


def _same(one: Term, other: Term) -> bool:
    return bool(one is other or (z3.is_expr(one) and z3.is_expr(other) and one.eq(other))) or (
        isinstance(one, str) and one == other
    )
