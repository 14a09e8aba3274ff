"""Local time from a table of offsets, with no zone data. Instants are whole Unix seconds."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from math import inf

from bdi.protocol.inputs import InputError, Offsets
from lang.ir.signals import CLOCK
from lang.values import SECOND, Row

FIRST_YEAR, LAST_YEAR = 1970, 2099  # of a table of offsets
MINUTE, HOUR, DAY = 60, 3600, 86_400
ANY = object()  # in a pattern: every change of this column matters. None: no change does

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAYS_IN_400_YEARS = 146_097
_MOST_TRIES = 3_000  # enough for the 29th of February; after so many, a run is woken to look again


def parse_date(text: object) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip() if isinstance(text, str) else "")
    except ValueError:
        form = "2026-03-29, 2026-03-29T06:00 or 2026-03-29T06:00+02:00"
        raise InputError(f"{text!r:.60} is not a date: write it as {form}") from None
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise InputError(f"a date must be in the years {FIRST_YEAR} to {LAST_YEAR}, not {text}")
    return moment


def format_date(micros: int) -> str:
    return (_EPOCH + timedelta(microseconds=micros)).isoformat()


def unix_micros(moment: datetime, offsets: Offsets) -> int:
    """A time with no offset is local. Of an hour that comes twice, it means the first."""
    micros = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    if moment.tzinfo is not None:
        return micros
    local = micros // SECOND
    near = [_offset(offsets, local - DAY)[0], _offset(offsets, local + DAY)[0]]
    fitting = (offset for offset in near if _offset(offsets, local - offset)[0] == offset)
    return micros - next(fitting, near[0]) * SECOND


def _offset(offsets: Offsets, instant: int) -> tuple[int, float]:
    """With the instant at which the next one begins."""
    after = max(bisect_right(offsets, (instant, inf)), 1)
    return offsets[after - 1][1], offsets[after][0] if after < len(offsets) else inf


def fact_at(relation: str, offsets: Offsets, instant: int) -> Row:
    """The row of `clock` or `date`."""
    days, seconds = divmod(instant + _offset(offsets, instant)[0], DAY)
    if relation == CLOCK:
        return (days + 3) % 7 + 1, seconds // HOUR, seconds % HOUR // MINUTE
    eras, days = divmod(days, _DAYS_IN_400_YEARS)  # the clock goes further than Python's dates
    day = date.fromordinal(_EPOCH.toordinal() + days)
    return day.year + 400 * eras, day.month, day.day


def next_change(relation: str, pattern: Row, offsets: Offsets, instant: int) -> int | None:
    """When an atom with this pattern next starts or stops holding, or binds other values."""
    if all(wanted is None for wanted in pattern):
        return None
    units = (DAY, HOUR, MINUTE) if relation == CLOCK else (DAY, DAY, DAY)

    def looks() -> Iterator[tuple[int, Row | None]]:
        at = instant
        for _ in range(_MOST_TRIES):
            columns = list(zip(pattern, fact_at(relation, offsets, at), units, strict=True))
            unmet = [unit for wanted, value, unit in columns if wanted not in (None, ANY, value)]
            yield at, None if unmet else tuple(v for wanted, v, _ in columns if wanted is ANY)
            unit = max(unmet) if unmet else min(u for wanted, _, u in columns if wanted is not None)
            offset, until = _offset(offsets, at)
            at = int(min(at + unit - (at + offset) % unit, until))

    later = looks()
    at, seen = next(later)
    for at, then in later:
        if then != seen:
            return at
    return at
