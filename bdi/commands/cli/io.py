"""`bdi io`."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import anyio
import typer

from bdi.commands.cli.errors import Status
from bdi.commands.cli.options import AsJson
from bdi.commands.cli.terminal import is_terminal, one_line, say, say_json, warn
from bdi.connectors.field.agent import TagState
from bdi.connectors.field.watching import Monitor
from bdi.connectors.field.wiring import read_wiring
from lang.values import show

_WIDEST = 40  # of a column; a longer cell only pushes its own line out


def io(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The devices and tags.")],
    watch: Annotated[
        bool | None,
        typer.Option("--watch/--once", help="Go on with each change; by default on a terminal."),
    ] = None,
    json: AsJson = False,
) -> None:
    """Show the live values of devices, with no agent. Nothing is written."""
    with suppress(KeyboardInterrupt):
        stays = is_terminal(sys.stdout) if watch is None else watch
        if not anyio.run(_show, file, stays, json):
            raise typer.Exit(Status.FAULT)


async def _show(file: Path, watch: bool, json: bool) -> bool:
    """Whether every device is there."""
    monitor = Monitor(read_wiring(file), lambda text: warn(one_line(f"warning: {text}")))
    async with monitor.connected():
        shown = monitor.tags
        columns = zip(*map(_cells, shown), strict=True)
        widths = [min(max(map(len, column)), _WIDEST) for column in columns]
        changed = shown
        while True:
            for tag in changed:
                if json:
                    say_json({"time": time.time(), **asdict(tag)})
                else:
                    line = "  ".join(map(str.ljust, _cells(tag), widths)).rstrip()
                    say(time.strftime("%H:%M:%S  ") + line if watch else line)
            sys.stdout.flush()
            if not watch:
                break
            await monitor.next_scan()
            before, shown = shown, monitor.tags
            changed = [new for old, new in zip(before, shown, strict=True) if new != old]
        down = [link.state for link in monitor.links.values() if not link.state.up]
    for state in down:
        if not state.error:  # or it has been said
            warn(one_line(f"warning: {state.device} ({state.url}) has not answered"))
    return not down


def _cells(tag: TagState) -> list[str]:
    value = show(tag.value) if isinstance(tag.value, str | int | float) else str(tag.value)
    cells = tag.device, tag.address, tag.name, f"? {tag.problem}" if tag.problem else value
    return list(map(one_line, cells))
