"""The records of the model layer, in the shape of `records.FORMS`.

`id` is that of one request. `first` is the id of the first request that the same `ask`
made, so it groups the attempts and the steps of a tool loop.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from lang.values import show, show_term

if TYPE_CHECKING:
    from bdi.core.records import Record


def _prompt(r: Record) -> str:
    return f"{r.kind} {show_term(r.prompt, r.args)}"


def _response(r: Record) -> str:
    if r.reply is None:
        return f"{_prompt(r)} failed ({r.error})"
    return f"{_prompt(r)} ({r.tokens_in + r.tokens_out} tokens)"


def _proposal(r: Record) -> str:
    intention = f"{show_term(r.plan, r.plan_args)} for {show_term(r.goal, r.goal_args)}"
    outcome = "admitted" if r.admitted else f"not {r.law}" if r.law else "set aside"
    return f"proposal {intention} ({outcome})"


_ABOUT = "id prompt args"

MODEL_FORMS: dict[str, tuple[str, Callable[[Record], str]]] = {
    "ask": (f"{_ABOUT} first attempt step messages schema max_tokens", _prompt),
    "response": (
        f"{_ABOUT} reply error truncated tokens_in tokens_out cost seconds model",
        _response,
    ),
    "retry": (f"{_ABOUT} tries", lambda r: f"{_prompt(r)} (try {r.tries + 1})"),
    "correction": (
        f"{_ABOUT} correction slot reason law cite expert",
        lambda r: f"correction {r.correction} {r.slot}",
    ),
    "proposal": (f"{_ABOUT} plan plan_args goal goal_args admitted law", _proposal),
    "verdict": (f"{_ABOUT} verdict because", lambda r: f"{_prompt(r)} {r.verdict}"),
    "thought": (
        f"{_ABOUT} step aim approach knowledge thought",
        lambda r: f"{_prompt(r)} {show(r.thought)}",
    ),
    "observation": (f"{_ABOUT} step observation", lambda r: f"{_prompt(r)} {show(r.observation)}"),
    "recall": (f"{_ABOUT} task count", _prompt),
    "recalled": (f"{_ABOUT} memories", lambda r: f"{_prompt(r)} ({len(r.memories)} memories)"),
    "remember": (f"{_ABOUT} task summary", lambda r: f"{_prompt(r)} {show(r.summary)}"),
}
