"""`bdi replay`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.errors import RunFault
from bdi.commands.cli.options import JournalPath, TraceOptions, grouped
from bdi.commands.cli.terminal import counted, warn
from bdi.commands.cli.trace import TracePrinter, progress_text
from bdi.protocol.record import Record
from bdi.storage.events.times import parse_time
from bdi.tools.replay import replay as replay_run
from lang.values import SECOND


@grouped
def replay(
    journal: JournalPath,
    *,
    against: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Give the same inputs to a changed program."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop after this time, as in 90min.")
    ] = None,
    shown: TraceOptions,
) -> None:
    """Run a journal again, calling nothing, and name the first record that differs."""
    end = None if until is None else parse_time(until) / SECOND
    latest = 0

    def show(record: Record) -> None:
        nonlocal latest
        latest = record.micros
        trace(record)
        if trace.failure is not None:
            raise trace.failure

    with TracePrinter(shown) as trace:
        trace.progress = lambda: progress_text("replaying", latest)
        result = replay_run(journal, until=end, against=against, on_record=show)
    if result.divergence is not None:
        raise RunFault(f"{journal}: error: {result.divergence}")
    if trace.failure is not None:
        raise trace.failure
    if not shown.json:
        size = f"{counted(result.steps, 'step')}, {counted(result.count, 'record')}"
        warn(f"the replay is the same as the journal: {size}")
