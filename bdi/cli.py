"""The entry point of the `bdi` command."""

from bdi.commands.cli import main

__all__ = ["main"]
