"""Checking a host's function before it is first called."""

from __future__ import annotations

import inspect
from collections.abc import Callable


def takes(function: Callable[..., object], count: int, *, if_unknown: bool = True) -> bool:
    """Whether it can be called with that many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # a built-in that keeps its signature to itself
        return if_unknown
    return True
