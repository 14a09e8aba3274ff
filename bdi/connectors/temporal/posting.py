"""Getting inputs into a run on a cluster: in batches, or as mail while no worker answers."""

from __future__ import annotations

import os
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.connection import NoAnswer
from bdi.connectors.temporal.history import Copy
from bdi.connectors.temporal.messages import (
    PRESENT,
    InputBatch,
)
from bdi.connectors.temporal.run_client import WORKER_SECONDS, Closed, RunClient
from bdi.connectors.temporal.trace_reader import PAST_THE_END, Show, TraceReader, page_from
from bdi.hosts.mail import Receipt
from bdi.protocol.encoding import encode
from bdi.protocol.inputs import (
    Decide,
    InputError,
)
from bdi.storage.events.entries import Entry, ExpectFailed, located
from bdi.storage.journal import steering
from bdi.storage.journal.steering import PersonInput

BATCH_ENTRIES, BATCH_BYTES = 1_000, 500_000


class Poster:
    def __init__(self, run_client: RunClient, trace: TraceReader) -> None:
        self._run_client, self._trace = run_client, trace

    async def play(
        self,
        entries: Iterable[tuple[int, Entry]],
        file: str,
        show: Show,
        warn: Callable[[str], object],
    ) -> None:
        batches = batches_of(entries, file)
        for batch in batches:
            try:
                async for receipt in self.receipts(batch):
                    await self._trace.show(receipt.page, show)
                    for warning in receipt.warnings:
                        warn(warning)
            except Closed:
                await self._play_after_the_end([batch, *batches], warn)
                await self._trace.show_new(show)

    async def _play_after_the_end(
        self, batches: list[InputBatch], warn: Callable[[str], object]
    ) -> None:
        """Only `expect` lines still mean something, and a copy of the run can answer those."""
        run_state = (await self._run_client.copy()).run_state
        if not run_state.run.ended:
            raise Closed(self._run_client.name)
        for batch in batches:
            for number, entry in zip(batch.lines, batch.entries, strict=True):
                try:
                    if any(run_state.script.inputs(entry, batch.file, number)):
                        warn(f"{batch.file}:{number}: warning: an ended run keeps no feedback")
                except InputError as error:
                    raise located(error, batch.file, number) from None
                while run_state.warnings:
                    warn(run_state.warnings.pop())

    async def receipts(
        self, batch: InputBatch, patience: float | None = None
    ) -> AsyncIterator[messages.BatchReceipt]:
        """Post until all is taken. What is taken is cut from `batch` as it goes."""
        unsettled: int | None = None  # where the records of the last input go on
        while batch.entries or unsettled is not None:
            try:
                receipt = await self._run_client.post(batch, patience)
            except Closed:
                if unsettled is not None and not batch.entries:
                    receipt = messages.BatchReceipt(
                        await self._run_client.page(PAST_THE_END), 0, True
                    )
                elif not batch.file and (
                    end := (await self._run_client.copy()).run_state.run.ending
                ):
                    raise InputError(f"the run has ended ({end.because})") from None
                else:
                    raise
            if unsettled is not None:
                receipt.page = page_from(unsettled, receipt.page)
            self._trace.standing = receipt.page.standing
            unsettled = None if receipt.settled else self._trace.standing.records
            del batch.entries[: receipt.taken], batch.lines[: receipt.taken]
            yield receipt
            if receipt.refusal is not None:
                raise InputError(receipt.refusal)
            if receipt.failed_expectation is not None:
                raise ExpectFailed(receipt.failed_expectation)

    async def mail(self, letter: PersonInput) -> Receipt:
        letter = replace(steering.signed(letter), at=PRESENT)
        id, sent = os.urandom(8).hex(), time.time_ns() // 1000
        pages = []
        try:
            async for receipt in self.receipts(InputBatch([letter], id=id), WORKER_SECONDS):
                pages.append(receipt.page)
        except NoAnswer:
            copy = await self._run_client.copy()
            if id not in copy.run_state.mail_ids:
                await self._run_client.leave(
                    InputBatch([_tried_out(copy, letter, sent)], id=id, sent=sent)
                )
                return Receipt("queued", False)
        records = [record for page in pages for record in await self._trace.whole(page)]
        return Receipt("taken", True, records)


def batches_of(entries: Iterable[tuple[int, Entry]], file: str) -> Iterator[InputBatch]:
    batch, size = InputBatch([], file), 0
    for number, entry in entries:
        try:
            length = len(encode(entry))
        except (TypeError, OverflowError, UnicodeError) as error:
            raise InputError(f"the input cannot be sent: {error}") from None
        if batch.entries and (len(batch.entries) == BATCH_ENTRIES or size + length > BATCH_BYTES):
            yield batch
            batch, size = InputBatch([], file), 0
        batch.entries.append(entry)
        batch.lines += [number] if file else []
        size += length
    if batch.entries:
        yield batch


def _tried_out(copy: Copy, given: PersonInput, sent: int) -> PersonInput:
    """The input, with a decision aimed at its call's id; or InputError if it would be refused."""
    run_state, run = copy.run_state, copy.run_state.run
    for batch in copy.queued:
        with suppress(InputError):
            for earlier in batch.entries:
                run.step(steering.addressed(run, earlier, run.now))  # type: ignore[arg-type]
    aimed: PersonInput = steering.addressed(run, given, run.now)
    if isinstance(aimed, Decide) and run_state.start.clock == "real":
        call = run.calls[aimed.to]  # type: ignore[index]
        if call.deadline is not None and call.deadline < sent - run_state.origin:
            raise InputError(f"too late: the deadline of call {call.id} has passed (timeout)")
    return replace(aimed, at=PRESENT)
