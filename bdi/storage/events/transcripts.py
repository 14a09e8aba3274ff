"""The tool calls in a recorded conversation, whose messages are those of OpenAI's chat API."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import msgspec

from bdi.protocol.inputs import InputError
from bdi.storage.events.text import MAX_LINE


@dataclass
class RecordedCall:
    """`message` counts from 1. `result` is None if the transcript has none."""

    message: int
    id: str | None
    name: str
    arguments: Any
    result: str | None = None
    is_error: bool = False


class _Function(msgspec.Struct):
    name: str
    arguments: Any = None


class _ToolCall(msgspec.Struct):
    function: _Function
    id: str | None = None


class _Message(msgspec.Struct):
    role: str
    content: Any = None
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    tool_call_id: str | None = None
    status: Any = None
    is_error: Any = None


class _Transcript(msgspec.Struct):
    messages: list[_Message]


def calls_in(line: str) -> list[RecordedCall]:
    """From a list of messages, or an object with one under `messages`. Raises InputError."""
    if len(line) > MAX_LINE:
        raise InputError(f"this line is longer than the limit of {MAX_LINE:,} characters")
    try:
        if line.lstrip().startswith("{"):
            messages = msgspec.json.decode(line, type=_Transcript).messages
        else:
            messages = msgspec.json.decode(line, type=list[_Message])
    except UnicodeError:
        raise InputError("this line is not UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"this line is not a list of messages: {error}") from None
    calls: list[RecordedCall] = []
    unanswered: dict[str | None, list[RecordedCall]] = {}  # ids may repeat, or be missing
    for number, message in enumerate(messages, 1):
        if message.role == "assistant":
            if any(part.get("type") == "tool_use" for part in _parts(message.content)):
                raise InputError(f"message {number} has `tool_use`: write it as `tool_calls`")
            older = [_ToolCall(message.function_call)] if message.function_call else []
            made = [
                RecordedCall(number, each.id or None, each.function.name, each.function.arguments)
                for each in message.tool_calls or older
            ]
            calls += made
            for call in made:
                unanswered.pop(call.id, None)
            for call in reversed(made):
                unanswered.setdefault(call.id, []).append(call)
        elif message.role in ("tool", "function"):
            waiting = unanswered.get(message.tool_call_id or None) or unanswered.get(None)
            if waiting:
                call = waiting.pop()
                call.result = _text(message.content)
                call.is_error = message.status == "error" or message.is_error is True
    return calls


def _parts(content: Any) -> list[dict[str, Any]]:
    return [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []


def _text(content: Any) -> str:
    parts = _parts(content)
    if parts and all(part.get("type") == "text" for part in parts):
        return "".join(str(part.get("text", "")) for part in parts)
    return content if isinstance(content, str) else msgspec.json.encode(content).decode()
