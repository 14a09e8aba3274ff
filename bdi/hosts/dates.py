"""The `Calendar` inputs of a run. Only here are the machine's date and its zone data read."""

from __future__ import annotations

import time
from bisect import bisect_left
from datetime import UTC, date, datetime
from functools import lru_cache

from msgspec.structs import replace

from bdi.core import FIRST_YEAR, LAST_YEAR, Run, format_date, validator_of
from bdi.hosts.clock import RunClock
from bdi.protocol.inputs import Calendar, Input, InputError, Offsets, Upgrade
from lang.ir.agents import Unit
from lang.loader import Checked
from lang.values import SECOND

StartDate = str | date | None

_WEEK = 7 * 86_400  # no zone changes its offset and changes it back within so short a time
_TOLERANCE = SECOND  # between the run's date and the machine's
_TOLERANCE_AT_FIRST = SECOND // 100


@lru_cache(maxsize=64)
def offsets_of(name: str) -> Offsets | None:
    """None if this machine does not know the zone."""
    from zoneinfo import ZoneInfo

    try:
        zone = ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None

    def offset(instant: int) -> int:
        ahead = datetime.fromtimestamp(instant, zone).utcoffset()
        return int(ahead.total_seconds()) if ahead else 0

    first, end = (
        int(datetime(y, 1, 1, tzinfo=UTC).timestamp()) for y in (FIRST_YEAR, LAST_YEAR + 1)
    )
    found = [(first, offset(first))]
    for week in range(first, end, _WEEK):
        if offset(week + _WEEK) != found[-1][1]:
            seconds = range(week, week + _WEEK + 1)
            change = seconds[bisect_left(seconds, True, key=lambda s: offset(s) != found[-1][1])]
            found.append((change, offset(change)))
    return tuple(found)


def _offsets(zones: list[str]) -> dict[str, Offsets]:
    offsets = {zone: found for zone in zones if (found := offsets_of(zone))}
    if unknown := [zone for zone in zones if zone not in offsets]:
        raise InputError(f"this machine does not know the zone {unknown[0]}: `pip install tzdata`")
    return offsets


def with_calendar(given: Upgrade, program: Checked) -> Upgrade:
    if not (zones := [zone for name in program.runnable for zone in program.unit(name).zones]):
        return given
    return replace(given, date=format_date(time.time_ns() // 1000), offsets=_offsets(zones))


def first_calendar(unit: Unit, start: StartDate) -> Input | None:
    """The input that dates a new run, if its program has a calendar."""
    if start is None and not unit.zones:
        return None
    offsets = _offsets(unit.zones)
    if start is None:
        return Calendar(0, format_date(time.time_ns() // 1000), "clock", offsets)
    if start == "":
        raise InputError("the start is empty: give a date, such as 2026-03-29T06:00")
    text = start.isoformat() if isinstance(start, date) else start
    return validator_of(unit).conform(Calendar(0, text, "given", offsets))


def correction(run: Run, clock: RunClock, at: int) -> Calendar | None:
    """An input for that time, if the zone data or the real date is not what the run believes.

    So a run follows new zone rules, a wall clock that is set, and a machine that has slept.
    """
    dating = run.dating
    if run.ending is not None:
        return None
    known = dating.offsets if dating else {}
    news = {z: found for z in run.zones if (found := offsets_of(z)) and found != known.get(z)}
    at = at if run.started else run.now
    if dating is None or (clock.real and dating.source == "clock"):
        origin = time.time_ns() // 1000 - clock.present()
        tolerance = _TOLERANCE if run.started else _TOLERANCE_AT_FIRST
        if dating is None or abs(origin - dating.origin) > tolerance:
            return Calendar(at, format_date(origin + at), "clock", news)
    return Calendar(at, offsets=news) if news else None
