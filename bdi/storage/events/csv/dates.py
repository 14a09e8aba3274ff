"""Calendar dates and times of day, in the spellings that exports use.

A stamp is cut at its time of day. What stands around that (the day, AM or PM, the zone) seldom
changes from row to row, so it is read once and remembered.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import cached_property, lru_cache
from itertools import groupby
from operator import itemgetter

from bdi.storage.events.csv.options import LogOptions
from bdi.storage.events.csv.text import LogError, folded, plain_form, quoted, words_of

SERIAL_EPOCH = datetime(1899, 12, 30)  # where spreadsheets count days from
SERIALS = range(32_874, 58_440)  # the years 1990 to 2060
_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y", "ymd": "%Y %m %d"}
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(?:[T _-]?([0-2]\d[0-5]\d(?:\d\d)?Z?))?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ](?!24)\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?", re.A)
_CLOCK = re.compile(
    r"(?<!\d)(^\d{3,6}|\d\d?)(?::|(?<=[ T]\d\d)\.(?=\d\d\.\d\d(?!\d)))(\d\d)"
    r"(?:[:.](\d\d)(?:[.,:](\d+))?)?"
)
_OFFSET = re.compile(r"^([^\d,]*?)([-+])(\d\d?):?(\d\d)?(?!\d)")
_TOKEN = re.compile(r"\d+|[年月日년월일]|[^\W\d_]\. ?[mMμ]\b|[^\W\d_]+")
_HALVES = "am,pm a,p vorm,nachm 上午,下午 午前,午後 오전,오후 πμ,μμ ص,م dop,odp fm,em"
HALVES = {word: 12 * i for pair in _HALVES.split() for i, word in enumerate(pair.split(","))}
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
_FILLER = re.compile(r"(?i)(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|t|at|of|[年月日년월일]")
# CST, IST and BST each name several zones, so they are left to --timezone.
_ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2},
    **{"EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}
Stamps = Callable[[], Iterator[tuple[int, str]]]  # reads the column from the top, with its lines


def _month(word: str) -> int:
    months = [n for n, names in enumerate(_MONTHS, 1) if f" {word.casefold()}" in f" {names}"]
    return months[0] if len(word) > 2 and len(months) == 1 else 0


@lru_cache(maxsize=64)
def _meanings(before: str, after: str) -> tuple[dict[str, datetime], list[str]]:
    """The day in each order of its parts that makes it one, and the words that are left over."""
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)(?!\d)", r"\1 \2 \3", before).replace(" de ", " ")
    text += " " + _OFFSET.sub(r"\1", after)
    tokens = [token for token in _TOKEN.findall(text) if not _FILLER.fullmatch(token)]
    parts = [token for token in tokens if token.isdecimal()]
    named = next(filter(_month, tokens), "") if len(parts) == 2 else ""
    parts[1:1] = [str(_month(named))] if named else []
    days = {}
    for order, pattern in _ORDERS.items():
        for spelling in () if named and order == "mdy" else (pattern, pattern.lower()):
            with suppress(ValueError):
                days[order] = datetime.strptime(" ".join(parts), spelling)
    words = [token for token in tokens if token not in (*parts, named)]
    return ({} if tokens[:1] == words[:1] else days), words


def _cut(stamp: str) -> tuple[str, str]:
    clock = _CLOCK.search(stamp)
    return (stamp[: clock.start()], stamp[clock.end() :]) if clock else (stamp, "")


def is_date(text: str) -> bool:
    days, words = _meanings(*_cut(text[:99]))
    return bool((days and (":" in text or not words)) or _COMPACT.fullmatch(text))


def is_clock(text: str) -> bool:
    return bool(re.fullmatch(r"\D{0,8}\d+:\d\d[\d:.,]*(\D{0,8}|[-+]\d\d:?\d\d)", text))


def day_alone(text: str) -> str:
    """The date without the midnight that spreadsheets add to one."""
    return re.sub(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$", "", text) if ":" in text else text


class DateReader:
    """Reads the stamps of one file, whose order of day and month is the same throughout."""

    def __init__(self, options: LogOptions, stamps: Stamps) -> None:
        words = list(map(folded, (options.am_pm or "am,pm").split(",")))
        if len(words) != 2 or len({*words, ""}) != 3:
            raise LogError("--am-pm takes two words, as in --am-pm 'vorm.,nachm.'")
        self._halves = HALVES | {words[0]: 0, words[1]: 12}
        self._options, self._stamps = options, stamps
        self._around = lru_cache(64)(self._read_around)
        self.dated = True
        self.doubt: tuple[int, str] | None = None

    def read(self, text: str) -> datetime:
        """Raises ValueError if the text is not a date, or unless `dated` a time of day."""
        if _ISO.fullmatch(text) and self.dated:
            return datetime.fromisoformat(text)
        if not (clock := _CLOCK.search(text := plain_form(text))):
            if (compact := _COMPACT.fullmatch(text)) and self.dated:
                return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
            if not (self.dated and is_date(text)):
                raise ValueError
            return self._around(text, "")[0]
        midnight, half = self._around(text[: clock.start()], text[clock.end() :])
        hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
        seconds = (hour if half is None else hour % 12 + half) * 3600 + minute * 60 + second
        late = hour > 12 if half is not None else self.dated and seconds > 86_400
        if late or minute > 59 or second > 60:
            raise ValueError
        return midnight + timedelta(0, seconds + float(f"0.{clock[4]}") if clock[4] else seconds)

    def _read_around(self, before: str, after: str) -> tuple[datetime, int | None]:
        """Midnight on the day and in the zone, and the hours to add on a 12-hour clock."""
        day, offset = self._day(before, after), _OFFSET.match(after)
        half = hours = None
        for word in _meanings(before, after)[1]:
            if folded(word) in self._halves:
                half = self._halves[folded(word)]
            elif word.upper() in _ZONE_HOURS:
                hours = float(_ZONE_HOURS[word.upper()])
            elif re.fullmatch(r"[A-Z]{2,4}T|MS[KD]", word):
                if not (self._options.timezone or offset):
                    advice = "name it with --timezone, such as --timezone America/Chicago"
                    raise LogError(f"the time zone {quoted(word)} is unclear: {advice}")
            elif folded(word) not in ("uhr", "h"):
                advice = "if it means AM or PM, name both with --am-pm; or else use --date-format"
                raise LogError(f"{quoted(word)} beside the time of day is not known: {advice}")
        if offset:
            hours = (int(offset[3]) + int(offset[4] or 0) / 60) * int(f"{offset[2]}1")
        return day if hours is None else day.replace(tzinfo=timezone(timedelta(hours=hours))), half

    def _day(self, before: str, after: str) -> datetime:
        if not self.dated and not re.search(r"\d", before + _OFFSET.sub("", after)):
            return SERIAL_EPOCH
        if self.dated and before.strip().isdecimal() and int(before) in SERIALS:
            return SERIAL_EPOCH + timedelta(days=int(before))
        if not self.dated or not (days := _meanings(before, after)[0]):
            raise ValueError
        named = any(map(_month, _TOKEN.findall(before)))
        if len(days) == 1 and (named or re.match(r"\D*\d{4}", before)):
            return next(iter(days.values()))
        if (order := "dmy" if named and self._order == "mdy" else self._order) not in days:
            raise LogError(f"{quoted(before.strip())} is not a date in this file's order, {order}")
        return days[order]

    @cached_property
    def _order(self) -> str:
        """The order that the rows leave, reading on until a date such as 13/01 settles it."""
        if (given := (self._options.date_format or "").lower()) in _ORDERS:
            return given
        cuts = ((line, *_cut(plain_form(stamp))) for line, stamp in self._stamps())
        dated = (cut for cut in cuts if not re.match(r"\d{4}", cut[1]) and _meanings(*cut[1:])[0])
        line, text, after = next(dated, (0, "", ""))
        first = _meanings(text, after)[0]
        spans, differs, named = dict.fromkeys(first, 0), False, any(map(_month, words_of(text)))
        for cut, _ in groupby(dated if len(first) > 1 else (), itemgetter(1, 2)):
            days = _meanings(*cut)[0]
            gaps = {order: abs(days[order] - first[order]).days for order in spans if order in days}
            spans = {order: max(spans[order], gap) for order, gap in gaps.items()} or spans
            # 24/03/14 or 14/03/24: read the wrong way, the next day comes a year later.
            near = {order: spans[order] for order in gaps if gaps[order] < 365}
            spans = near if near and "ymd" in gaps and ("dmy" in near or not named) else spans
            if len(spans) == 1:
                break
            differs = differs or len({gaps.get(order) for order in spans}) > 1
        fault = f"the date {quoted(text.strip())} is ambiguous"
        flags = " or ".join(f"--date-format {order}" for order in spans)
        if len(spans) > 1 and differs:
            # With points or a month's name the day is first by custom, unless that opens a gap.
            if not (named or "." in text) or spans.get("dmy", 1e9) > 2 * min(spans.values()):
                raise LogError(f"{fault}: name the order of its parts with {flags}", line)
            self.doubt = line, f"{fault}, and was read day first; confirm with {flags}"
        elif {"dmy", "mdy"} <= spans.keys() and first["dmy"] != first["mdy"] and "." not in text:
            self.doubt = line, f"{fault} ({flags}), but the times between rows are the same"
        return min(spans, default="dmy")
