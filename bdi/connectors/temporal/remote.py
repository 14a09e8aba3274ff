"""A run on a cluster, as a Python client sees it."""

from __future__ import annotations

import asyncio
import os
import time
import warnings
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from bdi.connectors.temporal import messages
from bdi.connectors.temporal.connection import NoAnswer, TemporalError
from bdi.connectors.temporal.history import Copy
from bdi.connectors.temporal.link import Closed, Link, records_of
from bdi.connectors.temporal.messages import PRESENT, Page, Post, Report, Standing, Start
from bdi.connectors.temporal.stage import program_of
from bdi.core.admission import observe
from bdi.core.run import Run
from bdi.hosts.mail import Receipt as Delivery
from bdi.hosts.step import Step
from bdi.protocol.inputs import Answer, Cancel, Decide, Feedback, Input, InputError, Observe, Reply
from bdi.protocol.record import Record
from bdi.storage.events.entries import Entry, ExpectFailed, located
from bdi.storage.journal import letters
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.letters import Address, Letter
from bdi.support.redaction import redact
from bdi.tools.status import RunState

BATCH_ENTRIES, BATCH_BYTES = 1_000, 500_000
WORKER_SECONDS = 4.0  # with no answer by then, the history is read, or the letter left in it
_POLL_PAUSES = 0.05, 0.5
_PAST_THE_END = 2**62

Show = Callable[[Record], object] | None


