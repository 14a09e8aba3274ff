"""Real models, through pydantic-ai's direct API."""

from __future__ import annotations

import contextlib
import copy
import json
import re
from collections.abc import Mapping
from typing import Any, cast

from pydantic_ai import messages as parts
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError, UserError
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from experts.judging.requests import Request
from experts.models.client import Completion, SetupError

_ABOUT_THE_SCHEMA = re.compile("response_format|schema|grammar|structured", re.IGNORECASE)
# pydantic-ai drops a <think> that is never closed, and what follows would pass for the answer.
_NO_THINKING_TAGS = ("<\0>", "</\0>")


def named(name: str, settings: Mapping[str, Any]) -> ProviderClient:
    if ":" not in name:
        raise SetupError(
            f"the model {name!r} needs a provider, as in openai:{name}, or the URL of its server"
        )
    try:
        return ProviderClient(infer_model(name), settings)
    except (UserError, ImportError, ValueError) as error:
        reason = str(error).partition(" or pass it via")[0]  # the rest is for its own users
        if reason.startswith("Unknown model"):
            reason = f"there is no provider {name.partition(':')[0]!r}; a local model needs its URL"
        raise SetupError(f"cannot use the model {name!r}: {reason}") from None


class ProviderClient:
    def __init__(
        self,
        model: Model,
        settings: Mapping[str, Any],
        secrets: tuple[str, ...] = (),
        name: str = "",
    ) -> None:
        self.name = name or f"{model.system}:{model.model_name}"
        key = getattr(getattr(model, "client", None), "api_key", None)
        self.secrets = (*secrets, key) if isinstance(key, str) else secrets
        self._settings = {**(model.settings or {}), **settings}
        self._model = copy.copy(model)
        self._enforced = False
        with contextlib.suppress(NotImplementedError, AttributeError):  # a router has no profile
            self._enforced = model.profile.get("supports_json_schema_output", False)
            self._model.profile = model.profile | {"thinking_tags": _NO_THINKING_TAGS}

    async def complete(self, request: Request) -> Completion:
        enforced = self._enforced
        try:
            response = await model_request(
                self._model,
                _conversation(request),
                model_settings=self._settings_for(request),
                model_request_parameters=_parameters(request) if enforced else None,
            )
        except ModelHTTPError as error:
            about_schema = _ABOUT_THE_SCHEMA.search(str(error.body))
            if enforced and about_schema and error.status_code in (400, 422, 500, 501):
                self._enforced = False  # the instructions describe the answer too
                return Completion(error=_refusal(error), passing=True, retry_after=0.0)
            passing = error.status_code == 429 or error.status_code >= 500
            return Completion(error=_refusal(error), passing=passing, retry_after=error.retry_after)
        except ModelAPIError as error:
            return Completion(error=_failure(error))
        return _completion(response)

    def _settings_for(self, request: Request) -> ModelSettings:
        settings = self._settings | {"max_retries": 0}
        if limits := [n for n in (request.max_tokens, settings.get("max_tokens")) if n]:
            settings["max_tokens"] = min(limits)
        return cast(ModelSettings, settings)


def _conversation(request: Request) -> list[parts.ModelMessage]:
    conversation: list[parts.ModelMessage] = []
    for role, text in request.messages:
        if role == "assistant":
            conversation.append(parts.ModelResponse([parts.TextPart(text)]))
        else:
            part = parts.SystemPromptPart(text) if role == "system" else parts.UserPromptPart(text)
            conversation.append(parts.ModelRequest([part]))
    return conversation


def _parameters(request: Request) -> ModelRequestParameters:
    schema = OutputObjectDefinition(json.loads(request.schema), name="answer", strict=True)
    return ModelRequestParameters(output_mode="native", output_object=schema)


def _completion(response: parts.ModelResponse) -> Completion:
    text, error = _raw_text(response), ""
    if response.finish_reason in ("content_filter", "error"):
        error = f"the model stopped without an answer ({response.finish_reason})"
    usage = response.usage
    return Completion(
        None if error else text,
        error,
        truncated=response.finish_reason == "length",
        tokens_in=usage.input_tokens,
        tokens_out=usage.output_tokens,
        cost=_cost(response),
    )


def _raw_text(response: parts.ModelResponse) -> str:
    pieces = []
    for part in response.parts:
        if isinstance(part, parts.TextPart):
            pieces.append(part.content)
        elif isinstance(part, parts.ThinkingPart) and part.content:
            pieces.append(f"<think>{part.content}</think>")
    return "".join(pieces)


def _cost(response: parts.ModelResponse) -> float:
    """What the server charged or the provider's list price; 0 where neither is known."""
    if response.usage.cost is not None:
        return float(response.usage.cost)
    try:
        return float(response.cost().total_price)
    except (LookupError, ValueError):
        return 0.0


def _refusal(error: ModelHTTPError) -> str:
    status = f"HTTP {error.status_code}"
    if error.status_code in (401, 403):
        # Such a body often quotes part of the key, which no search for the whole would find.
        return f"{status}: the server refused the key"
    body = error.body
    if isinstance(body, dict):
        body = body.get("message") or body
    return f"{status}: {body}" if body else status


def _failure(error: ModelAPIError) -> str:
    cause: BaseException = error
    while cause.__cause__ is not None:
        cause = cause.__cause__
    reason = error.message.splitlines()[0] if error.message else type(error).__name__
    return f"{reason} ({cause})" if isinstance(cause, OSError) else reason
