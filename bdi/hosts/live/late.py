"""Coroutines that `on_output` or `on_record` turned out to return. They are awaited in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from anyio.abc import TaskGroup

PATIENCE = 30.0  # for each; the host's block is not left until they are done


class LateCallbacks:
    def __init__(self, fail: Callable[[Exception], None]) -> None:
        self._fail = fail
        self._waiting: deque[tuple[str, Awaitable[Any]]] = deque()
        self._tasks: TaskGroup | None = None

    def attach(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        if self._waiting:
            tasks.start_soon(self._drain)

    def add(self, name: str, awaitable: Awaitable[Any]) -> None:
        self._waiting.append((name, awaitable))
        if self._tasks is not None and len(self._waiting) == 1:
            self._tasks.start_soon(self._drain)

    async def _drain(self) -> None:
        while self._waiting:
            name, awaitable = self._waiting[0]
            try:
                with anyio.move_on_after(PATIENCE, shield=True) as scope:
                    await awaitable
                if scope.cancelled_caught:
                    raise TimeoutError(f"{name} did not finish in {PATIENCE:g} s")
            except Exception as error:
                self._fail(error)
            self._waiting.popleft()