class RemoteRun:
    """`Fleet.start` and `Fleet.run` make it. An input is in the history once its call returns.

    Bad input raises InputError and changes nothing. Times are as for a local agent on the
    host's clock; on the real clock the run stamps each input itself.
    """

    def __init__(self, link: Link, start: Start) -> None:
        self.name, self.clock, self.header = link.name, start.clock, start.header
        self.standing: Standing | None = None  # as of the last answer
        self._link = link
        self._shown = 0  # the records that `play` and `show_new` have dealt with

    @cached_property
    def _blank(self) -> Run:
        """For checking and converting facts before they are sent."""
        return Run(program_of(self.header).compiled, limits=self.header.run_limits())

    # Inputs

    def observation(
        self,
        at: float | None = None,
        sense: Iterable[Any] = (),
        retract: Iterable[Any] = (),
        send: Iterable[Any] = (),
        source: str = "sensor",
    ) -> Observe:
        """One step's readings and messages, for `feed`."""
        if at is not None and self.clock == "real":
            raise InputError("this run is on the real clock, so an input cannot bring its time")
        given = observe(self._blank, 0, sense, retract, send, source)
        return replace(given, at=PRESENT if at is None else letters.to_micros(at))

    async def step(self, at: float | None = None, **parts: Any) -> Step:
        """As `Agent.step`, with `sense`, `retract`, `send` and `source`."""
        return await self.feed([self.observation(at, **parts)])

    async def reply(self, to: Address, value: Any = None, error: str | None = None) -> Step:
        because = None if error is None else redact(str(error))
        return await self.feed([Reply(PRESENT, letters.target(to), value, because)])

    async def answer(self, to: Address, text: str | None) -> Step:
        return await self.feed([Answer(PRESENT, letters.target(to), text)])

    async def feed(self, inputs: Iterable[Input]) -> Step:
        """Many inputs in few round trips. If one is refused, those before it stay taken."""
        records: list[Record] = []
        deliberated = False
        for post in _batches(enumerate(inputs), ""):
            async for receipt in self._receipts(post):
                records += await self._whole(receipt.page)
                deliberated |= receipt.deliberated
        if (now := self.standing) is None:
            now = (await self._link.page(_PAST_THE_END)).standing
        return Step(records, now.now, now.next_wake, deliberated, now.ended)

    async def play(
        self,
        entries: Iterable[tuple[int, Entry]],
        file: str,
        show: Show = None,
        warn: Callable[[str], object] = warnings.warn,
    ) -> None:
        """Play an `EventsFile` as a local run would, and `show` the trace so far.

        Raises ExpectFailed or InputError, which name the line.
        """
        posts = _batches(entries, file)
        for post in posts:
            try:
                async for receipt in self._receipts(post):
                    await self._show(receipt.page, show)
                    for warning in receipt.warnings:
                        warn(warning)
            except Closed:
                await self._play_after_the_end([post, *posts], warn)
                await self.show_new(show)

    async def _play_after_the_end(self, posts: list[Post], warn: Callable[[str], object]) -> None:
        """Only `expect` lines still mean something, and a copy of the run can answer those."""
        stage = (await self.copy()).stage
        if not stage.run.ended:
            raise Closed(self.name)
        for post in posts:
            for number, entry in zip(post.lines, post.entries, strict=True):
                try:
                    if any(stage.script.inputs(entry, post.file, number)):
                        warn(f"{post.file}:{number}: warning: an ended run keeps no feedback")
                except InputError as error:
                    raise located(error, post.file, number) from None
                while stage.warnings:
                    warn(stage.warnings.pop())

    async def _receipts(
        self, post: Post, patience: float | None = None
    ) -> AsyncIterator[messages.Receipt]:
        """Post until all is taken. What is taken is cut from `post` as it goes."""
        unsettled: int | None = None  # where the records of the last input go on
        while post.entries or unsettled is not None:
            try:
                receipt = await self._link.post(post, patience)
            except Closed:
                if unsettled is not None and not post.entries:
                    receipt = messages.Receipt(await self._link.page(_PAST_THE_END), 0, True)
                elif not post.file and (end := (await self.copy()).stage.run.ending):
                    raise InputError(f"the run has ended ({end.because})") from None
                else:
                    raise
            if unsettled is not None:
                receipt.page = _from(unsettled, receipt.page)
            self.standing = receipt.page.standing
            unsettled = None if receipt.settled else self.standing.records
            del post.entries[: receipt.taken], post.lines[: receipt.taken]
            yield receipt
            if receipt.refusal is not None:
                raise InputError(receipt.refusal)
            if receipt.failed_expectation is not None:
                raise ExpectFailed(receipt.failed_expectation)

    # People

    async def approve(
        self, to: Address, args: Iterable[Any] | None = None, who: str = ""
    ) -> Delivery:
        return await self.send(letters.approval(to, args, who))

    async def reject(self, to: Address, why: str = "", who: str = "") -> Delivery:
        return await self.send(letters.rejection(to, why, who))

    async def tell(self, *facts: Any, retract: Iterable[Any] = (), who: str = "") -> Delivery:
        return await self.send(letters.telling(self._blank, facts, retract, who))

    async def cancel(self, reason: str = "cancelled", who: str = "") -> Delivery:
        return await self.send(Cancel(0, reason, who=who))

    async def feedback(
        self, rating: float, comment: str = "", who: str = "", about: int | None = None
    ) -> Delivery:
        return await self.send(Feedback(0, rating, comment, who, about=about))

    async def send(self, letter: Letter | str, value: Any = None, who: str = "") -> Delivery:
        """A person's word, or the name of an input with a value for it.

        If no worker answers, it is checked here and queued in the history.
        """
        if isinstance(letter, str):
            letter = self.observation(send=[(letter, value)], source=f"human:{letters.person(who)}")
        letter = replace(letters.signed(letter), at=PRESENT)
        id, sent = os.urandom(8).hex(), time.time_ns() // 1000
        pages = []
        try:
            async for receipt in self._receipts(Post([letter], id=id), WORKER_SECONDS):
                pages.append(receipt.page)
        except NoAnswer:
            copy = await self.copy()
            if id not in copy.stage.letters:
                await self._link.leave(Post([_tried_out(copy, letter, sent)], id=id, sent=sent))
                return Delivery("queued", False)
        records = [record for page in pages for record in await self._whole(page)]
        return Delivery("taken", True, records)

    # Questions

    async def report(self, beliefs: bool = False) -> Report:
        """The state, goals and perhaps beliefs: from a worker, or failing that the history."""
        link, live = self._link, False
        if await link.find():
            with suppress(TemporalError):
                asked = link.execution, messages.STATUS, beliefs
                report: Report | None = await link.query(*asked, Report | None, WORKER_SECONDS)
                if report is not None:
                    return report
                live = True  # but it is too large for an answer
        copy = await self.copy()
        return copy.stage.report(beliefs, live=live, queued=len(copy.queued))

    async def state(self) -> RunState:
        return (await self.report()).state

    async def query(self, text: str, agent: str | None = None) -> list[dict[str, Any]]:
        """As `Agent.query`, on a copy of the run that is made from its history."""
        return (await self.copy()).stage.run.query(text, agent)

    async def copy(self) -> Copy:
        await self._link.find()
        return await self._link.histories.copy(self._link.execution)

    async def export(self, path: PathArg) -> RunState:
        """Write the run so far as an ordinary journal. No worker is needed."""
        await self._link.find()
        copy = await self._link.histories.export(self._link.execution, path)
        return copy.stage.report(False, live=False, queued=len(copy.queued)).state

    async def follow(
        self, show: Show = None, until: Callable[[Standing], bool] = lambda _: False
    ) -> None:
        """Show the trace as it is made, until the run ends or the test passes."""
        pause = _POLL_PAUSES[0]
        while True:
            before, going = self._shown, pause < _POLL_PAUSES[1] or await self._link.find()
            standing = await self.show_new(show)
            if standing.ended or until(standing):
                return
            if not going:
                raise Closed(self.name)
            pause = _POLL_PAUSES[0] if self._shown > before else min(2 * pause, _POLL_PAUSES[1])
            await asyncio.sleep(pause)

    async def show_new(self, show: Show) -> Standing:
        """Show the records that this object has not shown yet."""
        while True:
            page = await self._link.page(self._shown)
            await self._show(page, show)
            if not page.continued:
                self.standing = page.standing
                return page.standing

    async def _show(self, page: Page, show: Show) -> None:
        if show is not None:
            async for records in self._pages(_from(self._shown, page)):
                for record in records:
                    show(record)
                self._shown += len(records)
        self._shown = max(self._shown, page.standing.records)

    async def _whole(self, page: Page) -> list[Record]:
        return [record async for records in self._pages(page) for record in records]

    async def _pages(self, page: Page) -> AsyncIterator[list[Record]]:
        """The page's records, and all others that the run had made by then."""
        records, reached, end = records_of(page), page.first, page.standing.records
        while True:
            yield records[: max(end - reached, 0)]
            reached += len(records)
            if reached >= end:
                return
            records = await self._link.records(reached)

    def __repr__(self) -> str:
        return f"<RemoteRun {self.name} of {self.header.agent}>"


