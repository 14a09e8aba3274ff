"""The entry point of the `bdi` command."""

from collections.abc import Callable
from typing import NoReturn

from bdi.commands import cli

__all__ = ["main"]


def main() -> NoReturn:
    cli.main({"lsp": _lsp})


def _lsp() -> Callable[..., None]:
    from bdi.commands.lsp.command import lsp

    return lsp
