"""A live run with its devices: from `async with` until their safe values are written."""

from __future__ import annotations

import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Any, Unpack

import anyio

from bdi.connectors.field.agent import FieldAgent
from bdi.connectors.field.binding import read_bound
from bdi.connectors.field.session import FieldSession, UnsafeOutputs
from bdi.hosts import program as programs
from bdi.hosts.agent import Agent, Program
from bdi.hosts.live.host import LiveHost
from bdi.hosts.live.opening import LiveResumeOptions, LiveStartOptions, hosting
from bdi.protocol.inputs import InputError
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.recovery import state_at
from lang.ir.agents import Unit

_log = logging.getLogger("bdi.field")


def check(program: Program, io: PathArg) -> None:
    """Raises WiringError with every mistake in the TOML file. It connects to nothing."""
    read_bound(io, program.unit)


def start(
    program: Program,
    io: PathArg,
    journal: PathArg | None = None,
    *,
    shadow: bool = False,
    **options: Unpack[LiveStartOptions],
) -> AbstractAsyncContextManager[FieldAgent]:
    """As `bdi.live.start`, on asyncio, with the devices of the TOML file `io`.

    The block begins after the first step. Leaving it raises UnsafeOutputs if a safe value could
    not be written.
    """
    return _opened(partial(program.start, journal), program.unit, io, shadow, **options)


def resume(
    journal: PathArg, io: PathArg, *, shadow: bool = False, **options: Unpack[LiveResumeOptions]
) -> AbstractAsyncContextManager[FieldAgent]:
    """As `start`, for a stopped run. It decides nothing before it has the first scans."""
    unit = state_at(journal).run.compiled.unit
    return _opened(partial(programs.resume, journal), unit, io, shadow, **options)


@asynccontextmanager
async def _opened(
    open_agent: Callable[..., Agent],
    unit: Unit,
    io: PathArg,
    shadow: bool,
    signals: bool = False,
    **options: Any,
) -> AsyncIterator[FieldAgent]:
    if signals and threading.current_thread() is not threading.main_thread():
        raise InputError("signals=True works only on the main thread")
    session = FieldSession(io, unit, shadow, _log.warning)
    host = session.open_host(open_agent, {"on_signal": "pause", **options})
    async with holding(session, host, signals) as agent:
        yield agent


@asynccontextmanager
async def holding(
    session: FieldSession, host: LiveHost, signals: bool = False
) -> AsyncIterator[FieldAgent]:
    """As `hosting`. The safe values go out as soon as the run stops, even inside the block."""
    raised: BaseException | None = None
    unsafe: UnsafeOutputs | None = None

    async def keep_links() -> None:
        nonlocal unsafe
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as links:
                for name, link in session.links.items():
                    links.start_soon(link.run, name=f"bdi link {name}")
                await host.until(lambda: host.stopped)
                unsafe = await session.write_safe_values()
                links.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        try:
            if not host.agent.ended:  # or another run may hold the plant by now
                tasks.start_soon(keep_links, name="bdi links")
                await session.take_first_step(host)
            async with hosting(host, signals):
                yield FieldAgent(host, session)
        except BaseException as error:
            raised = error  # raised again outside the task group, which would wrap it
        finally:
            host.stop()
    if unsafe is not None:
        raise unsafe from raised
    if raised is not None:
        raise raised
