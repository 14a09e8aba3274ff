"""`--interactive`: event lines and questions typed at a prompt, and a step taken cycle by cycle.

A pause happens inside the core's step, where the console only looks. So the inputs, the trace and
the journal are those of an unbroken run, and a step's effects are released when it is over.
"""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from bdi.commands.cli.terminal import is_terminal, one_line, warn
from bdi.commands.cli.trace import TracePrinter
from bdi.core import Item, Observer, list_beliefs, list_goals, list_intentions
from bdi.hosts.agent import Agent
from bdi.hosts.player import Player
from bdi.protocol.inputs import InputError, Tick
from bdi.protocol.record import Record
from bdi.storage.events.entries import Entry, Expect, ExpectFailed
from bdi.storage.events.reader import LineReader
from bdi.storage.events.text import read_lines
from bdi.storage.events.times import format_time
from bdi.storage.journal.reader import Journal
from bdi.tools.why.explainer import Explainer
from bdi.tools.why.history import why_in_journal
from experts.proofs.nodes import place
from lang.values import SECOND, show, show_term

HELP = """\
sense level("north", 3)  any line of an events file: at, retract, send, reply, approve, expect...
why QUESTION             prove a fact, or say where a goal stands
query CONDITION          list its solutions
beliefs, goals, plans    list them; `calls` lists what waits for a reply, an answer or a person
step LINE                take the line, and pause after each cycle
step                     run one more cycle; between steps, go on to the next timer
continue                 finish the step
quit                     leave the run as it is; `cancel` ends it in order"""

_PLACE = "<stdin>"


class _Signalled(Exception):
    pass


class Screen:
    """Shows each record once, whether first seen in a pause or when its step is released."""

    def __init__(self, trace: TracePrinter) -> None:
        self.trace, self.say = trace, trace.say
        self._early: dict[int, Record] = {}

    def record(self, record: Record) -> None:
        if self._early.pop(id(record), None) is None:
            self.trace(record)

    def preview(self, records: Sequence[Record]) -> None:
        for record in records:
            if id(record) not in self._early:
                self._early[id(record)] = record
                self.trace(record)

    def list(self, lines: Iterator[str]) -> None:
        self.say("\n".join(map(one_line, lines)) or "none")


