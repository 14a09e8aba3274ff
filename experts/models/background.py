"""Work kept off the host's thread, which never holds up the end of the process.

Clients run on one asyncio loop of their own, so they serve a host with no loop, or on trio,
and their connections outlive any one call.
"""

from __future__ import annotations

import asyncio
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_starting = threading.Lock()


@functools.cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """A forked child does not inherit the loop's thread, so each process starts its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="bdi-models", daemon=True).start()
    return loop


def on_loop(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        loop = _loop_of(os.getpid())
    # The caller's context may say that it runs on trio, which would mislead the HTTP client.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, loop)


def in_thread(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                # Wrapped, since asyncio cannot carry SystemExit or StopIteration.
                reason = f"{type(error).__name__}: {error}".removesuffix(": ")
                future.set_exception(RuntimeError(reason))

    threading.Thread(target=run, name="bdi-model-call", daemon=True).start()
    return future
