"""`bdi reject`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.cli.options import AsJson, JournalPath, Who
from bdi.cli.steering import CallName, deliver, parse_call, pending_call
from bdi.core.inputs import Decide


def reject(
    journal: JournalPath,
    call: CallName = None,
    reason: Annotated[str, typer.Argument(metavar="[WHY]", help="What the plan is told.")] = "",
    why: Annotated[
        str, typer.Option("--why", "--reason", metavar="TEXT", help="The same as WHY.")
    ] = "",
    who: Who = "",
    json: AsJson = False,
) -> None:
    """Reject a pending call, in a live or a stopped run. Its plan fails with `rejected: WHY`."""
    id = pending_call(journal, *parse_call(call))
    deliver(journal, Decide(0, id, False, why=why or reason, who=who), json)
