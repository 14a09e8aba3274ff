"""`bdi reject`."""

from __future__ import annotations

import re
from typing import Annotated

import typer

from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import (
    CallName,
    CallOption,
    Recipient,
    deliver,
    either,
    parse_arguments,
    parse_call,
    pending_call,
)
from bdi.protocol.inputs import Decide
from bdi.storage.events.scanner import STRING

_PROSE = re.compile(r"[^\W\d]\w*[,:;]? [^(]*")
_AS_IN_EVENTS = re.compile(rf"(?P<call>[#\w.]+(?:\(.*\))?) +(?P<why>{STRING})")


@grouped
def reject(
    journal: RunName,
    call: CallName = None,
    reason: Annotated[
        list[str] | None, typer.Argument(metavar="[WHY]", help="What the plan is told.")
    ] = None,
    named: CallOption = None,
    why: Annotated[
        str, typer.Option("--why", "--reason", metavar="TEXT", help="The same as WHY.")
    ] = "",
    who: Who = "",
    json: AsJson = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """Reject a pending call, in a live or a stopped run. Its plan fails with `rejected: WHY`."""
    words = reason or []
    if call and (line := _AS_IN_EVENTS.fullmatch(call)):
        call, words = line["call"], [*parse_arguments(line["why"]), *words]
    elif call and (named or _PROSE.fullmatch(call)):
        words, call = [call, *words], None
    run = Recipient(journal, cluster)
    id = pending_call(run, *parse_call(named or call))
    deliver(run, Decide(0, id, False, why=either("--why", why, words), who=who), json)
