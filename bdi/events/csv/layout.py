"""What each column of a log is for: the time, a reading, a quality flag, a tag or nothing."""

from __future__ import annotations

import re

from msgspec import Struct

from bdi.events.csv.cells import spelled_like
from bdi.events.csv.dates import day_alone, is_date, is_serial_day
from bdi.events.csv.options import LogOptions
from bdi.events.csv.targets import Target, Targets
from bdi.events.csv.text import LogError, folded, listed, quoted, words_of
from bdi.events.csv.units import SECONDS_IN

_DATE_WORDS = {"date", "datetime", "datum", "fecha", "data", "日期", "日付", "日時", "дата"}
_TIME_WORDS = {
    *("time", "timestamp", "stamp", "t", "ts", "at", "elapsed", "clock", "when", "epoch", "unix"),
    *("zeit", "zeitstempel", "uhrzeit", "heure", "temps", "horodatage", "hora", "tiempo", "tijd"),
    *("时间", "時間", "時刻", "время"),
}
_TIME_FILLER = {
    "utc",
    "local",
    "gmt",
    "in",
    "and",
    "sim",
    "simulation",
    "event",
    "sample",
    "source",
}
_TAG = re.compile(
    r"(tag|point|variable|signal|sensor|belief|item|channel|parameter|metric|measurement|node)"
    r"(name|id|path)?|name|key|field|id|messstelle"
)
_VALUE = re.compile(r"(tag|float|num|numeric)?(value|val)|reading|pv|v|wert|messwert|valeur|valor")
_QUALITY = {"quality", "qual", "q", "qualität", "qualité", "valid", "statuscode", "qualitycode"}
_STATUS = {"status", "flag"}


class Header(Struct, frozen=True):
    """The names, on the lines from `line` to `end`, and the first row of readings below them."""

    names: list[str]
    separator: str
    line: int
    end: int
    sample: list[str] | None

    def example(self, index: int) -> str:
        return self.sample[index] if self.sample and index < len(self.sample) else ""


class TimeColumn(Struct, frozen=True):
    """`date` is the column that holds the day, where a log keeps it apart from the time."""

    index: int
    date: int | None = None
    unit: float | None = None
    dated: bool = False
    guessed: bool = False


class Flags(Struct, frozen=True):
    index: int
    strict: bool


class Reading(Struct, frozen=True):
    """A column of values. In a long log its target is None, and the row's tag names one."""

    index: int
    target: Target | None
    flags: Flags | None


class Layout(Struct, frozen=True):
    header: Header
    time: TimeColumn
    readings: list[Reading]
    tag: int | None
    unused: list[str]


