"""The one path from an input to its effects: step, journal, and only then release.

`_take` steps an admitted input and adds it to the journal. `_release` commits, and then shows
the new records to the host and queues the new calls. `_serve` runs those calls and feeds back
their results, and a model's. Everything that a host can do happens inside one `_turn`.
"""

from __future__ import annotations

import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bdi.core import listing
from bdi.core.admission import admit
from bdi.core.run import Run
from bdi.hosts.host import Host
from bdi.hosts.interrupts import Interrupts
from bdi.hosts.step import Step, output_of
from bdi.protocol.inputs import Cancel, Credit, Downtime, Feedback, Input, InputError, Reply, Tick
from bdi.protocol.record import Record
from bdi.protocol.records import CallRecord, OutputRecord
from bdi.services.actions import Actions
from bdi.storage.journal import letters
from bdi.storage.journal.elapsed import elapsed, uptime
from bdi.storage.journal.errors import JournalError, PathArg
from bdi.storage.journal.format import Header
from bdi.support.redaction import reason_for
from lang.values import SECOND

if TYPE_CHECKING:
    from bdi.core.calls import Call
    from bdi.services.models.consultant import Consultant
    from bdi.storage.journal.recovery import Claim
    from bdi.storage.journal.writer import Writer

IN_DOUBT = "in doubt"
BUSY = "the agent is in the middle of a step: its actions and callbacks cannot feed it"
DETACHED = "the agent was detached from its run: go on with bdi.resume"

_WAITS = frozenset({"call", "pending", "ask", "retry"})  # these are never left in a batch
_TICKS_A_COMMIT = 1_000