class Console(Observer):
    """A script's bad lines and failed `expect`s are counted; a person's are only reported."""

    def __init__(self, agent: Agent, player: Player, screen: Screen) -> None:
        self.bad_lines = self.failures = 0
        self._agent, self._run, self._player, self._screen = agent, agent.run, player, screen
        self._reader = LineReader(agent.program.unit, _PLACE, agent.run.now)
        self._typed = sys.stdin is not None and sys.stdin.isatty()
        self._lines = self._prompted() if self._typed else _piped()
        self._put_off: list[str] = []  # a line that came in a pause, and waits for the step's end
        self._paused = self._stepping = False
        self._looks: dict[str, Callable[[str], None]] = {
            "why": self._why,
            "query": self._query,
            "beliefs": lambda _: screen.list(self._beliefs()),
            "goals": lambda _: screen.list(self._goals()),
            "plans": lambda _: screen.list(self._plans()),
            "calls": lambda _: screen.list(self._calls()),
            "help": lambda _: screen.say(HELP),
        }

    def interact(self) -> None:
        if self._typed:
            self._screen.say("Type event lines, `why ...`, `step` or `help`.")
        while (line := self._next_order()) is not None:
            word, rest = _split(line)
            if word in ("quit", "exit"):
                break
            if word == "step":
                self._step(line, rest)
            elif word != "continue":
                self._guarded(self._take, line)
        self._player.start()

    def _next_order(self) -> str | None:
        """The next line that moves the run or leaves it. Those that only look are answered."""
        if self._put_off:
            return self._put_off.pop()
        for number, line in enumerate(self._lines, self._reader.number + 1):
            self._reader.number = number
            word, rest = _split(line)
            if word in self._looks:
                self._guarded(self._looks[word], rest)
            elif word and not word.startswith("--"):
                return line
        return None

    def _prompted(self) -> Iterator[str]:
        with suppress(ImportError):
            import readline  # noqa: F401  (importing it gives `input` history and editing)

        def ask() -> str | None:
            self._screen.trace.catch_up()
            cycle = f", cycle {self._run.cycle}" if self._paused else ""
            prompt = f"{format_time(self._run.now)}{cycle}> "
            if not is_terminal(sys.stdout):
                print(prompt, end="", file=sys.stderr, flush=True)
            try:
                return input(prompt if is_terminal(sys.stdout) else "")
            except UnicodeDecodeError:
                return "\udc80"  # which the reader refuses as not UTF-8
            except EOFError:
                print(file=sys.stderr)
                return None

        return iter(ask, None)

    def _guarded(self, work: Callable[[str], None], text: str) -> None:
        try:
            work(text)
        except (InputError, ExpectFailed) as error:
            self._screen.trace.catch_up()
            warn(str(error) if "error: " in str(error) else f"error: {error}")
            if not self._typed:
                self.failures += isinstance(error, ExpectFailed)
                self.bad_lines += isinstance(error, InputError)
        self._screen.trace.catch_up()

    # Moving the run

    def _take(self, line: str) -> None:
        reader = self._reader
        reader.follow(self._run.compiled.unit)
        reader.at, reader.number = self._run.now, reader.number - 1
        if (entry := reader.read(line)) is not None:
            self._play(entry)
            if isinstance(entry, Expect) and self._typed:
                self._screen.say("it holds")

    def _play(self, entry: Entry) -> None:
        self._player.play(entry, _PLACE, self._reader.number)

    def _step(self, line: str, event: str) -> None:
        cycle, wake = self._run.cycle, self._run.next_wake
        if not event and (wake is None or self._run.ended):
            self._screen.say("nothing is due; give an input, as in `step sense ...`")
            return
        self._stepping = True
        self._run.add_observer(self)
        try:
            if event:
                self._guarded(self._take, line.replace("step", "    ", 1))
            else:
                self._guarded(lambda _: self._play(Tick(wake or 0)), "")
            if self._stepping and self._run.cycle != cycle:
                self._screen.say("the step is over")
        finally:
            self._run.remove_observer(self)

    def cycle_ended(self) -> None:
        if not self._stepping:
            return
        run, line = self._run, None
        self._paused = True
        with suppress(OSError), _signals_put_off():
            self._screen.preview(run.records)
            self._screen.say(f"paused after cycle {run.cycle}, at {format_time(run.now)}")
            line = self._next_order() or "quit"
        self._paused = False
        if line is None or _split(line) != ("step", ""):
            self._stepping = False
            self._put_off += filter(None, [line])

    # Looking

    def _why(self, question: str) -> None:
        path = self._agent.journal
        if path is not None and not self._paused:
            with Journal(path) as journal:
                complete = journal.head.steps == self._run.steps
            if complete:
                self._screen.say(str(why_in_journal(path, question)))
                return
        self._screen.say(str(self._agent.why(question)))

    def _query(self, text: str) -> None:
        bare, members = Explainer(self._run, self._agent.program.checked).addressed(text, None)
        found = self._run.query(bare, members[0].agent.name if len(members) == 1 else None)
        lines = (", ".join(f"{name} = {show(v)}" for name, v in each.items()) for each in found)
        self._screen.list(line or "true" for line in lines)

    def _beliefs(self) -> Iterator[str]:
        for each in list_beliefs(self._run):
            when = format_time(round(each["at"] * SECOND))
            yield f"{_named(each)}  -- from {each['source']} at {when}, trust {each['trust']:g}"

    def _goals(self) -> Iterator[str]:
        for each in list_goals(self._run):
            detail = each["plan"] or each["because"]
            yield f"{_named(each)} is {each['status']}" + (f"  -- {detail}" if detail else "")

    def _plans(self) -> Iterator[str]:
        for each in list_intentions(self._run):
            places = ", ".join(place(task["span"]) for task in each["tasks"])
            yield f"{_named(each)} for {each['goal']} is {each['state']}  -- {places}"

    def _calls(self) -> Iterator[str]:
        for id, call in self._run.calls.items():
            waits = "approve or reject" if call.pending else "reply"
            yield f"#{id} {show_term(call.name, call.args)}  -- {waits}"
        for id, ask in self._run.asks.items():
            yield f"#{id} {show_term(ask.name, ask.args)}  -- answer"


def _piped() -> Iterator[str]:
    return iter(()) if sys.stdin is None else read_lines(sys.stdin.fileno())


def _split(line: str) -> tuple[str, str]:
    word, *rest = line.lstrip("\ufeff").split(None, 1) or [""]
    return word, "".join(rest).strip()


def _named(item: Item) -> str:
    return ".".join(filter(None, (item["agent"], item["text"])))


@contextmanager
def _signals_put_off() -> Iterator[None]:
    """A signal ends the pause, and is then passed on to end the run once the step is over."""

    def leave(number: int, _: object) -> None:
        raise _Signalled(number)

    before = {number: signal.signal(number, leave) for number in (signal.SIGINT, signal.SIGTERM)}
    caught = None
    try:
        yield
    except _Signalled as signalled:
        caught = signalled.args[0]
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught is not None:
        signal.raise_signal(caught)
