"""`bdi resume`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from bdi.commands.cli.driving import RunSettings, drive
from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import (
    ConsoleOptions,
    HostOptions,
    InputOptions,
    JournalPath,
    LogFlags,
    TraceOptions,
    grouped,
)
from bdi.commands.cli.places import new_journal
from bdi.commands.cli.terminal import warn
from bdi.hosts.agent import Agent
from bdi.hosts.program import resume as resume_run
from bdi.storage.events.times import parse_time
from bdi.storage.journal.recovery import state_at
from bdi.storage.journal.rewriting import fork
from lang.values import SECOND


@grouped
def resume(
    context: typer.Context,
    journal: JournalPath,
    *,
    fork_at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Start a child run from then; the parent is untouched."),
    ] = None,
    child: Annotated[
        Path | None,
        typer.Option(
            "--journal", "-o", metavar="PATH", help="The child's journal; else under .bdi/."
        ),
    ] = None,
    program: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Refuse unless this is still its program.")
    ] = None,
    inputs: InputOptions,
    hosting: HostOptions,
    console: ConsoleOptions,
    shown: TraceOptions,
    log: LogFlags,
) -> None:
    """Go on with a run where it stopped, printing only what is new."""
    if child is not None and fork_at is None:
        raise UsageError("--journal names the child of --fork-at; a run keeps its own journal")
    at = None if fork_at is None else parse_time(fork_at) / SECOND
    run = state_at(journal, at).run
    if run.ended and run.ending is not None and inputs.events is not None:
        raise UsageError(
            f"{journal}: error: the run has ended ({run.ending.because}) and takes no more input; "
            "--fork-at TIME goes on from before that"
        )

    is_fed = inputs.io is not None or inputs.events is not None or hosting.host is not None
    if run.bound_outputs and not (run.ended or is_fed):
        _warn("this run had devices, and without --io FILE.toml nothing is read or written")

    def take_up(**options: Any) -> Agent:
        path = journal
        if at is not None:
            path = child or new_journal(run.compiled.unit.name)
            fork(journal, path, at)
            warn(f"journal: {path}")
        agent = resume_run(path, program=program, on_warning=_warn, **options)
        if run.ended and run.ending is not None:
            warn(f"the run has already ended ({run.ending.because})")
        return agent

    drive(
        take_up,
        run.compiled.unit,
        run.now,
        RunSettings(inputs, hosting, shown, log, console, context.obj),
    )


def _warn(text: str) -> None:
    warn(f"warning: {text}")
