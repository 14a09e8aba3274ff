"""Ctrl-C and SIGTERM for a live host. A handler raises nothing, so no step is cut in two."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REASONS = {signal.SIGINT: "interrupted", signal.SIGTERM: "terminated"}


@contextmanager
def ending_on_signals(end: Callable[[str], None], stop: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `end` with a reason, and any later one calls `stop`."""
    count = 0

    def handle(number: int, _: object) -> None:
        nonlocal count
        count += 1
        if count == 1:
            end(REASONS[signal.Signals(number)])
        else:
            stop()

    before = {number: signal.signal(number, handle) for number in REASONS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
