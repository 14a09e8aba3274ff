"""Times as people write them: `90`, `250ms`, `1.5h`, `1h30min`, `2d 03:04:05`."""

from __future__ import annotations

import re

from bdi.protocol.inputs import InputError
from lang.values import MAX_SECONDS, SECOND

UNITS = {"d": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 0.001}
NUMBER = r"(?:\d[\d_]*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_PART = re.compile(rf"({NUMBER})\s*(min|ms|[dhs])")
_TIME = re.compile(rf"(?:{NUMBER}\s*(?:min|ms|[dhs])\s*){{1,5}}")
_CLOCK = re.compile(r"(?:(\d{1,9})d )?(\d{1,9}):([0-5]\d):([0-5]\d(?:\.\d+)?)")  # as in a trace


def parse_seconds(text: str) -> float:
    try:
        if ":" in text and (clock := _CLOCK.fullmatch(text)):
            parts = zip(clock.groups("0"), ("d", "h", "min", "s"), strict=True)
            return sum([float(number) * UNITS[unit] for number, unit in parts])
        if text[-1:].isdigit():
            return float(text)
        if len(text) < 100 and _TIME.fullmatch(text):
            return sum([float(number) * UNITS[unit] for number, unit in _PART.findall(text)])
    except ValueError:
        pass
    raise InputError(f"`{text[:40]}` is not a time; write one like 90, 250ms, 5s, 20min, 2h or 1d")


def to_micros(seconds: float) -> int:
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"a time must be between 0 and {MAX_SECONDS:g} seconds")
    return round(seconds * SECOND)


def parse_time(text: str) -> int:
    """The time in microseconds."""
    return to_micros(parse_seconds(text.strip()))


def format_time(at: int) -> str:
    """The shortest spelling that `parse_time` reads back as these microseconds."""
    for unit in ("d", "h", "min"):
        count, rest = divmod(at, round(UNITS[unit] * SECOND))
        if count and not rest:
            return f"{count}{unit}"
    seconds, rest = divmod(at, SECOND)
    return f"{seconds}.{rest:06d}".rstrip("0").rstrip(".") + "s"
