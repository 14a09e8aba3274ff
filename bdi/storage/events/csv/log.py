"""The rows of a log as steps: drop what is no reading, time the rest, and read their cells."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from pathlib import Path

from msgspec.structs import replace

from bdi.core import format_date
from bdi.protocol.inputs import Calendar, Fact, InputError, Observe
from bdi.storage.events.csv.dates import day_alone, is_clock, is_date
from bdi.storage.events.csv.header import find_header
from bdi.storage.events.csv.layout import LogLayout
from bdi.storage.events.csv.options import LogOptions
from bdi.storage.events.csv.signals import Signal, Signals
from bdi.storage.events.csv.table import LogFile, NumberedRow
from bdi.storage.events.csv.text import LogError, folded, listed, quoted
from bdi.storage.events.csv.times import TimeReader
from bdi.storage.events.csv.units import SECONDS_IN
from bdi.storage.events.csv.values import NumberReader, quality_test
from lang.ir.agents import Unit
from lang.types import STRING, required
from lang.values import MAX_SECONDS, SECOND, Row, Value

_SUMMARY = re.compile(
    r"(grand|sub)?totals?|sum|summe|gesamt|average|avg|mean|mittelwert|min(imum)?|max(imum)?"
    r"|count|stddev|end(of.*)?|\d*rows?(affected)?"
)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$|#+$)|//|```")  # but #N/A and #### are a cell's errors
_NO_READING = "cell", "gave no reading"
_UNKNOWN_TAG = "row", "had a tag that names no belief or input"
_REMARK = "row", "of totals or remarks left out"
_TimedRow = tuple[int, int, list[str]]


def read_log(
    path: Path, unit: Unit, options: LogOptions, *, start: int = 0, warn: Callable[[str], None]
) -> Iterator[tuple[int, Observe | Calendar]]:
    """Each step of the log, with its line. Dates count from `start`; seconds are as written.

    Raises InputError at the first fault. Warnings come after the last step.
    """
    log: _LogReader | None = None
    try:
        log = _LogReader(path, unit, options)
        yield from log.steps(start)
    except LogError as error:
        line = error.line or (log.line if log else 0)
        raise InputError(f"{path}{f':{line}' if line else ''}: error: {error}") from None
    for line, text in log.warnings():
        warn(f"{path}{f':{line}' if line else ''}: warning: {text}")


def _sorted(rows: Iterator[_TimedRow]) -> Iterator[_TimedRow]:
    """By time and then line, in a temporary database so that memory stays flat."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as db:
            db.execute("create table log (at, line, cells)")
            packed = ((at, line, json.dumps(cells)) for at, line, cells in rows)
            db.executemany("insert into log values (?, ?, ?)", packed)
            for at, line, cells in db.execute("select * from log order by at, line"):
                yield at, line, json.loads(cells)
    except (sqlite3.Error, OverflowError) as error:
        raise LogError(f"the rows cannot be sorted: {error}") from None


def _spelling(cells: list[str]) -> list[str]:
    return [folded(cell) for cell in cells if cell]


