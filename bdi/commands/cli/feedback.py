"""`bdi feedback`."""

from __future__ import annotations

from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import Recipient, deliver, either
from bdi.protocol.inputs import Feedback

_WORDS = {"good": 1.0, "up": 1.0, "bad": -1.0, "down": -1.0}


@grouped
def feedback(
    journal: RunName,
    score: Annotated[
        str | None, typer.Argument(metavar="RATING", help="A number, or good (1) or bad (-1).")
    ] = None,
    remark: Annotated[str, typer.Argument(metavar="[COMMENT]", help="What was good or bad.")] = "",
    rating: Annotated[
        str | None,
        typer.Option("--rating", "--score", metavar="NUMBER", help="The same as RATING."),
    ] = None,
    comment: Annotated[
        str, typer.Option("--comment", "--note", "-m", metavar="TEXT", help="The same as COMMENT.")
    ] = "",
    about: Annotated[
        int | None, typer.Option(metavar="ID", help="The call or ask that is rated.")
    ] = None,
    who: Who = "",
    json: AsJson = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """Record a person's rating of a run, even one that has ended."""
    if remark.startswith("--") or (score or "").startswith("--"):  # let through for the sake of -1
        raise UsageError("there is no such option; see `bdi feedback --help`")
    if rating and remark:
        raise UsageError("--rating is given twice, once without the flag; give it once")
    remark = remark or (rating and score) or ""
    comment = either("--comment", comment, [remark] if remark else None)
    text = (rating or score or "").lower()
    try:
        value = _WORDS.get(text) or float(text)
    except ValueError:
        raise UsageError("give a rating: a number, good or bad") from None
    deliver(Recipient(journal, cluster), Feedback(0, value, comment, who, about=about), json)
