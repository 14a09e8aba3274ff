"""`bdi cancel`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.cli.options import AsJson, JournalPath, Who
from bdi.cli.steering import deliver
from bdi.core.inputs import Cancel


def cancel(
    journal: JournalPath,
    why: Annotated[
        str, typer.Option("--why", "--reason", metavar="TEXT", help="The reason, for the journal.")
    ] = "cancelled",
    who: Who = "",
    json: AsJson = False,
) -> None:
    """End a live or a stopped run in order: abort its plans, run their handlers, go safe."""
    deliver(journal, Cancel(0, why, who=who), json)
