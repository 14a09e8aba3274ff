"""Carrying out calls side by side: async actions in tasks, blocking ones in threads."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

if TYPE_CHECKING:
    from bdi.api.actions import Actions
    from bdi.core.calls import Call

Outcome = tuple[Any, BaseException | None]  # a value, or what was raised


class Caller:
    """`settle` is given each outcome. It may be called from any thread."""

    def __init__(
        self,
        actions: Actions,
        tasks: TaskGroup,
        threads: int,
        settle: Callable[[Call, Outcome], None],
    ) -> None:
        self._actions, self._tasks, self._settle = actions, tasks, settle
        self._threads = anyio.CapacityLimiter(threads)
        self.running: dict[int, anyio.CancelScope] = {}

    def start(self, call: Call) -> None:
        # Shielded: while the host is being cancelled, handlers must still be able to act.
        scope = self.running[call.id] = anyio.CancelScope(shield=True)
        self._tasks.start_soon(self._carry_out, call, scope, name=f"bdi call {call.name}")

    def cancel(self, id: int) -> None:
        """Stop an async action. A thread cannot be stopped, so its result will come late."""
        if scope := self.running.pop(id, None):
            scope.cancel()

    def cancel_all(self) -> None:
        for id in list(self.running):
            self.cancel(id)

    async def _carry_out(self, call: Call, scope: anyio.CancelScope) -> None:
        function = self._actions.function(call)
        assert function is not None
        try:
            with scope, self._actions.calling(call):
                if scope.cancel_called:
                    return
                if inspect.iscoroutinefunction(function):
                    pending = [function(*call.args)]
                else:
                    pending = await anyio.to_thread.run_sync(
                        self._block, function, call, abandon_on_cancel=True, limiter=self._threads
                    )
                for awaitable in pending:
                    self._settle(call, (await awaitable, None))
        except (Exception, SystemExit, anyio.get_cancelled_exc_class()) as error:
            self._settle(call, (None, error))  # our own cancellation ends at the scope
        finally:
            self.running.pop(call.id, None)

    def _block(self, function: Callable[..., Any], call: Call) -> list[Awaitable[Any]]:
        """Runs in a thread. A plain function may turn out to give something to await."""
        try:
            value = function(*call.args)
        except BaseException as error:
            self._settle(call, (None, error))
            return []
        if inspect.isawaitable(value):
            return [value]  # trio lets no thread return a bare coroutine
        self._settle(call, (value, None))
        return []
