"""`bdi send`."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Annotated, Any

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import Recipient, deliver
from bdi.core import validator_of
from bdi.storage.events.entries import LineError
from bdi.storage.events.scanner import NAME, STRING, Scanner
from bdi.storage.journal.steering import sending
from lang.types import StringType, required

_IN_ONE_WORD = re.compile(rf"({NAME})(?:\((.+)\)|\s+(.+))", re.DOTALL)


@grouped
def send(
    journal: RunName,
    input: Annotated[
        str, typer.Argument(metavar="INPUT", help="An input; in a system, as in north.parts.")
    ],
    value: Annotated[
        str | None, typer.Argument(metavar="VALUE", help="A number, true, false, a text, or JSON.")
    ] = None,
    who: Who = "",
    json: AsJson = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """Send a value to an input of a live or a stopped run, from a named person."""
    for word in (input, value or ""):
        if word.startswith("--"):  # let through for the sake of -1
            raise UsageError(f"there is no option {word}; a text like it takes double quotes")
    if value is None and (both := _IN_ONE_WORD.fullmatch(input)):
        input, value = both[1], both[2] or both[3]
    if value is None:
        raise UsageError("give an input and one value, as in `bdi send run.db parts 2`")
    run = Recipient(journal, cluster)
    validator = validator_of(run.unit())
    is_belief = input in validator.beliefs.items
    name, port = validator.inputs.find(
        input, "it is a belief, so use `bdi tell`" if is_belief else ""
    )
    deliver(
        run,
        sending(
            name,
            _value(
                value,
                isinstance(required(port.type), StringType)
                and not (port.type.structured and value == "none"),
            ),
            who,
        ),
        json,
    )


def _value(text: str, is_text: bool) -> Any:
    """The input's type decides, so that 007 stays a text where one is wanted."""
    if is_text and not re.fullmatch(STRING, text):
        return text
    with suppress(LineError):
        scanner = Scanner(text)
        value = scanner.value()
        scanner.finish()
        return value
    if is_text:
        raise UsageError(f"{text} has a bad escape; a backslash is `\\\\`")
    return text  # the run refuses it, and names the type that it wants
