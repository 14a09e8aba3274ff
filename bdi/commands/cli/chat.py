"""`bdi chat`."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from bdi.commands.cli.driving.chatting import hold_chat
from bdi.commands.cli.driving.setup import RunSettings, Setup
from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import HostOptions, InputOptions, LogFlags, TraceOptions, Who, grouped
from bdi.commands.cli.places import new_journal
from bdi.commands.cli.terminal import warn
from bdi.core import validator_of
from bdi.hosts.agent import Agent
from bdi.hosts.program import load, resume


@grouped
def chat(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The program.")],
    *,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which agent, system or member of one.")
    ] = None,
    journal: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A new journal, or one to go on with; else under .bdi/."),
    ] = None,
    no_journal: Annotated[bool, typer.Option("--no-journal", help="Keep no journal.")] = False,
    trace: Annotated[bool, typer.Option("--trace", help="Print every record too.")] = False,
    who: Who = "",
    hosting: HostOptions,
) -> None:
    """Talk to a program's conversation. Ctrl-D hangs up."""
    if journal is not None and no_journal:
        raise UsageError("--journal and --no-journal exclude each other")
    program = load(file, agent)
    for warning in program.warnings:
        warn(warning.render())
    if not validator_of(program.unit).conversations.items:
        raise UsageError(f"{file}: error: {program.unit.name} has no `conversation` to talk to")

    def open_agent(**options: Any) -> Agent:
        if journal is not None and journal.exists():
            return resume(journal, program=program, on_warning=warn, **options)
        path = journal or (None if no_journal else new_journal(program.unit.name))
        started = program.start(path, **options)
        if path != journal:
            warn(f"journal: {path}")
        return started

    settings = RunSettings(InputOptions(), hosting, TraceOptions(quiet=not trace), LogFlags())
    with ExitStack() as cleanup:
        status = hold_chat(Setup(open_agent, program.unit, 0, settings, cleanup), who)
    raise typer.Exit(status)
