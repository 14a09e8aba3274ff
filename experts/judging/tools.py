"""An action as a tool: what a model, or another agent's framework, is told of it."""

from __future__ import annotations

from typing import NamedTuple

from experts.judging.schemas import Schema, described, object_schema, type_schema
from lang.ir.agents import Action
from lang.types import OptionalType


class ToolDescription(NamedTuple):
    name: str
    description: str
    parameters: Schema  # of an object with a key for each


def describe_tool(action: Action, *, strict: bool = False) -> ToolDescription:
    """With `strict` an optional parameter is required and may be null, as strict servers insist."""
    schema = object_schema(
        {
            param.name: described(type_schema(param.type), doc)
            for param, doc in zip(action.params, action.param_docs, strict=True)
        }
    )
    if not strict:
        schema["required"] = [p.name for p in action.params if not isinstance(p.type, OptionalType)]
    return ToolDescription(action.name, action.about, schema)
