"""A run on a cluster, as a Python client sees it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from bdi.connectors.temporal.history import Copy
from bdi.connectors.temporal.messages import (
    PRESENT,
    Standing,
    Start,
    StatusReport,
)
from bdi.connectors.temporal.outcomes import follow_outcome
from bdi.connectors.temporal.posting import Poster, batches_of
from bdi.connectors.temporal.run_client import RunClient
from bdi.connectors.temporal.trace_reader import Show, TraceReader
from bdi.connectors.temporal.workflow_state import program_of
from bdi.core import Run, conform, list_conversations, observe, rehearse
from bdi.hosts.agent import Program, upgrade_to
from bdi.hosts.mail import Receipt
from bdi.hosts.outcome import Outcome, first_outcome
from bdi.hosts.step import Step
from bdi.protocol.encoding import decode
from bdi.protocol.inputs import (
    Answer,
    CallAttempt,
    Cancel,
    Feedback,
    HangUp,
    Input,
    InputError,
    Observe,
    Pause,
    Reply,
    Say,
    Unpause,
    Upgrade,
)
from bdi.protocol.plain import plain_record
from bdi.protocol.record import Record, as_tuples
from bdi.storage.events.entries import Entry
from bdi.storage.journal import steering
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.steering import Address, PersonInput
from bdi.support.redaction import redact
from bdi.tools.status import RunState
from lang.ir.agents import Unit


class RemoteRun:
    """`Fleet.start` and `Fleet.run` make it. An input is in the history once its call returns.

    Bad input raises InputError and changes nothing. Times are as for a local agent on the
    host's clock; on the real clock the run stamps each input itself.
    """

    def __init__(self, run_client: RunClient, start: Start) -> None:
        self.name, self.clock, self.header = run_client.name, start.clock, start.header
        self._run_client = run_client
        self._attempts: dict[int, int] = {}  # for each open one, a place in the trace before it
        self._shown = 0  # the records that `play` and `show_new` have dealt with

        self._trace = TraceReader(run_client)
        self._poster = Poster(run_client, self._trace)

    @property
    def standing(self) -> Standing | None:
        """As of the last answer."""
        return self._trace.standing

    @cached_property
    def _blank(self) -> Run:
        """For checking and converting facts before they are sent."""
        return Run(program_of(self.header).compiled, limits=self.header.run_limits())

    async def _catch_up(self) -> bool:
        """Learn of any upgrade that this object has not seen. Whether there was one."""
        known = self._blank.upgraded.sources.number if self._blank.upgraded else 0
        if (await self.state()).upgrades == known:
            return False
        self._blank = Run((await self.copy()).run_state.run.compiled, limits=self._blank.limits)
        return True

    async def _checked(self, make: Callable[[], Observe]) -> Observe:
        """What this object's program refuses, the run's may by now take."""
        known = self._blank.upgraded.sources.number if self._blank.upgraded else 0
        if self.standing is not None and self.standing.upgrades != known:
            await self._catch_up()
        try:
            return make()
        except InputError:
            if not await self._catch_up():
                raise
        return make()

    async def unit(self) -> Unit:
        """The program in force."""
        await self._catch_up()
        return self._blank.compiled.unit

    # Inputs

    def observation(
        self,
        at: float | None = None,
        sense: Iterable[Any] = (),
        retract: Iterable[Any] = (),
        send: Iterable[Any] = (),
        source: str = "sensor",
        partial: bool = False,
    ) -> Observe:
        """One step's readings and messages, for `feed`."""
        if at is not None and self.clock == "real":
            raise InputError("this run is on the real clock, so an input cannot bring its time")
        given = observe(self._blank, 0, sense, retract, send, source, partial)
        return replace(given, at=PRESENT if at is None else steering.to_micros(at))

    async def step(
        self,
        at: float | None = None,
        sense: Iterable[Any] = (),
        retract: Iterable[Any] = (),
        send: Iterable[Any] = (),
        source: str = "sensor",
        partial: bool = False,
    ) -> Step:
        """As `Agent.step`."""
        parts = [list(p) if isinstance(p, Iterator) else p for p in (sense, retract, send)]
        given = await self._checked(
            lambda: self.observation(at, parts[0], parts[1], parts[2], source, partial)
        )
        return await self.feed([given])

    async def attempt(self, action: str, args: Any = None, timeout: float = 60.0) -> Outcome:
        """As `LiveAgent.attempt`. If the action takes over `timeout` seconds, it is `pending`."""
        given = conform(self._blank.compiled.unit, CallAttempt(PRESENT, action, args))
        if isinstance(given, CallAttempt) and given.malformed and await self._catch_up():
            given = conform(self._blank.compiled.unit, CallAttempt(PRESENT, action, args))
        known = await self._trace.last_known()
        outcome = first_outcome((await self.feed([given])).raw)
        if outcome.id is None:
            return outcome
        self._attempts[outcome.id] = known.records
        return await self.outcome(outcome.id, timeout)

    async def outcome(self, id: int, timeout: float = 60.0) -> Outcome:
        """As `LiveAgent.outcome`."""

        seconds = timeout if self.clock == "real" else 0.0  # on the host's clock all has settled
        outcome = await follow_outcome(
            self._trace.records_from, id, self._attempts.get(id, 0), seconds
        )
        if outcome.status != "pending":
            self._attempts.pop(id, None)
        return outcome

    async def reply(self, to: Address, value: Any = None, error: str | None = None) -> Step:
        because = None if error is None else redact(str(error))
        return await self.feed([Reply(PRESENT, steering.target(to), value, because)])

    async def answer(self, to: Address, text: str | None) -> Step:
        return await self.feed([Answer(PRESENT, steering.target(to), text)])

    async def feed(self, inputs: Iterable[Input]) -> Step:
        """Many inputs in few round trips. If one is refused, those before it stay taken."""
        records: list[Record] = []
        deliberated, image = False, None
        for batch in batches_of(enumerate(inputs), ""):
            async for receipt in self._poster.receipts(batch):
                records += await self._trace.whole(receipt.page)
                deliberated |= receipt.deliberated
                image = receipt.image
        now = await self._trace.last_known()
        if image is None:
            frozen = (await self.copy()).run_state.run.image()
        else:
            frozen = {}, dict(as_tuples(decode(image)))
        return Step(records, now.now, now.next_wake, deliberated, now.ended, True, frozen)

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
        await self._poster.play(entries, file, show, warn)

    # People

    async def approve(
        self, to: Address, args: Iterable[Any] | None = None, who: str = ""
    ) -> Receipt:
        return await self.send(steering.approval(to, args, who))

    async def reject(self, to: Address, why: str = "", who: str = "") -> Receipt:
        return await self.send(steering.rejection(to, why, who))

    async def say(self, text: str, to: Address | None = None, who: str = "") -> Receipt:
        return await self.send(Say(0, text, steering.addressee(to), who))

    async def hang_up(self, to: Address | None = None, who: str = "") -> Receipt:
        return await self.send(HangUp(0, steering.addressee(to), who))

    async def tell(self, *facts: Any, retract: Iterable[Any] = (), who: str = "") -> Receipt:
        retract = list(retract) if isinstance(retract, Iterator) else retract
        told = await self._checked(lambda: steering.telling(self._blank, facts, retract, who))
        return await self.send(told)

    async def cancel(self, reason: str = "cancelled", who: str = "") -> Receipt:
        return await self.send(Cancel(0, reason, who=who))

    async def pause(self, who: str = "") -> Receipt:
        return await self.send(Pause(0, who))

    async def unpause(self, who: str = "") -> Receipt:
        return await self.send(Unpause(0, who))

    async def upgrade(
        self,
        program: Program | PathArg,
        *,
        restart: Iterable[str] = (),
        drop: Iterable[str] = (),
        dry_run: bool = False,
        who: str = "",
    ) -> Receipt:
        """As `Agent.upgrade`. The workers must have the functions that the new program calls."""
        given = upgrade_to(program, restart, drop, who)
        return await (self.try_upgrade(given) if dry_run else self.send(given))

    async def try_upgrade(self, given: Upgrade) -> Receipt:
        """On a copy of the run."""
        run = (await self.copy()).run_state.run
        records = rehearse(run, steering.addressed(run, steering.signed(given), run.now))
        return Receipt("rehearsed", not run.ended, list(map(plain_record, records)))

    async def feedback(
        self, rating: float, comment: str = "", who: str = "", about: int | None = None
    ) -> Receipt:
        return await self.send(Feedback(0, rating, comment, who, about=about))

    async def send(self, letter: PersonInput | str, value: Any = None, who: str = "") -> Receipt:
        """A person's word, or the name of an input with a value for it.

        If no worker answers, it is checked here and queued in the history.
        """
        if isinstance(letter, str):
            values, sent_by = [(letter, value)], f"human:{steering.person(who)}"
            letter = await self._checked(lambda: self.observation(send=values, source=sent_by))
        return await self._poster.mail(letter)

    # Questions

    async def conversations(self) -> list[dict[str, Any]]:
        return list_conversations((await self.copy()).run_state.run)

    async def report(self, beliefs: bool = False) -> StatusReport:
        """The state, goals and perhaps beliefs: from a worker, or failing that the history."""
        return await self._run_client.report(beliefs)

    async def state(self) -> RunState:
        return (await self.report()).state

    async def query(self, text: str, agent: str | None = None) -> list[dict[str, Any]]:
        """As `Agent.query`, on a copy of the run that is made from its history."""
        return (await self.copy()).run_state.run.query(text, agent)

    async def copy(self) -> Copy:
        return await self._run_client.copy()

    async def export(self, path: PathArg) -> RunState:
        """Write the run so far as an ordinary journal. No worker is needed."""
        await self._run_client.find()
        copy = await self._run_client.histories.export(self._run_client.execution, path)
        return copy.run_state.report(False, live=False, queued=len(copy.queued)).state

    async def follow(
        self, show: Show = None, until: Callable[[Standing], bool] = lambda _: False
    ) -> None:
        """Show the trace as it is made, until the run ends or the test passes."""
        await self._trace.follow(show, until)

    async def show_new(self, show: Show) -> Standing:
        """Show the records that this object has not shown yet."""
        return await self._trace.show_new(show)

    def __repr__(self) -> str:
        return f"<RemoteRun {self.name} of {self.header.agent}>"
