"""How other threads, and signal handlers, hand work to the event loop."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Full
from typing import Any, TypeVar

import anyio

from bdi.protocol.inputs import InputError

T = TypeVar("T")


def _call_soon() -> Callable[[Callable[[], None]], object]:
    """The running loop's own way in. That of anyio blocks, so no signal handler could use it."""
    if anyio.get_cancelled_exc_class() is asyncio.CancelledError:
        return asyncio.get_running_loop().call_soon_threadsafe
    import trio

    return trio.lowlevel.current_trio_token().run_sync_soon


class JobQueue:
    """A bounded queue of jobs. Any thread can wake the task that waits on it, without blocking."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._room = threading.Condition()
        self._closed = False
        self._loop_thread = threading.get_ident()
        self._soon = _call_soon()
        self._waking, self._woken = False, anyio.Event()

    def wake(self) -> None:
        if not self._waking:
            self._waking = True
            with suppress(RuntimeError):  # the loop has ended
                self._soon(lambda: self._woken.set())

    async def woken(self) -> None:
        await self._woken.wait()
        self._waking, self._woken = False, anyio.Event()

    def put(self, job: Callable[[], T], timeout: float | None = None) -> Future[T]:
        """Queue the job, waiting for room. The loop's own thread cannot wait, so never does."""
        if threading.get_ident() == self._loop_thread:
            timeout = 0
        future: Future[T] = Future()
        with self._room:
            if not self._room.wait_for(lambda: len(self._jobs) < self._size, timeout):
                raise Full(f"{self._size:,} inputs are already waiting for the agent")
            if self._closed:
                raise InputError("the run has stopped")
            self._jobs.append((job, future))
        self.wake()
        return future

    def __len__(self) -> int:
        return len(self._jobs)

    async def work(self, do: Callable[[Callable[[], Any]], Awaitable[Any]]) -> None:
        """Have the oldest job done. A refusal goes to its sender alone."""
        with self._room:
            job, future = self._jobs.popleft()
            self._room.notify()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(await do(job))
            except InputError as error:
                future.set_exception(error)
            except BaseException as error:
                future.set_exception(error)
                raise

    def close(self) -> None:
        with self._room:
            self._closed = True
            left, self._jobs = self._jobs, deque()
            self._room.notify_all()
        for _, future in left:
            if future.set_running_or_notify_cancel():
                future.set_exception(InputError("the run has stopped"))
