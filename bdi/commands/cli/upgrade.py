"""`bdi upgrade`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import Recipient, deliver, show_records
from bdi.commands.cli.terminal import warn
from bdi.hosts.dates import with_calendar
from bdi.storage.journal import steering
from lang import loader


@grouped
def upgrade(
    journal: RunName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new program.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")
    ] = False,
    restart: Annotated[
        list[str] | None,
        typer.Option(metavar="PLAN", help="Abort this plan by its old handlers; repeatable."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="BELIEF", help="Let go what no longer fits; repeatable."),
    ] = None,
    who: Who = "",
    json: AsJson = False,
    *,
    cluster: ClusterOptions,
) -> None:
    """Change the program of a live or a stopped run, keeping its beliefs and running plans."""
    checked = loader.load(file)
    for warning in checked.warnings:
        warn(warning.render())
    given = steering.upgrading(checked, str(file.absolute()), restart or (), drop or (), who)
    given, run = with_calendar(given, checked), Recipient(journal, cluster)
    if dry_run:
        show_records(run.rehearse(given).records, json)
        warn("the upgrade can be made; this was a dry run, and nothing has changed")
    elif deliver(run, given, json).outcome == "taken":
        warn(f"upgraded to {file}")
