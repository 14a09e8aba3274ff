"""Printing the trace as it is made, and the progress of a long run."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable
from itertools import count
from typing import Any, Self, TextIO

from bdi.commands.cli import terminal
from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.layout import Layout, clock, is_reading
from bdi.commands.cli.options import TraceOptions
from bdi.protocol.record import KINDS, Record

_PULSE = 0.05
_BEATS_A_FOLD = 40
_QUIET_START = 1.0
_BETWEEN_REPORTS = {True: 0.2, False: 5.0}  # on a terminal, and in a log
_ERASE = "\r\x1b[K"


class TracePrinter:
    """Call it with each record. What it prints reaches the reader within a twentieth of a second.

    If standard output fails, `failure` is set and `on_failure` is called, once: the run must
    still be able to end in order.
    """

    def __init__(self, options: TraceOptions) -> None:
        self._options = options
        self._hidden, self._only = _kinds(options.hide), _kinds(options.only)
        self._out = sys.stdout
        self._layout = Layout(terminal.takes_colour(self._out), options.full)
        self._lock = threading.RLock()
        self._over = threading.Event()
        self._on_screen = terminal.is_terminal(sys.stderr)
        self._shares_screen = self._on_screen and terminal.is_terminal(self._out)
        self._report_shown = False
        self.progress: Callable[[], str] | None = None
        self.watched = False  # as it happens, so that folded readings must not stay hidden
        self.failure: OSError | None = None
        self.on_failure: Callable[[], None] = lambda: None

    def __enter__(self) -> Self:
        threading.Thread(target=self._pulse, name="bdi-trace", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        with self._lock:
            self._erase_report()
            self.catch_up()

    def keep_output_to_itself(self) -> None:
        """Send all else that is printed, by C libraries and children too, to standard error."""
        self._out = _divert_stdout()

    def __call__(self, record: Record) -> None:
        if self._options.quiet or ((self._hidden or self._only) and not self._wanted(record)):
            return
        if self._options.json:
            self._write(terminal.json_line(record.as_dict()))
        else:
            with self._lock:
                self._write(self._layout.lines(record))

    def catch_up(self) -> None:
        """Show all that is held back, before a person is spoken to."""
        with self._lock:
            self._write(self._layout.rest())
            self.flush()

    def say(self, text: str) -> None:
        """Words for a person, after the trace so far; they are kept out of JSON."""
        self.catch_up()
        if self._options.json:
            terminal.warn(text)
        else:
            self._write(terminal.printable(text) + "\n")

    def acknowledge(self, fields: dict[str, Any]) -> None:
        self._write(terminal.json_line(fields) if self._options.json else "ready\n")

    def _wanted(self, record: Record) -> bool:
        names = {record.kind, "readings"} if is_reading(record) else {record.kind}
        return not names & self._hidden and (not self._only or bool(names & self._only))

    def _write(self, data: str | bytes) -> None:
        if not data:
            return
        with self._lock:
            if self._report_shown and self._shares_screen:
                self._erase_report()
            try:
                if isinstance(data, bytes):
                    self._out.buffer.write(data)
                else:
                    self._out.write(data)
            except OSError as error:
                self._fail(error)

    def flush(self) -> None:
        with self._lock:
            try:
                self._out.flush()
            except OSError as error:
                self._fail(error)

    def _fail(self, error: OSError) -> None:
        terminal.silence(self._out)
        if self.failure is None:
            self.failure = error
            error.filename = "standard output"
            self.on_failure()

    def _pulse(self) -> None:
        wanted = self._on_screen if self._options.progress is None else self._options.progress
        due = time.monotonic() + _QUIET_START
        for beat in count(1):
            self._over.wait(_PULSE)
            with self._lock:
                if self._over.is_set():
                    return
                if self.watched and beat % _BEATS_A_FOLD == 0:
                    self.catch_up()
                self.flush()
                if wanted and self.progress is not None and time.monotonic() >= due:
                    due = time.monotonic() + _BETWEEN_REPORTS[self._on_screen]
                    self._report(self.progress())

    def _report(self, text: str) -> None:
        self._report_shown, text = self._on_screen, terminal.one_line(text)
        _to_stderr(f"{_ERASE}{text}\r" if self._on_screen else text + "\n")

    def _erase_report(self) -> None:
        if self._report_shown:
            self._report_shown = False
            _to_stderr(_ERASE)


def progress_text(doing: str, now: int, start: int = 0, end: int | None = None) -> str:
    text = f"{doing}, at {clock(now - now % 1_000_000)}"
    if end is not None and end > start:
        text += f" of {clock(end)} ({min((now - start) / (end - start), 1):.0%})"
    return text


def _to_stderr(text: str) -> None:
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        terminal.silence(sys.stderr)


def _divert_stdout() -> TextIO:
    sys.stdout.flush()
    ours = open(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")  # noqa: SIM115
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.stdout = sys.stderr
    return ours


def _kinds(lists: list[str] | None) -> set[str]:
    kinds = {kind for text in lists or () for kind in text.replace(",", " ").split()}
    if unknown := kinds - {"readings", *KINDS}:
        known = ", ".join(["readings", *KINDS])
        raise UsageError(f"there is no kind of record `{min(unknown)}`; there are: {known}")
    return kinds
