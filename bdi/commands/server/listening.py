"""The routes on a port, with uvicorn."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncIterator, Coroutine
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from typing import Any

import uvicorn
from uvicorn.loops.auto import auto_loop_factory

from bdi.commands.server.access import RouteContext
from bdi.commands.server.app import application
from bdi.commands.server.metrics import ServerMetrics
from bdi.hosts.serving.backend import Backend, HttpSettings
from bdi.protocol.inputs import InputError

_BACKLOG = 4_096


class _QuietServer(uvicorn.Server):
    """It leaves signals to the command, and sleeps until `closing` instead of polling."""

    def __init__(self, config: uvicorn.Config, closing: asyncio.Event) -> None:
        super().__init__(config)
        self._closing = closing

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()

    async def main_loop(self) -> None:
        await self._closing.wait()


class Listener:
    """The `HttpServer` that the command line is handed."""

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
            runner.run(main)

    @asynccontextmanager
    async def serving(self, backend: Backend, settings: HttpSettings) -> AsyncIterator[None]:
        site = RouteContext(backend, ServerMetrics(), asyncio.Event())
        config = uvicorn.Config(
            application(site, settings),
            backlog=_BACKLOG,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # an address may hold anything, a token too
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        with _bound(settings) as listening:
            task = asyncio.create_task(_QuietServer(config, site.closing).serve([listening]))
            try:
                host, port = listening.getsockname()[:2]
                host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
                settings.on_ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
                yield
            finally:
                site.closing.set()
                await task


def _bound(settings: HttpSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.bind else socket.AF_INET
    try:
        bound = socket.create_server(
            (settings.bind, settings.port), family=family, backlog=_BACKLOG
        )
    except (OSError, UnicodeError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        place = f"{settings.bind} port {settings.port}"
        raise InputError(f"cannot listen on {place}: {cause}; see --port and --bind") from None
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound
