"""One trial of a case: its lines are played into a new agent, whose model is a real one."""

from __future__ import annotations

import threading
import time

from msgspec.structs import replace

from bdi.core import conform
from bdi.hosts.agent import Agent
from bdi.hosts.player import Script
from bdi.protocol.inputs import Answer, Input, InputError, Reply
from bdi.storage.events.entries import Entry, Expect, ExpectFailed, located
from bdi.tools.evaluation.report import Trial, by_rule
from bdi.tools.evaluation.tally import TrialTally

_LOOK_EVERY = 0.2  # seconds between looks at the deadline, while the model is busy


class OutOfTime(Exception):
    pass


class TrialPlayer:
    """The trial is given up after `seconds`, or once `stop` is set."""

    def __init__(self, agent: Agent, seconds: float, stop: threading.Event) -> None:
        self._agent, self._seconds, self._stop = agent, seconds, stop
        self._began = time.monotonic()
        self._warnings: list[str] = []
        self._script = Script(agent.run, self._warnings.append)
        self._tally = TrialTally()
        agent.run.add_observer(self._tally)

    def play(self, file: str, entries: list[tuple[int, Entry]]) -> Trial:
        tally = self._tally
        trial = Trial("passed", "", None, 0.0, tally.spent, [])
        try:
            self._play(file, entries)
            if (ending := self._agent.ending) is not None and ending.fault:
                raise ExpectFailed(f"{file}: error: the run ended on a fault: {ending.because}")
        except ExpectFailed as error:
            trial.outcome, trial.because = "failed", "\n".join([*self._warnings, str(error)])
        except OutOfTime:
            trial.outcome, trial.because = "timeout", f"not over within {self._seconds:g} s"
        if tally.unanswered:  # or a model that is down would pass each `expect no …`
            trial.outcome, trial.because = "unavailable", next(iter(tally.unanswered.values()))
        trial.seconds = round(time.monotonic() - self._began, 3)
        trial.refusals = by_rule(tally.refusals)
        return trial

    def _play(self, file: str, entries: list[tuple[int, Entry]]) -> None:
        skipped_at = None
        for number, entry in entries:
            if self._is_served(entry):
                skipped_at = entry.at
                continue
            if not isinstance(entry, Expect):
                skipped_at = None
            elif entry.at == skipped_at:  # it is about what followed, which has not had to wait
                entry = replace(entry, at=self._agent.run.now)
            try:
                for input in self._script.inputs(entry, file, number):
                    self._feed(input)
            except InputError as error:
                raise located(error, file, number) from None

    def _is_served(self, entry: Entry) -> bool:
        """Whether the model or a function gives what this line would."""
        if isinstance(entry, Reply):
            fitted = conform(self._agent.program.unit, entry)
            assert isinstance(fitted, Reply)
            to = fitted.to
            return not isinstance(to, int) and to[0] in self._agent.actions.functions
        return isinstance(entry, Answer)

    def _feed(self, input: Input) -> None:
        agent = self._agent
        self._check_time()
        self._script.note(agent.feed(input).raw)
        while (models := agent.driver.dispatcher.models) is not None and models.busy:
            self._check_time()
            self._script.note(agent.wait(_LOOK_EVERY).raw)

    def _check_time(self) -> None:
        if self._stop.is_set() or time.monotonic() - self._began > self._seconds:
            raise OutOfTime
