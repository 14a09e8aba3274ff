"""Turns a path of the search into an events file, and runs the real program on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from bdi.core import admission, inputs, responses, state
from bdi.core.compiled import Compiled
from bdi.core.inputs import Input, InputError, Observe, Tick
from bdi.core.records import Raw, Record
from bdi.core.run import Limits, Run
from bdi.events.lines import parse_line
from bdi.events.writer import write_events
from bdi.prove.canonical import Canon
from bdi.prove.world import Move
from plans.proving.explorer import Edge
from plans.proving.schedule import schedule

_NOTABLE = ("never", "ending", "fail", "release")


class Trial:
    """A real run of the lines of an events file, with nothing left unknown."""

    def __init__(self, compiled: Compiled, limits: Limits, given: Sequence[Input] = ()) -> None:
        self.run = Run(compiled, limits=limits)
        self.lines = tuple(write_events(given).splitlines())
        self.given: list[Input] = []
        self._notes: list[Raw] = []
        for line in self.lines:
            entry: Any = parse_line(line, self.given[-1].at if self.given else 0)
            self.step(entry)

    def step(self, given: Input) -> None:
        self.given.append(given)
        if not self.run.ended:
            records = self.run.step(admission.admit(self.run, given))
            self._notes += [record for record in records if record[0] in _NOTABLE]

    def records(self, kind: str) -> list[Record]:
        return [Record(raw) for raw in self._notes if raw[0] == kind]


def realise(path: Sequence[Edge], compiled: Compiled, canon: Canon, limits: Limits) -> Trial | None:
    """None if no timing fits the path, or the real program does not make the calls on it."""
    times = schedule(path)
    if times is None:
        return None
    draft = Trial(compiled, limits)
    try:
        for edge, at in zip(path[1:], times[1:], strict=True):
            given = replace(edge.move.input(), at=at) if isinstance(edge.move, Move) else Tick(at)
            if isinstance(given, responses.Response):
                if draft.run.ended or (aimed := _aimed(given, draft.run, canon)) is None:
                    break
                given = aimed
            draft.step(given)
            if draft.run.ending is not None:
                break
        needed = list(_without_idle_ticks(draft.given)) or [Tick(0)]
        plain = [Observe(each.at) if isinstance(each, Tick) else each for each in needed]
        trials = (Trial(compiled, limits, each) for each in (plain, needed))
        return next((each for each in trials if _ends_alike(each.run, draft.run, canon)), None)
    except InputError:
        return None


def _aimed(given: responses.Response, run: Run, canon: Canon) -> Input | None:
    """The response to the call or ask in the same place in the real run, by name if it can be."""
    assert isinstance(given.to, int)
    ids = canon.of(state.snapshot(run)).ids
    opened: list[Any] = list((run.asks if isinstance(given, inputs.Answer) else run.calls).values())
    meant = next((each for each in opened if [each.id] == ids[given.to - 1 : given.to]), None)
    if meant is None:
        return None
    targets: list[inputs.Target] = [(meant.name, None), (meant.name, meant.args), meant.id]
    if isinstance(given, inputs.Decide) and given.args is not None:
        targets = targets[1:]
    named = (replace(given, to=target) for target in targets)
    return next((each for each in named if responses.open_target(run, each) == meant.id), None)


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
