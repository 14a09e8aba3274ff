"""A run of an agent or a system: `step(input) -> records`.

A step at time t fires the timers due before t, applies the input, and fires the timers due at
t. After each of these, cycles run until no plan is ready and no command was given.

    not started -> running -> ending (plans aborted, handlers running) -> ended
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from msgspec import Struct

from bdi.core import downtime, episodes, responses
from bdi.core.active_members import MANY_MEMBERS, ActiveMembers
from bdi.core.calls import Call
from bdi.core.compiled import Compiled
from bdi.core.interpreter import Interpreter
from bdi.core.outstanding import Outstanding
from bdi.core.queries import Queries
from bdi.core.step_meter import StepMeter
from bdi.core.tells import PendingTells
from bdi.protocol import inputs
from bdi.protocol.inputs import Input, Observe, Tick
from bdi.protocol.record import Maker, Parts, Record
from bdi.protocol.records import EndingRecord, EndRecord, StartRecord
from experts.rules.engine import DERIVATIONS
from lang.ir.agents import Action
from lang.values import Row, Value, micros, show, show_term
from plans.clock import BUDGET, DEADLINE, Clock
from plans.running.ports import Queue

ENDING_CYCLES = 100_000  # at one instant, for handlers that loop without waiting
LATE_RESPONSES = 100  # cancelled calls remembered, so that a response by name can be seen as late


class Limits(Struct, frozen=True):
    cycles_per_instant: int = 1_000_000
    queue: int = 100_000
    derivations: int = DERIVATIONS


class Ending(NamedTuple):
    because: str
    fault: bool


class Run:
    def __init__(self, compiled: Compiled, seed: int = 0, limits: Limits | None = None) -> None:
        self.compiled = compiled
        self.validator = compiled.validator
        self.seed = seed
        self.limits = limits or Limits()
        self.clock = Clock()
        self.records: list[Record] = []
        self.cycle = self.steps = self.ids = self.episode = 0
        self.instant = 0  # the cycle after which time last moved, or the world last spoke
        self.started = self.ended = self.deliberated = False
        self.deliberates = True
        self.ending: Ending | None = None
        self.calls: Outstanding[Call] = Outstanding(aged_by_id=True)
        self.asks: Outstanding[Any] = Outstanding(aged_by_id=False)
        self.cancelled: dict[int, tuple[str, Row]] = {}
        self.outputs: dict[str, Value] = {}  # the last value of each
        self.after_cycle: Callable[[], None] | None = None  # for a debugger, which only looks
        self._halt: str | None = None
        self.tells = PendingTells()
        self.meter = StepMeter(self)
        self.many_members = len(compiled.agents) >= MANY_MEMBERS
        self.awake: set[int] = set()  # the places of members, which only a crowd reads

        self._interpreters = tuple(
            Interpreter(self, each, i) for i, each in enumerate(compiled.agents)
        )
        self.interpreters = {
            interpreter.agent.name: interpreter for interpreter in self._interpreters
        }
        self._cycling = (
            ActiveMembers(self._interpreters, self.awake)
            if self.many_members
            else self._interpreters
        )
        self._counting = [
            interpreter
            for interpreter in self._interpreters
            if isinstance(interpreter.agent.reconsider, int)
        ]
        self.stores = {
            interpreter.qualified(name): (interpreter, store)
            for interpreter in self._interpreters
            for name, store in interpreter.beliefs.stores.items()
        }
        self.queues = {
            interpreter.qualified(name): inlet
            for interpreter in self._interpreters
            for name, inlet in interpreter.scheduler.inlets.items()
            if isinstance(inlet, Queue)
        }
        self._cycle_budget = self._least_budget("cycles")
        queries = Queries(self)
        self.query, self.holds, self.truth = queries.query, queries.holds, queries.truth
        episodes.begin(self)

    # Steps

    def step(self, given: Input) -> list[Record]:
        """Takes an admitted input. Returns the records that it causes, effects among them."""
        self.steps += 1
        self.deliberated = False
        # A step keeps what it allocates, so collecting meanwhile would only go over it repeatedly.
        collecting = gc.isenabled()
        gc.disable()
        try:
            if self.clock.down or type(given) is inputs.Downtime:
                downtime.step(self, given)
            elif type(given) is Observe:
                self._observe(given)
            else:
                self._step_other(given)
        finally:
            if collecting:
                gc.enable()
        records = self.records[:]
        self.records.clear()
        return records

    def _observe(self, given: Observe) -> None:
        if given.at > self.clock.now:
            self.advance(given.at)
        if not self.ended:
            self.started, self.instant = True, self.cycle
            self._cycles(given)
            self.ring_through(given.at)

    def _step_other(self, given: Input) -> None:
        if isinstance(given, (inputs.Credit, inputs.Feedback)):
            responses.take_note(self, given)
            return
        if given.at > self.now:
            self.advance(given.at)
        if not isinstance(given, (inputs.Cancel, inputs.Reset)):
            self._start()
        if responses.has_no_target(self, given):
            self.ring_through(given.at)  # a timer of this instant may be about to make the call
        if self.ended:
            return
        if isinstance(given, inputs.Reset):
            episodes.reset(self)
            return
        if not isinstance(given, inputs.Tick):
            self._cycles(given)
        self.ring_through(given.at)

    def _start(self) -> None:
        if not self.started:
            self.started = True
            self._cycles()

    def advance(self, to: int) -> None:
        clock = self.clock
        if not self.started:
            self._start()
        if clock.timers:
            self.ring_through(to - 1)
        if not self.ended:
            clock.now, clock.rung, self.instant = to, to - 1, self.cycle

    def ring_through(self, time: int) -> None:
        clock = self.clock
        while clock.timers and clock.timers[0][0] <= time and not self.ended:
            due = clock.next_due()
            if due is None or due > time:
                break
            if due > clock.now:
                clock.now, self.instant = due, self.cycle
            self._cycles(ring=True)
        clock.rung = time

    def _cycles(self, given: Input | None = None, ring: bool = False) -> None:
        interpreters, tells = self._cycling, self.tells
        last = self._last_cycle()
        self.cycle += 1
        if ring:
            self.clock.ring()
        elif given is not None:
            self.apply(given)
        while True:
            if self.cycle > last:
                self._out_of_cycles()
            if len(self.records) > self.meter.most_records:
                self.halt(f"limit passed: {self.meter.too_many_records}")
            if self._halt is not None or self.ending is not None:
                self._wind_down()
                if self.ended:
                    return
                last = self._last_cycle()
            if tells:
                tells.deliver()
            busy = False
            for interpreter in interpreters:
                if interpreter.cycle():
                    busy = True
            if self.after_cycle is not None:
                self.after_cycle()
            if not (busy or tells or self._halt is not None):
                break
            self.cycle += 1
        if self.ending is not None:
            self._wind_down()

    def run_cycles(self) -> None:
        self._cycles()

    def apply(self, given: Input) -> None:
        for interpreter in self._counting:
            interpreter.deliberator.inputs += 1
        if type(given) is not Observe:
            responses.apply(self, given)
            return
        for name, pattern in given.retract:
            interpreter, store = self.stores[name]
            store.forget_all(pattern, interpreter.beliefs.source(given.source))
        for name, row in given.sense:
            interpreter, store = self.stores[name]
            store.believe(row, interpreter.beliefs.source(given.source))
        for name, value in given.send:
            self.queues[name].put(value)
            self.interpreter_of(name).changes += 1

    def interpreter_of(self, qualified: str) -> Interpreter:
        return (
            self.interpreters[qualified.partition(".")[0]]
            if self._interpreters[0].label
            else self._interpreters[0]
        )

    # Ending

    def halt(self, because: str) -> None:
        """Has the run end in order, for a fault, before the next cycle."""
        if self._halt is None and self.ending is None:
            self._halt, self.deliberates = because, False

    def end(self, because: str, fault: bool, who: str = "", when: str = "") -> None:
        self._halt = None
        if self.ending is None:
            self.ending, self.deliberates = Ending(because, fault), False
            self.started, self.instant = True, self.cycle
            self.record(EndingRecord, because, fault, who, when)
            if not self.clock.down:  # an abort sends safe outputs, so it waits for a host
                episodes.abort_all(self, because)

    def resume_deliberating(self) -> None:
        self._halt, self.deliberates = None, self.ending is None

    def _wind_down(self) -> None:
        if self._halt is not None:
            self.end(self._halt, True)
        if not self.ended and not any(
            interpreter.goals.instances for interpreter in self._interpreters
        ):
            self._close()

    def _close(self) -> None:
        assert self.ending is not None
        episodes.cut_short(self)
        self.record(EndRecord, *self.ending)
        self.clock.clear()
        self.ended = True

    def _last_cycle(self) -> float:
        if self.ending is not None:
            return self.instant + ENDING_CYCLES
        return min(self.instant + self.limits.cycles_per_instant, self._cycle_budget)

    def _out_of_cycles(self) -> None:
        if self.ending is not None:
            self._close()
        elif self.cycle > self._cycle_budget:
            self.halt(f"the budget of {self._cycle_budget:,.0f} cycles is spent")
        else:
            limit = f"{self.limits.cycles_per_instant:,} cycles ran at one instant"
            self.halt(f"limit passed: {limit}; {self._spinning()} must wait somewhere in the loop")

    def _spinning(self) -> str:
        ready = [task for interpreter in self._interpreters for task in interpreter.scheduler.ready]
        names = {show_term(task.intention.plan.name, task.intention.args) for task in ready}
        names.update(
            show_term(r.plan, r.args) for r in self.records[-20:] if type(r) is StartRecord
        )
        return ", ".join(sorted(names)[:10]) or "a plan"

    def _least_budget(self, name: str) -> float:
        return min(
            interpreter.agent.budget.get(name, float("inf")) for interpreter in self._interpreters
        )

    def watch_time_budget(self) -> None:
        if (seconds := self._least_budget("time")) != float("inf") and self.ending is None:
            ring = partial(self.halt, f"the budget of {show(seconds)}s of time is spent")
            self.clock.set(max(micros(seconds), self.now), ring, (BUDGET,))

    # Bookkeeping

    def record(self, kind: Maker[Parts], *parts: Parts.args, **named: Parts.kwargs) -> None:
        self.records.append(kind(self.clock.now, self.cycle, "", *parts, **named))

    def next_id(self) -> int:
        self.ids += 1
        return self.ids

    def expect_late(self, id: int, name: str, args: Row) -> None:
        self.cancelled[id] = (name, args)
        if len(self.cancelled) > LATE_RESPONSES:
            del self.cancelled[next(iter(self.cancelled))]

    def cancelled_action(self, id: int) -> Action | None:
        return (
            self.validator.actions.items.get(self.cancelled[id][0])
            if id in self.cancelled
            else None
        )

    # What hosts ask

    @property
    def now(self) -> int:
        return self.clock.now

    @property
    def next_wake(self) -> int | None:
        if not self.started:
            return self.clock.now
        return self.clock.next_due() if self.clock.timers else None

    def ticks_before(self, at: int) -> Iterator[Tick]:
        """One for each timer due before then. The caller takes each before asking for the next."""
        while not self.ended and (wake := self.next_wake) is not None and wake < at:
            yield Tick(wake)

    @property
    def idle(self) -> bool:
        """Whether no plan is left, nor a timer that could start one."""
        if not self.started or any(
            interpreter.goals.instances for interpreter in self._interpreters
        ):
            return False
        return all(rank[0] == BUDGET for rank in self.clock.ranks())

    @property
    def only_people(self) -> bool:
        """Whether nothing but a decision, or its deadline, can move the run on."""
        waiting = self.status == "awaiting a person"
        return waiting and all(rank[0] in (DEADLINE, BUDGET) for rank in self.clock.ranks())

    @property
    def status(self) -> str:
        if self.ended:
            return "ended"
        if self.asks or not self.started or any(not call.pending for call in self.calls.values()):
            return "running"
        return "awaiting a person" if self.calls else "waiting"

    @property
    def safe_outputs(self) -> list[tuple[str, Value]]:
        return [
            (interpreter.qualified(name), output.port.safe)
            for interpreter in self._interpreters
            for name, output in interpreter.outputs.items()
            if output.port.safe is not None
        ]
