"""Claude's thinking budget, which must be at least 1,024 tokens and less than `max_tokens`."""

from __future__ import annotations

from typing import Any

from pydantic_ai.models import Model
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP as LEVELS

SMALLEST_BUDGET, ROOM_TO_ANSWER = 1024, 256
_PASSED_THROUGH = ("extra_body", "bedrock_additional_model_requests_fields")


def thinking_within(limit: int, settings: dict[str, Any], model: Model) -> dict[str, Any]:
    """The settings that must change for thinking and an answer to fit in `limit` tokens."""
    changed: dict[str, Any] = {}
    if fitted := _fitted(settings.get("anthropic_thinking"), limit):
        changed["anthropic_thinking"] = fitted
    for key in _PASSED_THROUGH:
        fields = settings.get(key)
        if isinstance(fields, dict) and (fitted := _fitted(fields.get("thinking"), limit)):
            changed[key] = fields | {"thinking": fitted}
    adaptive = model.profile.get("anthropic_supports_adaptive_thinking")
    budgeted = "claude" in model.model_name.lower() and not adaptive
    if budgeted and LEVELS.get(settings.get("thinking", False), 0) + ROOM_TO_ANSWER > limit:
        fitting = [level for level, tokens in LEVELS.items() if tokens <= _most(limit)]
        changed["thinking"] = max(fitting, key=LEVELS.__getitem__, default=False)
    return changed


def _most(limit: int) -> int:
    return min(max(limit // 2, SMALLEST_BUDGET), limit - ROOM_TO_ANSWER)


def _fitted(thinking: object, limit: int) -> dict[str, Any] | None:
    if not isinstance(thinking, dict) or thinking.get("budget_tokens", 0) + ROOM_TO_ANSWER <= limit:
        return None
    if _most(limit) < SMALLEST_BUDGET:
        return {"type": "disabled"}
    return thinking | {"budget_tokens": _most(limit)}
