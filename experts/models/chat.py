"""A conversation as pydantic-ai's messages and tools, which it puts in each provider's protocol."""

from __future__ import annotations

import json
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import messages as parts
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from experts.judging.requests import Chat, ChatMessage

SignedPart = parts.ThinkingPart | parts.ToolCallPart | parts.TextPart
_PARTS = TypeAdapter(list[SignedPart])


def tool_parameters(chat: Chat) -> ModelRequestParameters:
    # Not strict: that mode refuses optional and open schemas, and the gate checks each call anyway.
    tools = [
        ToolDefinition(
            name=tool.name,
            description=tool.about or None,
            parameters_json_schema=json.loads(tool.schema),
            strict=False,
        )
        for tool in chat.tools
    ]
    return ModelRequestParameters(function_tools=tools)


def history(instructions: str, chat: Chat) -> list[parts.ModelMessage]:
    """All that follows an answer goes in one request, as Anthropic wants a round's results."""
    messages: list[parts.ModelMessage] = []
    following: list[parts.ModelRequestPart] = []
    if instructions.strip():
        following.append(parts.SystemPromptPart(instructions))
    for message in chat.messages:
        if message.role == "assistant":
            messages += [parts.ModelRequest(following), _response(message)]
            following = []
        elif message.role == "tool":
            id, name, _ = message.calls[0]
            part = parts.ToolReturnPart(name, message.text, id)
            part.outcome = "failed" if message.failed else "success"
            following.append(part)
        else:
            following.append(parts.UserPromptPart(message.text))
    return [*messages, parts.ModelRequest(following)]


def _response(message: ChatMessage) -> parts.ModelResponse:
    try:
        kept = _PARTS.validate_json(message.reasoning or "[]")
    except ValidationError:
        kept = []
    said = next((part for part in kept if isinstance(part, parts.TextPart)), None)
    if said is not None and not message.text:
        kept = []  # OpenAI refuses reasoning without the text that followed it, so both stay out
    thinking = [part for part in kept if isinstance(part, parts.ThinkingPart)]
    calls = [parts.ToolCallPart(name, arguments, id) for id, name, arguments in message.calls]
    signed = (part for part in kept if isinstance(part, parts.ToolCallPart))
    for call, original in zip(calls, signed, strict=False):
        call.id, call.provider_name = original.id, original.provider_name
        call.provider_details = original.provider_details
    text = [replace(said or parts.TextPart(""), content=message.text)] if message.text else []
    provider = next((part.provider_name for part in kept if part.provider_name), None)
    return parts.ModelResponse([*thinking, *text, *calls], provider_name=provider)


def calls_in(response: parts.ModelResponse) -> tuple[tuple[str, str, str], ...]:
    return tuple(
        (call.tool_call_id, call.tool_name, _written(call.args)) for call in response.tool_calls
    )


def _written(args: object) -> str:
    return args if isinstance(args, str) else json.dumps(args or {}, ensure_ascii=False)


def signed_reasoning(response: parts.ModelResponse) -> str:
    """What providers sign and refuse to go on without: blocks of thought, and items' ids."""
    kept: list[SignedPart] = [
        part
        for part in response.parts
        if isinstance(part, parts.ThinkingPart) and (part.signature or part.id)
    ]
    if kept:
        texts = (part for part in response.parts if isinstance(part, parts.TextPart))
        kept += (replace(text, content="") for text in texts if text.id)
    if any(call.id or call.provider_details for call in response.tool_calls):
        kept += (replace(call, args=None) for call in response.tool_calls)
    return _PARTS.dump_json(kept).decode() if kept else ""
