"""`bdi tell`."""

from __future__ import annotations

import re
from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import Recipient, deliver, parse_arguments
from bdi.protocol.inputs import Fact, InputError, Observe
from bdi.storage.events.entries import LineError
from bdi.storage.events.scanner import STRING, parse_facts
from bdi.storage.journal.steering import person

_SIGNED = re.compile(rf"(?P<facts>.*) from human (?P<who>{STRING})")


@grouped
def tell(
    journal: RunName,
    facts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FACT]...", help="Beliefs, as in 'level(\"north\", 3)'."),
    ] = None,
    retract: Annotated[
        list[str] | None,
        typer.Option(metavar="FACT", help="Take a belief away; `_` matches anything."),
    ] = None,
    who: Who = "",
    json: AsJson = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """Give a live or a stopped run a belief, from a named person."""
    word = told(facts, retract, who)
    try:
        deliver(Recipient(journal, cluster), word, json)
    except InputError as error:
        if str(error).endswith("so send it"):
            raise UsageError(f"{error} with `bdi send`") from None
        raise


def told(facts: list[str] | None, retract: list[str] | None, who: str) -> Observe:
    if not facts and not retract:
        raise UsageError("there is nothing to tell: give a fact, or --retract FACT")
    if facts and (line := _SIGNED.fullmatch(facts[-1])):  # as in an events file
        facts, (who,) = [*facts[:-1], line["facts"]], parse_arguments(line["who"])
    return Observe(0, _facts(facts, False), _facts(retract, True), source=f"human:{person(who)}")


def _facts(texts: list[str] | None, wild: bool) -> tuple[Fact, ...]:
    facts: list[Fact] = []
    for text in texts or ():
        try:
            facts += parse_facts(text, wild)
        except LineError as error:
            raise UsageError(f"in `{text}`: {error}") from None
    return tuple(facts)
