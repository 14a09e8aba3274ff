"""The entry point of the `bdi` command."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from bdi.commands import cli

if TYPE_CHECKING:
    from bdi.hosts.serving.backend import HttpServer

__all__ = ["main"]


def main() -> NoReturn:
    cli.main({"lsp": _lsp}, _http)


def _lsp() -> Callable[..., None]:
    from bdi.commands.lsp.command import lsp

    return lsp


def _http() -> HttpServer:
    from bdi.support.extras import require

    for module in ("fastapi", "uvicorn", "prometheus_client"):
        require(module, extra="server")
    from bdi.commands.server.listening import Listener

    return Listener()
