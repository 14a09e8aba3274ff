"""Reading a run from its histories alone, so with no worker: its present state, or its journal."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from temporalio.api.common.v1 import Payloads
from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client, WorkflowHistory, WorkflowHistoryEventFilterType
from temporalio.workflow import NondeterminismError

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.connection import NotFound, TemporalError, patiently
from bdi.connectors.temporal.messages import InputBatch, Start, unpack
from bdi.connectors.temporal.worker import replay
from bdi.connectors.temporal.workflow import RunWorkflow
from bdi.connectors.temporal.workflow_state import WorkflowState
from bdi.protocol.inputs import Input, InputError
from bdi.storage.journal import database
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.rewriting import whole_journal
from bdi.storage.journal.writer import Writer
from lang.values import SECOND

# Events that come from outside, or begin a task. Those after the last completed task are news.
_NEWS = {
    EventType.Value(f"EVENT_TYPE_{name}")
    for name in (
        "WORKFLOW_TASK_SCHEDULED", "WORKFLOW_EXECUTION_SIGNALED", "TIMER_FIRED",
        "ACTIVITY_TASK_STARTED", "ACTIVITY_TASK_COMPLETED", "ACTIVITY_TASK_FAILED",
        "ACTIVITY_TASK_TIMED_OUT", "WORKFLOW_EXECUTION_CANCEL_REQUESTED",
        "WORKFLOW_EXECUTION_TERMINATED", "WORKFLOW_EXECUTION_TIMED_OUT",
    )
}  # fmt: skip


class Copy(NamedTuple):
    """A run as its history leaves it, the signals that wait for it, and the actions under way."""

    run_state: WorkflowState
    queued: list[InputBatch]
    flying: set[str]


class Histories:
    """The executions of one run, each named by Temporal's run id."""

    def __init__(self, client: Client, name: str, patience: float) -> None:
        self._client, self._name, self._patience = client, name, patience

    async def _event(self, execution: str, *, closing: bool = False) -> HistoryEvent:
        handle = self._client.get_workflow_handle(self._name, run_id=execution)
        kinds = WorkflowHistoryEventFilterType

        def first() -> Awaitable[HistoryEvent]:
            kind = kinds.CLOSE_EVENT if closing else kinds.ALL_EVENT
            events = handle.fetch_history_events(
                page_size=1, wait_new_event=closing, event_filter_type=kind
            )
            return anext(events)

        return await patiently(first, self._patience, self._name)

    async def _history(self, execution: str) -> WorkflowHistory:
        handle = self._client.get_workflow_handle(self._name, run_id=execution)
        return await patiently(handle.fetch_history, self._patience, self._name)

    async def _bytes(self, payloads: Payloads) -> bytes:
        values = await self._client.data_converter.decode(payloads.payloads)
        return values[0] if values and isinstance(values[0], bytes) else b""

    async def start_of(self, execution: str) -> Start:
        return await self._start_in(await self._event(execution))

    async def _start_in(self, first: HistoryEvent) -> Start:
        began = first.workflow_execution_started_event_attributes
        return unpack(await self._bytes(began.input), Start)

    async def successor(self, execution: str) -> str:
        event = await self._event(execution, closing=True)
        return event.workflow_execution_continued_as_new_event_attributes.new_execution_run_id

    async def closes_without(self, execution: str, update: str) -> bool:
        """Wait for the execution to close, and say whether it never accepted that update."""
        await self._event(execution, closing=True)
        return all(
            event.workflow_execution_update_accepted_event_attributes.protocol_instance_id != update
            for event in (await self._history(execution)).events
        )

    async def chain(self, last: str) -> list[str]:
        """The executions that the server still keeps, oldest first."""
        found: list[str] = []
        with suppress(NotFound):
            while last:
                began = (await self._event(last)).workflow_execution_started_event_attributes
                found.append(last)
                last = began.continued_execution_run_id
        return found[::-1]

    async def copy(self, execution: str, inputs: list[Input] | None = None) -> Copy:
        """The inputs that the execution took are added to `inputs`."""
        history = await self._history(execution)
        done, news = _split(list(history.events))
        queued = []
        for event in news:
            signal = event.workflow_execution_signaled_event_attributes
            if signal.signal_name == messages.POST:
                with suppress(InputError):
                    queued.append(unpack(await self._bytes(signal.input), InputBatch))
        start = await self._start_in(history.events[0])  # refuses a newer format in plain words
        if not done:
            run_state = WorkflowState(start, history.events[0].event_time.ToMicroseconds())
            return Copy(run_state, queued, set())
        seen: list[RunWorkflow] = []

        def begin(run: RunWorkflow) -> None:
            seen.append(run)
            if inputs is not None:
                run.run_state.listeners.append(lambda input, _: inputs.append(input))

        try:
            await replay(WorkflowHistory(self._name, done), begin, self._client.data_converter)
        except (NondeterminismError, RuntimeError) as error:
            raise TemporalError(f"{self._name}: its history does not replay: {error}") from None
        calls = seen[-1].run_state.run.calls
        flying = {calls[id].name for id in seen[-1].effects.flying if id in calls}
        return Copy(seen[-1].run_state, queued, flying)

    async def export(self, last: str, path: PathArg) -> Copy:
        """Write the journal. If older executions are gone, it begins with a snapshot."""
        database.refuse_existing(path)
        with ExitStack() as unfinished:
            writer: Writer | None = None
            for execution in await self.chain(last):
                inputs: list[Input] = []
                copy = await self.copy(execution, inputs)
                if writer is None:
                    run = WorkflowState(await self.start_of(execution), 0).run
                    writer = unfinished.enter_context(
                        whole_journal(path, copy.run_state.header, run)
                    )
                    writer.head.clock = copy.run_state.start.clock
                    if writer.head.clock == "real":
                        writer.origin = copy.run_state.origin / SECOND
                    if run.steps:
                        writer.begin_after(run.steps)
                for count, input in enumerate(inputs, 1):
                    writer.add(input, run.step(input))
                    writer.flush(force=False)
                    if count % 50 == 0:
                        await asyncio.sleep(0)  # a server has other requests to answer
                writer.head.hosted = tuple(sorted(copy.flying))
        return copy


def _split(events: list[HistoryEvent]) -> tuple[list[HistoryEvent], list[HistoryEvent]]:
    """The events that a worker has dealt with, and the rest."""
    completed = EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
    end = next((i for i in reversed(range(len(events))) if events[i].event_type == completed), 0)
    while 0 < end < len(events) and events[end].event_type not in _NEWS:
        end += 1
    return events[:end], events[end:]
