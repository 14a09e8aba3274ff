"""Taking steps in threads, so that one run's long step does not stop the event loop.

Most steps take microseconds, far less than it costs two threads to share the interpreter. So the
steps that are asked for in one pass of the loop go to one thread together, and the loop stands
still for them, but only for a moment. If a step is still at work then, that thread keeps it, and
the steps behind it go to another.
"""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

MAX_LONG_STEPS = 64  # at once; beyond them, every step waits
_MOMENT = 0.01

_Job = tuple[Callable[[], Any], asyncio.Future[Any]]


class StepThreads:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_LONG_STEPS, "bdi step")
        self._jobs: deque[_Job] = deque()
        self._is_due = False

    def run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        """The work must not raise."""
        loop = asyncio.get_running_loop()
        self._jobs.append((work, outcome := loop.create_future()))
        if not self._is_due:
            self._is_due = True
            loop.call_soon(self._hand_over, loop)
        return outcome

    def _hand_over(self, loop: asyncio.AbstractEventLoop) -> None:
        done: deque[tuple[asyncio.Future[Any], Any]] = deque()
        finished, is_awaited = threading.Lock(), True
        finished.acquire()

        def deliver() -> None:
            while done:
                outcome, result = done.popleft()
                if not outcome.cancelled():
                    outcome.set_result(result)

        def work_through() -> None:
            with suppress(IndexError):
                while True:
                    work, outcome = self._jobs.popleft()
                    done.append((outcome, work()))
                    if not is_awaited:
                        loop.call_soon_threadsafe(deliver)
                        break
            finished.release()

        self._threads.submit(work_through)
        finished.acquire(timeout=_MOMENT)
        is_awaited = False
        deliver()
        self._is_due = bool(self._jobs)
        if self._is_due:
            loop.call_soon(self._hand_over, loop)
