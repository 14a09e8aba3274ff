"""Playing entries into an agent, on a clock that jumps from one to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bdi.core import admit, conform
from bdi.protocol.inputs import (
    Answer,
    Decide,
    Feedback,
    HangUp,
    Input,
    InputError,
    Observe,
    Reply,
    Tick,
)
from bdi.protocol.record import Record
from bdi.protocol.records import UnmatchedRecord
from bdi.storage.events.entries import Entry, Expect, ExpectFailed, located
from bdi.storage.events.expectations import Expectations
from lang.ir.agents import Unit
from lang.values import Row

if TYPE_CHECKING:
    from bdi.core import Run
    from bdi.hosts.agent import Agent
    from bdi.storage.events.reader import EventsFile

_NOTED = frozenset({"call", "ask", "release", "unmatched", "said"})
_MOST_NOTED = 100_000
_SAMPLED_TIMERS, _MANY_TIMERS = 10_000, 1_000_000  # before one line


class Script:
    """The inputs that each entry stands for. It feeds none itself, so any host can follow it.

    The host feeds each input, lets its calls and asks settle, and gives `note` the records
    before it takes the next. `warn` is told of lines that do nothing.
    """

    def __init__(self, run: Run, warn: Callable[[str], None]) -> None:
        self.recent: list[Record] = []  # what an `expect` can ask about the last line
        self._run = run
        self._warn = warn
        self._compiled, self._expectations = run.compiled, Expectations(run.compiled.unit)
        self._said_ended = False

    def note(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.kind in _NOTED:
                self.recent.append(record)
        if len(self.recent) > _MOST_NOTED:
            del self.recent[:-_MOST_NOTED]

    def stands_alone(self, entry: Observe) -> bool:
        """Whether `inputs` would give the entry itself and do no more, as for most of a log."""
        run = self._run
        if self.recent or run.ended:
            return False
        wake = run.next_wake
        return wake is None or (wake >= entry.at and run.started)

    def inputs(self, entry: Entry, file: str, number: int) -> Iterator[Input]:
        """Raises ExpectFailed, which names the line, or InputError, which does not."""
        run = self._run
        if isinstance(entry, Expect):
            if entry.at > run.now or not run.started:
                yield from self._lead_up(Observe(entry.at), file, number)
                if not run.ended:
                    yield Observe(entry.at)
            if run.compiled is not self._compiled:
                self._compiled, self._expectations = run.compiled, Expectations(run.compiled.unit)
            if reasons := self._expectations.failures(entry.text, run, self.recent):
                head = f"{file}:{number}: error: `expect {entry.text}` does not hold"
                raise ExpectFailed("\n    ".join([head, *reasons]))
            return
        yield from self._lead_up(entry, file, number)
        if run.ended and not isinstance(entry, Feedback):
            if not self._said_ended:
                self._warn(f"{file}:{number}: warning: the run has ended; inputs are ignored")
            self._said_ended = True
            return
        yield self._aimed(entry) if isinstance(entry, Decide) else entry
        if isinstance(entry, (Reply, Answer, Decide, HangUp)):
            for record in self.recent:
                if isinstance(record, UnmatchedRecord):
                    self._warn(f"{file}:{number}: warning: {record.because}")

    def _lead_up(self, entry: Input, file: str, number: int) -> Iterator[Tick]:
        run = self._run
        if not run.ended:
            self.recent = []
            if not run.started and (entry.at or isinstance(entry, (Reply, Answer, Decide))):
                yield Tick(run.now)
        # One timer at a time, so that a long jump takes no memory and can be interrupted.
        began, ticks = run.now, run.ticks_before(entry.at)
        yield from islice(ticks, _SAMPLED_TIMERS)
        if run.now > began and (wake := run.next_wake) is not None and wake < entry.at:
            expected = _SAMPLED_TIMERS * (entry.at - began) // (run.now - began)
            if expected > _MANY_TIMERS and not run.ended:
                self._warn(
                    f"{file}:{number}: warning: timers will fire about {expected:,} times before"
                    " this line, one step each; use a longer wait or a shorter jump"
                )
        yield from ticks

    def _aimed(self, decision: Decide) -> Decide:
        """An approval with arguments means the pending call that they are most like."""
        if isinstance(decision.to, int) or decision.to[1] is not None or decision.args is None:
            return decision
        # Only once it is fitted to its type does a dict compare with a call's record.
        fitted = conform(self._run.compiled.unit, decision)
        assert isinstance(fitted, Decide)
        name, args = decision.to[0], fitted.args or ()
        oldest = partial(self._run.calls.oldest, name, pending=True)
        if (best := oldest(())) is None:
            return decision
        agreed: Row = ()  # earlier arguments count for more, as in `likeness`
        for arg in args:
            closer = oldest((*agreed, arg))
            best, agreed = closer or best, (*agreed, arg if closer else None)
        return replace(decision, to=best.id, args=None if best.args == args else args)


class Player:
    """Follows the script with a local agent. A model answers at the time of its ask."""

    def __init__(self, agent: Agent, warn: Callable[[str], None]) -> None:
        self._agent = agent
        self._script = Script(agent.run, warn)

    def play_file(self, file: EventsFile) -> None:
        unit = file.conformed_to
        for number, entry in file:
            self.play(entry, file.name, number, unit)
        self.start()

    def start(self) -> None:
        """Let the agent start, if no input has done so."""
        run = self._agent.run
        if not run.started and not run.ended:
            self._feed(Tick(run.now))

    def play(self, entry: Entry, file: str, number: int, conformed_to: Unit | None = None) -> None:
        """Raises ExpectFailed or InputError, which name the line."""
        try:
            if type(entry) is Observe and self._script.stands_alone(entry):
                self._feed(entry, conformed_to)
                return
            for input in self._script.inputs(entry, file, number):
                self._feed(input)
        except InputError as error:
            raise located(error, file, number) from None

    def _feed(self, input: Input, conformed_to: Unit | None = None) -> None:
        agent, driver = self._agent, self._agent.driver
        if conformed_to is None or driver.refusal:
            self._script.note(agent.feed(input).raw)
        else:
            self._script.note(driver.step(admit(agent.run, input, conformed_to)).raw)
        if driver.dispatcher.models is not None:
            self._script.note(agent.wait().raw)


def likeness(these: Sequence[Any], those: Sequence[Any]) -> list[bool]:
    """Greater where earlier arguments agree: the first usually says what a call is about."""
    return [this == that for this, that in zip(these, those, strict=False)]
