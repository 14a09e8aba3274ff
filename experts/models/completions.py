"""A compatible server's chat completion, reduced to what is read and put in OpenAI's own form.

Servers leave out, add and mistype fields. Only the text, the tool calls, why it ended, the usage
and any error matter here, so nothing else can spoil an answer.
"""

from __future__ import annotations

import json
import math
from typing import Any

from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError

from experts.models.errors import error_text
from experts.models.tool_calls import read_tool_calls

Body = dict[str, Any]

_CUT = {"length", "max_tokens", "max_output_tokens", "max_length", "model_length", "token_limit"}
_CUT |= {"model_context_window_exceeded"}
_FILTERED = {"content_filter", "content_filtered", "guardrail_intervened", "safety", "sensitive"}
_FILTERED |= {"recitation", "refusal", "prohibited_content"}
_BROKEN = {"error", "network_error", "abort", "aborted", "cancelled", "canceled", "timeout"}
_BROKEN |= {"insufficient_system_resource"}


def standard(body: Body, model: str) -> Body:
    """Raises ModelAPIError if the body holds an error, or no choice."""
    choices = body.get("choices")
    choice = _object(choices[0]) if isinstance(choices, list) and choices else {}
    for error in (body.get("error"), choice.get("error")):
        if any(error.values()) if isinstance(error, dict) else error:
            raise _failure(error, model)
    if not choice:
        if error_text(body):
            raise _failure(body, model)
        raise ModelAPIError(model, "the response has no choices")
    message = _message(choice.get("message") or choice.get("delta") or choice.get("text"))
    return {
        "id": "",
        "object": "chat.completion",
        "created": 0,
        "model": _text(body.get("model")) or model,
        "choices": [{"index": 0, "finish_reason": _finish(choice, model), "message": message}],
        "usage": _usage(_object(body.get("usage"))),
    }


def reported_cost(body: Body) -> float | None:
    usage = _object(body.get("usage"))
    costs = [usage.get(key) for key in ("cost", "total_cost", "estimated_cost")]
    costs += [_object(costs[0]).get("total_cost"), body.get("cost")]
    return next((cost for cost in map(_number, costs) if cost is not None), None)


def _failure(error: object, model: str) -> ModelAPIError:
    """An error that came with HTTP 200 often names the status that it should have had."""
    for key in ("code", "status", "status_code"):
        if 400 <= (status := _number(_object(error).get(key)) or 0) < 600:
            return ModelHTTPError(int(status), model, error)
    said = " ".join((error_text(error) or str(error)).split())
    return ModelAPIError(model, f"the server reports an error: {said}")


def _finish(choice: Body, model: str) -> str:
    finish = _text(choice.get("finish_reason")).lower()
    if finish in _BROKEN:
        raise ModelAPIError(model, f"the model stopped without an answer ({finish})")
    return "length" if finish in _CUT else "content_filter" if finish in _FILTERED else "stop"


def _message(given: object) -> Body:
    message = given if isinstance(given, dict) else {"content": given}
    texts = {key: _text(message.get(key)) for key in ("reasoning", "reasoning_content", "refusal")}
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id, name, arguments in read_tool_calls(message.get("tool_calls"))
    ]
    content = _content(message.get("content"))
    return {"role": "assistant", "content": content, "tool_calls": calls or None, **texts}


def _content(content: object) -> str:
    """Of a list of parts only the text counts: the others hold reasoning."""
    if isinstance(content, list):
        return "".join(map(_part, content))
    if isinstance(content, dict):  # one part, or the answer already parsed
        is_part = isinstance(content.get("type"), str)
        return _part(content) if is_part else json.dumps(content, ensure_ascii=False)
    return _text(content)


def _part(part: object) -> str:
    if not isinstance(part, dict):
        return _text(part)
    is_text = part.get("type", "text") in ("text", "output_text") and not part.get("thought")
    return _text(part.get("text")) if is_text else ""


def _usage(usage: Body) -> Body:
    counts: Body = {}
    for name, other in (("prompt_tokens", "input_tokens"), ("completion_tokens", "output_tokens")):
        counts[name] = int(_number(usage.get(name)) or _number(usage.get(other)) or 0)
    counts["total_tokens"] = sum(counts.values())
    cached = _number(_object(usage.get("prompt_tokens_details")).get("cached_tokens"))
    if cached and cached <= counts["prompt_tokens"]:  # they have a lower list price
        counts["prompt_tokens_details"] = {"cached_tokens": int(cached)}
    return counts


def _object(value: object) -> Body:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < math.inf else None
