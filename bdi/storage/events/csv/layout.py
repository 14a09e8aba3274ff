"""What each column of a log is for: the time, a reading, a quality flag, a tag or nothing."""

import re
from collections.abc import Iterable

from msgspec import Struct

from bdi.storage.events.csv.dates import HALVES, day_alone, is_clock, is_date
from bdi.storage.events.csv.options import LogOptions
from bdi.storage.events.csv.signals import Signal, Signals
from bdi.storage.events.csv.table import Splitter
from bdi.storage.events.csv.text import LogError, folded, listed, quoted, spelled_like, words_of
from bdi.storage.events.csv.units import DATE_WORDS, SECONDS_IN, time_rank

_TAG = re.compile(
    r"(tag|point|var|variable|signal|sensor|belief|item|channel|parameter|metric|measurement|node)"
    r"(name|id|path)?|name|key|field|id|messstelle"
)
_VALUE = re.compile(r"(tag|var|float|num|numeric)?val(ue)?|reading|pv|v|(mess)?wert|valeur|valor")
_PACKED_CLOCK = re.compile(r"\d\d?[.h]?\d\d(\.?\d\d)?")
_QUALITY = re.compile(r"q|qual(ity|ität|ité)?|valid(ity)?|(status|quality)code")

# A column of flags, and whether it surely holds quality and not the status of a machine.
FlagColumn = tuple[int, bool]


class LogHeader(Struct, frozen=True):
    """The names, on the lines from `line` to `end`, and the first rows of readings below them."""

    names: list[str]
    separator: str
    rows: Splitter
    line: int
    end: int
    sample: list[list[str]]

    def example(self, index: int) -> str:
        return next((row[index] for row in self.sample if index < len(row) and row[index]), "")


