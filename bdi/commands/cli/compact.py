"""`bdi compact`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.commands.cli.options import JournalPath
from bdi.commands.cli.terminal import counted, say
from bdi.storage.journal.rewriting import compact as compact_run


def compact(
    journal: JournalPath,
    keep_steps: Annotated[
        int, typer.Option(metavar="N", min=0, help="Keep at least the last N steps.")
    ] = 0,
) -> None:
    """Drop a stopped run's old steps for good. It still resumes, and replays from what is left."""
    say(f"{counted(compact_run(journal, keep_steps), 'step')} dropped")
