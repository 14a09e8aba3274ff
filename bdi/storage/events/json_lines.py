"""The same entries as JSON objects, one a line. This form can say every input exactly."""

from __future__ import annotations

import json
import re
from functools import cache
from typing import Any

import msgspec

from bdi.protocol.inputs import (
    Answer,
    BadReading,
    BindOutputs,
    Calendar,
    CallAttempt,
    CallingAnswer,
    Cancel,
    Credit,
    Decide,
    Downtime,
    Fact,
    Feedback,
    HangUp,
    InputError,
    Observe,
    Pause,
    Recall,
    RefusedWrite,
    Reply,
    Reset,
    Say,
    Scan,
    Target,
    Tick,
    Unpause,
    Upgrade,
)
from bdi.storage.events.entries import Entry, Expect, LineError
from bdi.storage.events.scanner import parse_facts
from bdi.storage.events.times import parse_time, to_micros
from bdi.support.escapes import one_line
from lang.values import NONE, SECOND, show_term, to_python

# The key that names a kind holds that input's first field; its other keys are its other fields.
_KINDS: dict[str, tuple[type[Entry], str]] = {
    "reply": (Reply, "to"),
    "answer": (Answer, "to"),
    "approve": (Decide, "to"),
    "reject": (Decide, "to"),
    "attempt": (CallAttempt, "action"),
    "recall": (Recall, "to"),
    "expect": (Expect, "text"),
    "cancel": (Cancel, "reason"),
    "feedback": (Feedback, "rating"),
    "credit": (Credit, "plans"),
    "pause": (Pause, ""),
    "unpause": (Unpause, ""),
    "bind": (BindOutputs, "outputs"),
    "refused": (RefusedWrite, "what"),
    "calendar": (Calendar, "date"),
    "upgrade": (Upgrade, "entry"),
    "say": (Say, "text"),
    "hangup": (HangUp, ""),
    "reset": (Reset, ""),
    "tick": (Tick, ""),
    "downtime": (Downtime, ""),
}
_OBSERVE_KEYS = frozenset(Observe.__struct_fields__)
_SCAN_KEYS = frozenset([*Scan.__struct_fields__, "partial"])
_as_json = json.JSONEncoder(ensure_ascii=False, default=to_python).encode
_decode = msgspec.json.Decoder().decode


def parse_json_line(line: str, at: int) -> Entry:
    try:
        fields: dict[str, Any] = _decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise _malformed(line, error) from None
    time = fields.pop("at", None)
    if time is not None:
        at = _time(time)
    if fields.keys() <= _OBSERVE_KEYS:
        return _observe(at, fields)
    if fields.keys() <= _SCAN_KEYS:
        return _scan(at, fields)
    kinds = [key for key in fields if key in _KINDS]
    if not kinds:
        raise _unknown_key(fields, _SCAN_KEYS, ["at", "sense", "retract", "send", *_KINDS])
    return _other(at, kinds[0], fields)


def _malformed(line: str, error: Exception) -> LineError:
    cause = str(error).removeprefix("JSON is malformed: ")
    column = 0
    if place := re.search(r" \(byte (\d+)\)", cause):
        cause = cause[: place.start()]
        column = len(line.encode()[: int(place[1])].decode(errors="ignore")) + 1
    return LineError(f"this line is not one whole JSON object ({cause})", column)


def _unknown_key(fields: dict[str, Any], known: frozenset[str], offer: list[str]) -> InputError:
    key = next(key for key in fields if key not in known)
    return InputError(f"unexpected key {json.dumps(key[:40])}; expected {', '.join(offer)}")


def _time(value: object) -> int:
    if isinstance(value, str):
        return parse_time(value)
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise InputError('"at" must be a number of seconds, or a time such as "5min"')
    return to_micros(value)


def _observe(at: int, fields: dict[str, Any]) -> Observe:
    source, when = fields.get("source", "sensor"), fields.get("when", "")
    if not isinstance(source, str) or not isinstance(when, str):
        raise InputError('"source" and "when" must be strings')
    send = []
    for name, values in _facts(fields, "send"):
        if len(values) != 1 and isinstance(fields["send"], dict):
            values = (list(values),)
        if len(values) != 1:
            raise InputError('"send" takes a name and one value, as in [["parts", 2]]')
        send.append((name, values[0]))
    return Observe(
        at, _facts(fields, "sense"), _facts(fields, "retract"), tuple(send), source, when
    )


def _scan(at: int, fields: dict[str, Any]) -> Observe:
    readings = _observe(at, fields)
    steady, partial = fields.get("steady", False), fields.get("partial", False)
    if not isinstance(steady, bool) or not isinstance(partial, bool):
        raise InputError('"partial" and "steady" take true or false')
    try:
        bad = msgspec.convert(fields.get("bad", ()), tuple[BadReading, ...])
    except msgspec.ValidationError:
        example = '[["level", ["north"], "no signal"]]'
        raise InputError(f'"bad" takes names with keys and a reason, as in {example}') from None
    if not (bad or steady or partial):
        return readings
    return Scan(*msgspec.structs.astuple(readings), bad, steady)  # type: ignore[call-arg]


