"""The time column: from a cell to the run's clock, which never goes backwards."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice

from bdi.events.csv.dates import ORDERS, SERIAL_EPOCH, SERIALS, Dates, is_date, time_of_day
from bdi.events.csv.layout import TimeColumn
from bdi.events.csv.numbers import Numbers
from bdi.events.csv.options import LogOptions
from bdi.events.csv.text import LogError, plain_form, quoted
from bdi.events.csv.units import SECONDS_IN
from lang.values import MAX_SECONDS, SECOND

Stamps = Callable[[], Iterator[tuple[int, str]]]

_DURATION = re.compile(r"([-+]?[\d.,]+) ?([^\W\d]+)")
CLOCK = re.compile(
    r"(?P<hour>\d{1,6}):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:[.,](?P<fraction>\d+))?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)?",
    re.IGNORECASE,
)
_FORMATS = (*ORDERS, "seconds", "serial", "unix")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_UNIX = (1e9, 4e9)  # the years 2001 to 2096
_UNIX_UNITS = (1, 1e-3, 1e-6, 1e-9)


class Clock:
    """The first row decides how the column is read; every later row must be of its kind."""

    def __init__(
        self, column: TimeColumn, options: LogOptions, numbers: Numbers, stamps: Stamps, start: int
    ) -> None:
        form = options.date_format
        self._form = form if form is None or "%" in form else form.lower()
        if self._form and "%" not in self._form and self._form not in _FORMATS:
            choices = f"{', '.join(_FORMATS)} or a pattern such as %d%b%Y"
            raise LogError(f"--date-format takes {choices}, and not {quoted(self._form)}")
        self._column, self._numbers, self._stamps, self._start = column, numbers, stamps, start
        self._zone = _zone_named(options.timezone) if options.timezone else None
        self.dates = Dates(self._form, self._zone is not None, stamps)
        self._read: Callable[[str], int] | None = None
        self._scale = column.unit or 1.0
        self._aware: bool | None = None
        self._shift = 0
        self._last: tuple[int, int, str] | None = None

    def at(self, stamp: str, line: int) -> int:
        """Microseconds on the run's clock."""
        if self._last and stamp == self._last[2]:
            return self._last[0] + self._shift
        try:
            moment = self._read(plain_form(stamp)) if self._read else self._begin(plain_form(stamp))
        except (ValueError, OverflowError, re.error):
            like = f" like {quoted(self._last[2])} on line {self._last[1]}" if self._last else ""
            advice = "" if like else ": use seconds or a date, or describe it with --date-format"
            raise LogError(f"{quoted(stamp)} is not a time{like}{advice}") from None
        if self._last and moment < self._last[0]:
            raise LogError(self._backwards(stamp, moment, self._last))
        if not 0 <= moment + self._shift <= MAX_SECONDS * SECOND:
            raise LogError(f"the time {quoted(stamp)} is outside the clock, which starts at 0")
        self._last = moment, line, stamp
        return moment + self._shift

    def _backwards(self, stamp: str, moment: int, last: tuple[int, int, str]) -> str:
        advice = "Rows must be in order of time, oldest first"
        if self._read == self._time_of_day:
            advice += "; a log that passes midnight needs a date"
        elif self._aware is False and not self._zone and last[0] - moment <= 3600 * SECOND:
            advice += "; if daylight saving time ended here, name the --timezone"
        previous = f"{quoted(last[2])} on line {last[1]}"
        return f"the clock goes backwards: {quoted(stamp)} is before {previous}. {advice}"

    def _begin(self, stamp: str) -> int:
        read = self._kind_of(stamp)
        moment = read(stamp)
        self._read = read
        self._shift = 0 if read == self._elapsed and self._form != "unix" else self._start - moment
        return moment

    def _kind_of(self, stamp: str) -> Callable[[str], int]:
        if self._column.date is not None:
            return self._date
        if self._form == "seconds":
            return self._elapsed
        if self._form == "serial":
            return self._serial
        if self._form and "%" in self._form:
            return self._date
        if CLOCK.fullmatch(stamp):
            return self._time_of_day
        if is_date(stamp) and not (self._column.unit and stamp.isdecimal()):
            return self._date
        number = self._numbers.read(stamp, self._column.index)
        if number is None:
            return self._elapsed
        for unit in _UNIX_UNITS:
            if _UNIX[0] <= float(number) * unit < _UNIX[1] and self._column.unit in (None, unit):
                self._form, self._scale = "unix", unit
                return self._elapsed
        if self._form or self._column.unit or int(float(number)) not in SERIALS:
            return self._elapsed
        if self._column.dated:
            return self._serial
        if any(re.search(r"[.,]\d*[1-9]", text) for _, text in islice(self._stamps(), 100)):
            raise LogError(
                f"the time {quoted(stamp)} could be seconds or a spreadsheet's count of days: "
                "say which with --date-format seconds or --date-format serial"
            )
        return self._elapsed

    def _number(self, stamp: str) -> float:
        return float(self._numbers.read(stamp, self._column.index) or "")

    def _elapsed(self, stamp: str) -> int:
        if stamp[-1].isalpha() and (match := _DURATION.fullmatch(stamp)):
            if match[2].casefold() not in SECONDS_IN:
                raise ValueError
            return round(self._number(match[1]) * SECONDS_IN[match[2].casefold()] * SECOND)
        return round(self._number(stamp) * self._scale * SECOND)

    def _time_of_day(self, stamp: str) -> int:
        clock = CLOCK.fullmatch(stamp)
        if clock is None:
            raise ValueError
        if clock["fraction"] and not clock["second"]:  # minutes and seconds, as in 59:30.5
            seconds = int(clock["hour"]) * 60 + float(f"{clock['minute']}.{clock['fraction']}")
            return round(seconds * SECOND)
        return time_of_day(clock) // _MICROSECOND

    def _serial(self, stamp: str) -> int:
        # Ten decimals of a day are good to the millisecond, and the rest is rounding.
        milliseconds = round(self._number(stamp) * 86_400_000)
        return self._instant(SERIAL_EPOCH + timedelta(milliseconds=milliseconds))

    def _date(self, stamp: str) -> int:
        return self._instant(self.dates.read(stamp))

    def _instant(self, moment: datetime) -> int:
        aware = moment.tzinfo is not None
        if self._aware not in (None, aware) and not self._zone:
            raise LogError("some times have a zone and others none: name theirs with --timezone")
        self._aware = aware
        if aware:
            return (moment - _EPOCH) // _MICROSECOND
        moment = moment.replace(tzinfo=self._zone or UTC)
        instant = (moment - _EPOCH) // _MICROSECOND
        if self._last and instant < self._last[0]:  # the second time round a repeated hour
            return (moment.replace(fold=1) - _EPOCH) // _MICROSECOND
        return instant


def _zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        advice = "use a name such as Europe/Berlin (on Windows, `pip install tzdata` first)"
        raise LogError(f"--timezone {quoted(name)} is not known: {advice}") from None
