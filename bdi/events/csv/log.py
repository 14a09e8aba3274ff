"""The rows of a log as steps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path

from bdi.core.inputs import Fact, InputError, Observe
from bdi.events.csv.cells import Quality, value_of
from bdi.events.csv.dates import day_alone, is_date
from bdi.events.csv.header import find_layout
from bdi.events.csv.layout import Reading
from bdi.events.csv.numbers import Numbers
from bdi.events.csv.options import LogOptions
from bdi.events.csv.skipped import Tally
from bdi.events.csv.table import NumberedRow, Table
from bdi.events.csv.targets import Target, Targets
from bdi.events.csv.text import LogError, folded, listed, quoted
from bdi.events.csv.times import Clock
from lang.ir.agents import Unit
from lang.values import Row, Value

_SUMMARY = re.compile(
    r"(grand|sub)?totals?|sum|summe|gesamt|average|avg|mean|mittelwert|min(imum)?|max(imum)?"
    r"|count|stddev|end(of.*)?|\d*rows?(affected)?"
)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$|#+$)|//|```")  # but #N/A and #### are a cell's errors
_TAGS_REMEMBERED = 100_000


def read_log(
    path: Path, unit: Unit, options: LogOptions, *, start: int = 0, warn: Callable[[str], None]
) -> Iterator[tuple[int, Observe]]:
    """Each step of the log, with its line. Dates count from `start`; seconds are as written.

    Raises InputError at the first fault. Warnings come after the last step.
    """
    log: _Log | None = None
    try:
        log = _Log(path, unit, options, start)
        yield from log.steps()
    except LogError as error:
        line = error.line or (log.line if log else 0)
        raise InputError(f"{_place(path, line)}: error: {error}") from None
    for line, text in log.warnings():
        warn(f"{_place(path, line)}: warning: {text}")


def _place(path: Path, line: int) -> str:
    return f"{path}:{line}" if line else str(path)


class _Step:
    """The readings of one row, or in a long log of the rows that share a time."""

    def __init__(self, line: int, at: int) -> None:
        self.line, self.at = line, at
        self.sense: list[Fact] = []
        self.retract: list[Fact] = []
        self.send: list[tuple[str, Value]] = []
        self.tags: set[tuple[str, Row]] = set()

    def add(self, target: Target, keys: Row, value: Value) -> None:
        if target.is_input:
            self.send.append((target.name, value))
        elif (slot := target.slot) is None:
            (self.sense if value else self.retract).append((target.name, keys))
        else:
            self.sense.append((target.name, (*keys[:slot], value, *keys[slot:])))

    def finish(self, source: str) -> tuple[int, Observe]:
        parts = tuple(self.sense), tuple(self.retract), tuple(self.send)
        return self.line, Observe(self.at, *parts, source)


class _Log:
    def __init__(self, path: Path, unit: Unit, options: LogOptions, start: int) -> None:
        self.line = 0
        self._source = options.source
        self._table = Table(path, options.encoding)
        self._targets = Targets(unit, options.map)
        self._layout = layout = find_layout(self._table, self._targets, options)
        self._names = layout.header.names
        numeric = [
            r.index for r in layout.readings if not r.target or r.target.type.base != "String"
        ]
        self._numbers = Numbers(
            options.decimal, layout.header.separator, [*numeric, layout.time.index], self._rows
        )
        self._clock = Clock(layout.time, options, self._numbers, self._stamps, start)
        self._quality = {
            flags: Quality(flags.strict, partial(self._column, flags.index))
            for flags in (reading.flags for reading in layout.readings)
            if flags
        }
        self._tagged = lru_cache(_TAGS_REMEMBERED)(self._look_up)
        self._maps_unmet = dict(self._targets.mapped)
        self._no_reading, self._unknown_tags, self._summaries = Tally(), Tally(), Tally()
        self._rows_read = 0

    def _rows(self) -> Iterator[NumberedRow]:
        """The rows that hold anything, trimmed, and padded to the header's width."""
        header, width = self._layout.header, len(self._names)
        for line, raw in self._table.rows(header.separator, header.end):
            cells = [cell.strip() for cell in raw]
            if any(cells):
                yield line, cells + [""] * (width - len(cells))

    def _column(self, index: int) -> Iterator[str]:
        return (cells[index] for _, cells in self._rows())

    def _stamp(self, cells: list[str]) -> str:
        time = self._layout.time
        if time.date is None:
            return cells[time.index]
        day = day_alone(cells[time.date])
        return cells[time.date] if day is None else f"{day} {cells[time.index]}".strip()

    def _stamps(self) -> Iterator[tuple[int, str]]:
        return ((line, self._stamp(cells)) for line, cells in self._rows())

    def steps(self) -> Iterator[tuple[int, Observe]]:
        step: _Step | None = None
        tag_column = self._layout.tag
        for line, cells in self._rows():
            self.line = line
            stamp = self._stamp(cells)
            if not (stamp[:1].isdigit() and cells[0][:1].isdigit()) and self._is_aside(
                stamp, cells
            ):
                continue
            self._check_width(cells)
            at = self._clock.at(stamp, self.line)
            self._rows_read += 1
            tagged = None if tag_column is None else self._target_of(cells[tag_column])
            tag = (tagged.name, tagged.keys) if tagged else None
            if step is None or tag_column is None or at != step.at or tag in step.tags:
                if step is not None:
                    yield step.finish(self._source)
                step = _Step(self.line, at)
            if tag:
                step.tags.add(tag)
            for reading in self._layout.readings:
                if cells[reading.index] and (target := reading.target or tagged):
                    self._read(step, reading, target, cells)
        if self._rows_read and self._unknown_tags.total == self._rows_read:
            raise LogError(
                f"none of the tags names a belief or an input: {self._unknown_tags}. The program "
                f"has {self._targets.describe()}: use --map TAG=BELIEF",
                self._unknown_tags.first_line,
            )
        if step is not None:
            yield step.finish(self._source)

    def _is_aside(self, stamp: str, cells: list[str]) -> bool:
        """Whether the row is a comment, the units, the header again, a summary or a remark."""
        first = next(cell for cell in cells if cell)
        if _COMMENT.match(cells[0]) and not stamp[:1].isdigit():
            return True
        if stamp and stamp == self._stamp(self._names):
            return True
        if _SUMMARY.fullmatch(folded(stamp)) or (not stamp and _SUMMARY.fullmatch(folded(first))):
            self._summaries.add(quoted(stamp or first), self.line)
            return True
        if (
            stamp == first
            and stamp[0].isalpha()
            and sum(map(bool, cells)) == 1
            and not is_date(stamp)
        ):
            self._summaries.add(quoted(stamp), self.line)
            return True
        values = (cells[reading.index].lstrip("-+.,") for reading in self._layout.readings)
        if not self._rows_read and not any(cell[:1].isdigit() for cell in values):
            return not re.search(r"\d", stamp)
        if not stamp:
            raise LogError("this row has no time")
        return False

    def _check_width(self, cells: list[str]) -> None:
        if any(cells[len(self._names) :]):
            raise LogError(
                f"this row has {len(cells)} cells and the header {len(self._names)}: "
                "a cell that holds the separator, such as 3,5, must be in quotes"
            )

    def _target_of(self, tag: str) -> Target | None:
        target, mapped = self._tagged(tag)
        if target is None and not mapped:
            self._unknown_tags.add(quoted(tag), self.line)
        return target

    def _look_up(self, tag: str) -> tuple[Target | None, bool]:
        """What the tag feeds, and whether a `--map` says so."""
        mapping = self._targets.mapping_for(tag)
        self._maps_unmet.pop(mapping or "", None)
        return self._targets.find(tag, {}), mapping is not None

    def _read(self, step: _Step, reading: Reading, target: Target, cells: list[str]) -> None:
        cell, flags = cells[reading.index], reading.flags
        if flags and not self._quality[flags].is_good(cells[flags.index]):
            self._no_reading.add(f"quality {quoted(cells[flags.index])}", self.line)
            return
        value = value_of(cell, reading.index, target.type, target.name, self._numbers)
        if value is None:
            self._no_reading.add(f"{quoted(cell)} for {target}", self.line)
            return
        keys = target.keys
        for index, column in target.key_cells:
            if not cells[index]:
                raise LogError(f"this row gives {target.name} but no {column.name}")
            keys += (self._targets.key(target.name, cells[index], column),)
        step.add(target, keys, value)

    def warnings(self) -> Iterator[tuple[int, str]]:
        line = self._layout.header.line
        if self._table.guessed:
            yield 0, "the file is not UTF-8 and was read as Windows-1252; if not, use --encoding"
        if self._layout.time.guessed:
            yield line, "the first column was taken as the time; name another with --time-column"
        if unused := self._layout.unused:
            names = listed(map(quoted, unused))
            yield line, f"columns that name no belief or input were left out: {names}"
        if self._layout.tag is not None and self._maps_unmet:
            yield line, f"no row has the tag of --map {listed(map(quoted, self._maps_unmet))}"
        if not self._rows_read:
            yield line, "there are no rows below the header"
        if harmless := self._clock.dates.harmless:
            doubt = f"the date {quoted(harmless[1])} is ambiguous (see --date-format)"
            yield harmless[0], f"{doubt}, but the times between rows are the same either way"
        if assumed := self._numbers.assumed:
            yield 0, f"{assumed} was read with a decimal point; if wrong, use --decimal comma"
        for tally, noun, what in (
            (self._no_reading, "cell", "gave no reading"),
            (self._unknown_tags, "row", "had a tag that names no belief or input"),
            (self._summaries, "row", "of totals or remarks left out"),
        ):
            if tally.total:
                yield tally.first_line, f"{tally.count(noun)} {what}: {tally}"
