"""What `expect` can say beyond conditions on beliefs: outputs, calls, asks, replies and goals."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from bdi.core import Names, Run, list_goals
from bdi.protocol.conversation_records import SaidRecord
from bdi.protocol.inputs import InputError
from bdi.protocol.model_records import AskRecord
from bdi.protocol.output_names import output_name
from bdi.protocol.record import Record
from bdi.protocol.records import CallRecord, ReleaseRecord
from bdi.storage.events.scanner import END, Scanner
from lang.coercion import coerce
from lang.emit.fitting import fit
from lang.ir.agents import Unit
from lang.types import FLOAT, INT
from lang.values import Row, show, show_term, to_python


class ClaimResult(NamedTuple):
    holds: bool
    seen: str  # what is so, for when it is not what was expected


Claim = Callable[[Run, Sequence[Record]], ClaimResult]  # is given the records of the last step too

SUBJECTS = ("output", "call", "pending", "ask", "goal")
_STATUSES = (
    "running", "suspended", "waiting", "held", "stuck", "achieved", "impossible",
    "desired", "intended", "released",
)  # fmt: skip
_RELEASES = {"Achieved": "achieved", "Unreachable": "impossible"}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("", "="), operator.eq),
    **dict.fromkeys(("!=", "≠"), operator.ne),
    **dict.fromkeys(("<=", "≤"), operator.le),
    **dict.fromkeys((">=", "≥"), operator.ge),
    "<": operator.lt,
    ">": operator.gt,
}
_MOST_LISTED = 8


def listed(items: Iterable[str]) -> str:
    texts = list(items)
    more = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


class Claims:
    def __init__(self, unit: Unit) -> None:
        self._outputs = Names(
            "an output", unit, lambda a: {n: p for n, p in a.ports.items() if p.kind == "output"}
        )
        self._goals = Names("a goal", unit, lambda agent: agent.goals)
        self._actions = Names("an action", unit, lambda agent: agent.actions)
        self._prompts = Names("a prompt", unit, lambda agent: agent.prompts)

    def parse(self, text: str) -> Claim:
        """Raises InputError, or a Fault for a value of the wrong type."""
        scanner = Scanner(text)
        denied = scanner.next not in (*SUBJECTS, "said") and bool(scanner.advance())
        subject = scanner.advance()
        if subject == "output":
            claim = self._output(scanner)
        elif subject == "said":
            claim = _said(scanner.string("the words"))
        elif subject == "goal":
            claim = self._goal(scanner)
        else:
            claim = self._request(subject, scanner, denied)
        scanner.finish("`and` or the end of the line")

        def denial(run: Run, recent: Sequence[Record]) -> ClaimResult:
            holds, seen = claim(run, recent)
            return ClaimResult(not holds, seen)

        return denial if denied else claim

    def _output(self, scanner: Scanner) -> Claim:
        output, port = self._outputs.find(scanner.name("an output"))
        keys = fit(output, port.keys, scanner.arguments() or ()) if port.keys else ()
        name, key = show_term(output, keys), output_name(output, keys)
        sign = ""
        while scanner.next in ("<", ">", "=", "!", "≠", "≤", "≥"):
            sign += scanner.advance()
        if sign not in _COMPARISONS:
            raise InputError(f"`{sign}` is not a comparison; equality is `=`")
        value = None if scanner.next == END and not sign else scanner.value()
        if value is not None:
            fitted = coerce(value, FLOAT if port.type.base in (INT, FLOAT) else port.type, name)
            value = fitted if port.type.structured else value

        def claim(run: Run, recent: Sequence[Record]) -> ClaimResult:
            if key not in run.outputs:
                return ClaimResult(False, f"nothing has been sent to {name}")
            last = run.outputs[key]
            holds = value is None or _COMPARISONS[sign](last, value)
            return ClaimResult(holds, f"the last value of {name} is {show(last)}")

        return claim

    def _request(self, kind: str, scanner: Scanner, negated: bool) -> Claim:
        names = self._prompts if kind == "ask" else self._actions
        name, declared = names.find(scanner.name("a name"))
        pattern = _pattern(scanner, name, declared.params)

        def claim(run: Run, recent: Sequence[Record]) -> ClaimResult:
            table = run.asks if kind == "ask" else run.calls
            made = {
                record.id: (_qualified(record.agent, _called(record)), record.args)
                for record in recent
                if isinstance(record, (CallRecord, AskRecord)) and record.kind == kind
            }
            holds = table.oldest(name, pattern or (), kind == "pending") is not None or any(
                n == name and _matches(pattern, args) for n, args in made.values()
            )
            if holds != negated:  # what is so instead is only shown for a claim that fails
                return ClaimResult(holds, "")
            found = {
                id: (each.name, each.args)
                for id, each in table.items()
                if each.pending == (kind == "pending")
            }
            which = "pending" if kind == "pending" else f"{kind}s open or just made"
            terms = listed(show_term(*term) for term in (found | made).values())
            return ClaimResult(holds, f"{which}: {terms or 'none'}")

        return claim

    def _goal(self, scanner: Scanner) -> Claim:
        name, goal = self._goals.find(scanner.name("a goal"))
        pattern = _pattern(scanner, name, goal.params)
        scanner.accept("is")
        if scanner.next not in _STATUSES:
            raise scanner.expected(f"one of {', '.join(_STATUSES)}")
        wanted = scanner.advance()

        def claim(run: Run, recent: Sequence[Record]) -> ClaimResult:
            found = [
                (args, words)
                for other, args, words in _goal_words(run, recent)
                if other == name and _matches(pattern, args)
            ]
            seen = listed(f"{show_term(name, args)} is {words[0]}" for args, words in found)
            nothing = f"{show_term(name, pattern or ())} is not desired"
            return ClaimResult(any(wanted in words for _, words in found), seen or nothing)

        return claim


def _said(words: str) -> Claim:
    """A model words a reply as it likes, so any that holds these words, in either case, will do."""

    def claim(run: Run, recent: Sequence[Record]) -> ClaimResult:
        replies = [record.reply for record in recent if isinstance(record, SaidRecord)]
        holds = any(words.casefold() in reply.casefold() for reply in replies)
        return ClaimResult(holds, f"just said: {listed(map(show, replies)) or 'nothing'}")

    return claim


def _goal_words(run: Run, recent: Sequence[Record]) -> Iterable[tuple[str, Row, list[str]]]:
    for goal in list_goals(run):
        words = [goal["status"], *(word for word in ("desired", "intended") if goal[word])]
        yield _qualified(goal["agent"], goal["name"]), goal["args"], words
    # A goal's desire often lapses as it is released, and then only the record tells of it.
    for release in (record for record in recent if isinstance(record, ReleaseRecord)):
        words = [f"released ({release.reason})", "released", _RELEASES.get(release.reason, "")]
        yield _qualified(release.agent, release.goal), release.goal_args, words


def _pattern(scanner: Scanner, name: str, params: Any) -> Row | None:
    args = scanner.arguments(wild=True)
    return None if args is None else fit(name, params, args, True)


def _matches(pattern: Row | None, args: Row) -> bool:
    return all(
        a is None or a == b or to_python(a) == b for a, b in zip(pattern or (), args, strict=False)
    )


def _qualified(agent: str, name: str) -> str:
    return f"{agent}.{name}" if agent else name


def _called(record: CallRecord | AskRecord) -> str:
    return record.action if isinstance(record, CallRecord) else record.prompt
