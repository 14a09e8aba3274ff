"""A command's connection to a Temporal server, used from plain code one request at a time."""

from __future__ import annotations

import asyncio
import atexit
import os
from collections.abc import Awaitable
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from bdi.commands.cli.options import ClusterOptions
from bdi.commands.cli.terminal import counted, quoted
from bdi.connectors.temporal.fleet import Fleet, connect
from bdi.connectors.temporal.remote import RemoteRun

T = TypeVar("T")


async def connected(options: ClusterOptions) -> Fleet:
    if options.api_key:
        os.environ["TEMPORAL_API_KEY"] = options.api_key  # so that errors are rid of it
    settings = asdict(options)
    return await connect(settings.pop("temporal"), **settings)


class ClusterSession:
    def __init__(self, options: ClusterOptions) -> None:
        self._options = options
        self._runner = asyncio.Runner()
        atexit.register(self._runner.close)
        self.fleet = self.do(connected(options))

    def do(self, request: Awaitable[T]) -> T:
        async def wait() -> T:
            return await request

        return self._runner.run(wait())

    def find(self, name: Path) -> RemoteRun:
        return self.do(self.fleet.run(name.as_posix()))

    def place_of(self, name: object) -> str:
        """The run as it would be named in a command that we suggest."""
        place = f"--temporal {quoted(self._options.temporal)}"
        if self._options.namespace != ClusterOptions.namespace:
            place += f" --namespace {quoted(self._options.namespace)}"
        return f"{place} {quoted(name)}"

    def export(self, run: RemoteRun, path: Path) -> str:
        """Write the journal, and say what it holds."""
        from bdi.storage.journal.reader import Journal

        state = self.do(run.export(path))
        with Journal(path) as journal:
            gone = journal.head.base
        told = f"{counted(state.steps - gone, 'step')} written to {path}"
        return told + (f"; the server no longer keeps the first {gone:,}" if gone else "")
