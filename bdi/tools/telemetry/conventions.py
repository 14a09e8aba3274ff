"""A span's kind and attributes, as OpenTelemetry's semantic conventions name them."""

from __future__ import annotations

from typing import Any

from opentelemetry.trace import SpanKind

from bdi.tools.telemetry.tracking import TrackedSpan

_MODEL = "gen_ai.response.model"  # in a tracked span, the model as the journal names it
_IN_PROCESS = ("function", "recorded")
_SAME = (
    "openai anthropic cohere deepseek groq ollama openrouter together fireworks cerebras "
    "huggingface github litellm vercel"
)
_PROVIDERS = {name: name for name in (*_IN_PROCESS, *_SAME.split())} | {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "google": "gcp.gemini",
    "google-gla": "gcp.gemini",
    "google-cloud": "gcp.vertex_ai",
    "google-vertex": "gcp.vertex_ai",
    "grok": "x_ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}


def described(span: TrackedSpan) -> tuple[SpanKind, dict[str, Any]]:
    attributes = dict(span.attributes)
    if span.failed:
        attributes["error.type"] = attributes["bdi.outcome"]
    if not span.name.startswith("ask "):
        return SpanKind.INTERNAL, attributes
    attributes["gen_ai.operation.name"] = "chat"
    attributes["gen_ai.output.type"] = "json"
    attributes["gen_ai.prompt.name"] = span.name.removeprefix("ask ")
    if not (named := attributes.pop(_MODEL, "")):
        return SpanKind.INTERNAL, attributes  # answered by hand, or not at all
    prefix, _, model = named.partition(":")
    provider = _PROVIDERS.get(prefix) if model else None
    if provider is None:  # a compatible server, whose names may have a colon, as in qwen3:8b
        provider, model = "openai", named
    attributes["bdi.model"] = named
    attributes |= {"gen_ai.provider.name": provider, "gen_ai.request.model": model}
    if not span.failed:
        attributes[_MODEL] = model
    return SpanKind.INTERNAL if provider in _IN_PROCESS else SpanKind.CLIENT, attributes
