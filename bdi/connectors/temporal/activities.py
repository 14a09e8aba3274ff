"""What a worker does for runs: actions, asks, memory and outputs. A failure is an outcome."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from functools import lru_cache, partial
from typing import Any

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError
from temporalio.exceptions import ApplicationError

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.connection import TemporalError, patiently
from bdi.connectors.temporal.messages import JobOutcome, clipped, pack, unpack
from bdi.protocol.inputs import Cancel, InputError, Recall, Reply
from bdi.services.actions import Function, result_of, serving
from bdi.services.memory import Memory
from bdi.services.models.choosing import NO_MODEL_HINT, resolve
from bdi.services.models.model import Attempt, Model, failed
from bdi.support.redaction import reason_for
from experts.models.background import in_thread
from lang.values import to_python

HEARTBEAT = 1.0  # also how soon an activity learns that it was cancelled
_ANNOUNCE_SECONDS = 120.0
_LONGEST_ERROR = 400_000  # characters, so that it fits a payload

log = logging.getLogger("bdi.temporal")


def current_run() -> str:
    """Inside an action or `on_output` on a worker: the name of the run that it is serving."""
    return str(activity.info().workflow_id)


class Services:
    def __init__(
        self,
        actions: Mapping[str, Function],
        model: Model | None,
        memory: Memory | None,
        on_output: Function | None,
    ) -> None:
        self._actions, self._model, self._memory = actions, model, memory
        self._on_output = on_output
        self._said: set[str] = set()

    def activities(self) -> list[Callable[[bytes], Awaitable[bytes]]]:
        return [
            _activity(messages.CallOrder, self._call),
            _activity(messages.AskOrder, self._ask),
            _activity(messages.RecallOrder, self._recall),
            _activity(messages.RememberOrder, self._remember),
            _activity(messages.OutputOrder, self._output),
        ]

    def _say_once(self, warning: str) -> None:
        if warning not in self._said:
            self._said.add(warning)
            log.warning(warning)

    async def _call(self, order: messages.CallOrder) -> JobOutcome:
        name, id = order.name, order.id
        function = self._actions.get(name) or self._actions.get(name.rpartition(".")[2])
        if function is None:
            self._say_once(f"there is no function for {name}; its calls wait for a reply")
            return JobOutcome(served=False)
        if not order.idempotent:
            await _announce()
        resent = order.resent or activity.info().attempt > 1
        try:
            with serving(order.run_id, id, name, args := to_python(order.args), resent):
                value = await _carry_out(function, *args)
            expected = None if order.result is None else order.result.read()
            reply = result_of(name, expected, 0, id, value)
            pack(reply, f"the result of {name}")
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError) and activity.is_cancelled():
                raise  # any other cancellation is the action's own failure
            reply = Reply(0, id, error=clipped(reason_for(error), _LONGEST_ERROR))
        return JobOutcome(reply)

    async def _ask(self, order: messages.AskOrder) -> JobOutcome:
        if self._model is None:
            if order.by_hand:
                return JobOutcome(served=False)
            self._say_once(NO_MODEL_HINT)
        await asyncio.sleep(order.pause)
        await _announce()
        begun = resolve(self._model).begin(order.request, order.tries)
        attempt = begun if isinstance(begun, Attempt) else await asyncio.wrap_future(begun)
        try:
            pack(attempt, "the answer")
        except InputError as error:
            attempt = failed(str(error))
        return JobOutcome(attempt.answer(0, order.id), attempt.pause)

    async def _recall(self, order: messages.RecallOrder) -> JobOutcome:
        memories: tuple[str, ...] = ()
        try:
            found = await _carry_out(self._search, order)
            pack(found, "what was recalled")
            memories = found
        except Exception as error:  # memory is a help to the model, and never stops a run
            log.warning("nothing was recalled: %s", reason_for(error))
        return JobOutcome(Recall(0, order.id, memories))

    def _search(self, order: messages.RecallOrder) -> tuple[str, ...]:
        if self._memory is not None:
            return self._memory.for_tenant(order.tenant).recall(order.task, order.count)
        with closing(Memory()) as memory:
            for task, summary in order.own:
                memory.remember(task, summary)
            return memory.recall(order.task, order.count)

    async def _remember(self, order: messages.RememberOrder) -> JobOutcome:
        try:
            if self._memory is not None:
                memory = self._memory.for_tenant(order.tenant)
                await _carry_out(memory.remember, order.task, order.summary)
        except Exception as error:
            log.warning("a summary was not remembered: %s", reason_for(error))
        return JobOutcome()

    async def _output(self, order: messages.OutputOrder) -> JobOutcome:
        if self._on_output is None:
            return JobOutcome(served=False)
        end = Cancel(0, order.unsent, True) if order.unsent else None
        for name, value in order.outputs:
            try:
                await _carry_out(self._on_output, name, to_python(value))
            except Exception as error:  # the other outputs, safe ones above all, must still go
                end = end or Cancel(0, clipped(f"error in the host: {reason_for(error)}"), True)
        return JobOutcome(end)


def _activity(
    kind: type[Any], serve: Callable[[Any], Awaitable[JobOutcome]]
) -> Callable[[bytes], Awaitable[bytes]]:
    @activity.defn(name=messages.activity_for(kind))
    async def carry_out(payload: bytes) -> bytes:
        beating = asyncio.create_task(_beat())
        try:
            outcome = pack(await serve(unpack(payload, kind)), "the outcome")
            if len(outcome) > messages.MAX_SMALL:
                await _make_room(len(outcome))
            return outcome
        finally:
            beating.cancel()

    return carry_out


@lru_cache(maxsize=1_000)
def _history_size(execution: str | None) -> list[int]:
    """What the history will hold, with the outcomes that this worker has yet to deliver."""
    return [0]


async def _make_room(size: int) -> None:
    """Many large outcomes at once could fill a history before its run can continue as new.
    One that finds it full is dropped, so its job counts as if this worker were lost."""
    info = activity.info()
    handle = activity.client().get_workflow_handle(current_run(), run_id=info.workflow_run_id)
    described = await patiently(handle.describe, _ANNOUNCE_SECONDS, current_run())
    held = _history_size(info.workflow_run_id)
    held[0] = max(held[0], described.raw_description.workflow_execution_info.history_size_bytes)
    if held[0] > messages.HISTORY_OPEN:
        raise ApplicationError("the history has no room for it", non_retryable=info.attempt > 3)
    held[0] += size


async def _beat() -> None:
    while True:
        await asyncio.sleep(HEARTBEAT)
        activity.heartbeat(messages.BEGUN)  # without it, this would erase the announcement


async def _announce() -> None:
    """Have the server note that the job begins. Unlike a plain heartbeat, this is answered."""
    handle = activity.client().get_async_activity_handle(task_token=activity.info().task_token)
    try:
        await patiently(lambda: handle.heartbeat(messages.BEGUN), _ANNOUNCE_SECONDS, "the job")
    except (TemporalError, AsyncActivityCancelledError, asyncio.CancelledError):
        raise ApplicationError("the job was not begun", type=messages.NOT_BEGUN) from None


async def _carry_out(function: Function, *args: Any) -> Any:
    """An async function is stopped by a cancel. A thread cannot be, so its result comes late."""
    if inspect.iscoroutinefunction(function):
        return await function(*args)
    context = contextvars.copy_context()
    thread = asyncio.wrap_future(in_thread(partial(context.run, _caught, function, *args)))
    try:
        value, error = await asyncio.shield(thread)
    except asyncio.CancelledError:
        if activity.is_worker_shutdown():
            raise
        value, error = await thread
    if error is not None:
        raise error
    return await value if inspect.isawaitable(value) else value


def _caught(function: Function, *args: Any) -> tuple[Any, Exception | None]:
    try:
        return function(*args), None
    except Exception as error:
        return None, RuntimeError(reason_for(error))
