"""How long a stopped run has been down.

The calendar can be set while a run is stopped, so within one boot the machine's own count of
seconds is used. Only Linux names its boots; elsewhere, and across boots, the calendar is all
that there is.
"""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from bdi.storage.journal.format import Head


@cache
def boot_id() -> str:
    """Names the count that `uptime` reads, or is empty."""
    id = ""
    with suppress(OSError):
        id = Path("/proc/sys/kernel/random/boot_id").read_text()
        id += Path("/proc/self/timens_offsets").read_text()  # a container may shift the count
    return " ".join(id.split())


def uptime() -> float:
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)  # it goes on while the machine sleeps
    return time.monotonic()


def elapsed(head: Head) -> float:
    """The seconds that the run's clock would read now, had it never stopped."""
    if head.boot and head.boot == boot_id():
        return uptime() - head.boot_origin
    return time.time() - head.origin


def note_origin(head: Head, seconds: float) -> None:
    """The run's clock reads `seconds` now."""
    head.origin = time.time() - seconds
    head.boot, head.boot_origin = boot_id(), uptime() - seconds
