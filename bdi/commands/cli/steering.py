"""What the commands that steer a run from another process share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.layout import Layout
from bdi.commands.cli.options import ClusterOptions
from bdi.commands.cli.terminal import quoted, say, say_json, warn
from bdi.hosts.mail import Receipt, send, try_upgrade
from bdi.protocol.inputs import Feedback, Observe, Upgrade
from bdi.protocol.record import Record
from bdi.storage.events.entries import LineError
from bdi.storage.events.scanner import Scanner
from bdi.storage.journal.steering import PersonInput
from bdi.tools.status import RunState, status, status_and_run
from lang.ir.agents import Unit
from lang.values import to_python

CallName = Annotated[
    str | None,
    typer.Argument(
        metavar="[CALL]",
        help="An id from `bdi status`, or an action; leave it out if only one call is pending.",
    ),
]
CallOption = Annotated[
    str | None, typer.Option("--id", "--call", metavar="CALL", help="The same as CALL.")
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
    """`"A7", 80`, with or without brackets of either shape. A word needs no quotes."""
    inner = text.strip()
    if inner[:1] + inner[-1:] in ("()", "[]"):
        inner = inner[1:-1]
    scanner, values = Scanner(inner), []
    try:
        while scanner.next:
            is_word = scanner.at_name() and scanner.next.lower() not in ("true", "false", "null")
            is_word = is_word and not scanner.at_structure()
            values.append(scanner.advance() if is_word else scanner.value())
            if not scanner.accept(","):
                scanner.finish("`,` or the end")
    except LineError as error:
        raise UsageError(f"in `{text}`: {error}") from None
    return tuple(values)


class Recipient:
    """The run that is meant: in a journal, or by that name on a cluster."""

    def __init__(self, journal: Path, cluster: ClusterOptions) -> None:
        self.name, self.is_local = journal, cluster.temporal is None
        self.state: Callable[[], RunState] = partial(status, journal)
        self.send: Callable[[PersonInput], Receipt] = partial(send, journal)
        self.unit: Callable[[], Unit] = partial(_unit_in, journal)
        self.rehearse: Callable[[Upgrade], Receipt] = partial(try_upgrade, journal)
        if not self.is_local:
            from bdi.commands.cli.cluster import ClusterSession

            session = ClusterSession(cluster)
            run = session.find(journal)
            self.state = lambda: session.do(run.state())
            self.send = lambda word: session.do(run.send(word))
            self.unit = lambda: session.do(run.unit())
            self.rehearse = lambda given: session.do(run.try_upgrade(given))


def _unit_in(path: Path) -> Unit:
    return status_and_run(path)[1].compiled.unit


def either(flag: str, value: str, words: list[str] | None) -> str:
    """A text that may come after a flag or without it, but not in both ways."""
    if value and words:
        raise UsageError(f"{flag} is given twice, once without the flag; give it once")
    return value or " ".join(words or ())


def pending_call(
    run: Recipient, target: int | str | None, args: tuple[Any, ...] | None, *, edit: bool = False
) -> int:
    """The id of the one pending call that is meant: a person's decision is never guessed.

    With `edit`, the arguments may differ from the call's, as long as its first one does not.
    """
    if isinstance(target, int):
        return target
    journal, pending = run.name, run.state().pending
    meant = [call for call in pending if target in (None, call.name)]
    if args is not None:
        args = to_python(args)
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


def show_records(records: list[Record], as_json: bool) -> None:
    layout = Layout(colour=False, full=False)
    for record in records:
        if as_json:
            say_json(record.as_dict())
        elif lines := layout.lines(record):
            say(lines.removesuffix("\n"))


def deliver(run: Recipient, word: PersonInput, as_json: bool) -> Receipt:
    """Send a person's word to the run, and print what it did."""
    receipt = run.send(word)
    show_records(receipt.records, as_json)
    if receipt.outcome == "queued" and not run.is_local:
        warn("no worker answered in time; this is in the run's history, and will be taken")
    elif receipt.outcome == "queued":
        warn("the run is busy; it will take this at its next step")
    elif (
        not (receipt.live or isinstance(word, Feedback))
        and (receipt.records or (isinstance(word, Observe) and word.send))
        and run.state().status != "ended"
    ):
        warn(f"recorded; what follows from it waits for: bdi resume {quoted(run.name)}")
    return receipt
