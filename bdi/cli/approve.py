"""`bdi approve`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.cli.options import AsJson, JournalPath, Who
from bdi.cli.steering import CallName, deliver, parse_arguments, parse_call, pending_call
from bdi.core.inputs import Decide


def approve(
    journal: JournalPath,
    call: CallName = None,
    args: Annotated[
        str | None,
        typer.Option(metavar="VALUES", help="Approve it with other arguments, as in '\"A7\", 80'."),
    ] = None,
    who: Who = "",
    json: AsJson = False,
) -> None:
    """Approve a pending call, in a live or a stopped run."""
    target, written = parse_call(call)
    id = pending_call(journal, target, written, edit=args is None)
    edited = written if args is None else parse_arguments(args)
    deliver(journal, Decide(0, id, True, edited, who=who), json)