class _LogReader:
    def __init__(self, path: Path, unit: Unit, options: LogOptions) -> None:
        self._has_calendar = bool(zones := unit.zones)
        if zones and not options.timezone:
            options = replace(options, timezone=zones[0])
        self._options, self._file = options, LogFile(path, options.encoding)
        self._signals = Signals(unit, options.map)
        self._header = header = find_header(self._file, self._signals, options)
        self.line = header.line
        try:
            self._layout = layout = LogLayout(header, self._signals, options)
        except LogError as error:
            raise LogError(str(error), header.line) from None
        time = layout.time[-1]
        numeric = [i for i, s in layout.values.items() if not s or required(s.type).base != STRING]
        self._numbers = NumberReader(options.decimal, [*numeric, time], self._rows)
        self._stamp = self._joined_stamp if len(layout.time) > 1 else itemgetter(time)
        self._times = TimeReader(
            header.names[time],
            options,
            lambda text: self._numbers.read(text, time),
            lambda: ((line, self._stamp(cells)) for line, cells in self._rows()),
        )
        self._headings = [_spelling(header.names)]
        self._maps_unmet = dict(self._signals.mapped)
        self._left_out: dict[tuple[str, str], tuple[int, Counter[str]]] = {}
        self._rows_read = 0

    def _rows(self) -> Iterator[NumberedRow]:
        """The rows that hold anything, padded to the header's width."""
        end, width = self._header.end, len(self._header.names)
        for line, cells in self._header.rows(islice(self._file.lines(), end, None), end + 1):
            if any(cells):
                yield line, cells if len(cells) >= width else cells + [""] * (width - len(cells))

    def _joined_stamp(self, cells: list[str]) -> str:
        day, *rest = (cells[index] for index in self._layout.time)
        return day if ":" in (alone := day_alone(day)) else " ".join([alone, *rest]).strip()

    def _timed_rows(self) -> Iterator[_TimedRow]:
        times, width, in_order = self._times, len(self._header.names), not self._options.sort
        last, last_line, moment = "", 0, 0
        for line, cells in self._rows():
            self.line, stamp = line, self._stamp(cells)
            if not stamp[:1].isdigit() and self._is_aside(stamp, cells):
                continue
            if len(cells) > width and any(cells[width:]):
                advice = "quote a cell that holds the separator, or use --row-names if the first"
                fault = f"this row has {len(cells)} cells and the header {width}"
                raise LogError(f"{fault}: {advice} column has no header")
            if stamp != last:
                try:
                    before, moment = moment, times.read(stamp)
                except (ValueError, OverflowError, TypeError, re.error):
                    like = f" like {quoted(last)} on line {last_line}" if last else ""
                    advice = "use seconds or a date, or describe it with --date-format"
                    raise LogError(f"{quoted(stamp)} is not a time{like}: {advice}") from None
                if moment < before and last and in_order:
                    advice = "If the rows are newest first or grouped by tag, use --sort"
                    if is_clock(stamp):
                        advice += "; a log that passes midnight needs a date"
                    elif times.aware is False and before - moment <= 3600 * SECOND:
                        advice += "; if daylight saving time ended here, name the --timezone"
                    order = f"{quoted(stamp)} is before {quoted(last)} on line {last_line}"
                    raise LogError(f"the clock goes backwards: {order}. {advice}")
                last, last_line = stamp, line
            self._rows_read += 1
            yield moment, line, cells

    def _is_aside(self, stamp: str, cells: list[str]) -> bool:
        """Whether the row is a comment, the units, the header again, a summary or a remark."""
        first, names = next(filter(None, cells)), self._header.names
        alone = stamp == first and stamp[0].isalpha() and sum(map(bool, cells)) == 1
        comment = _COMMENT.match(cells[0])
        values = (cells[index].lstrip("-+.,") for index in self._layout.values)
        wordy = not (alone or comment or any(re.fullmatch(r"\d[^/]*", cell) for cell in values))
        if _spelling(cells) in self._headings:
            return True
        if stamp and not comment and stamp in names and self._stamp(names) in (stamp, *cells):
            raise LogError("a header with other columns starts here: split the file in two")
        units = folded(stamp) in SECONDS_IN or (wordy and not re.search(r"\d", stamp))
        if units and not self._rows_read:
            self._times.labels.append(stamp)
            self._headings[9:] = [_spelling(cells)]
            return True
        if comment:
            return True
        if _SUMMARY.fullmatch(folded(stamp or first)) or (alone and not is_date(stamp)):
            self._leave_out(_REMARK, quoted(stamp or first))
            return True
        if not stamp:
            raise LogError("this row has no time")
        return False

    def steps(self, start: int) -> Iterator[tuple[int, Observe | Calendar]]:
        """A step is a row, or in a long log the rows of different tags that share a time."""
        tag_column, source = self._layout.tag, self._options.source
        judges = {i: quality_test(*flags, self._rows) for i, flags in self._layout.flags.items()}
        columns = [(i, signal, judges.get(i)) for i, signal in self._layout.values.items()]
        look_up, value_of = lru_cache(100_000)(self._look_up), self._numbers.value
        sense: list[Fact] = []
        retract: list[Fact] = []
        send: list[tuple[str, Value]] = []
        tags: set[tuple[str, Row] | None] = set()
        line, at, shift, tagged, tag, latest = 0, 0, 0, None, None, MAX_SECONDS * SECOND
        rows = _sorted(self._timed_rows()) if self._options.sort else self._timed_rows()
        for moment, self.line, cells in rows:
            if not line and not self._times.as_written:
                shift = start - moment
                if self._has_calendar and self._times.is_dated:
                    yield self.line, Calendar(start, format_date(moment), "log")
            if not 0 <= moment + shift <= latest:
                fault = f"{quoted(self._stamp(cells))} is outside the clock, which starts at 0"
                raise LogError(f"the time {fault}: see --date-format and --time-unit")
            if tag_column is not None:
                tagged, tag, known = look_up(cells[tag_column])
                if not known:
                    self._leave_out(_UNKNOWN_TAG, quoted(cells[tag_column]))
            if tag_column is None or not line or moment + shift != at or (tag and tag in tags):
                if line:
                    yield line, Observe(at, tuple(sense), tuple(retract), tuple(send), source)
                line, at, sense, retract, send, tags = self.line, moment + shift, [], [], [], set()
            tags.add(tag)
            for index, named, bad_flag in columns:
                if not (cell := cells[index]) or not (signal := named or tagged):
                    continue
                if bad_flag and (flag := bad_flag(cells)):
                    self._leave_out(_NO_READING, f"quality {quoted(flag)}")
                elif (value := value_of(cell, index, signal.type, signal.name)) is None:
                    self._leave_out(_NO_READING, f"{quoted(cell)} for {signal}")
                elif signal.is_input:
                    send.append((signal.name, value))
                else:
                    keys = self._signals.keys_in(cells, signal) if signal.key_cells else signal.keys
                    if (slot := signal.slot) is None:
                        (sense if value else retract).append((signal.name, keys))
                    else:
                        row = (*keys[:slot], value, *keys[slot:]) if keys else (value,)
                        sense.append((signal.name, row))
        first, unknown = self._left_out.get(_UNKNOWN_TAG, (0, Counter()))
        if first and unknown.total() == self._rows_read:
            self.line = first
            raise self._signals.none_named(f"tags {listed(unknown)}", "TAG=BELIEF")
        if line:
            yield line, Observe(at, tuple(sense), tuple(retract), tuple(send), source)

    def _look_up(self, tag: str) -> tuple[Signal | None, tuple[str, Row] | None, bool]:
        """What the tag feeds, and whether the program or a `--map` knows of it."""
        mapping, signal = self._signals.mapping_for(tag), self._signals.find(tag, {})
        self._maps_unmet.pop(mapping or "", None)
        return signal, (signal.name, signal.keys) if signal else None, bool(signal or mapping)

    def _leave_out(self, why: tuple[str, str], what: str) -> None:
        """Counts everything, but names only the first kinds, so that memory stays flat."""
        _, kinds = self._left_out.get(why) or self._left_out.setdefault(why, (self.line, Counter()))
        kinds[what if what in kinds or len(kinds) < 5 else "others"] += 1

    def warnings(self) -> Iterator[tuple[int, str]]:
        line = self._header.line
        if self._file.legacy:
            yield 0, "the file is not UTF-8 and was read as Windows-1252; if not, use --encoding"
        if self._layout.time_guessed:
            yield line, "the first column was taken as the time; name another with --time-column"
        if names := listed(map(quoted, self._layout.unused)):
            yield line, f"columns that name no belief or input were left out: {names}"
        if self._layout.tag is not None and self._maps_unmet:
            yield line, f"no row has the tag of --map {listed(map(quoted, self._maps_unmet))}"
        if not self._rows_read:
            yield line, "there are no rows below the header"
        if self._times.dates.doubt:
            yield self._times.dates.doubt
        if (assumed := self._numbers.assumed) and self._header.separator == ";":
            yield 0, f"{assumed} was read with a decimal point; if wrong, use --decimal comma"
        for (noun, why), (first, kinds) in self._left_out.items():
            shown = listed(f"{kind} ({count:,})" for kind, count in kinds.most_common())
            yield first, f"{kinds.total():,} {noun}{'s' * (kinds.total() > 1)} {why}: {shown}"
