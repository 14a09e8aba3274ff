"""`bdi tell`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.cli.errors import UsageError
from bdi.cli.options import AsJson, JournalPath, Who
from bdi.cli.steering import deliver
from bdi.core.inputs import Fact, Observe
from bdi.events.entries import LineError
from bdi.events.scanner import parse_facts
from bdi.journal.letters import person


def tell(
    journal: JournalPath,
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
) -> None:
    """Give a live or a stopped run a belief, from a named person."""
    deliver(journal, told(facts, retract, who), json)


def told(facts: list[str] | None, retract: list[str] | None, who: str) -> Observe:
    if not facts and not retract:
        raise UsageError("there is nothing to tell: give a fact, or --retract FACT")
    return Observe(0, _facts(facts, False), _facts(retract, True), source=f"human:{person(who)}")


def _facts(texts: list[str] | None, wild: bool) -> tuple[Fact, ...]:
    facts: list[Fact] = []
    for text in texts or ():
        try:
            facts += parse_facts(text, wild)
        except LineError as error:
            raise UsageError(f"in `{text}`: {error}") from None
    return tuple(facts)
