"""What the commands that steer a run from another process share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from bdi.cli.errors import UsageError
from bdi.cli.layout import Layout
from bdi.cli.terminal import quoted, say, say_json, warn
from bdi.events.entries import LineError
from bdi.events.scanner import Scanner
from bdi.journal import send, status
from bdi.journal.letters import Letter

CallName = Annotated[
    str | None,
    typer.Argument(
        metavar="[CALL]",
        help="An id from `bdi status`, or an action; leave it out if only one call is pending.",
    ),
]


def parse_call(text: str | None) -> tuple[int | str | None, tuple[Any, ...] | None]:
    """An id or an action's name, and the arguments that come with it."""
    if text is None:
        return None, None
    scanner = Scanner(text)
    try:
        id = scanner.id()
        target = scanner.name("an id or an action") if id is None else id
        args = scanner.arguments()
        scanner.finish("the end")
    except LineError as error:
        raise UsageError(f"in `{text}`: {error}") from None
    return target, args


def parse_arguments(text: str) -> tuple[Any, ...]:
    """`"A7", 80`, with or without brackets of either shape."""
    inner = text.strip()
    if inner[:1] + inner[-1:] in ("()", "[]"):
        inner = inner[1:-1]
    scanner = Scanner(f"({inner})")
    try:
        args = scanner.arguments()
        scanner.finish("the end")
    except LineError as error:
        raise UsageError(f"in `{text}`: {error}") from None
    return args or ()


def pending_call(
    journal: Path, target: int | str | None, args: tuple[Any, ...] | None, *, edit: bool = False
) -> int:
    """The id of the one pending call that is meant: a person's decision is never guessed.

    With `edit`, the arguments may differ from the call's, as long as its first one does not.
    """
    if isinstance(target, int):
        return target
    pending = status(journal).pending
    meant = [call for call in pending if target in (None, call.name)]
    if args is not None:
        exact = [call for call in meant if tuple(call.args) == args]
        alike = [call for call in meant if tuple(call.args[:1]) == args[:1] or len(args) == 1]
        meant = exact or (alike if edit else [])
    if len(meant) == 1:
        return meant[0].id
    if not pending:
        raise UsageError(f"{journal}: error: no call is pending")
    problem = "name the call by its id" if meant else "no such call is pending"
    listed = [f"    #{call.id} {call.text}" for call in pending]
    raise UsageError("\n".join([f"{journal}: error: {problem}; these are pending:", *listed]))


def deliver(journal: Path, word: Letter, as_json: bool) -> None:
    """Send a person's word to the run, and print what it did."""
    receipt = send(journal, word)
    layout = Layout(colour=False, full=False)
    for record in receipt.records:
        if as_json:
            say_json(record.as_dict())
        elif lines := layout.lines(record):
            say(lines.removesuffix("\n"))
    if receipt.outcome == "queued":
        warn("the run is busy; it will take this at its next step")
    elif not receipt.live and status(journal).status != "ended":
        warn(f"recorded; what follows from it waits for: bdi resume {quoted(journal)}")
