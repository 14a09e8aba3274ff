"""`bdi compact`."""

from __future__ import annotations

from typing import Annotated

import typer

import bdi
from bdi.commands.cli.options import JournalPath
from bdi.commands.cli.terminal import counted, say


def compact(
    journal: JournalPath,
    keep_steps: Annotated[
        int, typer.Option(metavar="N", min=0, help="Keep at least the last N steps.")
    ] = 0,
) -> None:
    """Drop a stopped run's old steps for good. It still resumes, and replays from what is left."""
    say(f"{counted(bdi.compact(journal, keep_steps), 'step')} dropped")
