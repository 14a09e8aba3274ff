"""A host's own function as the model."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Callable
from typing import Any

from experts.judging.requests import Request, chat_messages
from experts.models.background import in_thread
from experts.models.client import Completion, SetupError
from lang.signatures import takes, yields
from lang.values import Row, to_python


class Question(str):
    """The whole conversation as one text, with its parts as attributes."""

    prompt: str
    args: Row
    messages: list[dict[str, str]]
    schema: dict[str, Any]
    max_tokens: int | None

    @classmethod
    def of(cls, request: Request) -> Question:
        question = cls("\n\n".join(f"{role}: {text}" for role, text in request.messages))
        question.prompt, question.args = request.prompt, to_python(request.args)
        question.messages = chat_messages(request)
        question.schema, question.max_tokens = json.loads(request.schema), request.max_tokens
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

    async def complete(self, request: Request) -> Completion:
        question = Question.of(request)
        result = await asyncio.wrap_future(in_thread(lambda: self._function(question)))
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, dict):
            result = json.dumps(result, ensure_ascii=False)
        if isinstance(result, str):
            return Completion(str.__str__(result))
        if result is None:
            return Completion(error="the model function gave no answer")
        kind = type(result).__name__
        return Completion(error=f"the model function must return a str or a dict, not {kind}")
