"""The life of a live run: from `async with` to its end in order."""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from typing import Any, Unpack

import anyio

from bdi.core import Limits
from bdi.hosts import program as programs
from bdi.hosts.agent import Agent, Program
from bdi.hosts.dates import StartDate
from bdi.hosts.host import CommonOptions
from bdi.hosts.live.agent import LiveAgent
from bdi.hosts.live.host import LiveHost
from bdi.hosts.live.signals import ending_on_signals
from bdi.protocol.inputs import InputError
from bdi.storage.journal.errors import PathArg
from bdi.support.redaction import reason_for


class LiveOptions(CommonOptions, total=False):
    threads: int
    queue: int
    signals: bool


class LiveStartOptions(LiveOptions, total=False):
    seed: int
    limits: Limits | None
    tenant: str
    start: StartDate


class LiveResumeOptions(LiveOptions, total=False):
    program: Program | PathArg | None
    on_warning: Callable[[str], object] | None
    seed: int | None


def start(
    program: Program, journal: PathArg | None = None, **options: Unpack[LiveStartOptions]
) -> AbstractAsyncContextManager[LiveAgent]:
    """A new run on the real clock. Leaving the block, in any way, ends it in order.

    The options are those of `Program.start`, with `threads` for blocking actions, `queue` for
    `submit`, and `signals=True` to end in order on Ctrl-C and SIGTERM.
    """
    return _opened(partial(program.start, journal), **options)


def resume(
    journal: PathArg, **options: Unpack[LiveResumeOptions]
) -> AbstractAsyncContextManager[LiveAgent]:
    """As `start`, for a stopped run. What fell due while it was down happens now."""
    return _opened(partial(programs.resume, journal), **options)


@asynccontextmanager
async def _opened(
    open_agent: Callable[..., Agent], signals: bool = False, **options: Any
) -> AsyncIterator[LiveAgent]:
    if signals and threading.current_thread() is not threading.main_thread():
        raise InputError("signals=True works only on the main thread")
    async with hosting(LiveHost(open_agent, **options), signals) as agent:
        yield agent


@asynccontextmanager
async def hosting(host: LiveHost, signals: bool = False) -> AsyncIterator[LiveAgent]:
    """An error in a callback or the journal cancels the block, and is raised from it."""
    agent, block = LiveAgent(host), anyio.CancelScope()
    raised: BaseException | None = None

    def leave(reason: str) -> None:
        host.request_end(reason)
        host.on_stop = block.cancel

    host.on_failure = block.cancel
    if host.failure is not None:
        block.cancel()
    with ending_on_signals(leave, host.request_stop) if signals else nullcontext():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(host.serve, name="bdi host")
            try:
                with block:
                    host.attach(tasks)
                    await host.settle_resent()
                    yield agent
            except BaseException as error:
                raised = error  # raised again outside the task group, which would wrap it
            try:
                await agent.close(*_ending_for(host.failure or raised))
            except Exception as error:
                raised = raised or error
            finally:
                host.stop()
    if failure := raised or host.failure:
        raise failure


def _ending_for(error: BaseException | None) -> tuple[str, bool]:
    if isinstance(error, Exception):
        return f"error in the host: {reason_for(error)}", True
    if isinstance(error, KeyboardInterrupt):
        return "interrupted", False
    return "cancelled" if isinstance(error, anyio.get_cancelled_exc_class()) else "closed", False
