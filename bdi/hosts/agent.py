"""The synchronous face of the driver: a program, and a running agent as a Python host sees it."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Unpack

from bdi.core import (
    Compiled,
    Ending,
    Limits,
    Run,
    admit,
    credit_of,
    list_conversations,
    observe,
    rehearse,
)
from bdi.hosts.dates import StartDate, first_calendar, with_calendar
from bdi.hosts.driver import BUSY, Driver
from bdi.hosts.host import Host, RunOptions
from bdi.hosts.interrupts import Terminated
from bdi.hosts.outcome import Outcome, outcome_by_id, outcome_in
from bdi.hosts.outputs import binding, image_of, write_order
from bdi.hosts.step import Step
from bdi.protocol.inputs import (
    Answer,
    CallAttempt,
    Credit,
    Feedback,
    HangUp,
    Input,
    InputError,
    Pause,
    Reply,
    Reset,
    Say,
    Unpause,
    Upgrade,
    plain,
)
from bdi.protocol.output_names import OutputName
from bdi.storage.journal import steering
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.format import Header, new_header
from bdi.storage.journal.steering import Address, PersonInput, to_micros
from bdi.support.redaction import reason_for, redact
from lang import loader
from lang.loader import Checked
from lang.values import MAX_SECONDS, SECOND, to_python

if TYPE_CHECKING:
    from bdi.storage.journal.writer import Writer
    from bdi.tools.status import OpenCall, RunState
    from bdi.tools.why.explanation import Explanation

_NOTHING: tuple[Any, ...] = ()


class Program:
    """A checked agent or system. It is compiled once, however many runs it starts."""

    def __init__(self, checked: Checked, agent: str | None = None, path: str | None = None) -> None:
        self.checked = checked
        self.unit = checked.unit(agent)
        self.warnings = checked.warnings
        self.path = path

    @cached_property
    def compiled(self) -> Compiled:
        return Compiled(self.unit)

    def start(
        self,
        journal: PathArg | None = None,
        *,
        seed: int = 0,
        limits: Limits | None = None,
        tenant: str = "",
        start: StartDate = None,
        **options: Unpack[RunOptions],
    ) -> Agent:
        """A new run, which waits for its first input. docs/python.md describes the options."""
        host = Host.of(options)
        header = new_header(
            self.checked, self.unit.name, seed=seed, limits=limits, tenant=tenant, file=self.path
        )
        if journal is None:
            return Agent(self, self.new_driver(header, host, start), None)
        from bdi.storage.journal.writer import Writer

        def create(run: Run) -> Writer:
            return Writer.create(journal, header, run, host.durability)

        return Agent(self, self.new_driver(header, host, start, create), journal)

    def new_driver(
        self,
        header: Header,
        host: Host,
        start: StartDate = None,
        journaled: Callable[[Run], Writer] | None = None,
    ) -> Driver:
        """Internal: a new run, whose journal may be in any store."""
        run = Run(self.compiled, seed=header.seed, limits=header.run_limits())
        notes = (
            first_calendar(self.unit, start),
            _earlier_credit(run, host),
            binding(run, host.bound_outputs),
        )
        driver = Driver(run, header, host)
        if journaled is not None:
            driver.work(lambda: driver.attach(journaled(run)))
        for note in filter(None, notes):
            driver.work(driver.releaser.take, note)
        return driver

    def write_order(
        self, image: Mapping[OutputName, Any], previous: Mapping[OutputName, Any] | None = None
    ) -> list[OutputName]:
        """The outputs that differ from `previous`, in an order of writing that keeps interlocks."""
        return write_order(self.compiled, image, previous or {})

    def __repr__(self) -> str:
        return f"<Program {self.unit.name}>"


class Agent:
    """One run of a program, for one thread at a time. `Program.start` and `bdi.resume` make it.

    Every method that brings an input returns the Step it led to, but `attempt`. Bad input raises
    InputError and changes nothing.
    """

    def __init__(self, program: Program, driver: Driver, journal: PathArg | None) -> None:
        self.driver = driver
        run = self.run = driver.run
        self.header, self.actions = driver.header, driver.actions
        self._program = program
        self.journal = None if journal is None else Path(journal).absolute()
        self.query, self.holds, self.truth = run.query, run.holds, run.truth

    @property
    def program(self) -> Program:
        """The one in force."""
        upgraded = self.run.upgraded
        if upgraded is not None and self._program.checked is not upgraded.checked:
            self._program = Program(upgraded.checked, self.header.agent, upgraded.sources.file)
        return self._program

    def present(self) -> int:
        """The time in microseconds: by the real clock if the run has one, else the run's own."""
        return self.driver.clock.present()

    # Inputs

    def step(
        self,
        at: float | None = None,
        sense: Iterable[Any] = _NOTHING,
        retract: Iterable[Any] = _NOTHING,
        send: Iterable[Any] = _NOTHING,
        source: str = "sensor",
        partial: bool = False,
    ) -> Step:
        """Bring readings and messages at `at` seconds, and run until the agent has to wait.

        Actions are called and answered before it returns; a model or a person is never waited for.
        With `partial`, a bad reading retracts its belief, and the others are still applied.
        """
        run, driver = self.run, self.driver
        if driver.refusal:
            raise InputError(driver.refusal)
        if at is None:
            bare = sense is _NOTHING and retract is _NOTHING and send is _NOTHING
            if bare and (run.started or run.ended):
                return self.poll()
            now = driver.clock.present() if driver.clock.real else run.clock.now
        elif type(at) in (float, int) and 0 <= at <= MAX_SECONDS:
            now = round(at * SECOND)
        else:
            now = to_micros(at)
        return driver.step(observe(run, now, sense, retract, send, source, partial))

    def feed(self, input: Input) -> Step:
        """As `step`, for any input of the core."""
        driver = self.driver
        if driver.refusal:
            raise InputError(driver.refusal)
        if isinstance(input, Feedback) and driver.closed and self.journal is not None:
            from bdi.hosts.mail import send

            return driver.turn(driver.releaser.add, send(self.journal, input).records)
        return driver.step(admit(self.run, input))

    def poll(self) -> Step:
        """Take the mail, model answers and real timers that are due. With none, write nothing."""
        return self.driver.turn(self.driver.poll)

    def wait(self, timeout: float | None = None) -> Step:
        """Block until the model has answered every open ask, or for `timeout` seconds."""
        dispatcher = self.driver.dispatcher
        return self._wait_while(lambda: bool(dispatcher.models and dispatcher.models.busy), timeout)

    def listen(self, timeout: float | None = None) -> Step:
        """Block until mail, a model's answer or a real timer has moved the run on."""
        run, steps = self.run, self.run.steps
        return self._wait_while(lambda: run.steps == steps and not run.ended, timeout)

    def _wait_while(self, waiting: Callable[[], bool], timeout: float | None) -> Step:
        driver = self.driver
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        driver.work(driver.poll)
        while waiting() and (left := deadline - time.monotonic()) > 0:
            driver.sleep(left)
            driver.work(driver.poll)
        return self.poll()

    def attempt(self, action: str, args: Any = None) -> Outcome:
        """Offer a call to the gate, as a model's. If it passes, the action is called.

        `args` are a dict, a list, or the JSON text of one. What does not fit is refused.
        """
        return outcome_in(self.run, self.feed(CallAttempt(self.present(), action, args)).raw)

    def reply(self, to: Address, value: Any = None, error: str | None = None) -> Step:
        """Give the result of a call whose action has no function, or with `error` fail it."""
        because = None if error is None else redact(str(plain(error)))
        return self.feed(Reply(self.present(), steering.target(to), value, because))

    def answer(self, to: Address, text: str | None) -> Step:
        """Give a model's raw text to an open ask; None means that it is unavailable."""
        return self.feed(Answer(self.present(), steering.target(to), text))

    def say(self, text: str, to: Address | None = None, who: str = "") -> Step:
        """A user's message to a conversation. The model's reply is a later `said` record."""
        return self._steer(Say(0, text, steering.addressee(to), who))

    def hang_up(self, to: Address | None = None, who: str = "") -> Step:
        return self._steer(HangUp(0, steering.addressee(to), who))

    def approve(self, to: Address, args: Iterable[Any] | None = None, who: str = "") -> Step:
        return self._steer(steering.approval(to, args, who))

    def reject(self, to: Address, why: str = "", who: str = "") -> Step:
        return self._steer(steering.rejection(to, why, who))

    def tell(self, *facts: Any, retract: Iterable[Any] = (), who: str = "") -> Step:
        """Believe facts on a named person's word."""
        return self._steer(steering.telling(self.run, facts, retract, who))

    def feedback(
        self, rating: float, comment: str = "", who: str = "", about: int | None = None
    ) -> Step:
        return self._steer(Feedback(0, rating, comment, who, about=about))

    def pause(self, who: str = "") -> Step:
        """Suspend every plan; once their handlers have ended, the safe outputs are sent."""
        return self._steer(Pause(0, who))

    def unpause(self, who: str = "") -> Step:
        return self._steer(Unpause(0, who))

    def upgrade(
        self,
        program: Program | PathArg,
        *,
        restart: Iterable[str] = (),
        drop: Iterable[str] = (),
        dry_run: bool = False,
        actions: Mapping[str, Callable[..., Any]] | None = None,
        who: str = "",
    ) -> Step:
        """Go on under another program, or raise UpgradeRefused and change nothing.

        `actions` add to the host's functions, or replace some. A dry run gives the Step that the
        upgrade would, whose outputs are not for delivering.
        """
        driver, run = self.driver, self.run
        if driver.refusal:
            raise InputError(driver.refusal)
        if not (actions is None or isinstance(actions, Mapping)):
            raise InputError("actions must be a dict from names to functions")
        given = steering.signed(upgrade_to(program, restart, drop, who))
        admitted = steering.addressed(run, given, self.present())
        before, compiled = driver.functions, run.compiled
        if actions is not None:
            driver.functions = {**(before or {}), **actions}
        try:
            return self.take_upgrade(admitted, dry_run)
        finally:
            if run.compiled is compiled:
                driver.functions = before

    def take_upgrade(self, admitted: Upgrade, dry_run: bool) -> Step:
        """Internal: as `upgrade`, for the input."""
        driver, run = self.driver, self.run
        if not dry_run:
            return driver.step(admitted)
        for prepare in driver.releaser.before_upgrade:
            prepare(admitted)
        records = rehearse(run, admitted)
        return Step(records, run.now, run.next_wake, False, False, True, run.image())

    def _steer(self, given: PersonInput) -> Step:
        return self.feed(steering.addressed(self.run, steering.signed(given), self.present()))

    def reset(self) -> Step:
        """Begin a new episode: only credit, the budget spent and the clock are kept."""
        return self.feed(Reset(self.present()))

    # Questions

    def outcome(self, id: int) -> Outcome:
        """How an attempt that was pending stands now."""
        return outcome_by_id(self.run, id)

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
    def paused(self) -> bool:
        return self.run.paused is not None

    @property
    def ended(self) -> bool:
        return self.run.ended

    @property
    def outputs(self) -> dict[OutputName, Any]:
        """The last value sent to each output: what a host restores after a resume."""
        return {name: to_python(value) for name, value in self.run.outputs.items()}

    @property
    def image(self) -> dict[OutputName, Any]:
        """As `Step.image`, for the last step whose outputs may go out: what devices should have."""
        return image_of(self.driver.releaser.image)

    @property
    def pending(self) -> list[OpenCall]:
        """The calls that wait for a person."""
        from bdi.tools.status import open_calls

        return open_calls(self.run, pending=True)

    @property
    def conversations(self) -> list[dict[str, Any]]:
        """Each conversation with its transcript; docs/conversations.md describes them."""
        return list_conversations(self.run)

    @property
    def credit(self) -> dict[str, tuple[float, int]]:
        """Each plan's average reward, and the number of its rewards."""
        return credit_of(self.run)

    def state(self) -> RunState:
        from bdi.tools.status import describe

        return describe(self.run, self.header, self.driver.host.clock, live=not self.driver.closed)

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

        if (writer := self.driver.releaser.writer) is None:
            raise InputError("this agent has no open journal to compact")
        base = writer.head.base
        self.driver.work(compact_open, writer, self.run.first, keep_steps)
        return writer.head.base - base

    def close(self, reason: str = "closed", fault: bool = False) -> Step:
        """End the run in order, and return that last step, safe outputs included."""
        run = self.run
        if self.driver.closed:
            return Step([], run.now, None, False, run.ended, True, self.driver.releaser.image)
        try:
            return self.driver.turn(self.driver.end, reason, fault)
        except (KeyboardInterrupt, SystemExit):
            self.detach()
            raise

    def detach(self) -> None:
        """Let go of the run without ending it, so that `bdi.resume` can go on with it."""
        self.driver.detach()

    def __enter__(self) -> Agent:
        releaser = self.driver.releaser
        releaser.interrupts.install(self._holds_signals, lambda: releaser.closing)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        interrupts = self.driver.releaser.interrupts
        try:
            if interrupts.insisted:
                self.detach()
            elif isinstance(error, KeyboardInterrupt):
                self.close("interrupted")
            elif isinstance(error, Terminated) and self.driver.pauses_on_signal:
                try:
                    self.driver.work(self.driver.pause_for_signal)
                finally:
                    self.detach()
            elif isinstance(error, Terminated):
                self.close("terminated")
            elif isinstance(error, Exception):
                self.close(f"error in the host: {reason_for(error)}", fault=True)
            else:
                self.close()
        finally:
            interrupts.remove()

    def _holds_signals(self) -> bool:
        driver = self.driver
        in_action = driver.dispatcher.in_action and not driver.releaser.closing
        return driver.refusal is BUSY and not in_action

    def __repr__(self) -> str:
        return f"<Agent {self.header.agent} at {self.now:g}: {self.status}>"


def upgrade_to(
    program: Program | PathArg, restart: Iterable[str], drop: Iterable[str], who: str
) -> Upgrade:
    if isinstance(program, Program):
        checked, file = program.checked, program.path
    else:
        checked, file = loader.load(program), os.path.abspath(program)
    return with_calendar(steering.upgrading(checked, file, restart, drop, who), checked)


def _earlier_credit(run: Run, host: Host) -> Input | None:
    credit = host.credit
    if isinstance(credit, (str, os.PathLike)):
        from bdi.hosts.credit import load_credit

        credit = load_credit(credit) if os.path.exists(credit) else None
    if not (credit is None or isinstance(credit, Mapping)):
        raise InputError("credit is a path, or the `credit` of an earlier agent")
    return admit(run, Credit(0, dict(credit))) if credit else None
