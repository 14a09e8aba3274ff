"""A request whose reply is shown while it is written."""

from __future__ import annotations

import re
import time

from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from experts.judging.reasoning import ALL_MARKINGS
from experts.models.client import Show

PAUSE = 0.03  # seconds between two showings, so that their cost does not grow with each token

_MARK_BEGUN = re.compile(r"[<\[◁][^<>\[\]▷\n]{0,40}\Z")  # it may turn out to open reasoning


async def streamed(
    model: Model,
    messages: list[ModelMessage],
    settings: ModelSettings,
    parameters: ModelRequestParameters,
    show: Show,
) -> ModelResponse | None:
    """None, with nothing sent, if the model cannot stream."""
    cannot = getattr(model, "stream_function", True) is None  # pydantic-ai's FunctionModel
    if cannot or type(model).request_stream is Model.request_stream:
        return None
    shown, due = "", 0.0
    async with model.request_stream(messages, settings, parameters) as stream:
        async for _ in stream:
            if time.monotonic() >= due and (text := _visible(stream.get())) != shown:
                show(text)
                shown, due = text, time.monotonic() + PAUSE
        response = stream.get()
    if response.finish_reason is None and model.system in ("anthropic", "openai"):
        raise ModelAPIError(model.model_name, "the stream ended before the answer did")
    return response


def _visible(response: ModelResponse) -> str:
    texts = (
        part.content
        for part in response.parts
        if isinstance(part, TextPart) and (part.provider_details or {}).get("phase") != "commentary"
    )
    return _MARK_BEGUN.sub("", ALL_MARKINGS.without("".join(texts))).strip()
