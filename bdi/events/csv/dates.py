"""Calendar dates and times of day, in the spellings that exports use.

A stamp is cut at its time of day. What stands around that (the day, AM or PM, the zone) seldom
changes from row to row, so it is read once and remembered.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import cached_property, lru_cache

from bdi.events.csv.options import LogOptions
from bdi.events.csv.text import LogError, folded, plain_form, quoted

SERIAL_EPOCH = datetime(1899, 12, 30)  # where spreadsheets count days from
SERIALS = range(32_874, 58_440)  # the years 1990 to 2060
ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y", "ymd": "%Y %m %d"}
_ORDER_NAMES = {"dmy": "day", "mdy": "month", "ymd": "year"}
COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(?:[T _-]?([0-2]\d[0-5]\d(?:\d\d)?Z?))?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ](?!24)\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?", re.A)
_CLOCK = re.compile(
    r"(?<!\d)(^\d{3,6}|\d\d?)(?::|(?<=[ T]\d\d)\.(?=\d\d\.\d\d(?!\d)))(\d\d)"
    r"(?:[:.](\d\d)(?:[.,:](\d+))?)?"
)
_AFTER_CLOCK = re.compile(
    r" ?(?P<word>[^\W\d_]\.? ?[mMμ]\b\.?|[^\W\d_]+\.?)? ?(?P<zone>[A-Z]{1,5}\b)? ?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d))?(?P<rest>.*)",
    re.DOTALL,
)
_HALVES = "am,pm a,p vorm,nachm 上午,下午 午前,午後 오전,오후 πμ,μμ ص,م dop,odp fm,em"
_MONTHS = (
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
_NAMED = re.compile(r"[^\W\d]{3}")
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|t|at|of|de|[年月日년월일]")
# CST, IST and BST each name several zones, so they are left to --timezone.
_ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2},
    **{"EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}


@lru_cache(maxsize=64)
def _days_meant(text: str) -> dict[str, datetime]:
    """The day that the text means in each order of its parts that makes it one."""
    text = re.sub(r"^\s*((?:19|20)\d\d)(\d\d)(\d\d)\b", r"\1 \2 \3", text.casefold())
    parts = [part for part in re.findall(r"\d+|[^\W\d_]+", text) if not _FILLER.fullmatch(part)]
    digits = [part for part in parts if part.isdecimal()]
    if len(parts) == 4 and parts[:3] == digits:  # a word for AM or PM follows
        parts = digits
    if len(digits) == 2 and len(parts) == 3:
        word = next(part for part in parts if not part.isdecimal())
        months = [n for n, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]
        parts = [digits[0], str(months[0]), digits[1]] if len(word) > 2 and len(months) == 1 else []
    days = {}
    for order, pattern in ORDERS.items():
        for spelling in () if order == "mdy" and len(digits) == 2 else (pattern, pattern.lower()):
            with suppress(ValueError):
                days[order] = datetime.strptime(" ".join(parts), spelling)
    return days


def _day_text(stamp: str) -> str:
    clock = _CLOCK.search(stamp)
    after = clock and _AFTER_CLOCK.match(stamp, clock.end())
    return f"{stamp[: clock.start()]} {after['rest']}".strip() if clock and after else stamp


def is_date(text: str) -> bool:
    return len(text) < 99 and bool(_days_meant(_day_text(text)) or COMPACT.fullmatch(text))


def is_clock(text: str) -> bool:
    return bool(re.fullmatch(r"\D{0,8}\d+:\d\d[\d:.,]*(\D{0,8}|[-+]\d\d:?\d\d)", text))


def day_alone(text: str) -> str:
    """The date without the midnight that spreadsheets add to one."""
    return re.sub(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$", "", text) if ":" in text else text


class DateReader:
    """Reads the stamps of one file, whose order of day and month is the same throughout."""

    def __init__(self, options: LogOptions, stamps: Callable[[], Iterator[tuple[int, str]]]):
        if options.am_pm and len({*map(folded, options.am_pm.split(",")), ""}) != 3:
            raise LogError("--am-pm takes two words, as in --am-pm 'vorm.,nachm.'")
        pairs = [pair.split(",") for pair in [*_HALVES.split(), options.am_pm or "am,pm"]]
        self._halves = {folded(word): 12 * i for pair in pairs for i, word in enumerate(pair)}
        self._options, self._stamps = options, stamps
        self._around = lru_cache(64)(self._read_around)
        self.dated = True
        self.doubt: tuple[int, str] | None = None

    def read(self, text: str) -> datetime:
        """Raises ValueError if the text is not a date, or unless `dated` a time of day."""
        if _ISO.fullmatch(text) and self.dated:
            return datetime.fromisoformat(text)
        if not (clock := _CLOCK.search(text)):
            if (compact := COMPACT.fullmatch(text)) and self.dated:
                return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
            return self._day(text)
        midnight, half = self._around(text[: clock.start()], text[clock.end() :])
        hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
        seconds = (hour if half is None else hour % 12 + half) * 3600 + minute * 60 + second
        if minute > 59 or second > 60 or (half is not None and hour > 12):
            raise ValueError
        if seconds > 86_400 and self.dated:
            raise ValueError
        return midnight + timedelta(0, seconds + float(f"0.{clock[4] or 0}"))

    def _read_around(self, before: str, after: str) -> tuple[datetime, int | None]:
        """Midnight on the day and in the zone, and the hours to add on a 12-hour clock."""
        parts = _AFTER_CLOCK.match(after)
        assert parts
        words, half, hours = [parts["word"], parts["zone"]], None, None
        lead = re.search(r"[^\W\d_日일]+\.? ?$", before)
        if lead and len(re.findall(r"\d+", before)) != 2 and not _FILLER.fullmatch(folded(lead[0])):
            before, words = before[: lead.start()], [lead[0].strip(), *words]
        for word in filter(None, words):
            if folded(word) in self._halves:
                half = self._halves[folded(word)]
            elif word.upper() in _ZONE_HOURS:
                hours = float(_ZONE_HOURS[word.upper()])
            elif re.fullmatch(r"[A-Z]{2,4}T|MS[KD]", word):
                if not (self._options.timezone or parts["sign"]):
                    advice = "name it with --timezone, such as --timezone America/Chicago"
                    raise LogError(f"the time zone {quoted(word)} is unclear: {advice}")
            elif folded(word) not in ("uhr", "h"):
                advice = "if it means AM or PM, name both with --am-pm; or else use --date-format"
                raise LogError(f"{quoted(word)} beside the time of day is not known: {advice}")
        if parts["sign"]:
            hours = int(parts["hours"]) + int(parts["minutes"] or 0) / 60
            hours *= -1 if parts["sign"] == "-" else 1
        zone = None if hours is None else timezone(timedelta(hours=hours))
        return self._day(f"{before} {parts['rest']}".strip()).replace(tzinfo=zone), half

    def _day(self, text: str) -> datetime:
        if not self.dated and not text:
            return SERIAL_EPOCH
        if self.dated and text.isdecimal() and int(text) in SERIALS:
            return SERIAL_EPOCH + timedelta(days=int(text))
        if not self.dated or not (days := _days_meant(text)):
            raise ValueError
        if len(days) == 1 and (re.match(r"\D*\d{4}", text) or _NAMED.search(text)):
            return next(iter(days.values()))  # the year comes first, or the month has a name
        order = "dmy" if self._order == "mdy" and _NAMED.search(text) else ""
        if (day := days.get(self._order) or days.get(order)) is None:
            raise LogError(f"{quoted(text)} is not a date in this file's order, {self._order}")
        return day

    @cached_property
    def _order(self) -> str:
        """The order that the rows leave, reading on until a date such as 13/01 settles it."""
        if (given := (self._options.date_format or "").lower()) in ORDERS:
            return given
        first: dict[str, datetime] = {}
        spans: dict[str, int] = {}
        differs = False
        for number, stamp in self._stamps():
            days = _days_meant(day := _day_text(plain_form(stamp)))
            if not first and not re.match(r"\d{4}", day):
                first, spans, line, text, whole = days, dict.fromkeys(days, 0), number, day, stamp
            if gaps := {
                order: abs(days[order] - first[order]).days for order in spans if order in days
            }:
                spans = {order: max(spans[order], gap) for order, gap in gaps.items()}
                # 24/03/14 or 14/03/24: read the wrong way, the next day comes a year later.
                near = {order: spans[order] for order in gaps if gaps[order] < 365}
                if near and "ymd" in gaps and ("dmy" in near or not _NAMED.search(text)):
                    spans = near
                if len(spans) == 1:
                    break
                differs = differs or len({gaps[order] for order in spans}) > 1
        flags = " or ".join(f"--date-format {order}" for order in spans)
        if len(spans) > 1 and differs:
            # With points or a month's name the day is first by custom, unless that opens a gap.
            custom = re.search(r"[.a-zA-Z]", text) and not re.search("[AP]M", whole.upper())
            if not custom or spans.get("dmy", 1e9) > 2 * min(spans.values()):
                meanings = " or ".join(f"{_ORDER_NAMES[order]} first" for order in spans)
                message = f"the date {quoted(text)} is ambiguous: it could have the {meanings}"
                raise LogError(f"{message}. Say which with {flags}", line)
            self.doubt = line, f"the date {quoted(text)} was read day first; confirm with {flags}"
        elif {"dmy", "mdy"} <= spans.keys() and first["dmy"] != first["mdy"] and "." not in text:
            same = "but the times between rows are the same either way"
            self.doubt = line, f"the date {quoted(text)} is ambiguous (see --date-format), {same}"
        return min(spans, default="dmy")
