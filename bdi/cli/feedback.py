"""`bdi feedback`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.cli.errors import UsageError
from bdi.cli.options import AsJson, JournalPath, Who
from bdi.cli.steering import deliver
from bdi.core.inputs import Feedback

_WORDS = {"good": 1.0, "up": 1.0, "bad": -1.0, "down": -1.0}


def feedback(
    journal: JournalPath,
    score: Annotated[
        str | None, typer.Argument(metavar="RATING", help="A number, or good (1) or bad (-1).")
    ] = None,
    rating: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="The same as RATING.")
    ] = None,
    comment: Annotated[str, typer.Option(metavar="TEXT", help="What was good or bad.")] = "",
    about: Annotated[
        int | None, typer.Option(metavar="ID", help="The call or ask that is rated.")
    ] = None,
    who: Who = "",
    json: AsJson = False,
) -> None:
    """Record a person's rating of a run, even one that has ended."""
    text = (rating or score or "").lower()
    try:
        value = _WORDS.get(text) or float(text)
    except ValueError:
        raise UsageError("give a rating: a number, good or bad") from None
    deliver(journal, Feedback(0, value, comment, who, about=about), json)
