"""Finds the earliest times at which the moves of a path can happen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from plans.proving.explorer import Edge
from plans.proving.system import DRIFT, Elapse, Fresh, Pace

GAPS = (1_000_000, 100_000, 1_000, 1)  # "some time later", as round as the timers allow
MAX_SWEEPS = 50

Rule = tuple[int, int, int]  # time[a] >= time[b] + c


class _Timer(NamedTuple):
    """Due between `least` and `most` after move `since`; or, while stopped, with that left."""

    since: int
    least: int
    most: int
    running: bool


def schedule(path: Sequence[Edge]) -> list[int] | None:
    """A time for each edge, in microseconds; None if the timers rule the path out."""
    attempts = [(gap, True) for gap in GAPS] + [(gap, False) for gap in GAPS]
    return next(filter(None, (_schedule(path, *attempt) for attempt in attempts)), None)


def _schedule(path: Sequence[Edge], gap: int, spaced: bool) -> list[int] | None:
    """With `spaced`, no input shares its instant with a timer."""
    rules: list[Rule] = []
    timers: list[_Timer] = []
    pace = Pace.STOPPED
    for i, edge in enumerate(path):
        if i:
            rules += _order(i, edge, pace, gap, spaced and isinstance(path[i - 1].move, Elapse))
            rules += _deadlines(i, edge, timers, spaced)
        if edge.target is None:
            break
        running, pace, *_ = edge.target.summary
        before, timers = timers, []
        for origin, runs in zip(edge.outcome.timers, running, strict=True):
            timer = _Timer(i, *origin, runs) if isinstance(origin, Fresh) else before[origin]
            if timer.running and not runs:
                # What is left of a stopped timer is no difference of two times, so settle it now.
                if (times := _earliest(rules, i + 1)) is None:
                    return None
                used = times[i] - times[timer.since]
                rules += [(i, timer.since, used), (timer.since, i, -used)]
                timer = _Timer(i, max(timer.least - used, 0), timer.most - used, False)
            timers.append(timer if timer.running else timer._replace(since=i, running=runs))
    return _earliest(rules, len(path))


def _order(i: int, edge: Edge, pace: Pace, gap: int, apart: bool) -> list[Rule]:
    if edge.move == DRIFT and pace is Pace.NOTICED:
        return [(i, i - 1, gap)]
    if pace is not Pace.FREE:
        return [(i, i - 1, 0), (i - 1, i, 0)]
    return [(i, i - 1, gap if apart and not isinstance(edge.move, Elapse) else 0)]


def _deadlines(i: int, edge: Edge, timers: Sequence[_Timer], spaced: bool) -> list[Rule]:
    ringing = edge.move.ringing if isinstance(edge.move, Elapse) else frozenset()
    rules = []
    for place, timer in enumerate(timers):
        if place in ringing:
            rules += [(i, timer.since, timer.least), (timer.since, i, -timer.most)]
        elif timer.running:
            rules.append((timer.since, i, bool(spaced or ringing) - timer.most))
    return rules


def _earliest(rules: Sequence[Rule], count: int) -> list[int] | None:
    times = [0] * count
    for _ in range(min(count, MAX_SWEEPS) + 1):
        moved = False
        for a, b, c in (*rules, *reversed(rules)):
            if times[a] < times[b] + c:
                times[a], moved = times[b] + c, True
        if times[0]:
            return None
        if not moved:
            return times
    return None
