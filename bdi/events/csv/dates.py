"""Calendar dates and times of day, in the spellings that exports use."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache

from bdi.events.csv.text import LogError, quoted

ORDERS = ("dmy", "mdy", "ymd")
# Spreadsheets count days from here, and these counts are the years 1990 to 2060.
SERIAL_EPOCH = datetime(1899, 12, 30)
SERIALS = range(32_874, 58_440)

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?", re.ASCII)
_COMPACT = re.compile(
    r"((?:19|20)\d\d)(0\d|1[0-2])([0-3]\d)(?:[T _-]?([0-2]\d)([0-5]\d)([0-5]\d)?(Z)?)?"
)
_TIME = re.compile(
    r"(?<!\d)(?P<hour>\d{1,2})(?::|(?<=[ T]\d\d)\.(?=\d\d\.\d\d(?!\d)))(?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\b\.?)?"
    r" ?(?P<zone>[A-Z]{1,5}\b)? ?(?P<offset>[-+]\d{1,2}(?::?\d\d)?)?",
    re.IGNORECASE,
)
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$")
_PART = re.compile(r"\d+|[^\W\d_]+")
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|t|at|of|de|[年月日년월일]")
# CST, IST and BST each name several zones, so they are left to --timezone.
_ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2},
    **{"EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}


def _month(word: str) -> int | None:
    for number, names in enumerate(_MONTH_NAMES, 1):
        if len(word) >= 3 and any(name.startswith(word) for name in names.split()):
            return number
    return None


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None


@lru_cache(maxsize=64)
def readings_of(text: str) -> dict[str, date]:
    """The days that the text could mean, by the order of its parts; `any` if that is plain."""
    parts = [part for part in _PART.findall(text.casefold()) if not _FILLER.fullmatch(part)]
    if len(parts) == 1 and (compact := _COMPACT.fullmatch(parts[0])) and not compact[4]:
        parts = list(compact.groups()[:3])
    digits = [part for part in parts if part.isdecimal()]
    if len(parts) != 3 or len(digits) < 2:
        return {}
    days: dict[str, date | None]
    if len(digits) == 2:
        month = _month(next(part for part in parts if not part.isdecimal()))
        day, year = reversed(digits) if len(digits[0]) == 4 else digits
        days = {"any": _day(year, str(month), day) if month else None}
    elif len(digits[0]) == 4:
        days = {"any": _day(*digits)}
    else:
        a, b, c = digits
        days = {"dmy": _day(c, b, a), "mdy": _day(c, a, b), "ymd": _day(a, b, c)}
    return {order: day for order, day in days.items() if day is not None}


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    clock = _TIME.search(text)
    return (f"{text[: clock.start()]} {text[clock.end() :]}", clock) if clock else (text, None)


def is_date(text: str) -> bool:
    return bool(readings_of(_split(text)[0]) or _COMPACT.fullmatch(text))


def is_serial_day(text: str) -> bool:
    return len(text) == 5 and text.isdecimal() and int(text) in SERIALS


def day_alone(text: str) -> str | None:
    """The date, if it has no time of day but the midnight that spreadsheets add to one."""
    day = _MIDNIGHT.sub("", text)
    return None if ":" in day else day


def _zone(clock: re.Match[str], fallback: bool) -> tzinfo | None:
    name, offset = clock["zone"], clock["offset"]
    if offset:
        digits = offset[1:].replace(":", "")
        hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
        shift = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-shift if offset[0] == "-" else shift)
    if name and name.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    if name and name.lower() not in ("uhr", "h") and not fallback:
        advice = "name it with --timezone, such as --timezone America/Chicago"
        raise LogError(f"the time zone {quoted(name)} is unknown or has several meanings: {advice}")
    return None


def time_of_day(clock: re.Match[str]) -> timedelta:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if minute > 59 or second > 60 or (clock["half"] and hour > 12):
        raise ValueError
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "p" else 0)
    seconds = second + float(f"0.{clock['fraction'] or 0}")
    return timedelta(hours=hour, minutes=minute, seconds=seconds)


class Dates:
    """Reads the dates of one file, whose order of day and month is the same throughout."""

    def __init__(
        self, form: str | None, zoned: bool, stamps: Callable[[], Iterator[tuple[int, str]]]
    ) -> None:
        self._pattern = form if form and "%" in form else None
        self._given = form if form in ORDERS else None
        self._zoned = zoned
        self._stamps = stamps
        self.harmless: tuple[int, str] | None = None

    def read(self, text: str) -> datetime:
        """Raises ValueError if the text is not a date."""
        if self._pattern:
            return datetime.strptime(text, self._pattern)
        if _ISO.fullmatch(text) and text[11:13] != "24":
            return datetime.fromisoformat(text)
        if compact := _COMPACT.fullmatch(text):
            year, month, day, hour, minute, second = map(int, compact.groups("0")[:6])
            zone = UTC if compact[7] else None
            return datetime(year, month, day, hour, minute, second, tzinfo=zone)
        rest, clock = _split(text)
        midnight = datetime.combine(self._day(rest), datetime.min.time())
        if clock is None:
            return midnight
        if (elapsed := time_of_day(clock)) > timedelta(days=1):
            raise ValueError
        return (midnight + elapsed).replace(tzinfo=_zone(clock, self._zoned))

    def _day(self, text: str) -> date:
        if is_serial_day(text.strip()):
            return SERIAL_EPOCH.date() + timedelta(days=int(text))
        days = readings_of(text)
        if not days:
            raise ValueError
        if "any" in days:
            return days["any"]
        order = self._given or self._order
        if order not in days:
            raise LogError(f"{quoted(text.strip())} is not a date in this file's order, {order}")
        return days[order]

    @cached_property
    def _order(self) -> str:
        """The order that the rows leave, reading on until a date such as 13/01 settles it."""
        possible: set[str] = set()
        first: dict[str, date] = {}
        origin, differs = (0, ""), False
        for line, stamp in self._stamps():
            text = _split(stamp)[0].strip()
            days = readings_of(text)
            if not days or "any" in days:
                continue
            if not first:
                first, origin, possible = days, (line, text), set(days)
                if "." in text and "dmy" in days:
                    possible.discard("mdy")  # nobody writes the month first with points
            if not possible & days.keys():
                break
            possible &= days.keys()
            gaps = {order: abs(days[order] - first[order]) for order in possible}
            if "ymd" in gaps and len(gaps) > 1 and any(gaps.values()):
                _drop_leaps(possible, gaps)
            if len(possible) == 1:
                break
            differs = differs or len({gaps[order] for order in possible}) > 1
        if len(possible) > 1 and differs:
            flags = " or ".join(f"--date-format {order}" for order in sorted(possible))
            meanings = " or ".join(f"{first[order]:%d %B %Y}" for order in sorted(possible))
            message = f"the date {quoted(origin[1])} is ambiguous: it could be {meanings}"
            raise LogError(f"{message}. Say which with {flags}", origin[0])
        if {"dmy", "mdy"} <= possible and first["dmy"] != first["mdy"]:
            self.harmless = origin
        return min(possible)


def _drop_leaps(possible: set[str], gaps: dict[str, timedelta]) -> None:
    """Tell 24/03/14 from 14/03/24: read the wrong way, the next day comes a year later."""
    leaps = {order for order, gap in gaps.items() if gap.days >= 365}
    if leaps != possible:
        possible -= leaps
