"""Every word that the runtime itself says to a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from experts.judging.columns import clip
from experts.judging.corrections import EVERY_SLOT, Correction
from lang.ir.agents import RelationSchema
from lang.values import Row, Value, show, show_term

MAX_CORRECTIONS_SHOWN = 20
MAX_OBSERVATION = 20_000

_STEP = """Work in steps. Reply each time with one JSON object and nothing else, in this form:
{"state": {"goal": <String>, "plan": <String>, "knowledge": <String>}, \
"thought": <String>, "action": <action>}
Only your last reply and its result are shown to you again, so keep all that you have found \
in "knowledge".
The action is one tool call, or the final answer:"""
CHECKLIST = """The state also has "checklist": [{"item": <String>, "done": <Bool>}]. \
List in it all that you must do, and mark each item when it is done."""


def instructions(
    answer: str, optional: Sequence[str], proposals: Sequence[str], tools: Sequence[str]
) -> str:
    if tools:
        lines = [_STEP, *tools, f'{{"answer": {answer}}}']
    else:
        lines = ["Reply with one JSON object and nothing else, in this form:", answer]
    if proposals:
        lines += ["The proposal is one of:", *proposals]
    if optional:
        lines.append(f"These lists may be empty: {', '.join(map(show, optional))}.")
    return "\n".join(lines)


def question(
    task: str, given: Iterable[tuple[RelationSchema, Row]], memories: Sequence[str]
) -> str:
    parts = [task]
    if facts := [_fact(relation, row) for relation, row in given]:
        parts.append("\n".join(["Known facts:", *facts]))
    if memories:
        parts.append("\n".join(["Notes from earlier tasks:", *(f"- {m}" for m in memories)]))
    return "\n\n".join(parts)


def _fact(relation: RelationSchema, row: Row) -> str:
    values = (f"{c.name}={show(value)}" for c, value in zip(relation.columns, row, strict=True))
    return f"{relation.name}({', '.join(values)})" if row else relation.name


def rejection(corrections: Sequence[Correction], locked: Sequence[str]) -> str:
    lines = ["That answer was rejected:"]
    for correction in corrections[:MAX_CORRECTIONS_SHOWN]:
        slot = "" if correction.slot == EVERY_SLOT else f"{correction.slot}: "
        lines.append(f"- {slot}{correction.cited}")
    if len(corrections) > MAX_CORRECTIONS_SHOWN:
        lines.append(f"- and {len(corrections) - MAX_CORRECTIONS_SHOWN} more")
    if locked:
        lines.append(f"Keep {', '.join(map(show, locked))} unchanged.")
    # Told only to reply with corrected JSON, a small model sent the same draft again.
    return "\n".join([*lines, "Change your answer to fix this."])


def result(tool: str, args: Row, value: Value) -> str:
    outcome = "is done" if value is None else f"= {show(value)}"
    return clip(f"{show_term(tool, args)} {outcome}", MAX_OBSERVATION)


def failure(tool: str, args: Row, error: str) -> str:
    return clip(f"{show_term(tool, args)} failed: {error}", MAX_OBSERVATION)


def repeat(tool: str, args: Row, value: Value) -> str:
    return f"That repeats your last call, so it was not run again. {result(tool, args, value)}"


def cycle(length: int, tool: str, args: Row, value: Value) -> str:
    told = f"That repeats a cycle of {length} calls, so it was not run again."
    return f"{told} Last time, {result(tool, args, value)}"


def observation(text: str, last: bool) -> str:
    return f"Observation: {text}" + ("\nThis is the last step: give the answer." if last else "")
