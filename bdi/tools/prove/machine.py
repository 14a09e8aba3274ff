"""A real run as a system for the explorer: restore a state, step an input, take a snapshot."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from bdi.core import Compiled, Limits, Run, state
from bdi.core.state import RunSnapshot
from bdi.protocol import inputs
from bdi.protocol.record import Record
from bdi.protocol.records import NeverRecord, ReleaseRecord, TellRecord
from bdi.tools.prove import waits
from bdi.tools.prove.canonical import Canon, Form
from bdi.tools.prove.unknowns import Unknowns
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.world import Bounds, Move, TooMany, World
from lang.values import Row
from plans.proving.control_flow import services
from plans.proving.system import DRIFT, Elapse, Pace, StateSummary, Successor
from plans.running.snapshot import tasks_of
from plans.running.tasks import CHOOSING, JOINING

# A step is watched for a loop once it has run so many cycles, or asked the oracle so often.
WATCHED_CYCLES, WATCHED_GUESSES = 96, 4
SAMPLED_EVERY = 24  # cycles
LIMITS = Limits(derivations=20_000)  # a run with the usual limits has the last word
MAX_WAYS = 300
MAX_CYCLES = 20_000


class Violation(NamedTuple):
    """`kind` is never, loop (perhaps on unknown data), limit, or long (a step left unfinished)."""

    kind: str
    agent: str = ""
    number: int = 0


LOOP, MAYBE_LOOP, LIMIT, LONG = (
    Violation("loop"),
    Violation("loop", number=1),
    Violation("limit"),
    Violation("long"),
)


class _Cut(Exception):
    """Ends a step early, with a fault, or with None where it has nothing new to show."""

    def __init__(self, fault: Violation | None) -> None:
        self.fault = fault


class Machine:
    """`pulse` is called often, and may raise to stop the search."""

    def __init__(self, abstraction: Abstraction, pulse: Callable[[], None], stays: bool) -> None:
        self.abstraction = abstraction
        self.oracle = abstraction.oracle
        self.xrefs = {xref.agent.name: xref for xref in abstraction.xrefs}
        self.forms: list[Form] = []
        self.standings: list[StateSummary] = []
        self.obligations: dict[Row, int] = {}  # the bit of each goal and each wait
        self.goal_bits = self.steps = 0
        self._pulse = pulse
        self._watches_stays = stays
        self._services = {name: services(xref) for name, xref in self.xrefs.items()}
        self._compiled = Compiled(abstraction.unit)
        self._used: set[object] = set()
        self._numbers: dict[RunSnapshot, int] = {}
        self._outcomes: dict[tuple[int, Hashable], Sequence[Successor]] = {}
        self._moves: dict[Move, Move] = {}
        abstraction.check()
        self._new_run()
        self.canon = Canon(self.run, abstraction)
        self.world = World(self.run, abstraction)
        self._start = self._arrive(self.canon.of(state.snapshot(self.run)), 0)

    def _new_run(self) -> None:
        self.run = run = Run(self._compiled, limits=LIMITS)
        self._unknowns = []
        for interpreter in run.internals.members.by_name.values():
            self._unknowns.append(
                Unknowns(interpreter, self.xrefs[interpreter.agent.name], self.abstraction)
            )
            waits.watch_channels(interpreter, self._used)
        run.internals.after_cycle.append(self._after_cycle)
        self._sound = True

    def restored(self, form: RunSnapshot) -> Run:
        if not self._sound:
            self._new_run()
        state.restore(self.run, form)
        return self.run

    def moves(self, number: int, bounds: Bounds) -> list[Move]:
        moves = self.world.moves(self.restored(self.forms[number].state), bounds)
        return [self._moves.setdefault(move, move) for move in moves]

    def start(self) -> Successor:
        return self._start

    def outcomes(self, number: int, move: Hashable) -> Sequence[Successor]:
        if (number, move) not in self._outcomes:
            found = tuple(dict.fromkeys(self._try(self.forms[number], move)))
            if all(outcome.faults in ((LOOP,), (MAYBE_LOOP,)) for outcome in found):
                found = (Successor(None, faults=(LOOP,)),)  # whatever the unknown data is
            self._outcomes[number, move] = found
        return self._outcomes[number, move]

    def _try(self, form: Form, move: Hashable) -> Iterator[Successor]:
        before = form.state
        if isinstance(move, Elapse):
            given: inputs.Input = inputs.Tick(int(move == DRIFT and before.started))
            before = self.canon.of(before, form.ages, move.ringing).state
        else:
            assert isinstance(move, Move)
            given = move.input()
        self._ages = form.ages
        self._explored: set[Hashable] = set()
        for tried, _ in enumerate(self.oracle.runs()):
            if tried == MAX_WAYS:
                raise TooMany("one step can go too many ways on data left unknown")
            self._pulse()
            self.steps += 1
            run = self.restored(before)
            self._begin_step()
            try:
                self._sound = False  # until the step has ended by itself
                records = run.step(given)
                self._sound = True
            except _Cut as cut:
                yield from [Successor(None, faults=(cut.fault,))] if cut.fault else ()
                continue
            if run.ending is not None:
                yield Successor(None, faults=_faults(records))
            else:
                after = self.canon.of(state.snapshot(run), form.ages)
                yield self._arrive(after, self._paid(records))

    def _begin_step(self) -> None:
        self._used.clear()
        self._stays = [(stay, stay.footing) for stay in self.stays()]
        self._seen: dict[Hashable, int] = {}
        self._guesses = self._read = self._released = self._next_sample = 0
        for unknowns in self._unknowns:
            unknowns.orders.clear()

    def stays(self) -> list[waits.Stay]:
        interpreters = self.run.internals.members.by_name.values() if self._watches_stays else ()
        return [stay for interpreter in interpreters for stay in waits.stays(interpreter)]

    def _bit(self, key: Row) -> int:
        return self.obligations.setdefault(key, 1 << len(self.obligations))

    def _arrive(self, form: Form, met: int) -> Successor:
        number = self._numbers.setdefault(form.state, len(self.forms))
        if number == len(self.forms):
            obligations = 0
            for interpreter in self.run.internals.members.by_name.values():
                for goal in interpreter.goals:
                    if (
                        goal.adopted
                        and goal.kind.name not in self._services[interpreter.agent.name]
                    ):
                        obligations |= self._bit((interpreter.label, goal.kind.name, goal.args))
            self.goal_bits |= obligations
            stays = self.stays()
            for stay in stays:
                obligations |= self._bit(stay.key)
            self.forms.append(form)
            hears = not self._is_sealed(form, stays)
            self.standings.append(StateSummary(form.running, _pace(form.state), obligations, hears))
        return Successor(number, form.origins, met)

    def _is_sealed(self, form: Form, stays: Sequence[waits.Stay]) -> bool:
        """Whether every task stands at a channel, with nothing but unread messages to come."""
        interpreters = form.state.interpreters
        if self.world.readings or form.origins or not stays or _pace(form.state) is not Pace.FREE:
            return False
        if any(xref.agent.reconsider not in ("change", "cautious") for xref in self.xrefs.values()):
            return False
        guarded = any(len(stay.task.scopes) > (stay.task.blocked is CHOOSING) for stay in stays)
        tasks = sum(
            task.blocked != JOINING.snapshot() for m in interpreters for task in m.plans.tasks
        )
        return not guarded and tasks == sum(bool(stay.channels) for stay in stays)

    def _paid(self, records: Sequence[Record]) -> int:
        for record in records[self._read :]:
            if isinstance(record, ReleaseRecord):
                self._released |= self.obligations.get(
                    (record.agent, record.goal, record.goal_args), 0
                )
        met, used, self._read = self._released, self._used, len(records)
        for stay, footing in self._stays:
            # To lose a busy channel to an older plan each time is not a deadlock.
            busy = any((stay.interpreter.label, name) in used for name in stay.channels)
            if busy or stay.task in used or stay.footing != footing:
                met |= self.obligations.get(stay.key, 0)
        return met

    def _after_cycle(self) -> None:
        run, guesses = self.run, self.oracle.asked
        if run.cycle < WATCHED_CYCLES and guesses < WATCHED_GUESSES:
            return
        if not run.internals.progress.deliberates:
            raise _Cut(_faults(run.records)[0])
        if run.cycle > MAX_CYCLES:
            raise _Cut(LONG)
        sampled = run.cycle >= self._next_sample
        ready = any(
            interpreter.scheduler.ready for interpreter in run.internals.members.by_name.values()
        )
        if not ready or not (sampled or guesses > self._guesses):
            return
        self._guesses, place = guesses, self._midway()
        self._next_sample = run.cycle + SAMPLED_EVERY
        self._pulse()
        if place in self._seen:
            raise _Cut(LOOP if self._seen[place] == self.oracle.results_guessed else MAYBE_LOOP)
        if place in self._explored and not self.oracle.repeating:
            raise _Cut(None)
        self._seen[place] = self.oracle.results_guessed
        self._explored.add(place)
        for unknowns in self._unknowns:
            unknowns.orders.clear()

    def _midway(self) -> Hashable:
        """The state between two cycles of a step, where a snapshot alone says too little."""
        run, unfinished = self.run, []
        for interpreter in run.internals.members.by_name.values():
            tasks = [
                task for each in interpreter.goals.instances.values() for task in tasks_of(each)
            ]
            due = [task.due > 0 for task in sorted(tasks, key=lambda task: task.order)]
            dirty = frozenset((kind.name, args) for kind, args in interpreter.goals.dirty)
            unfinished.append((*due, dirty))
        mail = []
        for record in reversed(run.records):
            if record.cycle != run.cycle:
                break
            if isinstance(record, TellRecord):
                mail.append((record.agent, *record.fields.values()))
        form = self.canon.of(state.snapshot(run), self._ages)
        return form.state, form.origins, *unfinished, *mail, self._paid(run.records)


class Bounded:
    """The machine in a world with these bounds."""

    def __init__(self, machine: Machine, bounds: Bounds) -> None:
        self.start, self.outcomes = machine.start, machine.outcomes
        self._machine = machine
        self._bounds = bounds
        self._moves: dict[int, list[Move]] = {}

    def standing(self, state: int) -> StateSummary:
        return self._machine.standings[state]

    def moves(self, state: int) -> Sequence[Hashable]:
        if state not in self._moves:
            self._moves[state] = self._machine.moves(state, self._bounds)
        return self._moves[state]


def _faults(records: Sequence[Record]) -> tuple[Violation, ...]:
    broken = (
        Violation("never", each.agent, int(each.because))
        for each in records
        if isinstance(each, NeverRecord)
    )
    return tuple(broken) or (LIMIT,)


def _pace(form: RunSnapshot) -> Pace:
    if not form.started:
        return Pace.STOPPED
    for interpreter in form.interpreters:
        if any(g.unmet for g in interpreter.goals.goals) or any(
            p.unchanged for p in interpreter.goals.instances
        ):
            return Pace.NOTICED
    return Pace.FREE
