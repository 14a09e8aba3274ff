"""The one path from an input to its effects. `Agent` and `LiveAgent` are its two faces.

    clock      what time it is
    release    steps and journals an input; commits; only then shows its records to the host
    dispatch   serves the calls and asks of what was committed, and takes their results
    inbox      takes the mail of other processes
    ending     lets an ending run's handlers finish
    recovery   goes on with a stopped run

All that changes a run happens inside one `work`, which cannot be entered twice, and which leaves
the run served, ended in order, or stopped with its outputs safe.

A driver has no thread and never polls. Its face sleeps for `seconds_until_due`, or until the
function that it gave to `wake_with` is called, and then does `work(poll)`.

A face that must not block on the disk sets `releaser.deferred`. After each `work` it has the
store write what `seal` gives, and then calls `written`; between the two it does no other work.
"""

from __future__ import annotations

import math
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bdi.core import Run, admit, credit_of, shorten, unit_after
from bdi.hosts.clock import RunClock
from bdi.hosts.dates import correction
from bdi.hosts.dispatch import Dispatcher, model_service
from bdi.hosts.ending import finish
from bdi.hosts.host import Host
from bdi.hosts.inbox import take_mail
from bdi.hosts.release import Releaser
from bdi.hosts.step import Step
from bdi.hosts.upgrading import actions_after
from bdi.protocol.inputs import (
    Cancel,
    Downtime,
    Input,
    InputError,
    Note,
    Pause,
    Scan,
    Upgrade,
)
from bdi.protocol.output_names import OutputName
from bdi.protocol.records import OutputRecord
from bdi.services.actions import Actions
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.format import Header
from bdi.support.redaction import reason_for

if TYPE_CHECKING:
    from bdi.storage.journal.store import Commit
    from bdi.storage.journal.writer import Writer

BUSY = "the agent is in the middle of a step: its actions and callbacks cannot feed it"
DETACHED = "the agent was detached from its run: go on with bdi.resume"

_LONGEST_SLEEP = 0.25 if sys.platform == "win32" else 86_400.0  # there Ctrl-C ends no wait


class Wakeup:
    """Any thread may `set` it. That ends a `wait`, or calls `instead` if there is one."""

    def __init__(self) -> None:
        self.instead: Callable[[], None] | None = None
        self._unset = threading.Lock()
        self._unset.acquire()

    def set(self) -> None:
        if self.instead is not None:
            self.instead()
        with suppress(RuntimeError):  # it was set already
            self._unset.release()

    def wait(self, seconds: float) -> None:
        self._unset.acquire(timeout=min(seconds, _LONGEST_SLEEP))


