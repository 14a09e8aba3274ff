"""A model on any server that speaks OpenAI's chat completions, such as Ollama or vLLM."""

from __future__ import annotations

import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from experts.judging.requests import Chat, ChatMessage, Request, ToolSpec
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
        max_retries=0,
    )
    profile = OpenAIModelProfile(
        supports_json_schema_output=True, openai_chat_supports_max_completion_tokens=False
    )
    provider = OpenAICompatibleProvider("server", openai_client=client, profile=profile)
    model = OpenAIChatModel(_NEEDLESS_PREFIX.sub("", name), provider=provider)
    return CompatibleClient(model, settings, address.secrets, name)


class CompatibleClient(ProviderClient):
    def __init__(
        self,
        model: OpenAIChatModel,
        settings: Mapping[str, Any],
        secrets: tuple[str, ...],
        name: str,
    ) -> None:
        super().__init__(model, settings, secrets, name)
        del self._settings["max_retries"]  # or the SDK's client is copied for each request
        self._sdk = model.client

    @asynccontextmanager
    async def under_load(self) -> AsyncIterator[None]:
        from experts.models.pooled import pooled  # its library comes with the server's extra

        await self._rehearse()
        async with pooled(self._sdk):
            yield

    async def _rehearse(self) -> None:
        """The libraries build much at their first request, so make one that is not sent."""

        async def create(**_: object) -> ChatCompletion:
            return ChatCompletion.construct(choices=[{"message": {"content": "Hello"}}])

        chat = Chat((ToolSpec("t", "", '{"type": "object"}'),), (ChatMessage("user", "Hi"),), False)
        completions = vars(self._sdk.chat.completions)
        completions["create"] = create
        try:
            await self.complete(Request("", (), (("system", ""),), "", chat=chat))
        finally:
            del completions["create"]
