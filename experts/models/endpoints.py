"""Each model that really answers, fitted to its server behind whatever wraps it.

The models of a fallback differ in whether they enforce a schema, how they mark reasoning and
what they call the limit on tokens. So the wrappers are copied, each innermost model is put in
an `Endpoint`, and the request reaches that through a context variable, past all of them.
"""

from __future__ import annotations

import contextlib
import copy
import json
import re
from contextvars import ContextVar
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any, cast

from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from experts.judging.reasoning import ALL_MARKINGS
from experts.judging.requests import Request
from experts.models.client import Show
from experts.models.completions import reported_cost, standard
from experts.models.streaming import streamed
from experts.models.thinking import thinking_within

_ABOUT_THE_SCHEMA = re.compile("response_format|schema|grammar|structured", re.IGNORECASE)
_ABOUT_THE_LIMIT = re.compile(r"max_(?:\w+_)?tokens|context.(?:length|window|size)", re.IGNORECASE)
_UNKNOWN = re.compile(
    "unsupported|unknown|unrecogni[sz]ed|unexpected|extra|deprecated|instead"
    "|not (?:supported|permitted|allowed)",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(
    "too (?:large|big|high|long|many)|exceed|maximum|at most|less than|<=|range", re.IGNORECASE
)
_NEWER_NAME = "openai_chat_supports_max_completion_tokens"
# pydantic-ai drops a <think> that is never closed, and what follows would pass for the answer.
_NO_THINKING_TAGS = ("<\0>", "</\0>")

# Otherwise a stream that is cut off would pass for a whole reply.
_WHOLE_STREAMS = {"openai_chat_streaming_requires_finish_reason": True}


@dataclass
class PendingRequest:
    request: Request
    show: Show | None = None
    schema_dropped: bool = False  # so another try may do better
    cost: float | None = None  # as the last server to answer reported it


CURRENT: ContextVar[PendingRequest] = ContextVar("try")


def with_endpoints(model: Model, found: list[Endpoint]) -> Model:
    """A copy of the model, whose endpoints are added to `found`."""

    def inside(value: object) -> object:
        if isinstance(value, Model):
            return with_endpoints(value, found)
        if type(value) in (list, tuple) and any(isinstance(v, Model) for v in cast(Any, value)):
            return cast(Any, type(value))(map(inside, cast(Any, value)))
        if type(value) is dict and any(isinstance(v, Model) for v in value.values()):
            return {key: inside(each) for key, each in value.items()}
        return value

    before, wrapper = len(found), copy.copy(model)
    vars(wrapper).update({name: inside(value) for name, value in vars(model).items()})
    if len(found) == before:
        found.append(Endpoint(model))
        return found[-1]
    if _profile(model).get("supports_json_schema_output") is False:
        for endpoint in found[before:] if isinstance(model, WrapperModel) else ():
            endpoint.enforced = False
    return wrapper


def _profile(model: Model) -> dict[str, Any]:
    with contextlib.suppress(NotImplementedError, AttributeError):  # a router has none
        return dict(model.profile)
    return {}


def _altered(model: Model, **profile: object) -> Model:
    altered = copy.copy(model)
    vars(altered)["profile"] = _profile(model) | profile
    return altered


class Endpoint(WrapperModel):
    def __init__(self, model: Model) -> None:
        super().__init__(_altered(model, thinking_tags=_NO_THINKING_TAGS, **_WHOLE_STREAMS))
        profile = _profile(model)
        self.enforced = bool(profile.get("supports_json_schema_output"))
        self._tags = profile.get("thinking_tags")
        validate = getattr(type(model), "validate_completion", None)
        self._speaks_chat = validate is not None
        # A provider with a reader of its own knows its server better.
        if getattr(validate, "__qualname__", "").startswith("OpenAIChatModel."):
            vars(self.wrapped)["validate_completion"] = partial(_validate, model.model_name)

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        now, parameters = CURRENT.get(), model_request_parameters
        enforced = self.enforced and now.request.chat is None
        if enforced:
            # Strict mode has no objects with open keys, so it would leave every map empty.
            strict = '"additionalProperties": {' not in now.request.schema
            schema = OutputObjectDefinition(json.loads(now.request.schema), "answer", strict=strict)
            parameters = replace(parameters, output_mode="native", output_object=schema)
        now.cost = None
        try:
            settings = {**(self.settings or {}), **(model_settings or {})}
            response = await self._limited(messages, settings, parameters, now.request.max_tokens)
        except ModelHTTPError as error:
            if enforced and _rejects(error, _ABOUT_THE_SCHEMA):
                # The instructions describe the answer too.
                self.enforced, now.schema_dropped = False, True
            raise
        if now.cost is not None:
            response.usage.cost = Decimal(str(now.cost))
        return self._with_known_tags(response)

    async def _limited(
        self,
        messages: list[ModelMessage],
        own: dict[str, Any],
        parameters: ModelRequestParameters,
        limit: int | None,
    ) -> ModelResponse:
        """Sends again at once if only the name or the size of the limit on tokens is refused."""
        model, settings, may_rename = self.wrapped, own, self._speaks_chat
        if limit and limit < (own.get("max_tokens") or limit + 1):
            settings = own | {"max_tokens": limit} | thinking_within(limit, own, model)
        while True:
            try:
                response = await _send(model, messages, cast(ModelSettings, settings), parameters)
            except ModelHTTPError as error:
                if not (settings.get("max_tokens") and _rejects(error, _ABOUT_THE_LIMIT)):
                    raise
                if _rejects(error, _TOO_LARGE) and not own.get("max_tokens"):
                    settings = own  # the server's own ceiling is lower, so the budget still holds
                elif _rejects(error, _UNKNOWN) and may_rename:
                    newer = _profile(model).get(_NEWER_NAME, True)
                    model, may_rename = _altered(model, **{_NEWER_NAME: not newer}), False
                else:
                    raise
            else:
                self.wrapped = model
                return response

    def _with_known_tags(self, response: ModelResponse) -> ModelResponse:
        """A profile may name tags for reasoning that only this model uses."""
        if self._tags and not ALL_MARKINGS.closing.fullmatch(self._tags[1]):
            opening, closing = self._tags
            for part in response.parts:
                if isinstance(part, TextPart):
                    text = part.content.replace(closing, "</think>")
                    part.content = text.replace(opening, "<think>")
        return response


async def _send(
    model: Model,
    messages: list[ModelMessage],
    settings: ModelSettings,
    parameters: ModelRequestParameters,
) -> ModelResponse:
    show = CURRENT.get().show
    if show is not None and (
        response := await streamed(model, messages, settings, parameters, show)
    ):
        return response
    return await model.request(messages, settings, parameters)


def _rejects(error: ModelHTTPError, about: re.Pattern[str]) -> bool:
    return error.status_code in (400, 413, 422, 500, 501) and bool(about.search(str(error.body)))


def _validate(model: str, response: Any) -> object:
    from pydantic_ai.models.openai import LenientChatCompletion

    body = response.model_dump(warnings=False)
    CURRENT.get().cost = reported_cost(body)
    return LenientChatCompletion.model_validate(standard(body, model))
