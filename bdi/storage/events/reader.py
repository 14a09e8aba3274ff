"""Reading entries against a program: a line at a time, or a whole file before any of it runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bdi.core import unit_after, validator_of
from bdi.protocol.inputs import InputError, Upgrade
from bdi.storage.events.entries import Entry, Expect, LineError, located
from bdi.storage.events.expectations import Expectations
from bdi.storage.events.lines import parse_line, starts_like_event
from bdi.storage.events.text import MAX_LINE, read_lines
from bdi.storage.events.times import format_time
from lang.ir.agents import Unit

if TYPE_CHECKING:
    from bdi.storage.events.csv import LogOptions
    from bdi.storage.events.spool import NumberedStep, StepSpool

MAX_REPORTED = 10
_LOG_ENDINGS = {".csv", ".tsv", ".tab"}
_EVENT_ENDINGS = {".events", ".jsonl", ".ndjson", ".json", ".bdi"}
_UNDECODED = re.compile("[\udc80-\udcff]")


class LineReader:
    """Reads the lines of one file or pipe in order, and checks what needs no run."""

    def __init__(self, unit: Unit, name: str, start: int = 0) -> None:
        self.name = name
        self.number = 0
        self.at = start
        self._start = start
        self._validator = validator_of(unit)
        self._expectations = Expectations(unit)

    def follow(self, unit: Unit) -> None:
        """The lines from here on are for that program."""
        if unit is not self._validator.unit:
            self._validator, self._expectations = validator_of(unit), Expectations(unit)

    def read(self, line: str) -> Entry | None:
        """The next line's entry, if it has one. Raises an InputError that names the line."""
        self.number += 1
        try:
            entry = parse_line(_readable(line), self.at)
            if entry is not None:
                self.accept(entry)
        except InputError as error:
            raise located(error, self.name, self.number, line.lstrip("\ufeff")) from None
        return entry

    def accept(self, entry: Entry) -> Entry:
        """Checks it, and gives it as `conform` does."""
        if entry.at < self.at:
            whose = "the run is already" if self.at == self._start else "an earlier line is"
            raise InputError(
                f"time cannot go backwards: this is at {format_time(entry.at)}, and {whose} at "
                f"{format_time(self.at)}; `at` counts from the start of the run"
            )
        if isinstance(entry, Expect):
            self._expectations.check(entry.text)
        elif isinstance(entry, Upgrade):
            self.follow(unit_after(self._validator.unit, entry))
        else:
            entry = self._validator.conform(entry)
        self.at = entry.at
        return entry


def _readable(line: str) -> str:
    if len(line) > MAX_LINE:
        raise LineError(f"the line is longer than the limit of {MAX_LINE:,} characters")
    if line.isascii():
        return line
    if bad := _UNDECODED.search(line):
        raise LineError("this is not UTF-8 text; save the file as UTF-8", bad.start() + 1)
    return line.lstrip("\ufeff")


class EventsFile:
    """An events file, JSON Lines or a plant log. Iterating gives each line's number and entry.

    `start` is the run's clock, in microseconds. Giving `log` says that it is a plant log.
    """

    def __init__(
        self,
        path: Path,
        unit: Unit,
        start: int = 0,
        log: LogOptions | None = None,
        *,
        guess_log: bool = True,
    ) -> None:
        self.path, self.name = path, str(path)
        self._unit, self._start = unit, start
        if log is None and guess_log and _is_log(path):
            from bdi.storage.events.csv import LogOptions

            log = LogOptions()
        self._log = log
        self._spool: StepSpool | None = None

    def check(self, warn: Callable[[str], None] = lambda text: None) -> int:
        """Read it all, and give the last line's time; or raise an InputError for the bad lines."""
        reader = LineReader(self._unit, self.name, self._start)
        if self._log is not None:
            from bdi.storage.events.spool import StepSpool

            self._spool = StepSpool()
            for number, row in self._rows(self._log, warn):
                try:
                    self._spool.add(number, reader.accept(row))
                except InputError as error:
                    raise located(error, self.name, number) from None
            self._spool.finish()
            return reader.at
        errors: list[str] = []
        for line in self._lines():
            try:
                reader.read(line)
            except InputError as error:
                errors.append(str(error))
                if len(errors) == MAX_REPORTED or len(line) > MAX_LINE:
                    errors.append(f"{self.name}: the rest was not read")
                    break
        if errors:
            raise InputError("\n".join(errors))
        return reader.at

    @property
    def conformed_to(self) -> Unit | None:
        """The program that the entries have been fitted to already, if any."""
        return self._unit if self._spool is not None and self._spool.whole else None

    def __iter__(self) -> Iterator[tuple[int, Entry]]:
        if self._spool is not None and self._spool.whole:
            return iter(self._spool)
        return self._entries() if self._log is None else self._rows(self._log, lambda text: None)

    def _entries(self) -> Iterator[tuple[int, Entry]]:
        at = self._start
        for number, line in enumerate(self._lines(), 1):
            try:
                entry = parse_line(_readable(line), at)
            except InputError as error:
                raise located(error, self.name, number, line) from None
            if entry is not None:
                at = entry.at
                yield number, entry

    def _lines(self) -> Iterator[str]:
        with open(self.path, "rb", buffering=0) as file:
            yield from read_lines(file.fileno())

    def _rows(self, log: LogOptions, warn: Callable[[str], None]) -> Iterator[NumberedStep]:
        from bdi.storage.events.csv import read_log

        return read_log(self.path, self._unit, log, start=self._start, warn=warn)


def _is_log(path: Path) -> bool:
    """By its ending, or else by a first line that is no event and has cells."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in _LOG_ENDINGS or ending in _EVENT_ENDINGS:
        return ending in _LOG_ENDINGS
    with open(path, "rb", buffering=0) as file:
        lines = (line.lstrip("\ufeff") for line in read_lines(file.fileno()))
        return looks_like_a_row(next(filter(str.strip, lines), ""))


def looks_like_a_row(line: str) -> bool:
    outside_brackets = re.sub(r"\([^()]*\)", "", line[:10_000])
    return not starts_like_event(line) and any(mark in outside_brackets for mark in ",;\t")
