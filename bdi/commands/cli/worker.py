"""`bdi worker`."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from bdi.commands.cli.driving.host_file import load_host
from bdi.commands.cli.driving.services import chosen_model, chosen_telemetry
from bdi.commands.cli.errors import Status, UsageError
from bdi.commands.cli.logs import LogWarnings
from bdi.commands.cli.options import ClusterOptions, ServiceOptions, grouped
from bdi.commands.cli.terminal import warn
from bdi.support.redaction import reason_for

if TYPE_CHECKING:
    from temporalio.worker import Worker


@grouped
def worker(
    *,
    cluster: ClusterOptions,
    services: ServiceOptions,
    cached_runs: Annotated[
        int, typer.Option(metavar="N", min=2, help="Runs kept in memory between their steps.")
    ] = 1_000,
    concurrency: Annotated[
        int, typer.Option(metavar="N", min=1, help="Actions and asks under way at once.")
    ] = 100,
) -> None:
    """Serve the runs of a task queue on a Temporal cluster, until Ctrl-C or SIGTERM."""
    if cluster.temporal is None:
        raise UsageError("name the server: bdi worker --temporal HOST:PORT")
    if services.mcp:
        raise UsageError("a worker takes its actions from --host; --mcp is for run, chat and serve")
    from bdi.commands.cli.cluster import ClusterSession

    session = ClusterSession(cluster)
    logging.getLogger().addHandler(LogWarnings(logging.WARNING))
    host = load_host(services.host, None)
    if host.main is not None:
        warn(f"{host.path}: warning: a worker does not call main; send inputs with bdi.temporal")
    with ExitStack() as cleanup:
        model, telemetry = chosen_model(services, host), chosen_telemetry(services, cleanup)

        async def serve() -> None:
            made = session.fleet.worker(
                host.actions,
                model=model,
                memory=services.memory,
                on_output=host.on_output,
                telemetry=telemetry,
                cached_runs=cached_runs,
                concurrency=concurrency,
            )
            actions = ", ".join(sorted(host.actions)) or "none"
            await _until_stopped(made, f"serving {cluster.task_queue}; actions: {actions}")

        session.do(serve())


async def _until_stopped(worker: Worker, greeting: str) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def hear(*_: object) -> None:
        if stop.is_set():
            os._exit(Status.INTERRUPTED)  # to the runs, this is a lost worker
        loop.call_soon_threadsafe(stop.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, hear)
    try:
        async with worker:
            warn(greeting)
            await stop.wait()
            warn("stopping once the actions under way are done; a second Ctrl-C stops at once")
    except RuntimeError as error:
        raise UsageError(f"the worker has stopped: {reason_for(error)}") from None
