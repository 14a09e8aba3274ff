"""Serves a run's asks for a host, without ever making the host wait.

The host shows it each step's records once they are journaled, and feeds the run whatever
`take` gives. What arrives in the background is held back until the host calls `collect`, so
how quick a model is never decides what one step does.
"""

from __future__ import annotations

import queue
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

from bdi.protocol.inputs import Answer, InputError, Recall
from bdi.protocol.model_records import PromptRecord, RememberRecord
from bdi.protocol.record import Record
from bdi.protocol.records import CancelRecord
from bdi.services.memory import Memory
from bdi.services.models.model import Attempt, Model, failed
from bdi.support.redaction import reason_for

if TYPE_CHECKING:
    from bdi.core import AskView, Run

Response = Attempt | tuple[str, ...]  # a try, or memories

_EFFECTS = frozenset({"ask", "retry", "recall", "remember", "cancel", "response", "reset"})


class ModelService:
    def __init__(
        self,
        model: Model | None,
        memory: Memory | str | PathLike[str] | None = None,
        wake: Callable[[], None] | None = None,
        tenant: str = "",
        on_stream: Callable[[int, str], object] | None = None,
    ) -> None:
        """With no `model`, asks stay open for the host. The callbacks run in another thread."""
        if not (memory is None or isinstance(memory, (Memory, str, PathLike))):
            raise InputError(f"memory is a path or a bdi.Memory, not a {type(memory).__name__}")
        self._model, self._wake, self._on_stream = model, wake, on_stream
        self._owns_memory = not isinstance(memory, Memory)
        self._memory = Memory(memory) if isinstance(memory, (str, PathLike)) else memory
        if self._memory is not None and tenant:
            self._memory = self._memory.for_tenant(tenant)
        self._run: Run | None = None
        self._flying: dict[int, Future[Any]] = {}
        self._arrived: queue.SimpleQueue[tuple[int, Future[Any]]] = queue.SimpleQueue()
        self._ready: deque[tuple[int, Response]] = deque()
        self._pause = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._flying or self._ready)

    @property
    def ready(self) -> bool:
        """Whether a response waits to be taken. One that arrives later calls `wake`."""
        return bool(self._ready)

    def serve(self, run: Run, records: Iterable[Record]) -> None:
        self._run = run
        for record in records:
            if record.kind in _EFFECTS:
                self._act(run, record)

    def _act(self, run: Run, record: Record) -> None:
        if isinstance(record, RememberRecord):
            self._remember(run, record)
        elif not isinstance(record, (PromptRecord, CancelRecord)):  # a reset
            self._drop([id for id in self._flying if id not in run.asks])
        elif record.id not in run.asks:
            self._drop([record.id])
        elif record.kind != "response":
            self._start(run.asks[record.id], self._pause if record.kind == "retry" else 0.0)

    def resume(self, run: Run) -> None:
        """Take up the open asks. A request may have gone out before the stop, so it counts."""
        self._run = run
        for ask in run.asks.values():
            if ask.request is None:
                self._start(ask, 0.0)
            elif self._model is not None:
                self._ready.append((ask.id, failed("in doubt: the run stopped", retry=True)))

    def _start(self, ask: AskView, pause: float) -> None:
        self._drop([ask.id])
        begun: Response | Future[Any]
        if ask.request is None:
            begun = self._recall(ask.task, ask.count)
        elif self._model is None:
            return
        elif self._on_stream and ask.request.chat and not ask.request.chat.judged:
            begun = self._model.stream(ask.request, ask.tries, pause, partial(self._show, ask.id))
        else:
            begun = self._model.begin(ask.request, ask.tries, pause)
        if isinstance(begun, Future):
            self._flying[ask.id] = begun
            begun.add_done_callback(lambda future: self._arrive(ask.id, future))
        else:
            self._ready.append((ask.id, begun))

    def _show(self, id: int, text: str) -> None:
        """A display that fails must not cost the answer."""
        try:
            if self._on_stream is not None:
                self._on_stream(id, text)
        except Exception as error:
            _warn("on_stream failed", error)

    def _arrive(self, id: int, future: Future[Any]) -> None:
        if self._flying.get(id) is future:
            self._arrived.put((id, future))
            if self._wake is not None:
                self._wake()

    def _drop(self, ids: Iterable[int]) -> None:
        for id in ids:
            if future := self._flying.pop(id, None):
                future.cancel()

    def collect(self, timeout: float | None = 0.0) -> bool:
        """Make ready what has arrived, waiting up to `timeout` if nothing is ready yet."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while self._flying:
            left = None if deadline is None else max(deadline - time.monotonic(), 0.0)
            try:
                id, future = self._arrived.get(timeout=0.0 if self._ready else left)
            except queue.Empty:
                break
            if self._flying.get(id) is future:
                del self._flying[id]
                cancelled = future.cancelled()
                self._ready.append((id, failed("cancelled") if cancelled else future.result()))
        return bool(self._ready)

    def take(self, at: int) -> Answer | Recall | None:
        """The next response that is ready, as an input at `at` microseconds."""
        while self._ready:
            id, response = self._ready.popleft()
            if self._run is None or id not in self._run.asks:
                continue
            if isinstance(response, tuple):
                return Recall(at, id, response)
            self._pause = response.pause
            return response.answer(at, id)
        return None

    def _recall(self, task: str, count: int) -> Response | Future[Any]:
        memory = self._memory
        if memory is None:
            return ()

        def recall() -> tuple[str, ...]:
            try:
                return memory.recall(task, count)
            except Exception as error:
                _warn("nothing was recalled", error)
                return ()

        if memory.embed is None:
            return recall()
        from experts.models.background import in_thread

        return in_thread(recall)

    def _remember(self, run: Run, record: RememberRecord) -> None:
        if self._memory is None:
            prompts = (
                prompt
                for member in run.members.values()
                for prompt in member.agent.prompts.values()
            )
            if not any(prompt.recall for prompt in prompts):
                return
            self._memory = Memory()
        try:
            self._memory.remember(record.task, record.summary)
        except InputError as error:
            _warn("a summary was not remembered", error)

    def close(self) -> None:
        self._drop(list(self._flying))
        self._ready.clear()
        if self._memory is not None and self._owns_memory:
            self._memory.close()


def _warn(what: str, error: Exception) -> None:
    """Memory and streaming are helps, so their failure does not stop the run."""
    warnings.warn(f"{what}: {reason_for(error)}", RuntimeWarning, stacklevel=2)
