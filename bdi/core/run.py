"""A run of an agent or a system: `step(input) -> records`, and how it stands between steps."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Mapping, Sequence, Set

from bdi.core.choices import Chooser
from bdi.core.compiled import Compiled
from bdi.core.downtime import step_while_down
from bdi.core.limits import Limits
from bdi.core.member_view import MemberView
from bdi.core.members import Members
from bdi.core.observers import Observer, Observers
from bdi.core.progress import Ending, Paused
from bdi.core.queries import Queries
from bdi.core.shared import Shared
from bdi.core.signals.calendar import Dating
from bdi.core.stepper import Stepper
from bdi.core.upgrading.programs import Upgraded
from bdi.core.upgrading.step import upgrade
from bdi.core.views import AskView, CallView, ClockView, OpenView
from bdi.protocol.gate_records import OutcomeRecord
from bdi.protocol.inputs import Downtime, Input, Observe, Tick, Upgrade
from bdi.protocol.output_names import OutputName
from bdi.protocol.record import Record
from lang.values import Value, to_python
from plans.clock import BUDGET, DEADLINE


class Run:
    """All its attributes are for reading, and `internals` is for the files of the core alone.

    An upgrade replaces `compiled` and every view, so keep the run and not one of those.
    """

    def __init__(
        self,
        compiled: Compiled,
        seed: int = 0,
        limits: Limits | None = None,
        chooser: Chooser | None = None,
    ) -> None:
        self.first, self._chooser = compiled, chooser
        self.seed = seed
        self.limits = limits or Limits()
        self._observers, self._queries = Observers(), Queries()
        self.query, self.holds = self._queries.query, self._queries.holds
        self.truth = self._queries.truth
        self.load(compiled)

    def load(self, compiled: Compiled) -> None:
        """For the core alone: begins again under that program, for a snapshot to be restored."""
        self.compiled = compiled
        self.upgraded = compiled if isinstance(compiled, Upgraded) else None
        self.validator, self.zones = compiled.validator, compiled.unit.zones
        shared = Shared(compiled.unit, self.seed, self.limits, self._chooser)
        members = Members(compiled.agents, shared)
        self.internals = Stepper(members, shared)
        self.members: Mapping[str, MemberView] = {m.agent.name: MemberView(m) for m in members.all}
        self.clock: ClockView = shared.progress.clock
        self.calls: OpenView[CallView] = shared.calls
        self.asks: OpenView[AskView] = shared.asks
        self.outcomes: Mapping[int, OutcomeRecord] = shared.outcomes  # of the latest attempts
        self.outputs: Mapping[OutputName, Value] = shared.image.last  # the last value of each
        self.bound_outputs: Set[OutputName] = shared.image.bound
        self.image = shared.image.frozen  # call it for the values as they are now
        self.records: Sequence[Record] = shared.records  # of the step under way
        self._progress, self._clock, self._records = (
            shared.progress,
            shared.progress.clock,
            shared.records,
        )
        self._queries.ask_of(members.by_name)
        members.begin()
        self._observers.attach(self.internals)

    def announce_program(self) -> None:
        """For the core alone: an upgrade has restored the run's state."""
        self._observers.reconnect()

    def step(self, given: Input) -> list[Record]:
        """Takes an admitted input. Returns the records that it causes, effects among them.

        The same program, seed and inputs give the same records. An error in the program is a
        record, and may end the run; nothing is raised for it.
        """
        progress = self._progress
        progress.steps += 1
        progress.deliberated = False
        # A step keeps what it allocates, so collecting meanwhile would only go over it repeatedly.
        collecting = gc.isenabled()
        if collecting:  # else another thread's step may just have turned it on again
            gc.disable()
        try:
            if isinstance(given, Observe) and not self._clock.down:
                self.internals.observe(given)
            elif type(given) is Upgrade:
                upgrade(self, given)
            elif self._clock.down or type(given) is Downtime:
                step_while_down(self.internals, given)
            else:
                self.internals.step(given)
        finally:
            if collecting:
                gc.enable()
        records = self._records.copy()
        self._records.clear()
        return records

    def add_observer(self, observer: Observer, agent: str | None = None) -> None:
        """Between steps. With `agent`, it hears only of the member with that label."""
        self._observers.add(observer, agent)

    def remove_observer(self, observer: Observer) -> None:
        """At any time, even from one of its hooks."""
        self._observers.remove(observer)

    def is_attempting(self, id: int) -> bool:
        """Whether the call with this id is an attempt that has no outcome yet."""
        return any(id in member.attempts for member in self.internals.members.all)

    @property
    def now(self) -> int:
        return self._clock.now

    @property
    def cycle(self) -> int:
        return self._progress.cycle

    @property
    def steps(self) -> int:
        return self._progress.steps

    @property
    def started(self) -> bool:
        return self._progress.started

    @property
    def ending(self) -> Ending | None:
        return self._progress.ending

    @property
    def dating(self) -> Dating | None:
        """What the run knows of the date, if it has a calendar and has been told."""
        calendar = self.internals.members.calendar
        return None if calendar is None else calendar.dating

    @property
    def paused(self) -> Paused | None:
        """None too once the run is ending."""
        return self._progress.paused if self._progress.ending is None else None

    @property
    def ended(self) -> bool:
        return self._progress.ended

    @property
    def deliberated(self) -> bool:
        """Whether some member did, in the last step."""
        return self._progress.deliberated

    @property
    def next_wake(self) -> int | None:
        if not self._progress.started:
            return self._clock.now
        return self._clock.next_due() if self._clock.timers else None

    def ticks_before(self, at: int) -> Iterator[Tick]:
        """One for each timer due before then. The caller takes each before asking for the next."""
        while not self.ended and (wake := self.next_wake) is not None and wake < at:
            yield Tick(wake)

    @property
    def idle(self) -> bool:
        """Whether no plan or attempt is left, nor a timer that could start a plan."""
        if not self.started or self.paused or self.calls or self.internals.members.have_plans:
            return False
        return all(rank[0] == BUDGET for rank in self._clock.ranks())

    @property
    def only_people(self) -> bool:
        """Whether nothing but a decision, or its deadline, can move the run on."""
        waiting = self.status == "awaiting a person"
        return waiting and all(rank[0] in (DEADLINE, BUDGET) for rank in self._clock.ranks())

    @property
    def status(self) -> str:
        if self.ended:
            return "ended"
        if self.paused:
            return "paused"
        if self.asks or not self.started or any(not call.pending for call in self.calls.values()):
            return "running"
        return "awaiting a person" if self.calls else "waiting"

    @property
    def safe_outputs(self) -> list[tuple[OutputName, Value]]:
        safe = self.internals.members.outputs.safe_values()
        return [(name, to_python(value)) for name, value in safe]
