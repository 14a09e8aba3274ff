"""Lines that come from a pipe, where each must be taken before the next is known."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from bdi.commands.cli.driving.setup import Setup
from bdi.commands.cli.terminal import warn
from bdi.protocol.inputs import InputError
from bdi.storage.events.entries import Entry
from bdi.storage.events.reader import LineReader, looks_like_a_row
from lang.values import SECOND

if TYPE_CHECKING:
    from bdi.connectors.temporal.messages import Standing
    from bdi.core.run import Run


class PipeReader:
    """A bad line is reported and changes nothing: one garbled reading must not stop a plant."""

    def __init__(self, setup: Setup, run: Callable[[], Run | Standing]) -> None:
        assert setup.pipe is not None
        self._setup, self._run = setup, run
        self._reader = LineReader(setup.unit, setup.pipe.name, setup.start)

    def take(self, line: str, play: Callable[[Entry, str, int], None]) -> None:
        reader, problem = self._reader, None
        before = reader.at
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