class LogLayout:
    """The cells of the `time` columns, joined, are a row's stamp.

    `values` gives the signal of each column of values: None in a long log, whose `tag` names it.
    """

    def __init__(self, header: LogHeader, signals: Signals, options: LogOptions) -> None:
        if options.layout not in (None, "wide", "long"):
            raise LogError(f"--layout takes wide or long, not {quoted(options.layout or '')}")
        self._header, self._signals = header, signals
        self._places = [f"#{number}" for number in range(1, len(header.names) + 1)]
        pairs = zip(self._places, header.names, strict=True)
        self._names = [p if p in signals.mapped and p not in header.names else n for p, n in pairs]
        self.time_guessed, given = False, options.time_column
        self.time = self._named_time(given) if given else self._found_time()
        free = {i: name for i, name in enumerate(self._names) if name and i not in self.time}
        long = None if options.layout == "wide" else self._long(free, options.layout)
        self.tag = long[0] if long else None
        self.values: dict[int, Signal | None] = {long[1]: None} if long else {**self._wide(free)}
        keys = [i for signal in self.values.values() if signal for i, _ in signal.key_cells]
        rest = {i: n for i, n in free.items() if i not in {*self.values, *keys, self.tag}}
        self.flags = _flag_columns(rest, {i: header.names[i] for i in self.values}, max(free))
        used = rest if long else {index for index, _ in self.flags.values()}
        self.unused = [n for i, n in rest.items() if i not in used and not signals.mapping_for(n)]

    def _named_time(self, option: str) -> list[int]:
        columns, names = [], self._header.names + self._places
        for part in [option] if spelled_like(option, names) else option.split("+"):
            if not (name := spelled_like(part, dict.fromkeys(names))):
                raise LogError(f"--time-column {quoted(part)} is not one of {_shown(self._names)}")
            columns.append(names.index(name) % len(self._places))
        return self._with_date(columns[0]) if len(columns) == 1 else columns

    def _found_time(self) -> list[int]:
        names, example, knows = self._names, self._header.example, self._signals.knows
        said = [time_rank(name) // (2 if knows(name) else 1) for name in names]
        ranks = [(rank == 2, is_date(example(i)), rank) for i, rank in enumerate(said)]
        best, self.time_guessed = ranks.index(max(ranks)), not any(max(ranks))
        if self.time_guessed and (not example(0)[:1].isdigit() or knows(names[0])):
            advice = "head it `time`, or name it with --time-column"
            raise LogError(f"there is no time column among {_shown(names)}: {advice}")
        time = self._with_date(best)
        for i, name in enumerate(names):
            used = i in time or knows(name) or self._signals.mapping_for(name)
            if not used and self._is_rival(best, i, joined=len(time) > 1):
                fault = f"the time could be in {quoted(names[best])}, {quoted(name)} or both"
                both = "+".join(self._places[index] for index in sorted([*time, i]))
                raise LogError(f"{fault}: say which with --time-column '#{best + 1}' or '{both}'")
        return time

    def _is_rival(self, time: int, other: int, joined: bool) -> bool:
        """Whether the other column may hold a part of the time, or other signals' times."""
        ours, theirs = (folded(self._names[i]).rstrip("0123456789") for i in (time, other))
        stamp, cell = self._header.example(time), self._header.example(other)
        rows = [row for row in self._header.sample if len(row) > max(time, other)]
        if ours and ours == theirs:
            return any(row[other] not in (row[time], "") for row in rows)
        if joined or is_date(cell) or (":" in stamp and not is_clock(stamp)):
            return len(cell) > 1 and folded(cell) in HALVES
        if is_clock(stamp):
            return theirs in DATE_WORDS | {"day", "ampm"}
        if self._is_day(time) or (ours in DATE_WORDS and len(stamp) < 9):
            repeats = len({row[time] for row in rows}) < len(rows) and not _VALUE.fullmatch(theirs)
            hours = SECONDS_IN.get(theirs) == 3600 or theirs.startswith("hhmm")
            named = hours or time_rank(self._names[other]) == 2
            return named or is_clock(cell) or bool(repeats and _PACKED_CLOCK.fullmatch(cell))
        return {ours, theirs} <= SECONDS_IN.keys() and not 0 < SECONDS_IN[ours] < SECONDS_IN[theirs]

    def _is_day(self, index: int) -> bool:
        day = day_alone(self._header.example(index))
        serial = re.fullmatch(r"[3-5]\d{4}", day) and DATE_WORDS & {*words_of(self._names[index])}
        return ":" not in day and bool(is_date(day) or serial)

    def _with_date(self, index: int) -> list[int]:
        """The column, and its other half if one of them is a day and one a time of day."""
        names, example = self._names, self._header.example
        days = [i for i in range(len(names)) if self._is_day(i)]
        days = [i for i in days if time_rank(names[i])] or days[: len(days) == 1]
        clocks = [i for i, name in enumerate(names) if i == index or time_rank(name)]
        clocks = [i for i in clocks if is_clock(example(i)) and "elapsed" not in folded(names[i])]
        if index in clocks:
            return [*days[:1], index]
        return [index, *clocks[:1]] if self._is_day(index) else [index]

    def _long(self, free: dict[int, str], layout: str | None) -> tuple[int, int] | None:
        """The tag and value columns of a log that has one reading a row."""
        tags = [i for i, name in free.items() if _TAG.fullmatch(folded(name))]
        values = [i for i, name in free.items() if _VALUE.fullmatch(folded(name))]
        tags.sort(key=lambda i: (folded(free[i]).endswith("id"), "tag" not in folded(free[i])))
        if tags and values:
            named = layout is None and self._signals.knows(free[values[0]])
            return None if named and "tag" not in folded(free[tags[0]]) else (tags[0], values[0])
        if layout is None:
            return None
        others = [i for i in free if i not in tags[:1] + values[:1]]
        if len(others) + bool(tags) + bool(values) < 2:
            raise LogError("a long log needs a column of tags and one of values beside the time")
        return (tags or others).pop(0), (values or others)[0]

    def _wide(self, free: dict[int, str]) -> dict[int, Signal]:
        signals, here = self._signals, _shown(free.values())
        for mapping in sorted(signals.mapped.keys() - map(signals.mapping_for, free.values())):
            order = "; the column comes first, as in COLUMN=BELIEF" if signals.name(mapping) else ""
            raise LogError(f"--map: {quoted(mapping)} is not one of {here}{order}")
        by_name = {folded(name): i for i, name in free.items()}
        columns: dict[Signal, int] = {}
        for i, name in free.items():
            if _flag_of(name)[0] and not signals.mapping_for(name) and not signals.name(name):
                continue
            if (signal := signals.find(name, by_name)) and columns.setdefault(signal, i) != i:
                fault = f"the columns {quoted(free[columns[signal]])} and {quoted(name)} both give"
                raise LogError(f"{fault} {signal}: rename one, as with --map '#{i + 1}=BELIEF'")
        if not columns:
            raise signals.none_named(f"columns {here}", "COLUMN=BELIEF, or by place, '#2=BELIEF'")
        return {index: signal for signal, index in columns.items()}


def is_tag_or_value(name: str) -> bool:
    return bool(_TAG.fullmatch(folded(name)) or _VALUE.fullmatch(folded(name)))


def _flag_of(name: str) -> tuple[str, str]:
    """For `level quality`: the word `quality`, and the folded name of the column it judges."""
    words = words_of(re.sub(r"(?<=[a-z])(?=Quality|Status)", " ", name))
    if _QUALITY.fullmatch("".join(words)):
        return "quality", ""
    if words and (words[-1] in ("status", "flag") or _QUALITY.fullmatch(words[-1])):
        return words[-1], "".join(words[:-1])
    return (words[0], "".join(words[1:])) if words[:1] in (["quality"], ["status"]) else ("", "")


def _flag_columns(rest: dict[int, str], values: dict[int, str], last: int) -> dict[int, FlagColumn]:
    """The quality column of each column of values that has one."""
    named: dict[int, FlagColumn] = {}
    bare: list[FlagColumn] = []
    owners = {folded(name.partition(" [")[0].partition(" (")[0]): i for i, name in values.items()}
    owners |= {re.sub(r"(value|pv)$", "", folded(name)): i for i, name in values.items()}
    owners |= {folded(name): i for i, name in values.items()}
    for index, name in rest.items():
        word, owner = _flag_of(name)
        if word and owner in ("", "opc", "data", "tag"):
            bare.append((index, word not in ("q", "status", "flag")))
        elif word and owner in owners:
            named[owners[owner]] = index, word not in ("status", "flag")
    bare = [flags for flags in bare if flags[1]] or bare
    if len(bare) == 1 and (bare[0][0] == last or bare[0][0] - 1 not in values):
        return dict.fromkeys(values, bare[0]) | named
    return {flags[0] - 1: flags for flags in bare if flags[0] - 1 in values} | named


def _shown(names: Iterable[str]) -> str:
    return listed(quoted(name) for name in names if name)
