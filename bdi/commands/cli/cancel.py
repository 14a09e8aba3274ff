"""`bdi cancel`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import Recipient, deliver, either
from bdi.protocol.inputs import Cancel


@grouped
def cancel(
    journal: RunName,
    reason: Annotated[
        list[str] | None, typer.Argument(metavar="[WHY]", help="The reason, for the journal.")
    ] = None,
    why: Annotated[
        str, typer.Option("--why", "--reason", metavar="TEXT", help="The same as WHY.")
    ] = "",
    who: Who = "",
    json: AsJson = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """End a live or a stopped run in order: abort its plans, run their handlers, go safe."""
    why = either("--why", why, reason) or "cancelled"
    deliver(Recipient(journal, cluster), Cancel(0, why, who=who), json)