def _facts(fields: dict[str, Any], key: str) -> tuple[Fact, ...]:
    items = fields.get(key)
    if items is None:
        return ()
    if isinstance(items, dict):
        return tuple([(n, tuple(v) if isinstance(v, list) else (v,)) for n, v in items.items()])
    if not isinstance(items, list) or not all(isinstance(item, (list, str)) for item in items):
        items = [items]  # one fact, with no list around it
    facts: list[Fact] = []
    for item in items:
        if isinstance(item, list) and item and isinstance(item[0], str):
            facts.append((item[0], tuple(item[1:])))
        elif isinstance(item, str):
            try:
                facts += parse_facts(item, wild=key == "retract")
            except LineError as error:
                raise InputError(f'in "{key}": {error}') from None
        else:
            raise InputError(f'"{key}" takes a list of lists, as in [["level", "north", 3.2]]')
    return tuple(facts)


def _target(kind: str, value: Any) -> Target:
    if type(value) is int:
        return value
    if isinstance(value, str):
        return value, None
    if isinstance(value, list) and value and isinstance(value[0], str):
        return value[0], tuple(value[1:])
    raise InputError(f'"{kind}" takes an id, a name, or a list of a name and its arguments')


def _calls(calls: object) -> object:
    """A call is `[id, name, JSON]`, or an object with a "name", "arguments" and perhaps an "id"."""

    def parts(call: object) -> object:
        if not isinstance(call, dict):
            return call
        arguments = call.get("arguments", "")
        written = arguments if isinstance(arguments, str) else _as_json(arguments)
        return call.get("id", ""), call.get("name"), written

    return list(map(parts, calls)) if isinstance(calls, list) else calls


def _other(at: int, kind: str, fields: dict[str, Any]) -> Entry:
    form, first = _KINDS[kind]
    value = fields.pop(kind)
    if form is Answer and ("calls" in fields or "reasoning" in fields):
        form, fields = (
            CallingAnswer,
            {"text": "", **fields, "calls": _calls(fields.get("calls", []))},
        )
    if form in (Say, HangUp) and isinstance(to := fields.get("to"), (str, list)):
        fields["to"] = _target("to", to)
    types = {field.name: field.type for field in _fields(form)}
    rest = [name for name in types if name not in ("at", "approve", first)]
    if not fields.keys() <= set(rest):
        raise _unknown_key(fields, frozenset(rest), ["at", kind, *rest])
    given: dict[str, Any] = {}
    if first == "to":
        given["to"] = _target(kind, value)
    elif not first and value is not True:
        raise InputError(f'"{kind}" takes true')
    elif first and not (form is Cancel and value is True):
        fields[first] = value
    if form is Decide:
        given["approve"] = kind == "approve"
        if kind == "approve" and isinstance(value, list) and "args" not in fields:
            given |= {"to": (value[0], None), "args": tuple(value[1:])}
    if form is Answer and isinstance(fields.get("text"), dict):
        fields["text"] = json.dumps(fields["text"], ensure_ascii=False)
    for name, item in fields.items():
        try:
            given[name] = msgspec.convert(item, types[name])
        except msgspec.ValidationError as error:
            raise InputError(f'bad "{kind if name == first else name}": {error}') from None
    if form is Upgrade and "sources" not in given:
        raise InputError('"upgrade" needs "sources": the text of each file, by its name')
    return form(at, **given)


@cache
def _fields(form: type[Entry]) -> tuple[msgspec.structs.FieldInfo, ...]:
    return msgspec.structs.fields(form)


def format_json_line(entry: Entry) -> str:
    """The entry as `parse_json_line` reads it."""
    fields = {
        field.name: getattr(entry, field.name)
        for field in _fields(type(entry))
        if getattr(entry, field.name) != field.default
    }
    head: dict[str, Any] = {"at": fields.pop("at") / SECOND}
    if isinstance(entry, Observe):
        for key in fields.keys() & {"sense", "retract"}:
            # In a retraction null is `_`, so one with a `none` goes as text.
            fields[key] = [
                show_term(name, row) if key == "retract" and NONE in row else [name, *row]
                for name, row in fields[key]
            ]
        if isinstance(entry, Scan):
            fields["partial"] = True
        return one_line(_as_json(head | fields))
    if isinstance(entry, BindOutputs):
        return one_line(_as_json(head | {"bind": entry.outputs}))
    kind = "reject" if fields.pop("approve", None) is False else type(entry).__name__.lower()
    kind = {"decide": "approve", "callattempt": "attempt"}.get(kind, kind)
    if isinstance(entry, CallingAnswer):
        kind, fields = "answer", fields | {"text": entry.text, "calls": entry.calls}
    if isinstance(entry, (Say, HangUp)) and (to := entry.to) is not None:
        fields["to"] = to[0] if to[1] is None else [to[0], *to[1]]
    if isinstance(entry, Calendar):
        fields = {"date": ""} | {name: value for name, value in fields.items() if value}
    value = fields.pop(_KINDS[kind][1], True)
    if isinstance(value, tuple):
        value = value[0] if value[1] is None else [value[0], *value[1]]
    return one_line(_as_json(head | {kind: value} | fields))
