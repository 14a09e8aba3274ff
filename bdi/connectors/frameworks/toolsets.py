"""The guard as a pydantic-ai toolset."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
from pydantic_ai.messages import ModelResponse, ToolReturn, ToolReturnPart
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_jsonable_python

from bdi.connectors.frameworks.gatekeeper import Gatekeeper, finder
from bdi.hosts.agent import Agent


@dataclass
class GuardedToolset(WrapperToolset[Any]):
    agent_for: Callable[[RunContext[Any]], Agent]

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        gate = Gatekeeper(self.agent_for(ctx))
        _withdraw_denied(gate, ctx)
        tools = {}
        for name, tool in (await super().get_tools(ctx)).items():
            if (action := gate.action(name)) is not None:
                about = action.about or tool.tool_def.description
                # One at a time, so that each call is judged by what those before it have shown.
                definition = replace(tool.tool_def, description=about, sequential=True)
                tools[name] = replace(tool, tool_def=definition)
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        gate = Gatekeeper(self.agent_for(ctx))
        offer = gate.offer(ctx.tool_call_id or "", name, to_jsonable_python(tool_args))
        if offer.waits and ctx.tool_call_approved:
            gate.answer(offer, True, offer.shown)
        if offer.waits:
            raise ApprovalRequired(gate.question(offer))
        if offer.outcome.status == "done":  # by a function that the run was given
            return offer.outcome.result
        if offer.may_run:
            with gate.running(offer, ApprovalRequired):
                if (args := gate.arguments(offer)) != offer.args:
                    tool_args = tool.args_validator.validate_python(args)
                result = await super().call_tool(name, tool_args, ctx, tool)
                value = result.return_value if isinstance(result, ToolReturn) else result
                value = to_jsonable_python(value, fallback=str, bytes_mode="base64")
            if gate.succeed(offer, value):
                return result
        raise ToolFailed(offer.complaint)


def _withdraw_denied(gate: Gatekeeper, ctx: RunContext[Any]) -> None:
    """A denial reaches no toolset: it shows only as the call's result among the messages."""
    denied: set[str] = set()
    for message in reversed(ctx.messages):
        if isinstance(message, ModelResponse):
            for call in message.tool_calls:
                if call.tool_call_id in denied:
                    gate.deny(call.tool_call_id, call.tool_name, call.args_as_dict())
            return
        results = [part for part in message.parts if isinstance(part, ToolReturnPart)]
        denied |= {part.tool_call_id for part in results if part.outcome == "denied"}


def guarded_toolset(
    agent: Agent | Callable[[RunContext[Any]], Agent], tools: AbstractToolset[Any] | Sequence[Any]
) -> GuardedToolset:
    wrapped = tools if isinstance(tools, AbstractToolset) else FunctionToolset(list(tools))
    return GuardedToolset(wrapped, finder(agent))
