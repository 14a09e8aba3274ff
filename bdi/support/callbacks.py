"""The one check of the functions that a host gives.

A wrong shape that can be seen is refused at the start, by name. A lambda or a decorator can still
hide one, so what a callback returns is looked at too: a coroutine is run, and a generator is an
error. Either would otherwise do nothing, and say nothing.
"""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from bdi.protocol.inputs import InputError
from lang.signatures import is_async, takes, yields

Function = Callable[..., Any]
Finish = Callable[[str, Awaitable[Any]], object]  # given the callback's name, and what it returned


def check(
    name: str,
    function: Any,
    parameters: Sequence[str] | None,
    *,
    may_await: bool = False,
    may_yield: bool = False,
) -> None:
    """Raises InputError. `parameters` is None where they are not known yet."""
    if not callable(function):
        raise InputError(f"{name} must be a function, not a {type(function).__name__}")
    if not may_yield and yields(function):
        raise InputError(f"{name} must be a function that does not yield")
    if not may_await and is_async(function):
        raise InputError(f"{name} must be a plain function, not async")
    if parameters is not None and not takes(function, len(parameters), inner=False):
        raise InputError(f"{name} must take the arguments ({', '.join(parameters)})")


def run_now(name: str, awaitable: Awaitable[Any]) -> Any:
    """For a host with no event loop."""
    import asyncio

    async def awaited() -> Any:
        return await awaitable

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        if inspect.iscoroutine(awaitable):
            awaitable.close()
        raise TypeError(f"{name} gave a coroutine, which cannot be awaited here: use bdi.live")
    return asyncio.run(awaited())


def notifier(
    name: str, function: Any, *parameters: str, finish: Finish | None = run_now
) -> Function:
    """A checked callback whose result is not used. With no `finish`, its caller awaits that."""
    check(name, function, parameters, may_await=finish is None)

    def call(*args: Any) -> Any:
        result = function(*args)
        if result is None:
            return None
        if inspect.isgenerator(result) or inspect.isasyncgen(result):
            given = ", ".join(map(repr, args))
            raise TypeError(f"{name} gave a generator, and so did nothing with {given:.200}")
        # A future or a task is under way already.
        if not inspect.isawaitable(result) or (finish and hasattr(result, "add_done_callback")):
            return None
        return result if finish is None else finish(name, result)

    return function if inspect.iscoroutinefunction(function) else call


def output_notifier(function: Any, finish: Finish | None = run_now) -> Function:
    """`on_output`. A function of one argument gets the pair."""
    check("on_output", function, None, may_await=finish is None)
    collects = getattr(function, "__name__", "") in ("append", "appendleft", "add", "put")
    if takes(function, 2, if_unknown=not collects) and not (collects and takes(function, 1)):
        return notifier("on_output", function, "name", "value", finish=finish)
    if not takes(function, 1):
        raise InputError("on_output must take a name and a value")
    return notifier("on_output", lambda *output: function(output), "name", "value", finish=finish)
