"""Playing entries into an agent, on a clock that jumps from one to the next."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bdi.core.inputs import Answer, Decide, Feedback, Input, InputError, Observe, Reply, Tick
from bdi.core.records import Raw, Record
from bdi.events.entries import Entry, Expect, ExpectFailed, located
from bdi.events.expectations import Expectations

if TYPE_CHECKING:
    from bdi.api.agent import Agent
    from bdi.events.reader import EventsFile

_NOTED = frozenset({"call", "ask", "release", "unmatched"})
_MOST_NOTED = 100_000


class Player:
    """`warn` is told of lines that do nothing. A model answers at the time of its ask."""

    def __init__(self, agent: Agent, warn: Callable[[str], None]) -> None:
        self._agent = agent
        self._run = agent.run
        self._warn = warn
        self._expectations = Expectations(agent.program.unit)
        self._asks = any(member.prompts for member in agent.program.unit.agents)
        self._recent: list[Raw] = []
        self._said_ended = False

    def play_file(self, file: EventsFile) -> None:
        for number, entry in file:
            self.play(entry, file.name, number)
        self.start()

    def start(self) -> None:
        """Let the agent start, if no input has done so."""
        if not self._run.started and not self._run.ended:
            self._feed(Tick(self._run.now))

    def play(self, entry: Entry, file: str, number: int) -> None:
        """Raises ExpectFailed or InputError, which name the line."""
        try:
            if isinstance(entry, Expect):
                self._expect(entry, file, number)
            elif not self._step(entry):
                if not self._said_ended:
                    self._warn(f"{file}:{number}: warning: the run has ended; inputs are ignored")
                self._said_ended = True
            elif isinstance(entry, (Reply, Answer, Decide)):
                for raw in self._recent:
                    if raw[0] == "unmatched":
                        self._warn(f"{file}:{number}: warning: {Record(raw).because}")
        except InputError as error:
            raise located(error, file, number) from None

    def _expect(self, expect: Expect, file: str, number: int) -> None:
        if expect.at > self._run.now or not self._run.started:
            self._step(Observe(expect.at))
        if reasons := self._expectations.failures(expect.text, self._run, self._recent):
            head = f"{file}:{number}: error: `expect {expect.text}` does not hold"
            raise ExpectFailed("\n    ".join([head, *reasons]))

    def _step(self, entry: Input) -> bool:
        run = self._run
        if not run.ended:
            self._recent = []
            if not run.started and (entry.at or isinstance(entry, (Reply, Answer, Decide))):
                self.start()
        # One timer at a time, so that a long jump takes no memory and can be interrupted.
        while not run.ended and (wake := run.next_wake) is not None and wake < entry.at:
            self._feed(Tick(wake))
        if run.ended and not isinstance(entry, Feedback):
            return False
        self._feed(self._aimed(entry) if isinstance(entry, Decide) else entry)
        return True

    def _feed(self, entry: Input) -> None:
        raws = self._agent.feed(entry).raw
        if self._asks:
            raws = [*raws, *self._agent.wait().raw]
        self._recent += [raw for raw in raws if raw[0] in _NOTED]
        del self._recent[:-_MOST_NOTED]

    def _aimed(self, decision: Decide) -> Decide:
        """An approval with arguments means the pending call that they are most like."""
        if isinstance(decision.to, int) or decision.to[1] is not None or decision.args is None:
            return decision
        name, args = decision.to[0], decision.args
        calls = [call for call in self._run.calls.values() if call.pending and call.name == name]
        if not calls:
            return decision
        best = max(calls, key=lambda call: likeness(call.args, args))
        return replace(decision, to=best.id, args=None if best.args == args else args)


def likeness(these: Sequence[Any], those: Sequence[Any]) -> list[bool]:
    """Greater where earlier arguments agree: the first usually says what a call is about."""
    return [this == that for this, that in zip(these, those, strict=False)]
