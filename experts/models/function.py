"""A host's own function as the model."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Callable
from typing import Any

from experts.judging.requests import Request, chat_messages, chat_tools
from experts.models.background import in_thread
from experts.models.client import Completion, SetupError, Show
from experts.models.tool_calls import read_tool_calls
from lang.signatures import takes, yields
from lang.values import Row, to_python


class Question(str):
    """The whole conversation as one text, with its parts as attributes."""

    prompt: str
    args: Row
    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]]  # of a conversation, each with a name, description and parameters
    schema: dict[str, Any]
    max_tokens: int | None

    @classmethod
    def of(cls, request: Request) -> Question:
        messages = chat_messages(request)
        question = cls("\n\n".join(f"{each['role']}: {each['content']}" for each in messages))
        question.prompt, question.args = request.prompt, to_python(request.args)
        question.messages, question.max_tokens = messages, request.max_tokens
        question.schema = json.loads(request.schema or "{}")
        question.tools = chat_tools(request)
        return question


class FunctionClient:
    secrets: tuple[str, ...] = ()

    def __init__(self, function: Callable[[Question], Any]) -> None:
        if not takes(function, 1):
            raise SetupError("a model function takes one argument, the question")
        if yields(function):
            raise SetupError("a model function returns its answer, and must not yield")
        self._function = function
        self.name = f"function:{getattr(function, '__name__', type(function).__name__)}"

    async def complete(self, request: Request, show: Show | None = None) -> Completion:
        question = Question.of(request)
        result = await asyncio.wrap_future(in_thread(lambda: self._function(question)))
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, dict) and request.chat:
            return _chat_completion(result)
        if isinstance(result, dict):
            result = json.dumps(result, ensure_ascii=False)
        if isinstance(result, str):
            return Completion(str.__str__(result))
        if result is None:
            return Completion(error="the model function gave no answer")
        kind = type(result).__name__
        return Completion(error=f"the model function must return a str or a dict, not {kind}")


def _chat_completion(message: dict[str, Any]) -> Completion:
    """From an assistant's message as OpenAI writes it, whose calls need not be wrapped."""
    text, calls = message.get("content") or "", message.get("tool_calls") or []
    if not (message.keys() & {"content", "tool_calls"} and isinstance(text, str)):
        return Completion(
            error='the model function must return a str, or "content" and "tool_calls"'
        )
    return Completion(text, calls=read_tool_calls(calls))
