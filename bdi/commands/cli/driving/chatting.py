"""A live run whose user is at the terminal.

Standard output has the replies and the questions to the user; all else goes to standard error. A
line is read only when the run waits for its user, so that piped lines are taken as typed ones are.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread

from bdi.commands.cli.driving.leaving import final_status, name_pending, place_of
from bdi.commands.cli.driving.piping import PipeLines
from bdi.commands.cli.driving.setup import Setup
from bdi.commands.cli.errors import RunFault, Status, UsageError
from bdi.commands.cli.terminal import is_terminal, one_line, printable, say, warn
from bdi.hosts.live.agent import LiveAgent
from bdi.hosts.live.host import LiveHost
from bdi.hosts.live.opening import hosting
from bdi.protocol.conversation_records import SaidRecord
from bdi.protocol.inputs import InputError
from bdi.protocol.model_records import VerdictRecord
from bdi.protocol.record import Record
from bdi.protocol.records import CallRecord, RefuseRecord, ResultRecord
from lang.values import show

if TYPE_CHECKING:
    from bdi.core import CallView

NO_MODEL = (
    "a chat needs a model: pass --model PROVIDER:NAME, or --model NAME --model-url URL, or define "
    "`model` in the --host file"
)


class ChatScreen:
    """A reply is drawn as it streams in, from the model's thread, and finished by its record."""

    def __init__(self, trace: Callable[[Record], object] | None) -> None:
        self.verdicts: list[VerdictRecord] = []
        self._trace, self._lock = trace, threading.Lock()
        self._drawn = ""

    def stream(self, id: int, text: str) -> None:
        with self._lock:
            if not text.startswith(self._drawn):  # another try
                self._break_off()
            sys.stdout.write(printable(text[len(self._drawn) :]))
            sys.stdout.flush()
            self._drawn = text

    def _break_off(self) -> None:
        if self._drawn:
            say(" [broken off]")
        self._drawn = ""

    def record(self, record: Record) -> None:
        if self._trace is not None:
            self._trace(record)
        if isinstance(record, SaidRecord):
            self.stream(record.id, record.reply)
            self._drawn = ""
            print(flush=True)
        elif record.kind in ("retry", "correction", "cancel", "verdict"):
            self._break_off()
        if isinstance(record, VerdictRecord):
            self.verdicts.append(record)
        elif self._trace is None and (note := _note(record)):
            warn(one_line(f"  [{note}]"))


def _note(record: Record) -> str:
    if isinstance(record, RefuseRecord):
        return f"refused {record.what}: {record.because}"
    if isinstance(record, ResultRecord) and record.error is not None:
        return f"{record.action} failed: {record.error}"
    return record.text if isinstance(record, CallRecord) else ""


class ChatSession:
    def __init__(self, host: LiveHost, agent: LiveAgent, screen: ChatScreen, who: str) -> None:
        self._host, self._agent, self._screen, self._who = host, agent, screen, who
        self._typed = sys.stdin.isatty()

    @property
    def verdict(self) -> VerdictRecord | None:
        """How the last conversation ended."""
        names = self._agent.run.validator.conversations
        return next((v for v in reversed(self._screen.verdicts) if names.knows(v.prompt)), None)

    def _quiet(self) -> bool:
        run = self._agent.run
        served = (c for c in run.calls.values() if self._host.agent.actions.function(c))
        return run.started and not run.asks and all(call.pending for call in served)

    def _over(self) -> bool:
        run = self._agent.run
        if run.ending is not None or run.idle:
            return True
        return bool(self.verdict) and all(c["state"] == "ended" for c in self._agent.conversations)

    async def hold(self, read: Callable[[], str | None]) -> None:
        agent, calls = self._agent, self._agent.run.calls
        self._recap()
        told: VerdictRecord | None = None
        while await agent.until(self._quiet) and not self._over():
            if self.verdict is not told and (told := self.verdict):
                warn(one_line(f"  [{told.verdict}: {told.because}]"))
            call = next(iter(calls.values()), None)
            if call is not None and not call.pending:
                await agent.reply(call.id, error="the host has no function for it")
            elif call is not None and not call.confirming:
                if not (self._typed and agent.journal):
                    return agent.detach()
                name_pending(agent.pending, place_of(self._host.agent))
                await agent.until(partial(_is_decided, agent, call.id))
            elif not await self._take_line(read, call):
                await agent.hang_up(who=self._who)
                await agent.until(self._quiet)
                return None
        return None

    async def _take_line(self, read: Callable[[], str | None], call: CallView | None) -> bool:
        """False at the end of the input."""
        if call is not None:
            names = (param.name for param in call.action.params)
            args = ", ".join(f"{n}={show(v)}" for n, v in zip(names, call.args, strict=True))
            print(one_line(f"Confirm {call.name}({args})? [y/n]"), flush=True)
        if self._typed:
            print("> ", end="", flush=True)
        line = await anyio.to_thread.run_sync(read, abandon_on_cancel=True)
        if line is None:
            return False
        try:
            await self._act_on(line.removeprefix("\ufeff").strip(), call)
        except InputError as error:
            warn(f"error: {error}")
        return True

    async def _act_on(self, line: str, call: CallView | None) -> None:
        if not line:
            return
        if call is None:
            await self._agent.say(line, who=self._who)
        elif line.lower() in ("y", "yes"):
            await self._agent.approve(call.id, who=self._who)
        else:
            why = "the user said no" if line.lower() in ("n", "no") else f"the user said: {line}"
            await self._agent.reject(call.id, why, self._who)

    def _recap(self) -> None:
        """What was said before a resume."""
        for conversation in self._agent.conversations:
            for message in conversation["messages"] if conversation["state"] != "ended" else ():
                if message["role"] == "user":
                    warn(f"> {message['text']}")
                elif message["shown"]:
                    warn(message["text"])


def _is_decided(agent: LiveAgent, id: int) -> bool:
    call = agent.run.calls.get(id)
    return call is None or not call.pending or call.confirming


def hold_chat(setup: Setup, who: str) -> Status:
    options = setup.options()
    if options["model"] is None:
        raise UsageError(NO_MODEL)
    if sys.stdin is None:
        raise UsageError("a chat reads standard input, which is closed")
    trace = options["on_record"]
    screen = ChatScreen(trace)
    options["on_record"] = screen.record
    if is_terminal(sys.stdout) and trace is None:
        options["on_stream"] = screen.stream

    async def main() -> VerdictRecord | None:
        host = LiveHost(setup.open, actions=setup.host.actions, **options)
        session = None
        async with hosting(host, signals=True) as agent:
            session = ChatSession(host, agent, screen, who)
            with closing(PipeLines(sys.stdin.fileno())) as lines, anyio.CancelScope() as talking:
                host.on_stop = talking.cancel
                await session.hold(partial(next, lines.read(lambda: True), None))
        return None if session is None else session.verdict

    try:
        verdict = anyio.run(main)
    except Exception as error:
        raise setup.host.blamed(error) from None
    status = final_status(setup)
    if verdict is not None and verdict.verdict != "closed":
        raise RunFault(f'the conversation ended with "{verdict.verdict}": {verdict.because}')
    return status
