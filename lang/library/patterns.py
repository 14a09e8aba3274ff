"""Regular expressions, by RE2, which never backtracks: time is linear in the text."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from lang.values import Fault

MAX_STEPS = 10_000  # of a compiled pattern; at worst each character of the text takes them all


def matches(text: str, pattern: str) -> bool:
    return compiled(pattern).fullmatch(text.encode()) is not None


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> Any:
    import re2  # most programs need none of it

    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        result = re2.compile(pattern.encode(), options)
    except re2.error as error:
        reason = error.args[0]
        raise Fault(reason.decode(errors="replace") if type(reason) is bytes else reason) from None
    if result.programsize > MAX_STEPS:
        raise Fault(f"it compiles to more than the limit of {MAX_STEPS:,} steps")
    return result
