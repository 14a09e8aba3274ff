"""Reading the trace of a run on a cluster, a page at a time."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable

from msgspec.structs import replace

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.messages import (
    Page,
    Standing,
)
from bdi.connectors.temporal.run_client import Closed, RunClient, records_of
from bdi.protocol.record import Record

PAST_THE_END = 2**62
POLL_PAUSES = 0.05, 0.5

Show = Callable[[Record], object] | None


class TraceReader:
    def __init__(self, run_client: RunClient) -> None:
        self.standing: Standing | None = None  # as of the last answer
        self._run_client = run_client
        self._shown = 0  # the records that `show` has dealt with

    async def last_known(self) -> Standing:
        return self.standing or (await self._run_client.page(PAST_THE_END)).standing

    async def records_from(self, first: int) -> list[Record]:
        records: list[Record] = []
        while True:
            page = await self._run_client.page(first + len(records))
            records += await self.whole(page)
            if not page.continued:
                return records

    async def follow(
        self, show: Show = None, until: Callable[[Standing], bool] = lambda _: False
    ) -> None:
        """Show the trace as it is made, until the run ends or the test passes."""
        pause = POLL_PAUSES[0]
        while True:
            before, going = self._shown, pause < POLL_PAUSES[1] or await self._run_client.find()
            standing = await self.show_new(show)
            if standing.ended or until(standing):
                return
            if not going:
                raise Closed(self._run_client.name)
            pause = POLL_PAUSES[0] if self._shown > before else min(2 * pause, POLL_PAUSES[1])
            await asyncio.sleep(pause)

    async def show_new(self, show: Show) -> Standing:
        """Show the records that this object has not shown yet."""
        while True:
            page = await self._run_client.page(self._shown)
            await self.show(page, show)
            if not page.continued:
                self.standing = page.standing
                return page.standing

    async def show(self, page: Page, show: Show) -> None:
        if show is not None:
            async for records in self._pages(page_from(self._shown, page)):
                for record in records:
                    show(record)
                self._shown += len(records)
        self._shown = max(self._shown, page.standing.records)

    async def whole(self, page: Page) -> list[Record]:
        return [record async for records in self._pages(page) for record in records]

    async def _pages(self, page: Page) -> AsyncIterator[list[Record]]:
        """The page's records, and all others that the run had made by then."""
        records, reached, end = records_of(page), page.first, page.standing.records
        while True:
            yield records[: max(end - reached, 0)]
            reached += len(records)
            if reached >= end:
                return
            records = await self._run_client.records(reached)


def page_from(first: int, page: Page) -> Page:
    """The page as if it began at that record, with whatever it then lacks left to be fetched."""
    return page if page.first == first else replace(page, first=first, raws=messages.NO_RECORDS)
