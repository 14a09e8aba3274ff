"""Real models, through pydantic-ai's direct API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from msgspec.structs import replace
from pydantic_ai import messages as parts
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError, UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.settings import ModelSettings

from experts.judging.requests import Request
from experts.models import chat
from experts.models.client import Completion, SetupError, Show
from experts.models.endpoints import CURRENT, Endpoint, PendingRequest, with_endpoints
from experts.models.errors import causes, reason


def named(name: str, settings: Mapping[str, Any]) -> ProviderClient:
    if ":" not in name:
        raise SetupError(
            f"the model {name!r} needs a provider, as in openai:{name}, or the URL of its server"
        )
    try:
        return ProviderClient(infer_model(name), settings)
    except (UserError, ImportError, ValueError) as error:
        why = str(error).partition(" or pass it via")[0]  # the rest is for its own users
        if why.startswith("Unknown model"):
            why = f"there is no provider {name.partition(':')[0]!r}; a local model needs its URL"
        raise SetupError(f"cannot use the model {name!r}: {why}") from None


class ProviderClient:
    def __init__(
        self,
        model: Model,
        settings: Mapping[str, Any],
        secrets: tuple[str, ...] = (),
        name: str = "",
    ) -> None:
        self.name = name or f"{model.system}:{model.model_name}"
        endpoints: list[Endpoint] = []
        self._model = with_endpoints(model, endpoints)
        keys = (getattr(getattr(each, "client", None), "api_key", None) for each in endpoints)
        self.secrets = (*secrets, *(key for key in keys if isinstance(key, str)))
        self._settings = cast(
            ModelSettings, {**(model.settings or {}), **settings, "max_retries": 0}
        )

    async def complete(self, request: Request, show: Show | None = None) -> Completion:
        now = PendingRequest(request, show)
        token = CURRENT.set(now)
        try:
            response = await model_request(
                self._model,
                _conversation(request),
                model_settings=self._settings,
                model_request_parameters=chat.tool_parameters(request.chat)
                if request.chat
                else None,
            )
        except (ModelAPIError, ExceptionGroup) as error:
            return self._outage(causes(error), now.schema_dropped)
        finally:
            CURRENT.reset(token)
        completion = _completion(response)
        if request.chat and (calls := chat.calls_in(response)):
            return replace(completion, calls=calls, reasoning=chat.signed_reasoning(response))
        return completion

    def _outage(self, errors: list[BaseException], schema_dropped: bool) -> Completion:
        said = "; ".join(dict.fromkeys(reason(error, self.secrets) for error in errors))
        if schema_dropped:
            return Completion(error=said, passing=True, retry_after=0.0)
        pauses = [
            error.retry_after
            for error in errors
            if isinstance(error, ModelHTTPError)
            if error.status_code == 429 or error.status_code >= 500
        ]
        soonest = min(pauses, key=lambda pause: pause or 0.0, default=None)
        return Completion(error=said, passing=bool(pauses), retry_after=soonest)


def _conversation(request: Request) -> list[parts.ModelMessage]:
    if request.chat:
        return chat.history(request.messages[0][1], request.chat)
    conversation: list[parts.ModelMessage] = []
    for role, text in request.messages:
        if role == "assistant":
            conversation.append(parts.ModelResponse([parts.TextPart(text)]))
        else:
            part = parts.SystemPromptPart(text) if role == "system" else parts.UserPromptPart(text)
            conversation.append(parts.ModelRequest([part]))
    return conversation


def _completion(response: parts.ModelResponse) -> Completion:
    text, error = _raw_text(response), ""
    if response.finish_reason in ("content_filter", "error"):
        error = f"the model stopped without an answer ({response.finish_reason})"
    if refusal := (response.provider_details or {}).get("refusal"):
        error = f"the model refused: {refusal}"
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
        if not isinstance(part, (parts.TextPart, parts.ThinkingPart)) or not part.content:
            continue
        aside = (part.provider_details or {}).get("phase") == "commentary"
        if isinstance(part, parts.ThinkingPart) or aside:
            # A closing tag inside must not end the reasoning early.
            pieces.append("<think>" + part.content.replace("</", "<\\/") + "</think>")
        else:
            pieces.append(part.content)
    return "".join(pieces)


def _cost(response: parts.ModelResponse) -> float:
    """What the server charged or the provider's list price; 0 where neither is known."""
    if response.usage.cost is not None:
        return float(response.usage.cost)
    try:
        return float(response.cost().total_price)
    except (LookupError, ValueError):
        return 0.0
