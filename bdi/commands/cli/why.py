"""`bdi why`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import JournalPath
from bdi.commands.cli.terminal import say, say_json
from bdi.storage.events.times import parse_time
from bdi.tools.why.history import why_in_journal
from lang.values import SECOND


def why(
    journal: JournalPath,
    question: Annotated[
        list[str],
        typer.Argument(
            metavar="QUESTION",
            help="A fact, a condition, a goal, a plan, or a record such as 'abort Fire'.",
        ),
    ],
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Ask as of this time, as in 90min.")
    ] = None,
    cycle: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="Ask as of the end of this cycle, as the viewer does."
        ),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which member of a system to ask.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the proof as JSON.")] = False,
) -> None:
    """Prove a fact down to its sources, say where a goal stands, or say what is lacking."""
    if at is not None and cycle is not None:
        raise UsageError("give --at or --cycle, not both")
    moment = None if at is None else parse_time(at) / SECOND
    explanation = why_in_journal(journal, " ".join(question), moment, agent, cycle)
    if json:
        say_json(explanation.as_dict())
    else:
        say(str(explanation))
