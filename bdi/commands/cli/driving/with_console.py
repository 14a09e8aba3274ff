"""What `--console` adds to a live run."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path

from bdi.commands.cli.driving.setup import Setup
from bdi.commands.cli.places import STORE
from bdi.commands.cli.terminal import warn
from bdi.hosts.live.host import LiveHost
from bdi.hosts.serving.backend import HttpServer, HttpSettings
from bdi.hosts.serving.single import SingleRun
from bdi.storage.journal.shared.layout import Principal
from bdi.storage.journal.shared.opening import open_database
from bdi.storage.journal.shared.sqlite import FILE
from bdi.storage.journal.shared.tokens import TokenTable, new_token, token_hash

_LAST_LOOK_SECONDS = 0.3  # for an open page to get the run's last step


@asynccontextmanager
async def listening(setup: Setup, http: HttpServer) -> AsyncIterator[Callable[[LiveHost], None]]:
    """Gives the function to call with the run, once that takes inputs."""
    given, backend = setup.console, SingleRun()
    assert given.console is not None
    addresses: list[str] = []
    own: dict[bytes, Principal] = {}  # a token that lasts as long as the process
    with ExitStack() as cleanup:
        tokens = None
        if given.store is not None or Path(STORE, FILE).exists():
            database = open_database(given.store or str(STORE))
            tokens = TokenTable(cleanup.enter_context(closing(database)))

        def owner_of(hash: bytes) -> Principal | None:
            return own.get(hash) or (tokens.owner(hash) if tokens else None)

        def show(host: LiveHost) -> None:
            starter, address = backend.attach(host, setup.host.actions).starter, addresses[0]
            if given.store is None or tokens is None or not tokens.entries():
                token = new_token()
                own[token_hash(token)] = Principal(starter.name, "admin", starter.tenant)
                address += f"/#token={token}"
            warn(f"the console: {address}")

        bind = given.bind or HttpSettings.bind
        settings = HttpSettings(owner_of, addresses.append, bind, given.console, given.origin or ())
        sys.setswitchinterval(0.001)  # a scan must not wait for a thread that draws the run
        async with http.serving(backend, settings):
            yield show
            await asyncio.sleep(_LAST_LOOK_SECONDS)
