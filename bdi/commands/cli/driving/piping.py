"""Lines that come from a pipe, where each must be taken before the next is known."""

from __future__ import annotations

import math
import os
import select
import socket
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from bdi.commands.cli.driving.setup import Setup
from bdi.commands.cli.terminal import warn
from bdi.protocol.inputs import InputError
from bdi.storage.events.entries import Entry
from bdi.storage.events.reader import LineReader, looks_like_a_row
from bdi.storage.events.text import read_lines
from lang.values import SECOND

if TYPE_CHECKING:
    from bdi.connectors.temporal.messages import Standing
    from bdi.core import Run


class PipeLines:
    """The lines of a pipe. While it is silent, any thread can `wake` the one that reads it."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._waker, self._woken = socket.socketpair()
        self._waker.setblocking(False)

    def wake(self) -> None:
        with suppress(OSError):  # full, so it will wake anyway; or closed
            self._waker.send(b"\0")

    def read(
        self, attend: Callable[[], bool], patience: Callable[[], float] = lambda: math.inf
    ) -> Iterator[str]:
        """On a wake, or after `patience` seconds, this calls `attend`; False stops the reading."""

        def wait() -> bool:
            while True:
                seconds = None if (left := patience()) == math.inf else left
                ready = select.select([self._descriptor, self._woken.fileno()], [], [], seconds)[0]
                if self._descriptor in ready:
                    return True
                if (ready and not self._woken.recv(4096)) or not attend():
                    return False

        with self._woken:  # Windows cannot wait for a pipe and a socket at once
            yield from read_lines(self._descriptor, wait if os.name == "posix" else None)

    def close(self) -> None:
        """Stop the reading."""
        self._waker.close()


class PipeReader:
    """A bad line is reported and changes nothing: one garbled reading must not stop a plant."""

    def __init__(self, setup: Setup, run: Callable[[], Run | Standing]) -> None:
        assert setup.pipe is not None
        self._setup, self._run = setup, run
        self._reader = LineReader(setup.unit, setup.pipe.name, setup.start)

    def take(self, line: str, play: Callable[[Entry, str, int], None]) -> None:
        reader, problem = self._reader, None
        before = reader.at
        if self._setup.agent is not None:
            reader.follow(self._setup.agent.run.compiled.unit)
        try:
            if (entry := reader.read(line)) is None:
                return
            play(entry, reader.name, reader.number)
        except InputError as error:
            if reader.number == 1 and looks_like_a_row(line):
                raise InputError(f"{error}\nif the pipe brings CSV, add --format csv") from None
            problem = str(error)
            reader.at = max(before, min(reader.at, self._run().now))
            self._setup.bad_lines += 1
            warn(problem)
        if self._setup.inputs.ack:
            self._acknowledge(problem)
        self._setup.trace.flush()

    def _acknowledge(self, problem: str | None) -> None:
        run = self._run()
        self._setup.trace.acknowledge(
            {
                "at": run.now / SECOND,
                "cycle": run.cycle,
                "kind": "ready",
                "text": "ready",
                "line": self._reader.number,
                "status": run.status,
                "next_wake": None if run.next_wake is None else run.next_wake / SECOND,
                "error": problem,
            }
        )
