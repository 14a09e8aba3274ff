"""One step of a tool loop: the model's state, a thought, and a tool call or the answer."""

from __future__ import annotations

import json
from typing import Any

from msgspec import Struct

from experts.judging.columns import clip, columns_schema, read_arguments, sketch
from experts.judging.extraction import Malformed
from experts.judging.schemas import TEXT, Schema, any_of, object_schema, type_sketch, word_schema
from lang.ir.agents import Action, CheckedAgent, Prompt
from lang.types import Type
from lang.values import Row, show

KEYS = ("state", "thought", "action", "tool", "answer")
MAX_NOTE = 8000
MAX_ITEMS, MAX_ITEM = 100, 500

Checklist = tuple[tuple[str, bool], ...]  # each item, and whether it is done


class Notes(Struct, frozen=True, array_like=True):
    """All that the model carries from one step to the next."""

    goal: str = ""
    plan: str = ""
    knowledge: str = ""


class ToolStep(Struct, frozen=True):
    """`action` is as the model wrote it: it has a "tool" and its "args", or an "answer"."""

    notes: Notes
    thought: str
    action: dict[str, Any]
    checklist: Checklist | None = None  # if the model gave one


def write_step(notes: Notes, thought: str, action: str, checklist: Checklist | None) -> str:
    """A step as the model's own turn; `action` is JSON already."""
    state = {name: getattr(notes, name) for name in Notes.__struct_fields__}
    if checklist is not None:
        state["checklist"] = [{"item": item, "done": done} for item, done in checklist]
    written = json.dumps(state, ensure_ascii=False)
    return f'{{"state": {written}, "thought": {show(thought)}, "action": {action}}}'


def read_step(data: dict[str, Any], before: Notes) -> ToolStep:
    """Notes that are left out stay as they were, and the action may stand unwrapped."""
    state = data.get("state")
    if not isinstance(state, dict):
        state = {"knowledge": state}
    notes = Notes(*[_note(state.get(f), getattr(before, f)) for f in Notes.__struct_fields__])
    action = data.get("action", data)
    if not isinstance(action, dict) or (action.get("tool") is None) == (
        action.get("answer") is None
    ):
        raise Malformed('"action" must hold either one "tool" with its "args", or the "answer"')
    keys = ("answer",) if action.get("tool") is None else ("tool", "args")
    chosen, checklist = {key: action.get(key) for key in keys}, state.get("checklist")
    return ToolStep(notes, _note(data.get("thought"), ""), chosen, _checklist(checklist))


def _checklist(given: object) -> Checklist | None:
    """From a list of objects or of texts, or an object from each item to whether it is done."""
    if isinstance(given, dict):
        given = [{"item": item, "done": done} for item, done in given.items()]
    if not isinstance(given, list):
        return None
    items = (each if isinstance(each, dict) else {"item": each} for each in given[:MAX_ITEMS])
    return tuple(
        (clip(text, MAX_ITEM), each.get("done") is True)
        for each in items
        if isinstance(text := each.get("item", each.get("text")), str)
    )


def _note(value: object, default: str) -> str:
    if value is None:
        return default
    return clip(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), MAX_NOTE
    )


def _gives(kind: Type) -> str:
    return type_sketch(kind) if kind.structured else str(kind)


def _notes(action: Action) -> str:
    docs = zip(action.params, action.param_docs, strict=True)
    notes = [action.about, *(f"{param.name}: {doc}" for param, doc in docs if doc)]
    return f" -- {' '.join(' '.join(notes).split())}" if any(notes) else ""


class ToolForm:
    def __init__(self, agent: CheckedAgent, prompt: Prompt) -> None:
        self._tools = {name: agent.actions[name] for name in prompt.tools}
        self._has_checklist = prompt.checklist
        self.repeatable = {name for name, action in self._tools.items() if action.repeatable}

    def schema(self, answer: Schema) -> Schema:
        calls = [
            object_schema({"tool": word_schema(name), "args": columns_schema(action.params)})
            for name, action in self._tools.items()
        ]
        state = dict.fromkeys(Notes.__struct_fields__, TEXT)
        if self._has_checklist:
            item = object_schema({"item": TEXT, "done": {"type": "boolean"}})
            state["checklist"] = {"type": "array", "items": item}
        return object_schema(
            {
                "state": object_schema(state),
                "thought": TEXT,
                "action": any_of([*calls, object_schema({"answer": answer})]),
            }
        )

    @property
    def sketches(self) -> list[str]:
        return [
            f'{{"tool": {show(name)}, "args": {sketch(action.params)}}}'
            + (f" gives {_gives(action.result)}" if action.result else "")
            + _notes(action)
            for name, action in self._tools.items()
        ]

    def read(self, action: dict[str, Any]) -> tuple[str, Row]:
        name = action["tool"]
        if not isinstance(name, str) or name not in self._tools:
            raise Malformed(f"there is no such tool; the tools are {', '.join(self._tools)}")
        return name, read_arguments(self._tools[name].params, action["args"], f'"args" of {name}')
