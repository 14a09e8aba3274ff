"""The trace. The core makes bare tuples, and words are put to them only when read.

A raw record is `(kind, microseconds, cycle, agent, *parts)`. `agent` is empty outside a
system, and `FORMS` names the parts of each kind.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bdi.core.model_records import MODEL_FORMS
from lang.values import SECOND, show, show_term

Raw = tuple[Any, ...]
HEAD = 4


def _intention(r: Record) -> str:
    return f"{r.kind} {show_term(r.plan, r.args)} for {show_term(r.goal, r.goal_args)}"


def _command(r: Record) -> str:
    return f"{_intention(r)} ({r.reason})"


def _action(r: Record) -> str:
    return f"{r.kind} {show_term(r.action, r.args)}"


def _result(r: Record) -> str:
    if r.error is not None:
        return f"{_action(r)} failed ({r.error})"
    return _action(r) if r.value is None else f"{_action(r)} = {show(r.value)}"


_INTENTION = "id plan args goal goal_args"

FORMS: dict[str, tuple[str, Callable[[Record], str]]] = {
    "believe": ("belief args source trust", lambda r: "+" + show_term(r.belief, r.args)),
    "forget": ("belief args source because", lambda r: "-" + show_term(r.belief, r.args)),
    "start": (f"{_INTENTION} reason rule", _command),
    "done": (_INTENTION, _intention),
    "fail": (f"{_INTENTION} reason because", _command),
    "abort": (f"{_INTENTION} reason because", _command),
    "suspend": (f"{_INTENTION} reason because", _command),
    "resume": (f"{_INTENTION} reason", _command),
    "release": (
        "goal goal_args reason because",
        lambda r: f"release {show_term(r.goal, r.goal_args)} ({r.reason})",
    ),
    "stuck": ("goal goal_args because", lambda r: f"stuck {show_term(r.goal, r.goal_args)}"),
    "attend": ("focus", lambda r: f"attend {r.focus}"),
    "output": ("output value source", lambda r: f"output {r.output} {show(r.value)}"),
    "call": ("id action args source", _action),
    "pending": ("id action args source deadline", _action),
    "decide": (
        "id action args decision because who when",
        lambda r: f"{_action(r)} ({r.decision})",
    ),
    "result": ("id action args value error", _result),
    "cancel": ("id name args", lambda r: f"cancel {show_term(r.name, r.args)}"),
    "late": ("id name value error", lambda r: f"late response to {r.name or f'call {r.id}'}"),
    "unmatched": ("because", lambda r: f"unmatched response ({r.because})"),
    "refuse": ("what source because", lambda r: f"refuse {r.what} ({r.because})"),
    "drop": ("input value", lambda r: f"drop {r.input} {show(r.value)} (expired)"),
    "interrupt": (f"{_INTENTION} event", lambda r: f"{_intention(r)} ({r.event})"),
    "error": ("place because", lambda r: f"error in {r.place} ({r.because})"),
    "tell": (
        "to belief args retract",
        lambda r: f"{'untell' if r.retract else 'tell'} {r.to} {show_term(r.belief, r.args)}",
    ),
    "reward": ("plan amount credit", lambda r: f"reward {r.plan} {show(r.amount)}"),
    "reset": ("episode", lambda r: f"reset (episode {r.episode})"),
    "never": ("because", lambda r: f"never broken ({r.because})"),
    "ending": ("because fault who when", lambda r: f"ending ({r.because})"),
    "end": ("because fault", lambda r: f"end ({r.because})"),
    "feedback": ("rating comment who when about", lambda r: f"feedback {show(r.rating)}"),
    **MODEL_FORMS,
}

_POSITIONS: dict[str, dict[str, int]] = {}


def _positions(kind: str) -> dict[str, int]:
    if kind not in _POSITIONS:
        _POSITIONS[kind] = {name: i for i, name in enumerate(FORMS[kind][0].split(), HEAD)}
    return _POSITIONS[kind]


def as_tuples(value: Any) -> Any:
    """Decoded JSON or MessagePack with its lists turned back into tuples."""
    if isinstance(value, (list, tuple)):
        return tuple([as_tuples(item) for item in value])
    if isinstance(value, dict):
        return {key: as_tuples(item) for key, item in value.items()}
    return value


class Record:
    """One line of the trace: `at`, `cycle`, `kind`, `text`, and its parts as attributes."""

    __slots__ = ("raw",)

    def __init__(self, raw: Raw) -> None:
        self.raw = raw

    @property
    def kind(self) -> str:
        return str(self.raw[0])

    @property
    def at(self) -> float:
        return float(self.raw[1] / SECOND)

    @property
    def cycle(self) -> int:
        return int(self.raw[2])

    @property
    def agent(self) -> str:
        return str(self.raw[3])

    @property
    def text(self) -> str:
        return FORMS[self.raw[0]][1](self)

    @property
    def fields(self) -> dict[str, Any]:
        return dict(zip(_positions(self.raw[0]), self.raw[HEAD:], strict=True))

    def as_dict(self) -> dict[str, Any]:
        """The record as `--json` prints it."""
        head = {"at": self.at, "cycle": self.cycle, "kind": self.kind, "text": self.text}
        return head | ({"agent": self.agent} if self.agent else {}) | self.fields

    def __getattr__(self, name: str) -> Any:
        if name == "raw" or name not in _positions(self.raw[0]):
            raise AttributeError(f"this record has no {name!r}")
        return self.raw[_positions(self.raw[0])[name]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.raw == other.raw

    def __hash__(self) -> int:
        return hash(self.raw[:HEAD])

    def __repr__(self) -> str:
        return f"<{self.at:g} {self.text}>"