class Driver:
    def __init__(self, run: Run, header: Header, host: Host) -> None:
        self.run, self.header, self.host = run, header, host
        self.actions = Actions(run.compiled.unit, host.actions, header.run_id)
        self.clock = RunClock(run, host.clock == "real")
        self.releaser = Releaser(run, host)
        self.refusal: str | None = None  # why no input can be taken now
        self.closed = False  # it has let go of the run
        self._wakeup, self._listening = Wakeup(), False
        models = None
        if host.dispatch is None:
            self.actions.require_plain()
            models = model_service(run.compiled.unit, host, header.tenant, self._wakeup.set)
        self.dispatcher = Dispatcher(run, host, self.clock, self.releaser, self.actions, models)
        watched = host.on_record is not None or host.dispatch is not None
        self._bare = not (self.dispatcher.serves or self.clock.real or watched)
        self.functions = host.actions  # all that the host has, also for programs to come
        self.releaser.before_upgrade.append(self._prepare_upgrade)

    def _prepare_upgrade(self, given: Upgrade) -> Callable[[], None]:
        before, host, dispatcher = self.run.compiled.unit, self.host, self.dispatcher
        after = unit_after(before, given)
        actions, models = actions_after(before, after, self.actions, self.functions), None
        if host.dispatch is None:
            actions.require_plain()
            if dispatcher.models is None:
                models = model_service(after, host, self.header.tenant, self._wakeup.set)

        def follow() -> None:
            self.actions.functions = actions.functions
            dispatcher.models = dispatcher.models or models
            dispatcher.serves = host.dispatch is None and bool(
                actions.functions or dispatcher.models
            )
            self._bare &= not dispatcher.serves
            if self.releaser.writer is not None:
                self.releaser.writer.head.hosted = tuple(actions.functions)

        return follow

    def attach(self, writer: Writer) -> None:
        """From now on, journal with this writer."""
        writer.keep_steps, writer.clock = self.host.keep_steps, self.host.clock
        writer.reading = self.clock.reading
        if not self.run.started:
            writer.head.clock = self.host.clock
        writer.head.hosted = tuple(self.actions.functions)
        self.releaser.writer, self._bare = writer, False
        self._at_exit = weakref.finalize(self, _close_quietly, writer)

    # One call from the host

    def step(self, input: Input) -> Step:
        """Take an admitted input, with all that follows at once. There must be no `refusal`."""
        if not self._bare or type(input) is Upgrade:
            self.work(self._feed, input)
            return self.releaser.step()
        # With no journal or action, and nothing to call back about, the path is the core's step.
        run, releaser = self.run, self.releaser
        self.refusal = BUSY
        try:
            records = run.step(input)
        except BaseException as error:
            self._cut_short(error)
            raise
        self.refusal = None
        awaited = self.host.on_output is not None and OutputRecord in map(type, records)
        if not (awaited or run.ending or releaser.interrupts.held or releaser.unreturned):
            now, structured = run.clock.now, releaser.structured
            return Step(
                records, now, run.next_wake, run.deliberated, False, structured, run.image()
            )
        return self.turn(releaser.add, records)

    def turn(self, work: Callable[..., object], *args: Any) -> Step:
        self.work(work, *args)
        return self.releaser.step()

    def work(self, work: Callable[..., object], *args: Any) -> None:
        if self.refusal:
            raise InputError(self.refusal)
        run, releaser = self.run, self.releaser
        self.refusal = BUSY
        try:
            try:
                work(*args)
                if self.closed and not run.ended:
                    return  # detached: what is left to do is for the next host
                self.dispatcher.serve()
                if run.ending is not None and not (self.clock.real or run.clock.down):
                    finish(run, self.clock, releaser, self.dispatcher)
            except Exception as error:
                if error is not releaser.host_error:
                    raise
                self.end(f"error in the host: {reason_for(error)}", True)
            if run.ended and not releaser.deferred:
                self._let_go()
        except BaseException as error:
            if releaser.cut_short is not None:
                self._cut_short(releaser.cut_short)
            elif isinstance(error, JournalError) and self._has_failed(error):
                error.outputs = self.fail_safe(error.message)
            raise
        finally:
            if self.refusal is BUSY:
                self.refusal = None
        if (failure := releaser.host_error) is not None:
            releaser.host_error = None
            raise failure
        if releaser.interrupts.held is not None:
            releaser.interrupts.raise_held()

    def _has_failed(self, error: JournalError) -> bool:
        return error.problem == "unwritable" and not self.closed

    # Kinds of work

    def _feed(self, input: Input) -> None:
        run, dispatcher, writer = self.run, self.dispatcher, self.releaser.writer
        if dispatcher.models is not None:
            dispatcher.models.collect()
        timed = not isinstance(input, Note)
        if dispatcher.serves and timed and dispatcher.tick_until(input.at):
            if run.ended:
                return
            input = admit(run, replace(input, at=max(input.at, run.now)))
        if run.zones and timed and self._correct_date(input.at) and run.ended:
            return
        if writer is not None and type(input) is Scan:
            input = shorten(run, input)
        self.releaser.take(input)
        if timed and writer is not None and writer.may_have_mail():
            self.take_mail()

    def poll(self) -> None:
        """Take the model's answers, the timers and the mail that are due."""
        if self.dispatcher.models is not None:
            self.dispatcher.models.collect()
        if self.run.zones and not self.run.started:
            self._correct_date(self.run.now)
        self.dispatcher.tick_until((present := self.clock.present()) + 1)
        if self.run.zones:
            self._correct_date(max(present, self.run.now))
        self.take_mail()

    def _correct_date(self, at: int) -> bool:
        if (news := correction(self.run, self.clock, at)) is not None:
            self.releaser.take(news)
        return news is not None

    def take_mail(self) -> None:
        take_mail(self.run, self.clock, self.releaser, self.dispatcher)

    def come_up(self) -> None:
        """End the downtime, if the run is down."""
        run = self.run
        if run.clock.down:
            timed = (c for c in run.calls.values() if not c.pending and c.deadline is not None)
            resent = tuple(call.id for call in timed if call.name in self.actions.functions)
            self.releaser.take(Downtime(self.clock.present(), True, resent))
        self.dispatcher.serve()

    def end(self, reason: str, fault: bool) -> None:
        """End the run in order, blocking for as long as its handlers take."""
        self.releaser.closing = True
        if self.run.ending is None:
            self.releaser.take(admit(self.run, Cancel(self.clock.present(), reason, fault)))
        self.come_up()
        finish(self.run, self.clock, self.releaser, self.dispatcher)

    @property
    def pauses_on_signal(self) -> bool:
        """Whether SIGTERM is to pause the run. One with no journal could never be resumed."""
        resumable = self.releaser.writer is not None and self.run.ending is None
        return self.host.on_signal == "pause" and resumable

    def pause_for_signal(self) -> None:
        """Pause the run, blocking for as long as its handlers take."""
        self.releaser.closing = True
        self.releaser.take(Pause(self.clock.present(), signal=True))
        self.come_up()
        finish(self.run, self.clock, self.releaser, self.dispatcher)

    # Sleeping

    def seconds_until_due(self) -> float:
        """Until a real timer or a batch of the journal is due; infinite if neither will be."""
        seconds, writer = math.inf, self.releaser.writer
        if self.clock.real and (wake := self.run.next_wake) is not None:
            seconds = self.clock.seconds_until(wake)
        if writer is not None and (deadline := writer.deadline) is not None:
            seconds = min(seconds, max(deadline - time.monotonic(), 0.0))
        return seconds

    def wake_with(self, wake: Callable[[], None] | None) -> None:
        """Have `wake` called, from any thread, when mail or a model's answer may have come."""
        self._wakeup.instead = wake
        self._listen()
        self._wakeup.set()

    def sleep(self, seconds: float) -> None:
        """Block for at most so long, until there may be something for `poll`."""
        if not self._listen():  # or mail may have come before its sender could wake us
            self._wakeup.wait(min(seconds, self.seconds_until_due()))

    def _listen(self) -> bool:
        if self._listening or self.releaser.writer is None:
            return False
        self._listening = True
        self.releaser.writer.store.listen(self._wakeup.set)
        return True

    @contextmanager
    def one_commit(self) -> Iterator[None]:
        """The steps taken inside are written together, and none is released before the end."""
        self.releaser.deferred = True
        try:
            yield
        finally:
            self.releaser.deferred = False
            if not self.closed:
                self.work(lambda: None)

    # Commits that the face writes

    def seal(self) -> Commit | None:
        """What must be durable before the steps taken so far are released."""
        writer = self.releaser.writer
        try:
            return None if writer is None or writer.deadline is None else writer.seal()
        except Exception as error:
            self.written(error)
            raise

    def written(self, error: Exception | None = None) -> None:
        """Release what was sealed, or with an `error` stop with the outputs safe."""

        def check() -> None:
            if error is not None:
                self.releaser.cut_short = None if isinstance(error, JournalError) else error
                raise error

        self.releaser.deferred = False
        try:
            self.work(check)
        finally:
            self.releaser.deferred = not self.closed

    # Letting go

    def detach(self) -> None:
        if not self.closed:
            self.work(self._let_go)
            self.refusal = DETACHED

    def _let_go(self) -> None:
        """Close the journal and the model, and save the credit."""
        if self.closed:
            return
        if self.run.ended:
            self.take_mail()  # refuses all but ratings, so that no sender is left waiting
            self.dispatcher.release()
        if self.releaser.writer is not None:
            self.releaser.writer.close()
        self.drop()
        if isinstance(self.host.credit, (str, PathLike)):
            from bdi.hosts.credit import save_credit

            save_credit(self.host.credit, credit_of(self.run))

    def drop(self) -> None:
        """Let go of the run as of its last commit."""
        self.closed = True
        if self.releaser.writer is not None:
            self._at_exit.detach()
            self.releaser.writer.abandon()
        if self.dispatcher.models is not None:
            self.dispatcher.models.close()
        self.releaser.writer = self.dispatcher.models = None

    def _cut_short(self, error: BaseException) -> None:
        self.releaser.cut_short = None
        self.fail_safe(f"a step was cut short by {type(error).__name__}")

    def fail_safe(self, because: str) -> list[tuple[OutputName, Any]]:
        """Stop with no further step: the journal stays at its last commit, the plant goes safe."""
        self.refusal = f"the agent has stopped: {because}"
        self.releaser.show_safe_outputs()
        self.drop()
        return self.run.safe_outputs


def _close_quietly(writer: Writer) -> None:
    with suppress(JournalError):
        writer.close()