def _from(first: int, page: Page) -> Page:
    """The page as if it began at that record, with whatever it then lacks left to be fetched."""
    return page if page.first == first else replace(page, first=first, raws=messages.NO_RECORDS)


def _batches(entries: Iterable[tuple[int, Entry]], file: str) -> Iterator[Post]:
    post, size = Post([], file), 0
    for number, entry in entries:
        try:
            length = len(msgspec.msgpack.encode(entry))
        except (TypeError, OverflowError, UnicodeError) as error:
            raise InputError(f"the input cannot be sent: {error}") from None
        if post.entries and (len(post.entries) == BATCH_ENTRIES or size + length > BATCH_BYTES):
            yield post
            post, size = Post([], file), 0
        post.entries.append(entry)
        post.lines += [number] if file else []
        size += length
    if post.entries:
        yield post


def _tried_out(copy: Copy, letter: Letter, sent: int) -> Letter:
    """The letter, with a decision aimed at its call's id; or InputError if it would be refused."""
    stage, run = copy.stage, copy.stage.run
    for post in copy.queued:
        with suppress(InputError):
            for earlier in post.entries:
                run.step(letters.addressed(run, earlier, run.now))  # type: ignore[arg-type]
    aimed: Letter = letters.addressed(run, letter, run.now)
    if isinstance(aimed, Decide) and stage.start.clock == "real":
        call = run.calls[aimed.to]  # type: ignore[index]
        if call.deadline is not None and call.deadline < sent - stage.origin:
            raise InputError(f"too late: the deadline of call {call.id} has passed (timeout)")
    return replace(aimed, at=PRESENT)
