"""All that is read and checked before a run has any effect."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bdi.commands.cli.driving.host_file import HostFile, load_host
from bdi.commands.cli.driving.services import add_mcp_actions, chosen_model, chosen_telemetry
from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import (
    ConsoleOptions,
    HostOptions,
    InputOptions,
    LogFlags,
    TraceOptions,
)
from bdi.commands.cli.terminal import warn
from bdi.commands.cli.trace import TracePrinter, progress_text
from bdi.hosts.agent import Agent
from bdi.protocol.record import Record
from bdi.storage.events.reader import EventsFile
from lang.ir.agents import Unit

if TYPE_CHECKING:
    from bdi.hosts.serving.backend import HttpServer
    from bdi.storage.events.csv import LogOptions


@dataclass
class RunSettings:
    inputs: InputOptions
    hosting: HostOptions
    shown: TraceOptions
    log: LogFlags
    console: ConsoleOptions = field(default_factory=ConsoleOptions)
    http: Callable[[], HttpServer] | None = None  # loads the server, for a console


@dataclass
class Pipe:
    name: str
    descriptor: int


class Setup:
    """`events` or `pipe` is set if --events was given. `start` is the run's clock, in µs."""

    def __init__(
        self,
        open_agent: Callable[..., Agent],
        unit: Unit,
        start: int,
        settings: RunSettings,
        cleanup: ExitStack,
    ) -> None:
        self.unit, self.start, self.inputs = unit, start, settings.inputs
        self.agent: Agent | None = None
        self.events: EventsFile | None = None
        self.pipe: Pipe | None = None
        self.bad_lines = 0
        self._open_agent, self._settings, self._cleanup = open_agent, settings, cleanup
        self._end: int | None = None
        self._hint_owed = False
        self.trace = cleanup.enter_context(TracePrinter(settings.shown))
        self.console = settings.console
        self._check_io()
        self.http = self._load_server()
        self._open_events()
        if settings.shown.json and settings.hosting.host is not None:
            self.trace.keep_output_to_itself()
        self.host: HostFile = load_host(settings.hosting.host, unit)
        add_mcp_actions(settings.hosting, self.host, [unit], cleanup)

    def _check_io(self) -> None:
        inputs = self.inputs
        if inputs.io is None and inputs.shadow:
            raise UsageError("--shadow needs --io FILE.toml")
        if inputs.io is not None and inputs.interactive:
            raise UsageError("--io needs the real clock: leave out --interactive")
        if inputs.io is not None and inputs.events is not None and not inputs.real_time:
            raise UsageError("--io needs the real clock: add --real-time, or leave out --events")

    def _load_server(self) -> HttpServer | None:
        inputs, load = self.inputs, self._settings.http
        if self.console.console is None or load is None:
            if self.console.bind or self.console.origin:
                raise UsageError("--bind and --origin need --console")
            return None
        if inputs.interactive:
            raise UsageError("--console needs the real clock: leave out --interactive")
        if inputs.events is not None and not inputs.real_time:
            raise UsageError(
                "--console needs the real clock: add --real-time, or leave out --events"
            )
        return load()

    def _open_events(self) -> None:
        path, form = self.inputs.events, self.inputs.format
        log = _log_options(self._settings.log, form == "csv")
        if self.inputs.interactive and (self.inputs.real_time or self.inputs.wait):
            raise UsageError("--interactive has a virtual clock: leave out --real-time and --wait")
        if path is None:
            if log is not None or form or self.inputs.real_time or self.inputs.ack:
                raise UsageError("--events is missing, and other options here are about it")
            return
        if self.inputs.wait and not self.inputs.real_time:
            raise UsageError("--wait needs the real clock: add --real-time, or leave out --events")
        if str(path) == "-" or not stat.S_ISREG(path.stat().st_mode):
            self.pipe = self._open_pipe(path)
            if log is None:
                return
            path = self._spool(self.pipe)
            self.pipe = None
        if self.inputs.ack:
            raise UsageError("--ack is for a pipe: use it with --events -")
        self.events = EventsFile(path, self.unit, self.start, log, guess_log=form is None)
        self.trace.progress = lambda: f"checking {path}"
        self._end = self.events.check(warn)

    def _open_pipe(self, path: Path) -> Pipe:
        if str(path) != "-":
            return Pipe(str(path), self._cleanup.enter_context(path.open("rb")).fileno())
        if sys.stdin is None:
            raise UsageError("--events - reads standard input, which is closed")
        return Pipe("<stdin>", sys.stdin.fileno())

    def _spool(self, pipe: Pipe) -> Path:
        """A log is read twice, so one from a pipe goes to a file first."""
        import tempfile

        path = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory())) / "piped.csv"
        with os.fdopen(pipe.descriptor, "rb", closefd=False) as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        return path

    def options(self) -> dict[str, Any]:
        """What every kind of host starts its agent with."""
        hosting = self._settings.hosting
        model = chosen_model(hosting, self.host)
        by_hand = self.inputs.events is not None or self.inputs.interactive
        self._hint_owed = model is None and not by_hand
        watched = self._hint_owed or not self._settings.shown.quiet
        return {
            "model": model,
            "memory": hosting.memory,
            "wait_for_answers": by_hand,
            "on_output": self.host.on_output,
            "on_record": (self._show if self._hint_owed else self.trace) if watched else None,
            "durability": hosting.durability,
            "credit": hosting.credit,
            "keep_steps": hosting.keep_steps,
            "on_signal": hosting.on_signal or ("end" if self.inputs.io is None else "pause"),
        }

    def open(self, **options: Any) -> Agent:
        telemetry = chosen_telemetry(self._settings.hosting, self._cleanup)
        opener = self._open_agent if telemetry is None else telemetry.traced(self._open_agent)
        agent = self.agent = opener(**options)
        run = agent.run
        self.trace.watched = options.get("clock") == "real" or self.pipe is not None
        if options.get("clock") != "real":
            self.trace.progress = lambda: progress_text(
                f"step {run.steps:,}", run.now, self.start, self._end
            )
        else:
            self.trace.progress = None
        return agent

    def _show(self, record: Record) -> None:
        self.trace(record)
        if self._hint_owed and record.kind == "ask":
            from bdi.services.models.choosing import NO_MODEL_HINT

            self._hint_owed = False
            warn(f"warning: {NO_MODEL_HINT}")


def _log_options(flags: LogFlags, is_log: bool) -> LogOptions | None:
    given = {name: value for name, value in asdict(flags).items() if value}
    if not given and not is_log:
        return None
    from bdi.storage.events.csv import LogOptions

    given["map"] = tuple(flags.map or ())
    return LogOptions(**given)
