"""What feeds a run, and the exit status that it leaves.

| given                            | clock     | fed by                        |
|----------------------------------|-----------|-------------------------------|
| --interactive                    | virtual   | `stepping.converse`           |
| --events FILE                    | virtual   | `stepping.play_file`          |
| --events -                       | virtual   | `stepping.play_pipe`          |
| a host with `def main`           | the host's| `stepping.follow_main`        |
| no host                          | real      | `stepping.keep_time`          |
| other hosts, --real-time, --io   | real      | `concurrent`, the anyio host  |
| --console                        | real      | `concurrent`                  |
"""

from __future__ import annotations

import inspect
import signal
from collections.abc import Callable
from contextlib import ExitStack

import typer

from bdi.commands.cli.driving import stepping
from bdi.commands.cli.driving.leaving import final_status
from bdi.commands.cli.driving.setup import RunSettings, Setup
from bdi.commands.cli.errors import UsageError
from bdi.hosts.agent import Agent
from lang.ir.agents import Unit


def drive(open_agent: Callable[..., Agent], unit: Unit, start: int, settings: RunSettings) -> None:
    """`open_agent` starts or resumes the run; `start` is its clock, in microseconds."""
    _hear_signals()
    with ExitStack() as cleanup:
        setup = Setup(open_agent, unit, start, settings, cleanup)
        _feeder(setup)(setup)
    raise typer.Exit(final_status(setup))


def _feeder(setup: Setup) -> Callable[[Setup], None]:
    host = setup.host
    if setup.inputs.interactive:
        return stepping.converse
    if setup.http is not None and host.main and not inspect.iscoroutinefunction(host.main):
        raise UsageError(f"{host.path}: --console needs the real clock: make main an `async def`")
    if not setup.inputs.real_time and setup.inputs.io is None and setup.http is None:
        if setup.events is not None:
            return stepping.play_file
        if setup.pipe is not None:
            return stepping.play_pipe
        if host.main is not None and not inspect.iscoroutinefunction(host.main):
            return stepping.follow_main
        if host.main is None and not host.actions:
            return stepping.keep_time  # it starts faster, having no need of an event loop
    from bdi.commands.cli.driving.concurrent import run_live

    return run_live


def _hear_signals() -> None:
    """A run must be able to end in order wherever it was started, and if its terminal closes."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
