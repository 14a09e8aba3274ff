"""`bdi serve`."""

from __future__ import annotations

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.driving.host_file import load_host, unserved
from bdi.commands.cli.driving.services import add_mcp_actions, chosen_model
from bdi.commands.cli.errors import Status, UsageError
from bdi.commands.cli.logs import LogWarnings
from bdi.commands.cli.options import ClusterOptions, ServiceOptions, Store, grouped
from bdi.commands.cli.places import STORE
from bdi.commands.cli.terminal import say, warn
from bdi.hosts.agent import Program
from bdi.hosts.serving.backend import Backend, HttpServer, HttpSettings
from bdi.hosts.serving.loaded import RunServices
from bdi.hosts.serving.pool import IDLE_SECONDS, MAX_LOADED, RunPool
from bdi.hosts.serving.programs import ProgramCatalog
from bdi.hosts.serving.submitting import declared
from bdi.services.actions import Actions
from bdi.services.memory import Memory
from bdi.services.models.model import Model
from bdi.storage.journal.shared.layout import Principal
from bdi.storage.journal.shared.opening import open_database
from bdi.storage.journal.shared.tokens import DEFAULT_TENANT, TokenTable
from lang import loader


@grouped
def serve(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The programs to offer.")],
    store: Store = str(STORE),
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65_535, help="0 takes any that is free.")
    ] = HttpSettings.port,
    bind: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen.")
    ] = HttpSettings.bind,
    origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="The console's address behind a proxy; repeatable."),
    ] = None,
    rate: Annotated[
        float, typer.Option(metavar="N", min=0.01, help="Requests a second, for each token.")
    ] = HttpSettings.rate,
    idle: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.01, help="When a waiting run leaves memory.")
    ] = IDLE_SECONDS,
    cached_runs: Annotated[
        int, typer.Option(metavar="N", min=1, help="Waiting runs kept in memory, at most.")
    ] = MAX_LOADED,
    *,
    services: ServiceOptions,
    cluster: ClusterOptions,
) -> None:
    """Hold many runs behind HTTP, until Ctrl-C or SIGTERM. They go on at the next start."""
    http: HttpServer = context.obj()
    programs = ProgramCatalog([program for file in files for program in _programs_in(file)])
    logging.getLogger().addHandler(LogWarnings(logging.WARNING))
    with ExitStack() as cleanup:
        only_fronts = cluster.temporal is not None and services == ServiceOptions()
        served = None if only_fronts else _services(services, programs, store, cleanup)
        database = cleanup.enter_context(closing(open_database(store)))
        if cluster.temporal is None:  # else it holds only tokens, which any number may share
            database.become_server()
        tokens = TokenTable(database)
        greet = partial(_greet, programs, tokens)
        settings = HttpSettings(tokens.owner, greet, bind, port, origin or (), rate)

        @asynccontextmanager
        async def holding() -> AsyncIterator[Backend]:
            if served is None or cluster.temporal is not None:
                from bdi.commands.cli.fronting import fronting

                async with fronting(cluster, programs, served) as front:
                    yield front
            else:
                pool = RunPool(database, programs, served, idle, cached_runs)
                async with pool.running():
                    yield pool

        async def main() -> None:
            stop = _on_signals()
            async with holding() as backend, http.serving(backend, settings):
                gc.freeze()  # the libraries and programs stay, and need no looking through
                await stop.wait()
                warn("stopping once the actions under way are done; a second Ctrl-C stops at once")

        _prepare_process()
        http.run(main())


def _programs_in(file: Path) -> list[Program]:
    checked = loader.load(file)
    for warning in checked.warnings:
        warn(warning.render())
    names = checked.runnable or [checked.unit().name]  # which raises, and says what is missing
    return [Program(checked, name, os.path.abspath(file)) for name in names]


def _services(
    given: ServiceOptions, programs: ProgramCatalog, store: str, cleanup: ExitStack
) -> RunServices:
    if given.otel:
        raise UsageError("a server sends no spans; it has /metrics")
    units = [program.unit for program in programs.offered.values()]
    host = load_host(given.host, None, units)
    add_mcp_actions(given, host, units, cleanup)
    if host.main is not None:
        warn(f"{host.path}: warning: a server does not call main; inputs come over HTTP")
    for unit in units:
        Actions(unit, declared(unit, host.actions), "")  # checks their signatures
        if missing := unserved(unit, host.actions):
            warn(f"warning: {unit.name} has no function for {', '.join(missing)}: " + _BY_HAND)
    prompts = [p for unit in units for agent in unit.agents for p in agent.prompts.values()]
    model = chosen_model(given, host) if prompts or given.model else None
    if prompts and model is None:
        warn("warning: no --model is set, so each ask waits for an `answer` line")
    if isinstance(model, Model):
        cleanup.enter_context(model.under_load())
    path = given.memory
    if path is None and "://" not in store and any(prompt.recall for prompt in prompts):
        path = Path(store, "memory.sqlite")
    memory = cleanup.enter_context(closing(Memory(path)))
    return RunServices(host.actions, model, memory, host.on_output)


_BY_HAND = "each call waits for a `reply` line"


def _greet(programs: ProgramCatalog, tokens: TokenTable, address: str) -> None:
    say(f"serving {', '.join(programs.offered)} at {address}")
    if not tokens.entries():
        token = tokens.issue(Principal("admin", "admin", DEFAULT_TENANT))
        say(f"the console, with an admin's token that is not shown again: {address}/#token={token}")
    sys.stdout.flush()


def _prepare_process() -> None:
    # The loop must get the interpreter back soon from a thread that is in a long step.
    sys.setswitchinterval(0.001)
    gc.set_threshold(10_000, 3, 3)  # so that most requests are over before a collection sees them
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)  # each connection is a file
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _on_signals() -> asyncio.Event:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def hear() -> None:
        if stop.is_set():
            os._exit(Status.INTERRUPTED)  # to the runs, this is a crash
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        try:
            loop.add_signal_handler(number, hear)
        except NotImplementedError:  # on Windows
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(hear))
    return stop