def _time_rank(name: str) -> int:
    """2 for a name that says only `time`, 1 for one that mentions it, else 0."""
    words = set(words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    timely = words & (_TIME_WORDS | _DATE_WORDS) or folded(name) in _TIME_WORDS
    if words and words <= SECONDS_IN.keys():
        return 1 if len(name) > 1 else 0
    if not timely:
        return 0
    if words <= _TIME_WORDS | _DATE_WORDS | _TIME_FILLER | SECONDS_IN.keys():
        return 2
    return 1 if words & {"time", "timestamp", "date", "datetime", "elapsed"} else 0


def _names_something(name: str, targets: Targets) -> bool:
    try:
        return targets.find(name, {}) is not None
    except LogError:
        return True


def recognised(header: Header, targets: Targets, options: LogOptions) -> int:
    """How many of the names mean something: the evidence that a row is the header."""
    return sum(
        bool(
            _time_rank(name) == 2
            or name.casefold() == (options.time_column or "\n").casefold()
            or _TAG.fullmatch(folded(name))
            or _VALUE.fullmatch(folded(name))
            or _names_something(name, targets)
        )
        for name in header.names
        if name
    )


def lay_out(header: Header, targets: Targets, options: LogOptions) -> Layout:
    if options.layout not in (None, "wide", "long"):
        raise LogError(f"--layout takes wide or long, not {quoted(options.layout or '')}")
    time = _time_column(header, targets, options.time_column)
    free = {i: n for i, n in enumerate(header.names) if n and i not in (time.index, time.date)}
    long = None if options.layout == "wide" else _long_columns(free, targets, options.layout)
    found: dict[int, Target | None] = {long[1]: None} if long else {**_wide_columns(free, targets)}
    keys = {i for target in found.values() if target for i, _ in target.key_cells}
    tag = long[0] if long else None
    rest = {i: name for i, name in free.items() if i not in found and i not in keys and i != tag}
    flags = _flag_columns(rest, {i: free[i] for i in found}, max(free))
    flagged = {flag.index for flag in flags.values()}
    unused = [n for i, n in rest.items() if i not in flagged and targets.mapping_for(n) is None]
    readings = [Reading(i, target, flags.get(i)) for i, target in found.items()]
    return Layout(header, time, readings, tag, [] if long else unused)


def _time_column(header: Header, targets: Targets, option: str | None) -> TimeColumn:
    names = header.names
    if option is not None:
        wanted = option if option in names else spelled_like(option, names)
        if wanted is None:
            raise LogError(f"--time-column {quoted(option)} is not one of {_shown(names)}")
        return _with_date(header, names.index(wanted))
    ranks = [
        (rank == 2 and not taken, is_date(header.example(i)), rank if not taken else rank // 2, -i)
        for i, name in enumerate(names)
        for rank, taken in [(_time_rank(name), _names_something(name, targets))]
    ]
    best = max(ranks)
    if any(best[:3]):
        return _with_date(header, -best[3])
    if header.example(0)[:1].isdigit() and not _names_something(names[0], targets):
        return TimeColumn(0, guessed=True)
    raise LogError(
        f"there is no time column among {_shown(names)}: "
        "head it `time`, or name it with --time-column"
    )


def _with_date(header: Header, index: int) -> TimeColumn:
    """The column at `index`, joined by its other half if one is a day and one a time of day."""
    examples = [header.example(i) for i in range(len(header.names))]
    timely = [i for i, name in enumerate(header.names) if i == index or _time_rank(name)]
    days = [i for i in timely if _is_day(header.names[i], examples[i])]
    clocks = [i for i in timely if ":" in examples[i] and not is_date(examples[i])]
    clocks = [i for i in clocks if "elapsed" not in folded(header.names[i])]
    if days and clocks and index in days + clocks:
        return TimeColumn(*((index, days[0]) if index in clocks else (clocks[0], index)))
    words = words_of(header.names[index])
    unit = next((SECONDS_IN[word] for word in words if word in SECONDS_IN), None)
    return TimeColumn(index, unit=unit, dated=_says_date(header.names[index]))


def _says_date(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(words_of(name))


def _is_day(name: str, example: str) -> bool:
    day = day_alone(example)
    return day is not None and (is_date(day) or (_says_date(name) and is_serial_day(day)))


def _long_columns(
    free: dict[int, str], targets: Targets, layout: str | None
) -> tuple[int, int] | None:
    """The tag and value columns of a log that has one reading a row."""
    tags = [i for i, name in free.items() if _TAG.fullmatch(folded(name))]
    values = [i for i, name in free.items() if _VALUE.fullmatch(folded(name))]
    tags.sort(key=lambda i: (folded(free[i]).endswith("id"), "tag" not in folded(free[i])))
    if tags and values:
        named = layout is None and _names_something(free[values[0]], targets)
        return None if named and "tag" not in folded(free[tags[0]]) else (tags[0], values[0])
    if layout is None:
        return None
    others = [i for i in free if i not in tags[:1] + values[:1]]
    if len(others) + bool(tags) + bool(values) < 2:
        raise LogError("a long log needs a column of tags and a column of values beside the time")
    tag = tags[0] if tags else others.pop(0)
    return tag, values[0] if values else others[0]


def _wide_columns(free: dict[int, str], targets: Targets) -> dict[int, Target]:
    mapped = {targets.mapping_for(name) for name in free.values()}
    for mapping in targets.mapped:
        if mapping not in mapped:
            order = "; the column comes first, as in COLUMN=BELIEF" if targets.has(mapping) else ""
            columns_here = _shown(list(free.values()))
            raise LogError(f"--map: {quoted(mapping)} is not one of {columns_here}{order}")
    by_name = {folded(name): i for i, name in free.items()}
    columns: dict[Target, int] = {}
    for index, name in free.items():
        if _flag_of(name)[0] and targets.mapping_for(name) is None and not targets.has(name):
            continue
        target = targets.find(name, by_name)
        if target in columns:
            raise LogError(
                f"the columns {quoted(free[columns[target]])} and {quoted(name)} both give "
                f"{target}: rename one, or leave it out with --map 'COLUMN='"
            )
        if target is not None:
            columns[target] = index
    if not columns:
        raise LogError(
            f"none of the columns {_shown(list(free.values()))} names a belief or an input. The "
            f"program has {targets.describe()}: rename the columns, or use --map COLUMN=BELIEF"
        )
    return {index: target for target, index in columns.items()}


def _flag_of(name: str) -> tuple[str, str]:
    """For `level quality`: the word `quality`, and the folded name of the column it judges."""
    words = words_of(re.sub(r"(?<=[a-z])(?=Quality|Status)", " ", name))
    if "".join(words) in _QUALITY:
        return "quality", ""
    if words and words[-1] in _QUALITY | _STATUS:
        return words[-1], "".join(words[:-1])
    return (words[0], "".join(words[1:])) if words[:1] in (["quality"], ["status"]) else ("", "")


def _flag_columns(rest: dict[int, str], values: dict[int, str], last: int) -> dict[int, Flags]:
    """The quality column of each column of values that has one."""
    named: dict[int, Flags] = {}
    bare: list[Flags] = []
    owners = {folded(name.partition(" [")[0].partition(" (")[0]): i for i, name in values.items()}
    owners |= {re.sub(r"(value|pv)$", "", folded(name)): i for i, name in values.items()}
    owners |= {folded(name): i for i, name in values.items()}
    for index, name in rest.items():
        word, owner = _flag_of(name)
        if word and owner in ("", "opc", "data", "tag"):
            bare.append(Flags(index, word in _QUALITY and word != "q"))
        elif word and owner in owners:
            named[owners[owner]] = Flags(index, word in _QUALITY)
    bare = [flags for flags in bare if flags.strict] or bare
    if len(bare) == 1 and (bare[0].index == last or bare[0].index - 1 not in values):
        return dict.fromkeys(values, bare[0]) | named
    return {flags.index - 1: flags for flags in bare if flags.index - 1 in values} | named


def _shown(names: list[str]) -> str:
    return listed(quoted(name) for name in names if name)
