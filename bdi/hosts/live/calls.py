"""Carrying out calls side by side: async actions in tasks, blocking ones in threads."""

from __future__ import annotations

import inspect
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import anyio
from anyio.abc import TaskGroup

from lang.values import to_python

if TYPE_CHECKING:
    from bdi.core import CallView
    from bdi.protocol.inputs import Reply
    from bdi.services.actions import Actions


class Caller:
    """`wake` is called, from any thread, whenever there is something for `take`."""

    def __init__(
        self, actions: Actions, tasks: TaskGroup, threads: int, wake: Callable[[], None]
    ) -> None:
        self._actions, self._tasks, self._wake = actions, tasks, wake
        self._threads = anyio.CapacityLimiter(threads)
        self._running: dict[int, anyio.CancelScope] = {}
        self._replies: deque[Callable[[int], Reply]] = deque()  # each lacks only its time
        self._thread_ends: deque[anyio.Event] = deque()

    def start(self, call: CallView) -> None:
        # Shielded: while the host is being cancelled, handlers must still be able to act.
        scope = self._running[call.id] = anyio.CancelScope(shield=True)
        self._tasks.start_soon(self._carry_out, call, scope, name=f"bdi call {call.name}")

    def cancel(self, id: int) -> None:
        """Stop an async action. A thread cannot be stopped, so its result will come late."""
        if scope := self._running.pop(id, None):
            scope.cancel()

    def cancel_all(self) -> None:
        for id in list(self._running):
            self.cancel(id)

    @property
    def ready(self) -> bool:
        return bool(self._replies or self._thread_ends)

    def join_threads(self) -> None:
        """Let the tasks go on whose threads have ended."""
        while self._thread_ends:
            self._thread_ends.popleft().set()

    def take(self, clock: Callable[[], int]) -> Reply | None:
        """The oldest outcome, as an input."""
        return self._replies.popleft()(clock()) if self._replies else None

    def _succeed(self, call: CallView, value: object) -> None:
        self._replies.append(partial(self._actions.reply, call, value=value))
        self._wake()

    def _fail(self, call: CallView, error: BaseException) -> None:
        self._replies.append(partial(self._actions.failure, call, error=error))
        self._wake()

    async def _carry_out(self, call: CallView, scope: anyio.CancelScope) -> None:
        function = self._actions.function(call)
        assert function is not None
        try:
            with scope, self._actions.calling(call):
                if scope.cancel_called:
                    return
                if inspect.iscoroutinefunction(function):
                    self._succeed(call, await function(*to_python(call.args)))
                elif (awaitable := await self._in_thread(function, call)) is not None:
                    self._succeed(call, await awaitable)
        except (Exception, SystemExit, anyio.get_cancelled_exc_class()) as error:
            self._fail(call, error)  # our own cancellation ends at the scope
        finally:
            self._running.pop(call.id, None)

    async def _in_thread(
        self, function: Callable[..., Any], call: CallView
    ) -> Awaitable[Any] | None:
        """The thread settles the call, unless the function turns out to give something to await.

        It is a daemon, which anyio's are not: an action that hangs must not keep the process up.
        """
        end, awaitable = anyio.Event(), None

        def work() -> None:
            nonlocal awaitable
            try:
                with self._actions.calling(call):
                    value = function(*to_python(call.args))
                if inspect.isawaitable(value):
                    awaitable = value
                else:
                    self._succeed(call, value)
            except BaseException as error:
                self._fail(call, error)
            self._thread_ends.append(end)
            self._wake()

        async with self._threads:
            threading.Thread(target=work, name=f"bdi call {call.name}", daemon=True).start()
            await end.wait()
        return awaitable
