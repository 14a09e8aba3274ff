"""A client's line to one run, across the executions of its workflow.

An update is always sent to one named execution, and sent again under the same id until that
execution answers or is known to have closed without it. So a batch is taken exactly once.
"""

from __future__ import annotations

import asyncio
import os
import random
import time
from contextlib import suppress
from typing import Any

from temporalio.client import (
    Client,
    WorkflowExecutionStatus,
    WorkflowHandle,
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
)

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.connection import ONE_TRY, NoAnswer, NotFound, TemporalError, patiently
from bdi.connectors.temporal.history import Copy, Histories
from bdi.connectors.temporal.messages import (
    BatchReceipt,
    InputBatch,
    Page,
    StatusReport,
    pack,
    unpack,
)
from bdi.protocol.encoding import decode
from bdi.protocol.record import Record, from_array

WORKER_SECONDS = 4.0  # with no answer by then, the history is read, or the mail left in it
_OVERDUE_SECONDS = 1.0
_OPEN = WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW


class Closed(TemporalError):
    """The run's last execution is over, so it takes no input."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} was terminated in Temporal; export it to resume it locally")


def records_of(page: Page) -> list[Record]:
    return list(map(from_array, decode(page.raws)))


class RunClient:
    def __init__(self, client: Client, name: str, execution: str, patience: float) -> None:
        self.name, self.execution, self.patience = name, execution, patience
        self.histories = Histories(client, name, patience)
        self.began, self.history_length = 0, 0  # as of the last `find`; the first in Unix ns
        self._client = client
        self._first = execution  # tells this run from a later one that has its name
        self._reading = execution

    def _handle(self, execution: str | None) -> WorkflowHandle[Any, Any]:
        return self._client.get_workflow_handle(self.name, run_id=execution)

    async def find(self) -> bool:
        """Move on to the latest execution, and say whether it is open."""
        latest = await patiently(self._handle(None).describe, self.patience, self.name)
        if latest.workflow_type != messages.WORKFLOW:
            raise TemporalError(f"{self.name} is a workflow, but not a run of an agent")
        first = latest.raw_description.workflow_execution_info.first_run_id
        self._first = self._first or first
        if first != self._first:
            while following := await self.histories.successor(self.execution):
                self.execution = following
            return False
        self.history_length = latest.history_length or 0
        self.began = self.began or latest.raw_info.start_time.ToNanoseconds()
        self.execution, self._reading = latest.run_id, self._reading or latest.run_id
        return latest.status in _OPEN

    async def post(self, batch: InputBatch, patience: float | None = None) -> BatchReceipt:
        payload, id = pack(batch, "the input"), os.urandom(8).hex()
        seconds = patience or self.patience
        while True:
            handle = self._handle(self.execution)
            try:
                small = len(payload) <= messages.MAX_SMALL
                sent = payload if small else await self._upload(handle, payload, seconds)
                return unpack(
                    await self._deliver(handle, messages.POST, [sent], id, seconds), BatchReceipt
                )
            except NotFound:
                if not await self.find() and self.execution == handle.run_id:
                    raise Closed(self.name) from None
            except WorkflowUpdateFailedError as error:
                raise TemporalError(f"{self.name}: {error.cause}") from None

    async def _upload(
        self, handle: WorkflowHandle[Any, Any], payload: bytes, seconds: float
    ) -> bytes:
        """Send a large batch ahead, and give the small one that stands for it."""
        key, pause, deadline = os.urandom(8).hex(), 0.1, time.monotonic() + seconds
        wanted = [key, len(payload)]
        while not await self._deliver(
            handle, messages.RESERVE, wanted, os.urandom(8).hex(), seconds
        ):
            if time.monotonic() > deadline:
                raise NoAnswer(f"{self.name} had no room for so large an input in {seconds:g} s")
            await asyncio.sleep(random.uniform(0, pause))
            pause = min(2 * pause, 2.0)
        await patiently(
            lambda: handle.signal(messages.UPLOAD, args=[key, payload]), seconds, self.name
        )
        return pack(InputBatch([], upload=key), "the input")

    async def _deliver(
        self, handle: WorkflowHandle[Any, Any], name: str, args: list[Any], id: str, seconds: float
    ) -> Any:
        """An update that comes just as an execution continues is told, on every later try too,
        that the workflow is closing. So the history is asked about one that is overdue."""
        sending = asyncio.create_task(self._update(handle, name, args, id, seconds))
        watching = asyncio.create_task(self._was_missed(handle.run_id or "", id))
        try:
            await asyncio.wait([sending, watching], return_when=asyncio.FIRST_COMPLETED)
            if not sending.done() and watching.result():
                raise NotFound(f"{self.name}: the execution closed before the input came")
            return await sending
        finally:
            sending.cancel()
            watching.cancel()

    async def _was_missed(self, execution: str, id: str) -> bool:
        await asyncio.sleep(_OVERDUE_SECONDS)
        with suppress(TemporalError):  # the sender meets the same trouble, and reports it
            return await self.histories.closes_without(execution, id)
        return False

    async def _update(
        self, handle: WorkflowHandle[Any, Any], name: str, args: list[Any], id: str, seconds: float
    ) -> Any:

        async def send() -> Any:
            return await handle.execute_update(name, args=args, id=id, rpc_timeout=ONE_TRY)

        try:
            return await patiently(send, seconds, self.name)
        except NotFound:
            # It has closed. An earlier try may have been taken, with only its answer lost.
            outcome = handle.get_update_handle(id, workflow_run_id=handle.run_id)
            return await patiently(outcome.result, seconds, self.name)

    async def leave(self, batch: InputBatch) -> None:
        """Put mail in the history, for whenever a worker comes."""
        payload = pack(batch, "the input")
        handle = self._handle(None)
        latest = await patiently(handle.describe, self.patience, self.name)
        held = latest.raw_description.workflow_execution_info.history_size_bytes
        if len(payload) > messages.MAX_SMALL and held > messages.HISTORY_OPEN:
            raise messages.TooLarge("the input", "the run's history is full until a worker comes")
        await patiently(lambda: handle.signal(messages.POST, payload), self.patience, self.name)

    async def query(
        self, execution: str, name: str, argument: object, kind: Any, patience: float
    ) -> Any:
        handle = self._handle(execution)
        try:
            answer = await patiently(
                lambda: handle.query(name, argument, rpc_timeout=ONE_TRY), patience, self.name
            )
        except WorkflowQueryFailedError as error:
            raise TemporalError(f"{self.name}: {error}") from None
        return unpack(answer, kind)

    async def copy(self) -> Copy:
        await self.find()
        return await self.histories.copy(self.execution)

    async def report(self, beliefs: bool) -> StatusReport:
        """From a worker, or failing that the history."""
        live = False
        if await self.find():
            with suppress(TemporalError):
                asked = self.execution, messages.STATUS, beliefs
                report: StatusReport | None = await self.query(
                    *asked, StatusReport | None, WORKER_SECONDS
                )
                if report is not None:
                    return report
                live = True  # but it is too large for an answer
        copy = await self.copy()
        return copy.run_state.report(beliefs, live=live, queued=len(copy.queued))

    async def page(self, first: int) -> Page:
        """The trace from that record on. It is empty only if the run has got no further."""
        reading = self._reading  # other tasks may be reading elsewhere
        while True:
            page: Page = await self.query(reading, messages.TRACE, first, Page, self.patience)
            if first < page.base and page.previous:
                reading = page.previous
            elif first >= page.standing.records and page.continued:
                reading = await self.histories.successor(reading)
            else:
                self._reading = reading
                return page

    async def records(self, first: int) -> list[Record]:
        """At least that record, which the run has made. One larger than a page comes in pieces."""
        if records := records_of(await self.page(first)):
            return records
        data, asked = bytearray(), (self._reading, messages.RECORD)
        while piece := await self.query(*asked, [first, len(data)], bytes, self.patience):
            data += piece
        return [from_array(decode(data))]
