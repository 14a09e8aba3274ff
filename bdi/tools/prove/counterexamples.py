"""Turns a path of the search into an events file, and runs the real program on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from bdi.core import Compiled, Limits, Run, admission, responses, state
from bdi.protocol import inputs
from bdi.protocol.inputs import Input, InputError, Observe, Tick
from bdi.protocol.record import Record
from bdi.storage.events.lines import parse_line
from bdi.storage.events.writer import write_events
from bdi.tools.prove.canonical import Canon
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.world import Move
from lang.ir.agents import Unit
from plans.proving.explorer import Edge
from plans.proving.schedule import schedule

Kind = TypeVar("Kind", bound=Record)
_NOTABLE = ("never", "ending", "fail", "release")


class Trial:
    """A real run of the lines of an events file, with nothing left unknown."""

    def __init__(self, run: Run, given: Sequence[Input] = ()) -> None:
        self.run = run
        self.lines = tuple(write_events(given).splitlines())
        self.given: list[Input] = []
        self._notes: list[Record] = []
        for line in self.lines:
            entry: Any = parse_line(line, self.given[-1].at if self.given else 0)
            self.step(entry)

    def step(self, given: Input) -> None:
        self.given.append(given)
        if not self.run.started and isinstance(given, responses.Response):
            self._step(Tick(0))  # as in an events file, the agent starts first
        self._step(given)

    def _step(self, given: Input) -> None:
        if not self.run.ended:
            records = self.run.step(admission.admit(self.run, given))
            self._notes += [record for record in records if record.kind in _NOTABLE]

    def records(self, kind: type[Kind]) -> list[Kind]:
        return [record for record in self._notes if isinstance(record, kind)]


class Rehearsal:
    """`glance` is called after every cycle, and may raise to stop a run."""

    def __init__(self, unit: Unit, glance: Callable[[], None]) -> None:
        self._compiled = Compiled(unit)
        self._glance = glance

    def of(self, path: Sequence[Edge], abstraction: Abstraction, limits: Limits) -> Trial | None:
        """None if no timing fits the path, or the real program does not go that way."""
        times = schedule(path)
        if times is None:
            return None
        canon = Canon(self._run(limits), abstraction)
        try:
            draft = self._follow(zip(path[1:], times[1:], strict=True), canon, limits)
            if (draft.run.ending is None) != (path[-1].target is not None):
                return None
            needed = list(_without_idle_ticks(draft.given)) or [Tick(0)]
            plain = [Observe(each.at) if isinstance(each, Tick) else each for each in needed]
            trials = (Trial(self._run(limits), each) for each in (plain, needed))
            return next((t for t in trials if _ends_alike(t.run, draft.run, canon)), None)
        except InputError:
            return None

    def _run(self, limits: Limits) -> Run:
        run = Run(self._compiled, limits=limits)
        run.internals.after_cycle.append(self._glance)
        return run

    def _follow(self, moves: Iterable[tuple[Edge, int]], canon: Canon, limits: Limits) -> Trial:
        trial = Trial(self._run(limits))
        for edge, at in moves:
            given = replace(edge.move.input(), at=at) if isinstance(edge.move, Move) else Tick(at)
            if isinstance(given, responses.Response):
                given = _aimed(given, trial.run, canon)
            trial.step(given)
            if trial.run.ending is not None:
                break
        return trial


def _aimed(given: responses.Response, run: Run, canon: Canon) -> Input:
    """The response to the call or ask in the same place in the real run, by name if it can be."""
    assert isinstance(given.to, int)
    ids = canon.of(state.snapshot(run)).ids
    opened: list[Any] = list((run.asks if isinstance(given, inputs.Answer) else run.calls).values())
    meant = next((each for each in opened if [each.id] == ids[given.to - 1 : given.to]), None)
    if meant is None:
        raise InputError("the real run has no such call")
    targets: list[inputs.Target] = [(meant.name, None), (meant.name, meant.args)]
    if isinstance(given, inputs.Decide) and given.args is not None:
        targets = targets[1:]
    named = (replace(given, to=target) for target in targets)
    found = (each for each in named if admission.open_target(run, each) == meant.id)
    return next(found, replace(given, to=meant.id))


def _without_idle_ticks(given: Sequence[Input]) -> Iterator[Input]:
    """A step fires earlier timers itself, and a response lets the agent start first."""
    for this, following in zip(given, [*given[1:], None], strict=True):
        starts = this is given[0] and isinstance(following, responses.Response)
        if not (isinstance(this, Tick) and following and (following.at > this.at or starts)):
            yield this


def _ends_alike(one: Run, other: Run, canon: Canon) -> bool:
    if one.ending is not None or other.ending is not None:
        return one.ending == other.ending
    return canon.of(state.snapshot(one))[:2] == canon.of(state.snapshot(other))[:2]
