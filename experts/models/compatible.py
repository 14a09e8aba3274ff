"""A model on any server that speaks OpenAI's chat completions, such as Ollama or vLLM."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from experts.models.addresses import read_address
from experts.models.provider import ProviderClient

_NEEDLESS_PREFIX = re.compile("^(?:openai|openai-chat|ollama):")
_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens")


class _ForgivingModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        """Small servers and proxies leave out fields that nothing here reads."""
        body = response.model_dump(warnings=False)
        body |= {"id": "", "object": "chat.completion", "model": body["model"] or self.model_name}
        if isinstance(body["choices"], list):
            body["choices"] = [_whole(choice, i) for i, choice in enumerate(body["choices"])]
        if isinstance(usage := body["usage"], dict):
            usage |= {count: usage.get(count) or 0 for count in _COUNTS}
        return LenientChatCompletion.model_validate(body)


def _whole(choice: dict[str, Any], index: int) -> dict[str, Any]:
    if isinstance(message := choice.get("message"), dict):
        message["role"] = "assistant"
    return {**choice, "index": index}


def served(name: str, url: str, settings: Mapping[str, Any]) -> ProviderClient:
    address = read_address(url)
    key = (os.environ.get("BDI_MODEL_KEY") or os.environ.get("OPENAI_API_KEY") or "").strip()
    client = AsyncOpenAI(
        base_url=address.base,
        api_key=key or "no-key-is-set",
        default_headers=address.headers,
        default_query=address.query,
    )
    profile = OpenAIModelProfile(
        supports_json_schema_output=True, openai_chat_supports_max_completion_tokens=False
    )
    provider = OpenAICompatibleProvider("server", openai_client=client, profile=profile)
    model = _ForgivingModel(_NEEDLESS_PREFIX.sub("", name), provider=provider)
    return ProviderClient(model, settings, address.secrets, name)
