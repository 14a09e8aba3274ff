"""How other threads, and signal handlers, hand work to the event loop."""

from __future__ import annotations

import socket
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Full
from typing import Any, TypeVar

import anyio

from bdi.protocol.inputs import InputError

T = TypeVar("T")


class Inbox:
    """A bounded queue of jobs, with a bell that any thread can ring without blocking."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._room = threading.Condition()
        self._closed = False
        self._loop_thread = threading.get_ident()
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._ear.setblocking(False)

    def ring(self) -> None:
        with suppress(OSError):  # full, so already ringing; or closed
            self._bell.send(b"\0")

    async def rung(self) -> None:
        await anyio.wait_readable(self._ear)
        with suppress(BlockingIOError):
            self._ear.recv(4096)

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
        self.ring()
        return future

    def __len__(self) -> int:
        return len(self._jobs)

    def work(self) -> None:
        """Do the oldest job. A refusal goes to its sender alone."""
        with self._room:
            job, future = self._jobs.popleft()
            self._room.notify()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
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
        self._bell.close()
        self._ear.close()