class Session:
    def __init__(self, run: Run, header: Header, host: Host) -> None:
        self.run = run
        self.header = header
        self.actions = Actions(run.compiled.unit, host.actions, header.run_id)
        self._host = host
        self._writer: Writer | None = None
        self._consultant: Consultant | None = None
        self._interrupts = Interrupts()
        self._barred: str | None = None  # why no input can be taken now
        self._shut = self._closing = self._in_action = self._deliberated = False
        self._taken: list[list[Record]] = []  # the records not yet returned, input by input
        self._released = 0  # how many of those lists the host has been shown
        self._due: deque[Call] = deque()
        self._doubtful: set[int] = set()
        self._host_error: Exception | None = None
        self._real = host.clock == "real"
        self._zero: float | None = None  # the monotonic time at which a real clock read 0
        if host.dispatch is None:
            self.actions.require_plain()
            if any(agent.prompts for agent in run.compiled.unit.agents):
                from bdi.services.models.choosing import resolve
                from bdi.services.models.consultant import Consultant

                by_hand = host.model is None and host.wait_for_answers
                model = None if by_hand else resolve(host.model)
                self._consultant = Consultant(model, host.memory, tenant=header.tenant)
        self._serves = host.dispatch is None and bool(self.actions.functions or self._consultant)
        watched = any(f is not None for f in (host.on_output, host.on_record, host.dispatch))
        self._bare = not (self._serves or self._real or watched)  # the core's step is all there is

    def present(self) -> int:
        """The time in microseconds: by the real clock if the run has one, else the run's own."""
        if not self._real:
            return self.run.now
        if self._zero is None:
            self._set_clock(self.run.now / SECOND)
            return self.run.now
        return max(self.run.now, round((time.monotonic() - self._zero) * SECOND))

    def _set_clock(self, seconds: float) -> None:
        seconds = max(seconds, self.run.now / SECOND)  # the calendar can be set back
        self._zero = time.monotonic() - seconds
        if self._writer is not None:
            self._writer.zero = uptime() - seconds

    # One call from the host

    def _turn(self, work: Callable[..., object], *args: Any) -> Step:
        self._work(work, *args)
        taken, run = self._taken, self.run
        records = taken[0] if len(taken) == 1 else list(chain.from_iterable(taken))
        step = Step(records, run.clock.now, run.next_wake, self._deliberated, run.ended)
        self._taken, self._released, self._deliberated = [], 0, False
        return step

    def _work(self, work: Callable[..., object], *args: Any) -> None:
        if self._barred:
            raise InputError(self._barred)
        self._barred = BUSY
        try:
            try:
                work(*args)
                if self._shut and not self.run.ended:
                    return  # detached: what is left to do is for the next host
                self._serve()
                if self.run.ending is not None and not (self._real or self.run.clock.down):
                    self._finish()
            except Exception as error:
                if error is not self._host_error:
                    raise
                self._end(f"error in the host: {reason_for(error)}", True)
            if self.run.ended:
                self._let_go()
        except JournalError as error:
            if error.problem == "unwritable" and not self._shut:
                error.outputs = self._fail_safe(error.message)
            raise
        finally:
            if self._barred is BUSY:
                self._barred = None
        if (failure := self._host_error) is not None:
            self._host_error = None
            raise failure
        if self._interrupts.held is not None:
            self._interrupts.raise_held()

    def _feed(self, input: Input) -> None:
        """An admitted input, and then whatever has come from outside."""
        run = self.run
        if self._consultant is not None:
            self._consultant.collect()
        timed = not isinstance(input, (Credit, Feedback))
        if self._serves and timed and self._tick_until(input.at):
            if run.ended:
                return
            input = admit(run, replace(input, at=max(input.at, run.now)))
        self._take(input)
        if timed and self._writer is not None and self._writer.may_have_mail():
            self._take_mail()

    def _poll(self) -> None:
        if self._consultant is not None:
            self._consultant.collect()
        self._tick_until(self.present() + 1)
        self._take_mail()

    def _tick_until(self, at: int) -> bool:
        """Fire each timer due before then, so that the results of its calls come in their time."""
        run, steps = self.run, self.run.steps
        while (wake := run.next_wake) is not None and wake < at and not run.ended:
            self._take(Tick(wake))
            if run.calls or run.asks or len(self._taken) - self._released >= _TICKS_A_COMMIT:
                self._serve()
        return run.steps != steps

    def _take_mail(self) -> None:
        writer = self._writer
        if writer is None:
            return
        for id, body in writer.mail():
            self._serve()
            now = self.present()
            self._tick_until(now)
            try:
                input = letters.addressed(self.run, letters.opened(body), max(now, self.run.now))
            except InputError as error:
                writer.answer(id, str(error))
            else:
                self._take(input)
                writer.answer(id, "")

    # The path

    def _take(self, input: Input) -> None:
        run = self.run
        try:
            records = run.step(input)
            if self._writer is not None:
                self._writer.add(input, records)
        except BaseException as error:
            self._cut_short(error)
            raise
        self._note(records)

    def _note(self, records: list[Record]) -> None:
        self._taken.append(records)
        self._deliberated |= self.run.deliberated

    def _serve(self) -> None:
        run, consultant = self.run, self._consultant
        while True:
            self._release()
            if self._due and (not run.clock.down or self._due[0].id in self._doubtful):
                call = self._due.popleft()
                if call.id in run.calls:
                    self._take(self._perform(call))
            elif consultant and consultant.busy and (response := consultant.take(self.present())):
                self._take(admit(run, response))
            else:
                return

    def _perform(self, call: Call) -> Reply:
        if call.id in self._doubtful:
            return Reply(self.run.now, call.id, error=IN_DOUBT)
        self._in_action = True
        try:
            return self.actions.perform(call, self.present)
        finally:
            self._in_action = False

    def _release(self) -> None:
        run, host = self.run, self._host
        fresh = self._taken[self._released :]
        records = fresh[0] if len(fresh) == 1 else list(chain.from_iterable(fresh))
        calls: list[Call] = []
        urgent = run.ending is not None
        if run.calls or run.asks:
            waits = [record for record in records if record.kind in _WAITS]
            made = (run.calls.get(record.id) for record in waits if type(record) is CallRecord)
            calls = [call for call in made if call and call.name in self.actions.functions]
            urgent = urgent or bool(waits)
        if self._writer is not None:
            try:
                self._writer.flush(force=urgent)
            except JournalError:
                raise
            except BaseException as error:
                self._cut_short(error)
                raise
        self._released += len(fresh)
        if fresh:
            self._send(calls, records)
            if host.on_output is not None or host.on_record is not None:
                self._show(records)
        if not self._closing:
            if self._host_error is not None:
                raise self._host_error
            if self._interrupts.held is not None:
                self._interrupts.raise_held()

    def _send(self, calls: list[Call], records: list[Record]) -> None:
        if self._host.dispatch is not None:
            self._tell_host(self._host.dispatch, calls, records)
            return
        self._due.extend(calls)
        if self._consultant is not None:
            self._consultant.serve(self.run, records)

    def _show(self, records: list[Record]) -> None:
        on_output, on_record = self._host.on_output, self._host.on_record
        for record in records:
            if on_record is not None:
                self._tell_host(on_record, record)
            if on_output is not None and type(record) is OutputRecord:
                self._tell_host(on_output, *output_of(record))

    def _tell_host(self, callback: Callable[..., object], *args: Any) -> None:
        """One failing callback must not keep the other outputs, safe ones above all, from going."""
        try:
            callback(*args)
        except Exception as error:
            self._host_error = self._host_error or error

    # Beginning, and taking a run up again

    def _begin(self, journal: PathArg | None, credit: Input | None) -> None:
        if journal is not None:
            self._work(self._create, journal)
        if credit is not None:
            self._work(self._take, credit)

    def _create(self, journal: PathArg) -> None:
        from bdi.storage.journal.writer import Writer

        self._attach(Writer.create(journal, self.header, self.run, self._host.durability))

    def _attach(self, writer: Writer) -> None:
        writer.keep_steps, writer.clock = self._host.keep_steps, self._host.clock
        if not self.run.started:
            writer.head.clock = self._host.clock
        writer.head.hosted = tuple(self.actions.functions)
        self._writer, self._bare = writer, False
        self._at_exit = weakref.finalize(self, _close_quietly, writer)

    def _take_up(self, claim: Claim) -> None:
        if self.run.ended and not (claim.head.undelivered or claim.journal.mail):
            claim.lock.release()
            self._drop()
            return
        try:
            self._work(self._recover, claim)
            if self._real and self._host.dispatch is None and self.run.started:
                self._work(self._poll)
        except BaseException:
            self._drop()
            raise

    def _recover(self, claim: Claim) -> None:
        """Settle the calls that the last host left in doubt, and release what it never saw."""
        run, head = self.run, claim.head
        writer = claim.writer(self._host.durability)
        owed = [call for call in run.calls.values() if not call.pending]
        sent = [call for call in owed if call.name in head.hosted and call.id not in head.unsent]
        doubtful = {call.id: call for call in sent if not call.action.idempotent}
        self.actions.resent = {call.id for call in sent}
        self._attach(writer)
        was_down = self._real and run.started and not run.ended
        if was_down:
            self._set_clock(elapsed(head))
        hosted = head.hosted
        head.hosted += tuple({call.name for call in doubtful.values()})  # should we crash again
        head.unsent, head.undelivered = (), 0
        writer.commit()
        self._note(claim.undelivered)
        self._released += 1
        self._show(claim.undelivered)
        self._doubtful = set(doubtful)
        # A run on a host's clock stays on it until there is a step to take.
        due = was_down and run.next_wake is not None and run.next_wake <= self.present()
        if was_down and not run.clock.down and (head.clock == "real" or owed or due):
            self._take(Downtime(run.now))
        if self._consultant is not None:
            self._consultant.resume(run)
        if run.clock.down or self._host.dispatch is not None:
            self._due.extend(doubtful.values())
            self._serve()
            self._send([c for c in owed if c.id in run.calls and c.name in hosted], [])
        else:
            # In the order they were made, as if the run had never stopped.
            self._due.extend(call for call in owed if call.id in doubtful or call.name in hosted)
        self._serve()
        if head.hosted != hosted:
            head.hosted = hosted
            writer.commit()
        self._take_mail()  # it was posted to a live run, so before any deadline of the downtime
        self._come_up()

    def _come_up(self) -> None:
        run = self.run
        if run.clock.down:
            timed = (c for c in run.calls.values() if not c.pending and c.deadline is not None)
            resent = tuple(call.id for call in timed if call.name in self.actions.functions)
            self._take(Downtime(self.present(), True, resent))
        self._serve()

    # Ending

    def _end(self, reason: str, fault: bool) -> None:
        run = self.run
        self._closing = True
        if run.ending is None:
            self._take(admit(run, Cancel(self.present(), reason, fault)))
        self._come_up()
        self._finish()

    def _finish(self) -> None:
        """Let the handlers of an ending run finish. A host's clock jumps ahead for them."""
        run, consultant = self.run, self._consultant
        while not run.ended:
            wake = run.next_wake
            assert wake is not None  # the grace of whichever handler is left
            patience = max(wake - self.present(), 0) / SECOND
            if consultant is not None and consultant.busy:
                answered = consultant.collect(patience if self._closing else 0.0)
            else:
                answered = False
                time.sleep(patience if self._real else 0.0)
            if not answered:
                self._take(Tick(wake))
            self._serve()

    def _let_go(self) -> None:
        """Close the journal and the model, and save the credit."""
        if self._shut:
            return
        if self.run.ended:
            self._take_mail()  # refuses all but ratings, so that no sender is left waiting
            self._release()
        if self._writer is not None:
            self._writer.close()
        self._drop()
        if isinstance(self._host.credit, (str, PathLike)):
            from bdi.hosts.credit import save_credit

            save_credit(self._host.credit, listing.credit(self.run))

    def _drop(self) -> None:
        self._shut = True
        if self._writer is not None:
            self._at_exit.detach()
            self._writer.abandon()
        if self._consultant is not None:
            self._consultant.close()
        self._writer = self._consultant = None

    def _cut_short(self, error: BaseException) -> None:
        self._fail_safe(f"a step was cut short by {type(error).__name__}")

    def _fail_safe(self, because: str) -> list[tuple[str, Any]]:
        """Stop with no further step: the journal stays at its last commit, the plant goes safe."""
        run = self.run
        self._barred = f"the agent has stopped: {because}"
        self._taken, self._released = [], 0
        self._show(
            [
                OutputRecord(run.now, run.cycle, *name.rpartition(".")[::2], value, "safe")
                for name, value in run.safe_outputs
            ]
        )
        self._drop()
        return run.safe_outputs


def _close_quietly(writer: Writer) -> None:
    with suppress(JournalError):
        writer.close()
