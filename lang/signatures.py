"""What can be seen of a host's function before it is first called."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial

Function = Callable[..., object]


def takes(function: Function, count: int, *, if_unknown: bool = True, inner: bool = True) -> bool:
    """Whether it can be called with that many arguments.

    With `inner`, a decorator that takes any number is thought to pass them on unchanged.
    """
    try:
        try:
            signature = inspect.signature(function, follow_wrapped=False)
        except ValueError:  # a decorator that is built in, such as a cache
            signature = inspect.signature(function)
        if inner and any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values()):
            signature = inspect.signature(function)
        signature.bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # a built-in that keeps its signature to itself
        return if_unknown
    return True


def is_async(function: Function) -> bool:
    return _is(inspect.iscoroutinefunction, function)


def yields(function: Function) -> bool:
    """Whether a call only makes a generator, and runs none of its body."""
    return _is(inspect.isgeneratorfunction, function) or _is(inspect.isasyncgenfunction, function)


def _is(test: Callable[[object], bool], function: Function) -> bool:
    while isinstance(function, partial):
        function = function.func
    return test(function) or test(type(function).__call__)
