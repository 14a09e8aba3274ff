"""Keeps `clock` and `date`, from the run's time and the last `Calendar` input.

They are brought up to date whenever the run takes a step, so they are always right when read. A
timer is set only for the next change that one of the program's standing conditions can see: a
rule about `clock(_, 8, 0)` wakes the run twice a day, and an `if` in a plan never does.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, structs

from bdi.core.signals import local_time
from bdi.protocol.inputs import Calendar, DateSource, Offsets
from experts.rules.engine import Engine
from lang.ir import processes as p
from lang.ir.agents import Action, CheckedAgent, Prompt
from lang.ir.logic import Atom, Const, Span
from lang.ir.signals import TimeZone
from lang.ir.walk import steps
from lang.types import Type
from lang.values import SECOND, Row
from plans.clock import EXPIRY, Clock, Timer


class Dating(NamedTuple):
    """`origin` is the Unix time, in microseconds, at which the run's clock read 0."""

    origin: int
    source: DateSource
    offsets: dict[str, Offsets]


class _Watch(NamedTuple):
    zone: str
    relation: str
    pattern: Row


def _standing_atoms(part: object) -> Iterator[Atom]:
    """Those in every rule and `await`. The rest are read only when the run is awake anyway."""
    pending = [part]
    while pending:
        part = pending.pop()
        if isinstance(part, Atom):
            yield part
        if isinstance(part, p.Plan):
            for section in (part.body, *part.handlers.values()):
                pending += [step.query for step in steps(section) if isinstance(step, p.Await)]
        elif isinstance(part, (tuple, dict)):
            pending += part.values() if isinstance(part, dict) else part
        elif isinstance(part, Struct) and not isinstance(part, (Action, Prompt, Const, Span, Type)):
            pending += structs.astuple(part)


class RunCalendar:
    def __init__(self, members: Sequence[tuple[CheckedAgent, Engine]], clock: Clock) -> None:
        self.dating: Dating | None = None
        self._clock = clock
        self._relations = []
        self._due: dict[_Watch, int | None] = {}  # the Unix second of its next change
        for agent, engine in members:
            zones = {
                name: relation.computed.name
                for name, relation in agent.relations.items()
                if isinstance(relation.computed, TimeZone)
            }
            self._relations += [(zone, engine.relations[name]) for name, zone in zones.items()]
            for atom in _standing_atoms(agent) if zones else ():
                if atom.relation in zones:
                    pattern = tuple(
                        arg.value if isinstance(arg, Const) else arg and local_time.ANY
                        for arg in atom.args
                    )
                    self._due[_Watch(zones[atom.relation], atom.relation, pattern)] = 0
        self._timer: Timer | None = None
        self._stale = 0  # the time from which the facts may be out of date

    def set(self, given: Calendar) -> None:
        old = self.dating
        offsets = (old.offsets if old else {}) | given.offsets
        if old and (not given.date or (given.source, old.source) == ("log", "given")):
            self.dating = old._replace(offsets=offsets)
        elif given.date:
            local = offsets.get(self._relations[0][0], ((0, 0),))
            unix = local_time.unix_micros(local_time.parse_date(given.date), local)
            self.dating = Dating(unix - given.at, given.source, offsets)
        self.begin()

    def begin(self) -> None:
        """Also after the engines and the timers were cleared."""
        self._due, self._stale = dict.fromkeys(self._due, -(2**63)), 0
        self.update()

    def update(self) -> None:
        clock, dating = self._clock, self.dating
        if clock.now < self._stale or dating is None:
            return
        instant = (dating.origin + clock.now) // SECOND
        self._stale = (instant + 1) * SECOND - dating.origin
        for zone, relation in self._relations:
            if zone in dating.offsets:
                row = local_time.fact_at(relation.name, dating.offsets[zone], instant)
                if row not in relation.rows:
                    for old in list(relation.rows):
                        relation.remove(old)
                    relation.add(row)
        passed = [watch for watch, due in self._due.items() if due is not None and due <= instant]
        for watch in passed:
            offsets = dating.offsets.get(watch.zone)
            self._due[watch] = (
                local_time.next_change(*watch[1:], offsets, instant) if offsets else None
            )
        if passed:
            self._set_timer(dating.origin)

    def _set_timer(self, origin: int) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if dues := [due for due in self._due.values() if due is not None]:
            # As an expiry does, it rings in a downtime too, so that `held` stays true to the clock.
            self._timer = self._clock.set(min(dues) * SECOND - origin, self.update, (EXPIRY,))

    def snapshot(self) -> Row | None:
        dating = self.dating
        return dating and (dating.origin, dating.source, tuple(sorted(dating.offsets.items())))

    def restore(self, data: Any) -> None:
        self.dating = Dating(data[0], data[1], dict(data[2])) if data else None
        self.begin()
