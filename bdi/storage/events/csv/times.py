"""The time column. Its first row decides, once, how every stamp becomes microseconds."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice
from zoneinfo import ZoneInfo

from bdi.storage.events.csv.dates import (
    SERIAL_EPOCH,
    SERIALS,
    DateReader,
    Stamps,
    is_clock,
    is_date,
)
from bdi.storage.events.csv.options import LogOptions
from bdi.storage.events.csv.text import LogError, plain_form, quoted, words_of
from bdi.storage.events.csv.units import DATE_WORDS, SECONDS_IN, unit_in
from lang.values import SECOND

_FORMATS = "dmy", "mdy", "ymd", "seconds", "serial", "unix"
_DURATION = re.compile(r"([-+]?[\d.,]*) ?([^\W\d]+)")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
# How loggers pack a date or a time of day into a number.
_DAYS = "%Y%m%d", "%y%m%d", "%d%m%Y", "%m%d%Y", "%d%m%y", "%m%d%y", "%Y%j", ""
_PACKED = [day + clock for day in _DAYS for clock in ("", "%H", "%H%M", "%H%M%S")]


def _either(stamp: str, meanings: str, forms: list[str]) -> LogError:
    flags = " or ".join(f"--date-format {form}" for form in forms)
    return LogError(f"the time {quoted(stamp)} could be {meanings}: say which with {flags}")


class TimeReader:
    """`labels` has the column's name and what rows of units say under it."""

    def __init__(
        self, name: str, options: LogOptions, number: Callable[[str], float | None], stamps: Stamps
    ) -> None:
        form = options.date_format or ""
        self._form = form if "%" in form else form.lower()
        if "%" not in form and form.lower() not in ("", *_FORMATS):
            raise LogError(f"--date-format takes {', '.join(_FORMATS)} or a pattern such as %d%b%Y")
        try:
            self._zone = ZoneInfo(options.timezone) if options.timezone else None
        except (KeyError, ValueError, OSError):
            advice = "use a name such as Europe/Berlin (on Windows, `pip install tzdata` first)"
            raise LogError(f"--timezone {options.timezone!r} is not known: {advice}") from None
        self._options, self._number, self._stamps, self._scale = options, number, stamps, 0.0
        with suppress(ValueError):
            self._scale = self._seconds(options.time_unit or "")
        if options.time_unit and self._scale <= 0:
            raise LogError("--time-unit takes a length of time, such as s, min, h or 10ms")
        self.labels = [name]
        self.dates = DateReader(options, stamps)
        self.as_written = False  # a count from zero, and not from the first row
        self.aware: bool | None = None
        self._last = 0
        self.read: Callable[[str], int] = self._first

    @property
    def is_dated(self) -> bool:
        """Whether the times read are Unix times, given that there is a zone."""
        return self.dates.dated and not self.as_written and self.read != self._minutes

    def _first(self, stamp: str) -> int:
        """Raises ValueError, as `read` does from then on, for a stamp of another kind."""
        self.read = self._kind_of(plain_form(stamp))
        return self.read(stamp)

    def _kind_of(self, stamp: str) -> Callable[[str], int]:
        if "%" in self._form:
            return lambda text: self._instant(datetime.strptime(plain_form(text), self._form))
        if self._form == "serial":
            return self._serial
        if is_clock(stamp) and self._form != "seconds":
            minutes = re.search(r"(?<![:\w])m+(in)?:s|[(\[]min[)\]]", " ".join(self.labels).lower())
            if re.fullmatch(r"\d+:\d\d[.,]\d+" + (r"|\d+:\d\d" if minutes else ""), stamp):
                return self._minutes
            self.dates.dated = False
            return self._date
        units = {unit_in(label, i == 0) for i, label in enumerate(self.labels)} - {None}
        unit = self._scale or max(filter(None, units), default=0.0)
        told = self._scale or self._form in ("seconds", "unix")
        if (number := self._number(stamp)) is None and not _DURATION.fullmatch(stamp):
            return self._date
        if number is not None and not told and not 0 < unit < 3600 and self._is_packed(stamp):
            return self._date
        size = number or 0
        unix = [u for u in (1, 1e-3, 1e-6, 1e-9) if 1e9 <= size * u < 4e9 and unit in (0, u)]
        if not told and not unit and int(size) in SERIALS:
            if DATE_WORDS.intersection(words_of(self.labels[0])):
                return self._serial
            if any(re.search(r"[.,]\d*[1-9]", text) for _, text in islice(self._stamps(), 100)):
                raise _either(stamp, "seconds or a spreadsheet's days", ["seconds", "serial"])
        unclear = len(units - {0}) > 1 or (units == {0} and not unix and self._form != "seconds")
        if number is not None and unclear and not self._scale:
            labels = " over ".join(map(quoted, self.labels))
            raise LogError(f"the unit of {labels} is unclear: name it, as in --time-unit min")
        self.as_written = self._form != "unix" and (self._form == "seconds" or not unix)
        self._scale = unit or (1.0 if self.as_written or not unix else unix[0])
        return self._count

    def _is_packed(self, stamp: str) -> bool:
        """Whether digits are a date such as 20240314. Refuses any that could be another."""
        if not re.match(r"\d{6}|0\d{3}", stamp):
            return False
        found = (match[0] for _, text in self._stamps() if (match := re.match(r"\d{1,14}", text)))
        texts = [text for text, _ in islice(groupby(found), 200)]
        gaps: dict[str, list[float]] = {}
        for pattern in _PACKED:
            with suppress(ValueError):
                times = [datetime.strptime(text, pattern) for text in texts]
                if texts == [f"{time:{pattern}}" for time in times if 1900 <= time.year < 2070]:
                    gaps[pattern] = [(time - times[0]).total_seconds() for time in times]
        dated, counts = is_date(stamp), [int(text) - int(texts[0]) for text in texts]
        usual = next(iter(gaps.values()), []) if dated else counts
        if any(other != usual for other in gaps.values()):
            fraction = re.sub(r"\d+", "%f", stamp[len(texts[0]) :])
            flags = [pattern + fraction for pattern in gaps][:3]
            flags.append("unix" if len(stamp) > 9 else "seconds")
            raise _either(stamp, "a count, or a date or time run together", flags)
        return dated

    def _float(self, text: str) -> float:
        if (number := self._number(text)) is None:
            raise ValueError
        return number

    def _seconds(self, text: str) -> float:
        """The length of `10 ms` or `min`."""
        match = _DURATION.fullmatch(plain_form(text))
        if not match or not SECONDS_IN.get(match[2].casefold()):
            raise ValueError
        return self._float(match[1] or "1") * SECONDS_IN[match[2].casefold()]

    def _count(self, stamp: str) -> int:
        if (number := self._number(stamp)) is None:
            return round(self._seconds("" if stamp.isalpha() else stamp) * SECOND)
        return round(number * self._scale * SECOND)

    def _minutes(self, stamp: str) -> int:
        *hours, minutes, seconds = stamp.replace(",", ".").split(":")
        return round((int(*hours) * 3600 + int(minutes) * 60 + float(seconds)) * SECOND)

    def _serial(self, stamp: str) -> int:
        # Ten decimals of a day are good to the millisecond, and the rest is rounding.
        days = sum(map(self._float, stamp.split()))
        return self._instant(SERIAL_EPOCH + timedelta(milliseconds=round(days * 86_400_000)))

    def _date(self, stamp: str) -> int:
        return self._instant(self.dates.read(stamp))

    def _instant(self, moment: datetime) -> int:
        aware = moment.tzinfo is not None
        if self.aware is (not aware) and not self._zone:
            raise LogError("some times have a zone and others none: name theirs with --timezone")
        self.aware = aware
        if not aware and not self._zone:
            return (moment - _NAIVE_EPOCH) // _MICROSECOND
        moment = moment if aware else moment.replace(tzinfo=self._zone)
        instant = (moment - _EPOCH) // _MICROSECOND
        if instant < self._last:  # the second time round a repeated hour
            first, instant = instant, (moment.replace(fold=1) - _EPOCH) // _MICROSECOND
            if first < instant < self._last and self._options.sort:
                raise LogError("this hour comes twice, and rows out of order do not show which")
        self._last = instant
        return instant
