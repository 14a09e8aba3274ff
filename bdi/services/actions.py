"""The host's functions for an agent's actions. Whatever they do, only their plan can fail."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from bdi.protocol.inputs import InputError, Reply
from bdi.support.callbacks import check
from bdi.support.redaction import reason_for, redact
from bdi.support.typed_actions import check_marked
from lang.coercion import coerce
from lang.ir.agents import Unit
from lang.signatures import is_async
from lang.types import STRING, OptionalType, Type, required
from lang.values import Fault, Row, to_python

if TYPE_CHECKING:
    from bdi.core import CallView

Function = Callable[..., Any]

IN_DOUBT = "in doubt"  # the error of a call that may have been made before a stop


class CallInfo(NamedTuple):
    """`key` is the same each time this call is sent, and differs from every other call's."""

    id: int
    key: str
    name: str
    args: Row
    resent: bool


_current: ContextVar[CallInfo] = ContextVar("bdi_call")


def current_call() -> CallInfo:
    """Inside an action: the call that it is serving, with its idempotency key."""
    try:
        return _current.get()
    except LookupError:
        raise RuntimeError("bdi.current_call() works only inside an action") from None


@contextmanager
def serving(run_id: str, id: int, name: str, args: Row, resent: bool) -> Iterator[None]:
    """Within this, `current_call` tells of that call."""
    token = _current.set(CallInfo(id, f"{run_id}:{id}", name, args, resent))
    try:
        yield
    finally:
        _current.reset(token)


def result_of(name: str, expected: Type | None, at: int, id: int, value: object) -> Reply:
    """What an action returned, as an input. One that declares no result may return anything."""
    if isinstance(value, (GeneratorType, AsyncGeneratorType, CoroutineType)):
        kind = "coroutine" if isinstance(value, CoroutineType) else "generator"
        return Reply(at, id, error=f"the action {name} gave a {kind}, and so did nothing")
    if expected is None:
        return Reply(at, id)
    try:
        return Reply(at, id, coerce(value, expected, f"the result of {name}", redact))
    except Fault as fault:
        return Reply(at, id, error=reason_for(fault))


def value_in(text: str, expected: Type | None) -> object:
    """A result that came as text: the JSON in it, unless a String is due."""
    if expected is None:
        return None
    if isinstance(expected, OptionalType) and text.strip() in ("", "null"):
        return None
    if required(expected).base == STRING:
        return text
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return text  # which fails as a result, and is quoted


class Actions:
    """In a system, "member.name" serves one member, and a bare name all the others."""

    def __init__(self, unit: Unit, given: Mapping[str, Function] | None, run_id: str) -> None:
        self._run_id = run_id
        self.resent: set[int] = set()
        self.functions: dict[str, Function] = {}
        if given is None:
            return
        if not isinstance(given, Mapping):
            raise InputError("actions must be a dict from names to functions")
        known: set[str] = set()
        unserved = []
        for agent in unit.agents:
            for action in agent.actions:
                name = f"{agent.name}.{action}" if unit.system else action
                known |= {name, action}
                if name not in given and action not in given:
                    unserved.append(name)
                else:
                    function = self.functions[name] = given[name if name in given else action]
                    parameters = [column.name for column in agent.actions[action].params]
                    check(f"the action {name}", function, parameters, may_await=True)
                    check_marked(agent.actions[action], function)
        # One dict may serve several programs, so a spare name is wrong only beside a missing one.
        if unserved and (spare := [name for name in given if name not in known]):
            raise InputError(
                f"{unit.name} has no action {spare[0]!r}, "
                f"and was given no function for {', '.join(unserved)}"
            )

    def require_plain(self) -> None:
        for name, function in self.functions.items():
            if is_async(function):
                raise InputError(f"the action {name} is async, which needs bdi.live.start")

    def function(self, call: CallView) -> Function | None:
        return self.functions.get(call.name)

    def calling(self, call: CallView) -> AbstractContextManager[None]:
        return serving(
            self._run_id, call.id, call.name, to_python(call.args), call.id in self.resent
        )

    def perform(self, call: CallView, clock: Callable[[], int]) -> Reply:
        try:
            with self.calling(call):
                value = self.functions[call.name](*to_python(call.args))
            if inspect.iscoroutine(value):
                value.close()
                raise TypeError(f"the action {call.name} is async, which needs bdi.live.start")
            return self.reply(call, clock(), value)
        except BaseException as error:
            # An action that runs an event loop of its own may let a cancellation out.
            cancelled = getattr(sys.modules.get("asyncio"), "CancelledError", Exception)
            if not isinstance(error, (Exception, cancelled)):
                raise
            return self.failure(call, clock(), error)

    def reply(self, call: CallView, at: int, value: object) -> Reply:
        return result_of(call.name, call.action.result, at, call.id, value)

    def failure(self, call: CallView, at: int, error: BaseException) -> Reply:
        return Reply(at, call.id, error=reason_for(error))
