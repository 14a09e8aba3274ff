"""A request to a model, as plain data."""

from __future__ import annotations

import json
from typing import Any

from msgspec import Struct

from lang.values import Row

Message = tuple[str, str]  # a role ("system", "user" or "assistant") and its text

CHARACTERS_PER_TOKEN = 4


class ToolSpec(Struct, frozen=True, array_like=True):
    name: str
    about: str
    schema: str  # of its arguments, as JSON


class ChatMessage(Struct, frozen=True, array_like=True, omit_defaults=True):
    """`role` is "user", "assistant" or "tool". `calls` are an id, a name and JSON each: those that
    the assistant makes, or the one that a tool's message answers."""

    role: str
    text: str
    calls: tuple[tuple[str, str, str], ...] = ()
    reasoning: str = ""
    failed: bool = False

    @property
    def tokens(self) -> int:
        written = "".join([name + arguments for _, name, arguments in self.calls])
        return estimate_tokens(self.text + written)


class Chat(Struct, frozen=True, array_like=True):
    """A conversation so far. No word of a reply that is to be `judged` may be shown early."""

    tools: tuple[ToolSpec, ...]
    messages: tuple[ChatMessage, ...]
    judged: bool
    tokens: int = 0  # estimated, of its tools and messages


class Request(Struct, frozen=True, array_like=True):
    """`schema` is the answer's JSON Schema as text. `max_tokens` comes from the budget.

    A conversation's has no schema, its instructions as the one message, and a `chat`.
    """

    prompt: str
    args: Row
    messages: tuple[Message, ...]
    schema: str
    max_tokens: int | None = None
    chat: Chat | None = None

    @property
    def tokens(self) -> int:
        own = sum(estimate_tokens(text) for _, text in self.messages)
        return own + (self.chat.tokens if self.chat else 0)


def chat_messages(request: Request) -> list[dict[str, Any]]:
    """In the form of OpenAI's chat completions."""
    opening = [{"role": role, "content": text} for role, text in request.messages]
    return [*opening, *map(_chat_message, request.chat.messages if request.chat else ())]


def chat_tools(request: Request) -> list[dict[str, Any]]:
    return [
        {"name": tool.name, "description": tool.about, "parameters": json.loads(tool.schema)}
        for tool in (request.chat.tools if request.chat else ())
    ]


def _chat_message(message: ChatMessage) -> dict[str, Any]:
    written: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        written["tool_call_id"] = message.calls[0][0]
    elif message.calls:
        written["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in message.calls
        ]
    return written


def estimate_tokens(text: str) -> int:
    """A rough count, for when no tokenizer has spoken. Bytes weigh other scripts fairly."""
    return -(-len(text.encode("utf-8", "replace")) // CHARACTERS_PER_TOKEN)
