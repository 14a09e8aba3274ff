"""Turns a path of the search into an events file, and runs the real program on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from bdi.core import Compiled, Limits, Observer, Run, admit, open_target, snapshot
from bdi.protocol import inputs
from bdi.protocol.inputs import Input, InputError, Observe, Response, Tick
from bdi.protocol.record import Record
from bdi.protocol.records import BreachRecord, NeverRecord
from bdi.storage.events.lines import parse_line
from bdi.storage.events.times import format_time
from bdi.storage.events.writer import write_events
from bdi.tools.prove.canonical import Canonicalizer
from bdi.tools.prove.report import Counterexample, Property
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.world import Move
from lang.ir.agents import Unit
from lang.ir.logic import Const
from plans.proving.explorer import Edge
from plans.proving.schedule import schedule
from plans.proving.system import Elapse

Kind = TypeVar("Kind", bound=Record)
_NOTABLE = ("never", "breach", "ending", "fail", "release")


class ConcreteRun:
    """A real run, with nothing left unknown. What is given at first goes through an events file."""

    def __init__(self, run: Run, given: Sequence[Input] = ()) -> None:
        self.run = run
        self.lines = tuple(write_events(given).splitlines())
        self.given: list[Input] = []
        self._notes: list[Record] = []
        for line in self.lines:
            entry: Any = parse_line(line, self.given[-1].at if self.given else 0)
            self.step(entry)

    def step(self, given: Input) -> None:
        if not self.run.started and isinstance(given, Response):
            self._step(Tick(0))  # as in an events file, the agent starts first
        self._step(given)
        self.given.append(given)

    def _step(self, given: Input) -> None:
        if not self.run.ended:
            records = self.run.step(admit(self.run, given))
            self._notes += [record for record in records if record.kind in _NOTABLE]

    def records(self, kind: type[Kind]) -> list[Kind]:
        return [record for record in self._notes if isinstance(record, kind)]

    @property
    def breached(self) -> bool:
        return bool(self.records(BreachRecord))

    def breaking(self, never: Property) -> Counterexample | None:
        """The run as a counterexample to the rule, if it is one."""
        member = next(each for each in self.run.members.values() if each.label == never.agent)
        rules = [rule.because for rule in member.agent.nevers]
        own, constants = rules[never.number], {r.value for r in rules if isinstance(r, Const)}
        for broken in () if self.breached else self.records(NeverRecord):
            its = own.value == broken.because if isinstance(own, Const) else None
            if broken.agent == never.agent and (
                broken.because not in constants if its is None else its
            ):
                story = f"At {format_time(broken.micros)} it is broken: {broken.because}"
                return Counterexample(self.lines, (story,), never.span)
        return None


class Concretizer(Observer):
    """`count_cycle` is called after every cycle, and may raise to stop a run."""

    def __init__(self, unit: Unit, count_cycle: Callable[[], None]) -> None:
        self._compiled = Compiled(unit)
        self._count_cycle = count_cycle

    def cycle_ended(self) -> None:
        self._count_cycle()

    def run(self, limits: Limits, given: Sequence[Input] = ()) -> ConcreteRun:
        run = Run(self._compiled, limits=limits)
        run.add_observer(self)
        return ConcreteRun(run, given)

    def of(
        self, path: Sequence[Edge], abstraction: Abstraction, limits: Limits
    ) -> ConcreteRun | None:
        """None if no timing fits the path, or the real program does not go that way."""
        times = schedule(path)
        if times is None:
            return None
        canonical = Canonicalizer(self._compiled, abstraction)
        try:
            draft = self._follow(zip(path[1:], times[1:], strict=True), canonical, limits)
            if draft.breached or (draft.run.ending is None) != (path[-1].target is not None):
                return None
            needed = list(_without_idle_ticks(draft.given)) or [Tick(0)]
            plain = [Observe(each.at) if isinstance(each, Tick) else each for each in needed]
            runs = (self.run(limits, each) for each in (plain, needed))
            return next((r for r in runs if _ends_alike(r.run, draft.run, canonical)), None)
        except InputError:
            return None

    def _follow(
        self, moves: Iterable[tuple[Edge, int]], canonical: Canonicalizer, limits: Limits
    ) -> ConcreteRun:
        real = self.run(limits)
        for edge, at in moves:
            move = edge.move.given if isinstance(edge.move, Elapse) else edge.move
            given = replace(move.input(), at=at) if isinstance(move, Move) else Tick(at)
            if isinstance(given, inputs.Answer) and given.retry:
                raise InputError("an events file has no line for a try that is made again")
            if isinstance(given, Response):
                ids = canonical.of(snapshot(real.run)).ids
                given = aimed(given, real.run, dict(enumerate(ids, 1)).get(given.to))  # type: ignore[arg-type]
            real.step(given)
            if real.run.ending is not None:
                break
        return real


def aimed(given: Response, run: Run, id: int | None) -> Input:
    """The response to the call or ask with that id, by name if it can be."""
    meant = id and (run.asks if isinstance(given, inputs.Answer) else run.calls).get(id)
    if not meant:
        raise InputError("the real run has no such call")
    targets: list[inputs.Target] = [(meant.name, None), (meant.name, meant.args)]
    if isinstance(given, inputs.Decide) and given.args is not None:
        targets = targets[1:]
    named = (replace(given, to=target) for target in targets)
    found = (each for each in named if open_target(run, each) == meant.id)
    return next(found, replace(given, to=meant.id))


def _without_idle_ticks(given: Sequence[Input]) -> Iterator[Input]:
    """A step fires earlier timers itself, and a response lets the agent start first."""
    for this, following in zip(given, [*given[1:], None], strict=True):
        starts = this is given[0] and isinstance(following, Response)
        if not (isinstance(this, Tick) and following and (following.at > this.at or starts)):
            yield this


def _ends_alike(one: Run, other: Run, canonical: Canonicalizer) -> bool:
    if one.ending is not None or other.ending is not None:
        return one.ending == other.ending
    return canonical.of(snapshot(one))[:2] == canonical.of(snapshot(other))[:2]
