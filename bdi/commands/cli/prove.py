"""`bdi prove`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.errors import Status, UsageError
from bdi.commands.cli.saving import save
from bdi.commands.cli.terminal import is_terminal, quoted, say, say_json, warn
from bdi.tools.prove.prover import Prover
from bdi.tools.prove.settings import Settings
from lang.loader import load

_STATUS = {"proved": Status.FINE, "refuted": Status.FAULT, "unknown": Status.UNKNOWN}
_USUAL = Settings()


class _Progress:
    """One line that is redrawn on a terminal; elsewhere a new one now and then."""

    def __init__(self) -> None:
        self._redraws = is_terminal(sys.stderr)
        self._every = 0.2 if self._redraws else 5.0
        self._next = 2.0

    def __call__(self, states: int, seconds: float) -> None:
        if seconds >= self._next:
            self._next = seconds + self._every
            self._write(f"searching: {states:,} states in {seconds:.0f} s")

    def _write(self, text: str) -> None:
        if self._redraws:
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
        elif text:
            warn(text)

    def close(self) -> None:
        self._write("")


def prove(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The program.")],
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    counterexample: Annotated[
        Path | None,
        typer.Option(metavar="OUT.events", help="If refuted, write the inputs that show it here."),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the file's agents or systems.")
    ] = None,
    max_states: Annotated[
        int, typer.Option(min=1, metavar="N", help="Give up after so many states.")
    ] = _USUAL.states,
    max_time: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Give up after so long.")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Give up after so many steps.")
    ] = _USUAL.steps,
    max_memory: Annotated[
        int, typer.Option(min=1, metavar="MB", help="Give up after using so much.")
    ] = _USUAL.megabytes,
    batch: Annotated[
        int | None,
        typer.Option(
            min=1, max=64, metavar="N", help="Assume at most N readings and messages a step."
        ),
    ] = None,
    queue: Annotated[
        int | None,
        typer.Option(
            min=1, max=64, metavar="N", help="Assume at most N messages wait on an input."
        ),
    ] = None,
    long_pauses: Annotated[
        bool,
        typer.Option("--long-pauses", help="Hold every `never` against what happens in a pause."),
    ] = False,
) -> None:
    """Prove no deadlock, reachable goals, every `never` and no endless cycling."""
    unit = load(file).unit(agent)
    if unit.absent:
        raise UsageError(
            f"what {unit.name} does depends on what the other members tell it; "
            f"prove them together, with --agent {unit.name.partition('.')[0]}"
        )
    if counterexample is not None:
        same = counterexample.exists() and counterexample.samefile(file)
        if same or counterexample.suffix.lower() == ".bdi":
            raise UsageError(f"{counterexample} is a program; name a file such as fault.events")
        if not counterexample.absolute().parent.is_dir() or counterexample.is_dir():
            raise UsageError(
                f"{counterexample} cannot be written: name a file in a folder that exists"
            )
    progress = _Progress()
    try:
        seconds = _USUAL.seconds if max_time is None else max_time
        settings = Settings(max_states, seconds, max_memory, batch, queue, max_steps, long_pauses)
        report = Prover(unit, settings, progress).prove()
    finally:
        progress.close()
    if json:
        say_json(report.as_dict())
    else:
        say(str(report))
    if counterexample is not None and report.counterexample is not None:
        save(counterexample, report.counterexample.events.encode())
        if not json:
            chosen = f" --agent {quoted(agent)}" if agent else ""
            say(f"\nTo see it: bdi run {quoted(file)}{chosen} --events {quoted(counterexample)}")
    raise typer.Exit(_STATUS[report.verdict])
