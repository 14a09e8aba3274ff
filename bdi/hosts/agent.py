"""A running agent, as a Python host sees it."""

from __future__ import annotations

import time
from collections.abc import Iterable
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

from bdi.core import listing
from bdi.core.admission import admit, observe
from bdi.core.run import Ending, Run
from bdi.hosts.host import Host
from bdi.hosts.interrupts import Terminated
from bdi.hosts.session import BUSY, DETACHED, Session
from bdi.hosts.step import Step
from bdi.protocol.inputs import Answer, Feedback, Input, InputError, Reply, Reset, plain
from bdi.storage.journal import letters
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.format import Header
from bdi.storage.journal.letters import Address, Letter, to_micros
from bdi.support.redaction import reason_for, redact
from lang.values import MAX_SECONDS, SECOND

if TYPE_CHECKING:
    from bdi.hosts.program import Program
    from bdi.tools.status import OpenCall, RunState
    from bdi.tools.why.explanation import Explanation

_NOTHING: tuple[Any, ...] = ()
_LISTENING_PAUSE = 0.02


class Agent(Session):
    """One run of a program, for one thread at a time. `Program.start` and `bdi.resume` make it.

    Every method that brings an input returns the Step it led to. Bad input raises InputError
    and changes nothing.
    """

    def __init__(
        self, program: Program, run: Run, header: Header, host: Host, journal: PathArg | None
    ) -> None:
        super().__init__(run, header, host)
        self.program = program
        self.journal = None if journal is None else Path(journal).absolute()
        self.query, self.holds, self.truth = run.query, run.holds, run.truth

    # Inputs

    def step(
        self,
        at: float | None = None,
        sense: Iterable[Any] = _NOTHING,
        retract: Iterable[Any] = _NOTHING,
        send: Iterable[Any] = _NOTHING,
        source: str = "sensor",
    ) -> Step:
        """Bring readings and messages at `at` seconds, and run until the agent has to wait.

        Actions are called and answered before it returns; a model or a person is never waited for.
        """
        run = self.run
        if self._barred:
            raise InputError(self._barred)
        if at is None:
            bare = sense is _NOTHING and retract is _NOTHING and send is _NOTHING
            if bare and (run.started or run.ended):
                return self.poll()
            now = self.present() if self._real else run.clock.now
        elif type(at) in (float, int) and 0 <= at <= MAX_SECONDS:
            now = round(at * SECOND)
        else:
            now = to_micros(at)
        input = observe(run, now, sense, retract, send, source)
        if not self._bare:
            return self._turn(self._feed, input)
        # With no journal, callback or action, the path is only the core's step.
        self._barred = BUSY
        try:
            records = run.step(input)
        except BaseException as error:
            self._cut_short(error)
            raise
        self._barred = None
        if run.ending is None and self._interrupts.held is None and not self._taken:
            return Step(records, now, run.next_wake, run.deliberated, False)
        return self._turn(self._note, records)

    def feed(self, input: Input) -> Step:
        """As `step`, for any input of the core."""
        if self._barred:
            raise InputError(self._barred)
        if isinstance(input, Feedback) and self._shut and self.journal is not None:
            from bdi.hosts.mail import send

            records = send(self.journal, input).records
            return self._turn(self._note, records)
        return self._turn(self._feed, admit(self.run, input))

    def poll(self) -> Step:
        """Take the mail, model answers and real timers that are due. With none, write nothing."""
        return self._turn(self._poll)

    def wait(self, timeout: float | None = None) -> Step:
        """Block until the model has answered every open ask, or for `timeout` seconds."""
        deadline = _deadline(timeout)
        self._work(self._poll)
        while self._consultant is not None and self._consultant.busy and self._pause(deadline):
            self._work(self._poll)
        return self.poll()

    def listen(self, timeout: float | None = None) -> Step:
        """Block until mail, a model's answer or a real timer has moved the run on."""
        deadline, steps = _deadline(timeout), self.run.steps
        self._work(self._poll)
        while self.run.steps == steps and not self.run.ended and self._pause(deadline):
            self._work(self._poll)
        return self.poll()

    def _pause(self, deadline: float) -> bool:
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        pause = min(left, _LISTENING_PAUSE)
        if self._real and (wake := self.run.next_wake) is not None:
            pause = min(pause, max(wake - self.present(), 0) / SECOND)
        if self._consultant is not None and self._consultant.busy:
            self._consultant.collect(pause)
        else:
            time.sleep(pause)
        return True

    def reply(self, to: Address, value: Any = None, error: str | None = None) -> Step:
        """Give the result of a call whose action has no function, or with `error` fail it."""
        because = None if error is None else redact(str(plain(error)))
        return self.feed(Reply(self.present(), letters.target(to), value, because))

    def answer(self, to: Address, text: str | None) -> Step:
        """Give a model's raw text to an open ask; None means that it is unavailable."""
        return self.feed(Answer(self.present(), letters.target(to), text))

    def approve(self, to: Address, args: Iterable[Any] | None = None, who: str = "") -> Step:
        return self._post(letters.approval(to, args, who))

    def reject(self, to: Address, why: str = "", who: str = "") -> Step:
        return self._post(letters.rejection(to, why, who))

    def tell(self, *facts: Any, retract: Iterable[Any] = (), who: str = "") -> Step:
        """Believe facts on a named person's word."""
        return self._post(letters.telling(self.run, facts, retract, who))

    def feedback(
        self, rating: float, comment: str = "", who: str = "", about: int | None = None
    ) -> Step:
        return self._post(Feedback(0, rating, comment, who, about=about))

    def _post(self, letter: Letter) -> Step:
        return self.feed(letters.addressed(self.run, letters.signed(letter), self.present()))

    def reset(self) -> Step:
        """Begin a new episode: only credit, the budget spent and the clock are kept."""
        return self.feed(Reset(self.present()))

    # Questions

    @property
    def id(self) -> str:
        return self.header.run_id

    @property
    def now(self) -> float:
        return self.run.now / SECOND

    @property
    def status(self) -> str:
        return self.run.status

    @property
    def ending(self) -> Ending | None:
        return self.run.ending

    @property
    def ended(self) -> bool:
        return self.run.ended

    @property
    def outputs(self) -> dict[str, Any]:
        """The last value sent to each output: what a host restores after a resume."""
        return dict(self.run.outputs)

    @property
    def pending(self) -> list[OpenCall]:
        """The calls that wait for a person."""
        from bdi.tools.status import open_calls

        return open_calls(self.run, pending=True)

    @property
    def credit(self) -> dict[str, tuple[float, int]]:
        """Each plan's average reward, and the number of its rewards."""
        return listing.credit(self.run)

    def state(self) -> RunState:
        from bdi.tools.status import describe

        return describe(self.run, self.header, self._host.clock, live=not self._shut)

    def why(self, text: str, agent: str | None = None) -> Explanation:
        """The proof of a fact or goal down to its sources, or else what is lacking."""
        from bdi.tools.why.explainer import why

        return why(self.run, self.program.checked, text, agent)

    # Keeping and ending

    def save_credit(self, path: PathArg) -> None:
        from bdi.hosts.credit import save_credit

        save_credit(path, self.credit)

    def compact(self, keep_steps: int = 0) -> int:
        """Replace the journal's past by a snapshot, and return how many steps were dropped."""
        from bdi.storage.journal.rewriting import compact_open

        if (writer := self._writer) is None:
            raise InputError("this agent has no open journal to compact")
        base = writer.head.base
        self._work(compact_open, writer, self.program.compiled, keep_steps)
        return writer.head.base - base

    def close(self, reason: str = "closed", fault: bool = False) -> Step:
        """End the run in order, and return that last step, safe outputs included."""
        run = self.run
        if self._shut:
            return Step([], run.now, None, False, run.ended)
        try:
            return self._turn(self._end, reason, fault)
        except (KeyboardInterrupt, SystemExit):
            self.detach()
            raise

    def detach(self) -> None:
        """Let go of the run without ending it, so that `bdi.resume` can go on with it."""
        if not self._shut:
            self._work(self._let_go)
            self._barred = DETACHED

    def __enter__(self) -> Agent:
        self._interrupts.install(self._holds_signals, lambda: self._closing)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            if self._interrupts.insisted:
                self.detach()
            elif isinstance(error, KeyboardInterrupt):
                self.close("interrupted")
            elif isinstance(error, Terminated):
                self.close("terminated")
            elif isinstance(error, Exception):
                self.close(f"error in the host: {reason_for(error)}", fault=True)
            else:
                self.close()
        finally:
            self._interrupts.remove()

    def _holds_signals(self) -> bool:
        return self._barred is BUSY and (self._closing or not self._in_action)

    def __repr__(self) -> str:
        return f"<Agent {self.header.agent} at {self.now:g}: {self.status}>"


def _deadline(timeout: float | None) -> float:
    return float("inf") if timeout is None else time.monotonic() + timeout
