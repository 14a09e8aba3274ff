"""Entries written as the lines of an events file."""

from __future__ import annotations

from collections.abc import Iterable

from bdi.protocol.inputs import (
    Answer,
    Calendar,
    CallAttempt,
    CallingAnswer,
    Cancel,
    Decide,
    Downtime,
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
from bdi.storage.events.entries import Entry, Expect
from bdi.storage.events.json_lines import format_json_line
from bdi.storage.events.lines import parse_line
from bdi.storage.events.times import format_time
from lang.values import show, show_term


def write_events(entries: Iterable[Entry]) -> str:
    """The text of an events file that gives these entries."""
    lines, before = [], 0
    for entry in entries:
        lines.append(format_entry(entry, before) + "\n")
        before = entry.at
    return "".join(lines)


def format_entry(entry: Entry, before: int = 0) -> str:
    """One line; it is JSON if words would lose something, such as a model's token counts."""
    for words in _spellings(entry):
        line = words if words and entry.at == before else f"at {format_time(entry.at)} {words}"
        try:
            if line.isprintable() and _same(parse_line(line, before), entry):
                return line.rstrip()
        except InputError:
            continue
    return format_json_line(entry)


def _same(read: Entry | None, entry: Entry) -> bool:
    """What is read has lists and dicts where an admitted input has structured values."""
    return read == entry or (read is not None and format_json_line(read) == format_json_line(entry))


def _spellings(entry: Entry) -> list[str]:
    match entry:
        case Observe():
            return [_observation(entry)]
        case Reply(error=None):
            return [f"reply {_target(entry.to)}{_optional(entry.value)}"]
        case Reply():
            return [f"reply {_target(entry.to)} fails {show(entry.error)}"]
        case Say():
            to = f" {_target(entry.to)}" if entry.to else ""
            return [f"say{to} {show(entry.text)}{_by(entry.who)}"]
        case HangUp():
            return [f"hang up{f' {_target(entry.to)}' if entry.to else ''}{_by(entry.who)}"]
        case CallingAnswer():
            calls = ", ".join(f"{name}({arguments[1:-1]})" for _, name, arguments in entry.calls)
            return [f"answer {_target(entry.to)}{_optional(entry.text or None)} calls {calls}"]
        case Answer(text=None):
            return [f"answer {_target(entry.to)} unavailable{_optional(entry.error or None)}"]
        case Answer():
            return [f"answer {_target(entry.to)} {text}" for text in (entry.text, show(entry.text))]
        case Decide(approve=True):
            head, args = f"approve {_target(entry.to)}", show_term("", entry.args or ())
            named_only = not isinstance(entry.to, int) and entry.to[1] is None
            return [head + (args if named_only or not args else f" with {args}") + _by(entry.who)]
        case Decide():
            return [f"reject {_target(entry.to)}{_optional(entry.why or None)}{_by(entry.who)}"]
        case CallAttempt(args=tuple() | list()):
            return [f"attempt {show_term(entry.action, tuple(entry.args))}"]
        case Cancel():
            return ["cancel", f"cancel {show(entry.reason)}{_by(entry.who)}"]
        case Pause() | Unpause():
            return [type(entry).__name__.lower() + _by(entry.who)]
        case Calendar():
            return [f"calendar {show(entry.date)}"]
        case Expect():
            return [f"expect {entry.text}"]
        case Downtime():
            return ["up" if entry.over else "down"]
        case Reset() | Tick():
            return [type(entry).__name__.lower()]
    return []


def _observation(entry: Observe) -> str:
    clauses = {
        "retract": [show_term(*fact) for fact in entry.retract],
        "sense": [show_term(*fact) for fact in entry.sense],
        "send": [f"{port} {show(value)}" for port, value in entry.send],
    }
    words = " ; ".join(f"{verb} {', '.join(items)}" for verb, items in clauses.items() if items)
    if isinstance(entry, Scan):
        bad = [f"bad {show_term(name, row or ())} {show(why)}" for name, row, why in entry.bad]
        marks = ["steady"] if entry.steady else [] if bad else ["partial"]
        words = " ; ".join(filter(None, [*marks, words, *bad]))
    if entry.source == "sensor":
        return words
    kind, _, name = entry.source.partition(":")
    return f"{words} from {kind}{_optional(name or None)}"


def _target(to: Target) -> str:
    return f"#{to}" if isinstance(to, int) else show_term(to[0], to[1] or ())


def _optional(value: object) -> str:
    return "" if value is None else f" {show(value)}"


def _by(who: str) -> str:
    return f" by {show(who)}" if who else ""
