"""`bdi approve`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import (
    CallName,
    CallOption,
    Recipient,
    deliver,
    parse_arguments,
    parse_call,
    pending_call,
)
from bdi.protocol.inputs import Decide


@grouped
def approve(
    journal: RunName,
    call: CallName = None,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VALUE]...", help="Other arguments for it, as in '\"A7\", 80'."),
    ] = None,
    named: CallOption = None,
    args: Annotated[
        str | None,
        typer.Option("--args", "--edit", "--with", metavar="VALUES", help="The same as VALUE..."),
    ] = None,
    who: Who = "",
    json: AsJson = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """Approve a pending call, in a live or a stopped run."""
    if (named and call) or (values and args):
        raise UsageError("the call or its arguments are given twice")
    if values:
        args = ", ".join(value.removesuffix(",") for value in values)
    target, written = parse_call(named or call)
    run = Recipient(journal, cluster)
    id = pending_call(run, target, written, edit=args is None)
    edited = written if args is None else parse_arguments(args)
    deliver(run, Decide(0, id, True, edited, who=who), json)
