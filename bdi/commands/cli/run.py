"""`bdi run`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from bdi.commands.cli.driving import RunSettings, drive
from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import (
    ClusterOptions,
    ConsoleOptions,
    FleetRunOptions,
    HostOptions,
    InputOptions,
    LimitOptions,
    LogFlags,
    TraceOptions,
    grouped,
)
from bdi.commands.cli.places import new_journal
from bdi.commands.cli.terminal import warn
from bdi.core import Limits
from bdi.hosts.agent import Agent
from bdi.hosts.program import load


@grouped
def run(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The program.")],
    *,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which agent, system or member of one.")
    ] = None,
    journal: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A new journal; without --events, one under .bdi/."),
    ] = None,
    no_journal: Annotated[bool, typer.Option("--no-journal", help="Keep no journal.")] = False,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed of `random` and `choose softmax`.")
    ] = 0,
    start: Annotated[
        str | None, typer.Option(metavar="DATE", help="The date at time 0, for a `calendar`.")
    ] = None,
    tenant: Annotated[str, typer.Option(metavar="NAME", help="Whose memory and feedback.")] = "",
    inputs: InputOptions,
    hosting: HostOptions,
    console: ConsoleOptions,
    shown: TraceOptions,
    log: LogFlags,
    limits: LimitOptions,
    cluster: ClusterOptions,
    remote: FleetRunOptions,
) -> None:
    """Run an agent or a system: on an events file, under a host, or on the real clock."""
    if journal is not None and no_journal:
        raise UsageError("--journal and --no-journal exclude each other")
    if console.console is not None and no_journal:
        raise UsageError("--console shows the run's journal: leave out --no-journal")
    if console.console is not None and cluster.temporal is not None:
        raise UsageError("the console of runs on a cluster is `bdi serve FILE --temporal ADDRESS`")
    program = load(file, agent)
    for warning in program.warnings:
        warn(warning.render())
    about: dict[str, Any] = {"seed": seed, "limits": _limits(limits), "tenant": tenant}
    about["start"] = start
    settings = RunSettings(inputs, hosting, shown, log, console, context.obj)
    if cluster.temporal is not None:
        from bdi.commands.cli.driving.on_cluster import drive_on_cluster

        raise typer.Exit(drive_on_cluster(program, about, journal, settings, cluster, remote))
    if remote != FleetRunOptions():
        raise UsageError("--name, --detach and --failover need --temporal ADDRESS")

    def open_agent(**options: Any) -> Agent:
        path = journal
        if path is None and not no_journal and (inputs.events is None or inputs.real_time):
            path = new_journal(program.unit.name)
        started = program.start(path, **about, **options)
        if path != journal:
            warn(f"journal: {path}")
        return started

    drive(open_agent, program.unit, 0, settings)


def _limits(given: LimitOptions) -> Limits:
    usual = Limits()
    return Limits(
        cycles_per_instant=given.max_cycles or usual.cycles_per_instant,
        queue=given.max_queue or usual.queue,
        derivations=given.max_derivations or usual.derivations,
    )
