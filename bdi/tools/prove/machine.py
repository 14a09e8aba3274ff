"""A run as a system for the explorer: restore a state, step an input, take a snapshot.

The run is a real one, of the program with its arithmetic done on regions. Where a region does not
decide something the oracle does, and the step is taken again for each of its answers. A long step
is watched between its cycles: if it comes back to a state that it was in, it would never end.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from bdi.core import Compiled, Limits, Observer, Run, RunSnapshot, restore, snapshot
from bdi.protocol import inputs
from bdi.protocol.record import Record
from bdi.protocol.records import BreachRecord, NeverRecord, ReleaseRecord, TellRecord
from bdi.tools.prove.asks import AskBudget
from bdi.tools.prove.canonical import Canonicalizer, CanonicalState
from bdi.tools.prove.choices import OracleChooser
from bdi.tools.prove.report import Property
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.waits import BlockedTask, blocked_tasks
from bdi.tools.prove.world import Bounds, Move, TooMany, World
from lang.values import Row
from plans.proving.control_flow import may_wait_no_time, services
from plans.proving.system import DRIFT, Elapse, Pace, StateSummary, Successor

# A step is watched for a loop once it has run so many cycles, or asked the oracle so often.
WATCHED_CYCLES, WATCHED_GUESSES = 96, 4
SAMPLED_EVERY = 24  # cycles
LIMITS = Limits(derivations=20_000)  # a run with the usual limits has the last word
MAX_WAYS = 1000
MAX_CYCLES = 20_000


class Violation(NamedTuple):
    """`kind` is never, loop (perhaps on unknown data), limit, long (a step left unfinished), or
    breach (of an assumption, so that the step is not one to be reckoned with)."""

    kind: str
    agent: str = ""
    number: int = 0


LOOP, MAYBE_LOOP = Violation("loop"), Violation("loop", number=1)
LIMIT, LONG, BREACH = Violation("limit"), Violation("long"), Violation("breach")


class _Cut(Exception):
    """Ends a step early, with its faults, or with none where it has nothing new to show."""

    def __init__(self, *faults: Violation) -> None:
        self.faults = faults


class AbstractMachine(Observer):
    """`count_step` is called often, and may raise to stop the search."""

    def __init__(
        self, abstraction: Abstraction, count_step: Callable[[], None], wanted: Sequence[Property]
    ) -> None:
        self.abstraction = abstraction
        self.oracle = abstraction.oracle
        self.xrefs = {xref.agent.name: xref for xref in abstraction.xrefs}
        self.states: list[CanonicalState] = []
        self.summaries: list[StateSummary] = []
        self.obligations: dict[Row, int] = {}  # the bit of each goal and each wait
        self.goal_bits = 0
        self._count_step = count_step
        self._watches_waits = any(each.kind == "deadlock" for each in wanted)
        nevers = [each for each in wanted if each.kind == "never"]
        self._spared = {Violation("never", p.agent, p.number) for p in nevers if not p.long_pauses}
        self._services = {name: services(xref) for name, xref in self.xrefs.items()}
        self._compiled = Compiled(abstraction.unit)
        self._used: set[tuple[str, str | int]] = set()  # channels, and the tasks that took from one
        self._numbers: dict[RunSnapshot, int] = {}
        self._outcomes: dict[tuple[int, Hashable, bool, bool], Sequence[Successor]] = {}
        self._moves: dict[Move, Move] = {}
        abstraction.check()
        self._asks = AskBudget(abstraction.original)
        self.chooser = OracleChooser(abstraction)
        self._new_run()
        self._canonical = Canonicalizer(self._compiled, abstraction)
        self.world = World(self._run, abstraction, nevers)
        self.start = self._arrive(self._canonical.of(snapshot(self._run)), 0)

    def _new_run(self) -> None:
        self._run = Run(self._compiled, limits=LIMITS, chooser=self.chooser)
        self._run.add_observer(self)
        self._usable = True

    def restored(self, state: RunSnapshot) -> Run:
        if not self._usable:
            self._new_run()
        restore(self._run, state)
        return self._run

    def moves(self, number: int, bounds: Bounds) -> list[Move]:
        moves = self.world.moves(self.restored(self.states[number].snapshot), bounds)
        return [self._moves.setdefault(move, move) for move in moves]

    def outcomes(self, number: int, move: Hashable, bounds: Bounds) -> Sequence[Successor]:
        if (key := (number, move, bounds.queue is None, bounds.retries)) not in self._outcomes:
            self.chooser.long_queues = bounds.queue is None
            self._counts_asks = not (bounds.retries and self._asks.is_large)
            found = list(dict.fromkeys(self._with_any_budget(self.states[number], move)))
            plain = [outcome for outcome in found if not outcome.incidental]
            if plain and all(outcome.faults in ((LOOP,), (MAYBE_LOOP,)) for outcome in plain):
                rest = (outcome for outcome in found if outcome.incidental)
                found = [Successor(None, faults=(LOOP,)), *rest]  # whatever the unknown data is
            self._outcomes[key] = found
        return self._outcomes[key]

    def _with_any_budget(self, state: CanonicalState, move: Hashable) -> Iterator[Successor]:
        """A large budget of asks is not counted: it may run out at any ask, and stays so."""
        self._most_asks = 0
        yield from self._try(state, move)
        if not (self._counts_asks or self._asks.spent(state.snapshot)):
            for left in range(self._most_asks):
                short = state._replace(snapshot=self._asks.leaving(state.snapshot, left))
                yield from (each._replace(incidental=True) for each in self._try(short, move))

    def _try(self, state: CanonicalState, move: Hashable) -> Iterator[Successor]:
        before = state.snapshot
        given: inputs.Input = inputs.Tick(int(move == DRIFT and before.started))
        if isinstance(move, Elapse):
            before, move = self._canonical.of(before, state.ages, move.ringing).snapshot, move.given
        if isinstance(move, Move):
            given = move.input()
        self._ages = state.ages
        self._explored: set[Hashable] = set()
        self._midways: dict[Hashable, Hashable] = {}  # by the cycle, and the answers before it
        for tried, _ in enumerate(self.oracle.runs()):
            if tried == MAX_WAYS:
                raise TooMany("one step can go too many ways on data left unknown")
            self._count_step()
            if outcome := self._step(self.restored(before), given):
                if isinstance(given, (inputs.Pause, inputs.Reset)):
                    yield outcome._replace(incidental=True, excluded=True)
                elif not self._needs_long_pause(outcome, before, given):
                    yield outcome._replace(incidental=self.chooser.refills > 0)

    def _needs_long_pause(
        self, outcome: Successor, before: RunSnapshot, given: inputs.Input
    ) -> bool:
        """Whether the step breaks only rules that are not held against the world in a pause."""
        meanwhile = before.paused is not None and not isinstance(given, inputs.Unpause)
        return meanwhile and bool(outcome.faults) and self._spared.issuperset(outcome.faults)

    def _step(self, run: Run, given: inputs.Input) -> Successor | None:
        self._used.clear()
        self._blocked = [(each, each.task.wait_token) for each in self.blocked()]
        self._seen: dict[Hashable, tuple[int, int]] = {}
        self._guesses = self._read = self._released = self._next_sample = 0
        self.chooser.orders.clear()
        self.chooser.refills = 0
        try:
            self._usable = False  # until the step has ended by itself
            records = run.step(given)
            self._usable = True
            faults = _faults(records, run)
        except _Cut as cut:
            if not (faults := cut.faults):
                return None
        finally:
            self._most_asks = max(self._most_asks, self._asks.made(run))
        if faults:
            return Successor(None, faults=faults, excluded=BREACH in faults)
        after = snapshot(run) if self._counts_asks else self._asks.uncounted(snapshot(run))
        return self._arrive(self._canonical.of(after, self._ages), self._met(records))

    def blocked(self) -> list[BlockedTask]:
        return list(blocked_tasks(self._run)) if self._watches_waits else []

    def _bit(self, key: Row) -> int:
        return self.obligations.setdefault(key, 1 << len(self.obligations))

    def _arrive(self, state: CanonicalState, met: int) -> Successor:
        number = self._numbers.setdefault(state.snapshot, len(self.states))
        if number == len(self.states):
            obligations = 0
            for name, member in self._run.members.items():
                for goal in member.goals():
                    if goal.intended and goal.name not in self._services[name]:
                        obligations |= self._bit((member.label, goal.name, goal.args))
                for port in member.agent.ports.values():
                    if port.kind == "input" and member.queued(port.name)[1] > 1:
                        self.chooser.shared_input = port.name
            self.goal_bits |= obligations
            blocked = self.blocked()
            for each in blocked:
                obligations |= self._bit(each.key)
            self.states.append(state)
            still = self._run.paused and not self.world.long_pauses
            pace = Pace.HELD if still else _pace(state.snapshot)
            hears = bool(state.origins) or pace is not Pace.FREE or not self._is_sealed(blocked)
            self.summaries.append(StateSummary(state.running, pace, obligations, hears))
        return Successor(number, state.origins, met)

    def _is_sealed(self, blocked: Sequence[BlockedTask]) -> bool:
        """Whether every task stands at a channel, with nothing but unread messages to come."""
        if self.world.readings or self.world.pauses or self.world.has_prompts or not blocked:
            return False
        if any(each.task.interruptible for each in blocked):
            return False
        if any(xref.agent.reconsider not in ("change", "cautious") for xref in self.xrefs.values()):
            return False
        tasks = sum(not task.joining for m in self._run.members.values() for task in m.tasks())
        return tasks == sum(bool(each.channels) for each in blocked)

    def _met(self, records: Sequence[Record]) -> int:
        for record in records[self._read :]:
            if isinstance(record, ReleaseRecord):
                goal = (record.agent, record.goal, record.goal_args)
                self._released |= self.obligations.get(goal, 0)
        met, self._read = self._released, len(records)
        for each, token in self._blocked:
            # To lose a busy channel to an older plan each time is not a deadlock.
            names = (*each.channels, each.task.number)
            used = any((each.member.label, name) in self._used for name in names)
            if used or each.task.wait_token != token:
                met |= self.obligations.get(each.key, 0)
        return met

    # As an observer

    def channel_used(self, agent: str, channel: str, task: int) -> None:
        self._used.update(((agent, channel), (agent, task)))

    def cycle_ended(self) -> None:
        run, guesses, refills = self._run, self.oracle.asked, self.chooser.refills
        if run.cycle < WATCHED_CYCLES and guesses < WATCHED_GUESSES and not refills:
            return
        sampled = run.cycle >= self._next_sample
        ready = any(member.ready_plans() for member in run.members.values())
        if run.cycle > MAX_CYCLES or run.ending is not None:
            raise _Cut(*(_faults(run.records, run) or (LONG,)))
        if not ready or not (sampled or guesses > self._guesses):
            return
        if faults := _faults(run.records, run):
            raise _Cut(*faults)
        self._guesses, self._next_sample = guesses, run.cycle + SAMPLED_EVERY
        if (place := self._midways.get(way := (run.cycle, self.oracle.answers))) is None:
            place = self._midways[way] = self._midway()
            self._count_step()
        if place in self._seen:
            guessed, refilled = self._seen[place]
            if refilled != refills:  # it goes round only as long as the queue lasts
                raise _Cut
            raise _Cut(LOOP if guessed == self.oracle.results_guessed else MAYBE_LOOP)
        if place in self._explored and not self.oracle.repeating:
            raise _Cut
        self._seen[place] = self.oracle.results_guessed, refills
        self._explored.add(place)
        self.chooser.orders.clear()

    def _midway(self) -> Hashable:
        """The state between two cycles of a step, where a snapshot alone says too little."""
        run = self._run
        unfinished: list[Hashable] = [self.chooser.refills > 0, self._met(run.records)]
        for member in run.members.values():
            tasks = sorted(member.tasks(), key=lambda task: task.number)
            unfinished.append((*(t.ready for t in tasks), frozenset(member.goals_to_review())))
        for record in reversed(run.records):
            if record.cycle != run.cycle:
                break
            if isinstance(record, TellRecord):
                unfinished.append((record.agent, *record.fields.values()))
        state = self._canonical.of(snapshot(run), self._ages)
        return state.snapshot, state.origins, *unfinished


class BoundedSystem:
    """The machine in a world with these bounds."""

    def __init__(self, machine: AbstractMachine, bounds: Bounds) -> None:
        self.ties = any(map(may_wait_no_time, machine.abstraction.xrefs))
        self._machine = machine
        self._bounds = bounds
        self._moves: dict[int, list[Move]] = {}

    def start(self) -> Successor:
        return self._machine.start

    def summary(self, state: int) -> StateSummary:
        return self._machine.summaries[state]

    def moves(self, state: int) -> Sequence[Hashable]:
        if state not in self._moves:
            self._moves[state] = self._machine.moves(state, self._bounds)
        return self._moves[state]

    def outcomes(self, state: int, move: Hashable) -> Sequence[Successor]:
        return self._machine.outcomes(state, move, self._bounds)


def _faults(records: Sequence[Record], run: Run) -> tuple[Violation, ...]:
    """Those of the first cycle that has any. The search's rules give their numbers as reasons."""
    found = [each for each in records if isinstance(each, (BreachRecord, NeverRecord))]
    found = [each for each in found if each.cycle == found[0].cycle]
    if any(isinstance(each, BreachRecord) for each in found):
        return (BREACH,)
    broken = tuple(Violation("never", each.agent, int(each.because)) for each in found)
    return broken or (LIMIT,) * (run.ending is not None)


def _pace(state: RunSnapshot) -> Pace:
    if not state.started:
        return Pace.STOPPED
    for table in (member.goals for member in state.interpreters):
        if any(goal.unmet for goal in table.goals) or any(p.unchanged for p in table.instances):
            return Pace.NOTICED
    return Pace.FREE
