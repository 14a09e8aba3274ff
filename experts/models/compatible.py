"""A model on any server that speaks OpenAI's chat completions, such as Ollama or vLLM."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from experts.models.addresses import read_address
from experts.models.provider import ProviderClient

_NEEDLESS_PREFIX = re.compile("^(?:openai|openai-chat|ollama):")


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
    model = OpenAIChatModel(_NEEDLESS_PREFIX.sub("", name), provider=provider)
    return ProviderClient(model, settings, address.secrets, name)
