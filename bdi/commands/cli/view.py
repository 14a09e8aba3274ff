"""`bdi view`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import JournalPath
from bdi.commands.cli.saving import save
from bdi.commands.cli.terminal import counted, say
from bdi.storage.events.times import parse_time
from bdi.storage.journal.reader import Journal
from bdi.tools.view.document import render
from bdi.tools.view.recording import record
from bdi.tools.view.recording.proofs import PROOFS
from bdi.tools.why.explainer import Explainer


def view(
    journal: JournalPath,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PAGE.html", help="By default beside the journal."),
    ] = None,
    since: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Leave out earlier steps.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Leave out later steps.")
    ] = None,
    proofs: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="Proofs to keep of each relation and command before thinning."
        ),
    ] = PROOFS,
) -> None:
    """Write a run as one web page, which needs no network."""
    start, end = (None if time is None else parse_time(time) for time in (since, until))
    with Journal(journal) as reader:
        page = output or journal.with_suffix(".html")
        _refuse_to_overwrite(page, journal)
        recording = record(reader, Explainer, proofs, start, end)
    data = render(recording)
    save(page, data)
    if page.is_file():
        steps = counted(recording["run"]["steps"], "step")
        say(f"wrote {page}: {steps}, {len(data) / 1e6:.1f} MB")


def _refuse_to_overwrite(page: Path, journal: Path) -> None:
    if page.is_dir():
        raise UsageError(f"{page} is a folder; name a file, as in -o run.html")
    if not page.parent.is_dir():
        raise UsageError(f"{page}: there is no folder {page.parent}")
    if page.is_file() and page.samefile(journal):
        raise UsageError(f"{page} is the journal itself; name another file with -o")
    if page.is_file() and page.suffix.lower() not in (".html", ".htm"):
        with page.open("rb") as file:
            if file.read(9).lower() not in (b"", b"<!doctype"):
                raise UsageError(f"{page} exists and is not a web page; name another file with -o")
