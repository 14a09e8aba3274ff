"""Takes a run through one step.

A step at time t fires the timers due before t, applies the input, and fires the timers due at
t. After each of these, cycles run until no plan is ready and no command was given.
"""

from __future__ import annotations

from collections.abc import Callable

from bdi.core import pausing
from bdi.core.attempts import refuse_attempt
from bdi.core.interlocks import Interlocks
from bdi.core.members import Members
from bdi.core.progress import Ending
from bdi.core.responses import has_no_target, respond, take_note
from bdi.core.shared import Shared
from bdi.core.signals import scans
from bdi.core.stores import Provenance
from bdi.protocol.inputs import (
    Calendar,
    CallAttempt,
    Cancel,
    HangUp,
    Input,
    Note,
    Observe,
    Pause,
    RefusedWrite,
    Reset,
    Say,
    Scan,
    Tick,
    Unpause,
)
from bdi.protocol.records import EndingRecord, EndRecord, RefuseRecord, ResetRecord, StartRecord
from lang.emit.metering import UNLIMITED
from lang.values import show_term

ENDING_CYCLES = 100_000  # at one instant, for handlers that loop without waiting


class Stepper:
    def __init__(self, members: Members, shared: Shared) -> None:
        self.members, self.shared = members, shared
        self.progress, self.clock = shared.progress, shared.progress.clock
        self.after_cycle: list[Callable[[], None]] = []
        self._interlocks: Interlocks | None = None
        # The last part of a cycle. Each says whether another cycle must follow.
        self._cycle_ends = [m.drives.end_cycle for m in members.all if m.drives is not None]
        if any(member.compiled.interlocks for member in members.all):
            self._interlocks = Interlocks(members.all, shared)
            self._cycle_ends.append(self._interlocks.end_cycle)
        if shared.requests is not None:
            self._cycle_ends.append(shared.requests.end_cycle)
        self._counting = [m.deliberator for m in members.all if isinstance(m.agent.reconsider, int)]
        self._calendar = members.calendar
        self._cycle_budget = members.least_budget("cycles")
        self._last_in_budget = int(min(self._cycle_budget, UNLIMITED))
        self._cycles_per_instant = shared.limits.cycles_per_instant
        self._records, self._most_records = shared.records, shared.meter.most_records
        self._tells = shared.tells.writes
        self._everyone = None if shared.many_members else members.all
        self._alone = None if shared.unit.system or self._cycle_ends else members.all[0]

    def observe(self, given: Observe) -> None:
        progress, clock = self.progress, self.clock
        if given.at > clock.now:
            self.advance(given.at)
        if not progress.ended:
            progress.started, progress.instant = True, progress.cycle
            self.run_cycles(given)
            if clock.timers:
                self.ring_through(given.at)
            clock.rung = given.at

    def step(self, given: Input) -> None:
        """For any input but an `Observe`."""
        if isinstance(given, Note):
            take_note(self.members, self.shared.recorder, given)
            return
        if type(given) is Calendar and not self.progress.started and given.at == self.clock.now:
            self._set_date(given)  # which does not start the run
            self.conclude()
            return
        if given.at > self.clock.now:
            self.advance(given.at)
        if not isinstance(given, (Cancel, Reset, Pause)):
            self._start()
        if has_no_target(self.shared, given):
            self.ring_through(given.at)  # a timer of this instant may be about to make the call
        if self.progress.ended:
            return
        if isinstance(given, Reset):
            self.reset()
            return
        if not isinstance(given, Tick):
            self.run_cycles(given)
        self.ring_through(given.at)
        if self._calendar is not None and not self.progress.ended:
            self.conclude()

    def conclude(self) -> None:
        """Brings all that is derived or computed up to date, with no cycle."""
        if self._calendar is not None:
            self._calendar.update()
        for member in self.members.all:
            member.settle()

    def _set_date(self, given: Calendar) -> None:
        assert self._calendar is not None
        self._calendar.set(given)

    def _start(self) -> None:
        if not self.progress.started:
            self.progress.started = True
            self.run_cycles()

    def advance(self, to: int) -> None:
        progress, clock = self.progress, self.clock
        if not progress.started:
            self._start()
        if clock.timers:
            self.ring_through(to - 1)
        if not progress.ended:
            clock.now, clock.rung, progress.instant = to, to - 1, progress.cycle

    def ring_through(self, time: int) -> None:
        clock = self.clock
        while clock.timers and clock.timers[0][0] <= time and not self.progress.ended:
            due = clock.next_due()
            if due is None or due > time:
                break
            if due > clock.now:
                clock.now, self.progress.instant = due, self.progress.cycle
            self.run_cycles(ring=True)
        clock.rung = time

    def run_cycles(self, given: Input | None = None, ring: bool = False) -> None:
        progress, records, tells = self.progress, self._records, self._tells
        last = progress.instant + self._cycles_per_instant
        if last > self._last_in_budget or progress.ending is not None:
            last = self._last_cycle()
        progress.cycle += 1
        if self._calendar is not None:
            self._calendar.update()
        if ring:
            self.clock.ring()
        elif given is not None:
            self.apply(given)
        alone = None if self.after_cycle else self._alone
        while True:
            if progress.cycle > last:
                self._out_of_cycles()
            if len(records) > self._most_records:
                progress.halt(f"limit passed: {self.shared.meter.too_many_records}")
            if progress.halted is not None or progress.ending is not None:
                self._wind_down()
                if progress.ended:
                    return
                last = self._last_cycle()
            if tells:
                self.shared.tells.deliver()
            if alone is None or progress.ending is not None:
                busy = self._cycle_all()
            else:  # little can come between a lone agent's cycles
                while (busy := alone.cycle()) and progress.halted is None and not tells:
                    if (cycle := progress.cycle) >= last or len(records) > self._most_records:
                        break
                    progress.cycle = cycle + 1
            if not (busy or tells or progress.halted is not None) and (
                progress.paused is None or not pausing.make_safe(self.members, self.shared)
            ):
                break
            progress.cycle += 1
        if progress.ending is not None:
            self._wind_down()

    def _cycle_all(self) -> bool:
        """One cycle of the whole run. Returns whether another must follow."""
        busy = False
        for member in self._everyone or self.members.awake():
            if member.cycle():
                busy = True
        for end_cycle in self._cycle_ends:
            busy |= end_cycle()
        for listener in self.after_cycle:
            listener()
        return busy

    def apply(self, given: Input) -> None:
        for deliberator in self._counting:
            deliberator.inputs += 1
        if isinstance(given, Observe):
            members = self.members
            if type(given) is Scan:
                scans.retract_bad(members, given)
            for name, pattern in given.retract:
                beliefs, store = members.stores[name]
                store.forget_all(pattern, beliefs.source(given.source))
            stores, believer = members.stores, None
            for name, row in given.sense:
                beliefs, store = stores[name]
                if beliefs is not believer:
                    believer = beliefs
                    source = beliefs.source(given.source)
                    provenance: Provenance = source, self.clock.now, self.progress.cycle
                store.write(row, provenance)
            if type(given) is Scan and given.steady:
                scans.read_again(members, given.source)
            for name, value in given.send:
                members.queues[name].put(value)
                members.owner_of(name).recorder.changes += 1
        elif isinstance(given, Calendar):
            self._set_date(given)
        elif isinstance(given, CallAttempt):
            self._attempt(given)
        elif isinstance(given, Cancel):
            self.end(given.reason, given.fault, given.who, given.when)
        elif isinstance(given, Pause):
            pausing.pause(self.members, self.shared, given)
        elif isinstance(given, Unpause):
            pausing.unpause(self.members, self.shared, given)
        elif isinstance(given, Say):
            self.shared.messages.say(given)
        elif isinstance(given, HangUp):
            self.shared.messages.hang_up(given)
        elif isinstance(given, RefusedWrite):
            device = f"device:{given.device}"
            self.shared.recorder.record(RefuseRecord, given.what, device, given.because)
        else:
            respond(self.shared, given)

    def _attempt(self, given: CallAttempt) -> None:
        if given.malformed:
            refuse_attempt(self.shared.recorder, given.action, (), given.malformed)
        else:
            member = self.members.owner_of(given.action)
            member.attempts.make(given.action.rpartition(".")[2], tuple(given.args))

    def reset(self) -> None:
        """Plans are aborted, but their handlers get only this instant."""
        progress, members = self.progress, self.members
        if progress.ending is not None:
            return
        progress.deliberates = False
        members.abort_all("reset")
        self.run_cycles()
        if progress.ending is None:
            members.cut_short()
            progress.episode += 1
            self.shared.recorder.record(ResetRecord, progress.episode)
            members.forget()
            members.begin()

    # Ending

    def end(self, because: str, fault: bool, who: str = "", when: str = "") -> None:
        progress = self.progress
        progress.halted = None
        if progress.ending is None:
            progress.ending, progress.deliberates = Ending(because, fault), False
            progress.started, progress.instant = True, progress.cycle
            self.shared.recorder.record(EndingRecord, because, fault, who, when)
            if self._interlocks is not None:
                self._interlocks.send_owed()
            if not self.clock.down:  # an abort sends safe outputs, so it waits for a host
                self.members.abort_all(because)

    def _wind_down(self) -> None:
        if self.progress.halted is not None:
            self.end(self.progress.halted, True)
        if not (self.progress.ended or self.members.have_plans):
            self._close()

    def _close(self) -> None:
        assert self.progress.ending is not None
        self.members.cut_short()
        self.shared.recorder.record(EndRecord, *self.progress.ending)
        self.clock.clear()
        self.progress.ended = True

    def _last_cycle(self) -> int:
        if self.progress.ending is not None:
            return self.progress.instant + ENDING_CYCLES
        return min(self.progress.instant + self._cycles_per_instant, self._last_in_budget)

    def _out_of_cycles(self) -> None:
        if self.progress.ending is not None:
            self._close()
        elif self.progress.cycle > self._cycle_budget:
            self.progress.halt(f"the budget of {self._cycle_budget:,.0f} cycles is spent")
        else:
            limit = f"{self._cycles_per_instant:,} cycles ran at one instant"
            advice = f"{self._spinning()} must wait somewhere in the loop"
            self.progress.halt(f"limit passed: {limit}; {advice}")

    def _spinning(self) -> str:
        ready = [task for member in self.members.all for task in member.scheduler.ready]
        names = {show_term(task.intention.plan.name, task.intention.args) for task in ready}
        recent = self.shared.records[-20:]
        names.update(show_term(r.plan, r.args) for r in recent if type(r) is StartRecord)
        return ", ".join(sorted(names)[:10]) or "a plan"
