"""Chat completions over aiohttp, for a process that asks for many at once.

OpenAI's SDK and httpx spend several milliseconds on a request, and more with each connection that
is open. pydantic-ai still writes the request and reads the answer; only the SDK's `create` is
replaced, and it fails with the same errors. Streams, and requests through a proxy, stay the SDK's.
"""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from openai import APIConnectionError, AsyncOpenAI, NotGiven, Omit
from openai.types.chat import ChatCompletion
from yarl import URL

MAX_CONNECTIONS = 1_000
_KEPT_SECONDS = 4.0  # uvicorn, and so vLLM, closes an idle connection after 5


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in values.items() if not isinstance(each, (Omit, NotGiven))}


@asynccontextmanager
async def pooled(sdk: AsyncOpenAI) -> AsyncIterator[None]:
    url = sdk.base_url.join("chat/completions").copy_merge_params(_given(sdk.default_query))
    if getproxies().keys() & {url.scheme, "all"} and not proxy_bypass(url.host):
        yield
        return
    completions, address = sdk.chat.completions, URL(str(url), encoded=True)
    original: Any = completions.create
    trusted = httpx2.create_ssl_context() if url.scheme == "https" else True
    connector = aiohttp.TCPConnector(
        limit=MAX_CONNECTIONS, keepalive_timeout=_KEPT_SECONDS, ssl=trusted
    )
    headers = _given({**sdk.auth_headers, **sdk.default_headers})
    unlimited = aiohttp.ClientTimeout()  # each try has a deadline of its own

    async def create(**options: Any) -> object:
        if options["stream"]:
            return await original(**options)
        options.pop("timeout", None)
        more_headers, more = options.pop("extra_headers", None), options.pop("extra_body", None)
        body = _given(options | (more or {}))
        try:
            async with session.post(address, json=body, headers=more_headers) as response:
                content = await response.read()
        except aiohttp.ClientError as error:
            raise APIConnectionError(request=httpx2.Request("POST", url)) from error
        if response.status >= 300:
            kept = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
            request = httpx2.Request("POST", url)
            failed = httpx2.Response(
                response.status, headers=kept, content=content, request=request
            )
            failed.raise_for_status()
        return _completion(content, response.content_type)

    async with aiohttp.ClientSession(
        connector=connector, headers=headers, timeout=unlimited
    ) as session:
        vars(completions)["create"] = create
        try:
            yield
        finally:
            del vars(completions)["create"]


def _completion(content: bytes, content_type: str) -> object:
    """As the SDK gives it: unchecked, and as it came if it is no object."""
    try:
        body = json.loads(content)
    except ValueError:
        if content_type.endswith("json"):
            raise
        return content.decode(errors="replace")
    return ChatCompletion.construct(**body) if isinstance(body, dict) else body
