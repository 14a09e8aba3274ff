"""One line of an events file, read into an entry. Nothing here knows the program."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

import msgspec

from bdi.protocol.inputs import (
    Addressee,
    Answer,
    BadReading,
    Calendar,
    CallAttempt,
    CallingAnswer,
    Cancel,
    Decide,
    Downtime,
    Fact,
    HangUp,
    InputError,
    Observe,
    Pause,
    Reply,
    Reset,
    Say,
    Scan,
    Target,
    Tick,
    Unpause,
)
from bdi.storage.events.entries import Entry, Expect, LineError
from bdi.storage.events.json_lines import parse_json_line
from bdi.storage.events.scanner import END, NAME, STRING, Scanner
from bdi.storage.events.times import UNITS, parse_time
from lang.values import SECOND, to_python

_HEAD = re.compile(r"\s*(?:at\s+((?:(?!--)[^\s:])+(?:\s(?:min|ms|[dhs])\b)?):?\s*)?(\w*)")
_PLAIN_FACT = re.compile(r"([a-z]\w*+(?:\.[a-z]\w*+)?)\(([^()]*+)\)")
_FACT = _PLAIN_FACT.pattern.replace("([", "(?:[")
_PLAIN = re.compile(
    rf"(?:at ([0-9]{{1,9}}(?:\.[0-9]+)?)(s|ms|min|h)? )?sense ({_FACT}(?:, ?{_FACT})*+)"
)
_decode_row = msgspec.json.Decoder(tuple[int | float | bool | str, ...]).decode
_OTHER_FORMATS = {
    **dict.fromkeys("#/", "a comment starts with `--`"),
    "[": "JSON Lines has one whole object a line, and no array around them",
}
_ASK = re.compile(rf"\s*(?:#\d+|({NAME}))")
_BRACKET = re.compile(rf"{STRING}|[()]")
_BEFORE_COMMENT = re.compile(rf'(?:{STRING}|[^"\s]++|\s(?!--)|".*)*+')
_UNAVAILABLE = re.compile(rf"unavailable(?:\s+{STRING})?|{STRING}")
_CALLS = re.compile(rf"(?:{STRING}\s*)?calls\s+{NAME}\s*(?:[(,]|$)")


def parse_line(line: str, at: int = 0) -> Entry | None:
    """The line's entry, or None for a blank or a comment. `at` is the time of the line before.

    A line that starts with `{` is JSON. Raises InputError.
    """
    if line.startswith("{"):
        return parse_json_line(line, at)
    return _plain_readings(line, at) or _parse_words(line, at)


def _plain_readings(line: str, at: int) -> Observe | None:
    """Nearly every line of a long file has this shape, which is read without the scanner."""
    match = _PLAIN.fullmatch(line)
    if match is None:
        return None
    number, unit, facts = match.groups()
    try:
        sense = [(name, _decode_row(f"[{values}]")) for name, values in _PLAIN_FACT.findall(facts)]
    except (ValueError, msgspec.DecodeError):
        return None
    return Observe(round(float(number) * UNITS[unit or "s"] * SECOND) if number else at, (*sense,))


def _parse_words(line: str, at: int) -> Entry | None:
    head = _HEAD.match(line)
    assert head is not None
    time, verb = head.groups()
    if time:
        try:
            at = parse_time(time)
        except InputError as error:
            raise LineError(str(error), head.start(1) + 1) from None
    if verb in _OBSERVATIONS:
        return _observe(at, Scanner(line, head.start(2)))
    if verb in _COMMANDS:
        scanner = Scanner(line, head.end())
        entry = _COMMANDS[verb](at, scanner)
        scanner.finish()
        return entry
    if verb in _FREE_TEXT:
        return _FREE_TEXT[verb](at, line, head.end())
    if not time and line.startswith("{", head.start(2)):
        return parse_json_line(line, at)
    scanner = Scanner(line, head.start(2))
    if scanner.next != END:
        raise _no_such_verb(scanner)
    return Observe(at) if time else None


def starts_like_event(line: str) -> bool:
    head = _HEAD.match(line)
    assert head is not None
    known = head[2] in VERBS and not line.startswith((",", ";"), head.end())
    return bool(head[1]) or known or line.lstrip().startswith(("{", "--"))


def _no_such_verb(scanner: Scanner) -> LineError:
    from difflib import get_close_matches

    word = scanner.next
    if word == "at":
        return scanner.error("a line takes one `at`, with a time after it, as in `at 5s`")
    near = get_close_matches(word[:40].lower(), VERBS, 1, 0.7)
    hint = f"did you mean `{near[0]}`?" if near else ""
    return scanner.expected(f"one of {', '.join(VERBS)}", _OTHER_FORMATS.get(word, hint))


def _observe(at: int, scanner: Scanner) -> Observe:
    sense: list[Fact] = []
    retract: list[Fact] = []
    send: list[tuple[str, Any]] = []
    bad: list[BadReading] = []
    marks: set[str] = set()
    source = None
    while scanner.next != END:
        if scanner.accept("sense"):
            sense += scanner.facts()
        elif scanner.accept("retract"):
            retract += scanner.facts(wild=True)
        elif scanner.accept("send"):
            send.append((scanner.name("an input"), scanner.value()))
            while scanner.accept(","):
                send.append((scanner.name("an input"), scanner.value()))
        elif scanner.accept("bad"):
            facts = scanner.facts(wild=True)
            because = scanner.string("the reason") if scanner.at_string() else "the reading is bad"
            bad += [(name, row, because) for name, row in facts]
        elif (mark := scanner.next) in ("partial", "steady") and scanner.accept(mark):
            marks.add(mark)
        elif scanner.accept("from"):
            named = _source(scanner)
            if source not in (None, named):
                raise scanner.error("a line has one source; give the other a line of its own")
            source = named
        elif not scanner.accept(";"):
            raise scanner.expected("`,`, `from` or the end of the line")
    parts = at, tuple(sense), tuple(retract), tuple(send), source or "sensor"
    return Scan(*parts, "", tuple(bad), "steady" in marks) if bad or marks else Observe(*parts)


def _source(scanner: Scanner) -> str:
    kind = scanner.name("a kind of source, such as sensor or human")
    return f"{kind}:{scanner.string('a name')}" if scanner.at_string() else kind


def _target(scanner: Scanner, what: str) -> Target:
    if (id := scanner.id()) is not None:
        return id
    return scanner.name(f"{what} or an id such as #3"), scanner.arguments()


def _reply(at: int, scanner: Scanner) -> Reply:
    to = _target(scanner, "an action")
    if scanner.accept("fails"):
        return Reply(at, to, error=scanner.string("the reason") if scanner.next else "failed")
    return Reply(at, to, scanner.value() if scanner.next else None)


def _person(scanner: Scanner) -> str:
    if scanner.accept("from") and scanner.next != "human":
        raise scanner.expected("`human`")
    return scanner.string("a name") if scanner.accept("by") or scanner.accept("human") else ""


def _approve(at: int, scanner: Scanner) -> Decide:
    to, args = _target(scanner, "an action"), None
    if scanner.accept("with") and scanner.next != "(":
        raise scanner.expected("the new arguments in brackets")
    if scanner.next == "(":
        args = scanner.arguments()
    elif not isinstance(to, int):
        to, args = (to[0], None), to[1]
    return Decide(at, to, True, args, who=_person(scanner))


def _reject(at: int, scanner: Scanner) -> Decide:
    to = _target(scanner, "an action")
    why = scanner.string("the reason") if scanner.at_string() else ""
    return Decide(at, to, False, why=why, who=_person(scanner))


def _attempt(at: int, scanner: Scanner) -> CallAttempt:
    return CallAttempt(at, scanner.name("an action"), scanner.arguments() or ())


def _cancel(at: int, scanner: Scanner) -> Cancel:
    reason = scanner.string("the reason") if scanner.at_string() else "cancelled"
    return Cancel(at, reason, who=_person(scanner))


def _addressee(scanner: Scanner) -> Addressee:
    named = scanner.at_name() and scanner.next not in ("by", "from")
    return (scanner.advance(), scanner.arguments()) if named else None


def _say(at: int, scanner: Scanner) -> Say:
    start, to = scanner.next, _addressee(scanner)
    if to is not None and not (start[:1].isupper() or "." in start):
        raise LineError('a message takes double quotes, as in say "Hello"', scanner.start + 2)
    return Say(at, scanner.string("the message"), to, _person(scanner))


def _hang_up(at: int, scanner: Scanner) -> HangUp:
    if not scanner.accept("up"):
        raise scanner.expected("`up`")
    return HangUp(at, _addressee(scanner), _person(scanner))


def _calls(at: int, to: Target, scanner: Scanner) -> CallingAnswer:
    text = scanner.string("the text") if scanner.at_string() else ""
    scanner.advance()
    calls: list[tuple[str, str, str]] = []
    while not calls or scanner.accept(","):
        name, args = scanner.name("a tool"), scanner.arguments() or ()
        calls.append(("", name, json.dumps(args, ensure_ascii=False, default=to_python)))
    scanner.finish("`,` or the end of the line")
    return CallingAnswer(at, to, text, calls=tuple(calls))


def _without_comment(line: str, start: int) -> str:
    match = _BEFORE_COMMENT.match(line, start)
    assert match is not None
    return match[0].strip()


def _closing(line: str, start: int) -> int:
    """The place after the bracket that closes the one at `start`; or `start`, if none does."""
    depth = 0
    for bracket in _BRACKET.finditer(line, start):
        depth += {"(": 1, ")": -1}.get(bracket[0], 0)
        if not depth:
            return bracket.end()
    return start


def _answer(at: int, line: str, start: int) -> Answer:
    named = _ASK.match(line, start)
    end = named.end() if named else len(line)
    if named and named[1] and line.startswith("(", end):
        end = _closing(line, end)
    to = _target(Scanner(line[:end], start), "a prompt")
    text = _without_comment(line, end)
    if not text:
        raise LineError("expected the model's text, or `unavailable`", end + 1)
    if _CALLS.match(text):
        return _calls(at, to, Scanner(line, end))
    if not _UNAVAILABLE.fullmatch(text):
        if (brace := line.find("{", end)) >= 0:  # prose before the JSON may hold dashes or a quote
            text = line[end:brace].lstrip() + _without_comment(line, brace)
        return Answer(at, to, text)
    scanner = Scanner(line, end)
    if scanner.accept("unavailable"):
        return Answer(at, to, error=scanner.string("the reason") if scanner.next else "")
    return Answer(at, to, scanner.string("the text"))


def _expect(at: int, line: str, start: int) -> Expect:
    if text := _without_comment(line, start):
        return Expect(at, text)
    raise LineError("expected a condition", start + 1)


_OBSERVATIONS = ("sense", "retract", "send", "bad", "partial", "steady")
_COMMANDS: dict[str, Callable[[int, Scanner], Entry]] = {
    "reply": _reply,
    "attempt": _attempt,
    "approve": _approve,
    "reject": _reject,
    "cancel": _cancel,
    "pause": lambda at, scanner: Pause(at, _person(scanner)),
    "unpause": lambda at, scanner: Unpause(at, _person(scanner)),
    "calendar": lambda at, scanner: Calendar(at, scanner.string("the date, in quotes")),
    "say": _say,
    "hang": _hang_up,
    "reset": lambda at, _: Reset(at),
    "tick": lambda at, _: Tick(at),
    "down": lambda at, _: Downtime(at),
    "up": lambda at, _: Downtime(at, over=True),
}
_FREE_TEXT: dict[str, Callable[[int, str, int], Entry]] = {"answer": _answer, "expect": _expect}
VERBS = (*_OBSERVATIONS, *_FREE_TEXT, *_COMMANDS)
