"""The guard as a LangGraph tool node, which hands each allowed call to the user's own node.

After an interrupt LangGraph runs the whole node again, and gives back every earlier answer in
order. So where several calls come together and one may wait, each is a `task`, whose result the
checkpointer keeps: those that are done are not made twice.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.errors import GraphBubbleUp
from langgraph.func import task
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from bdi.connectors.frameworks.gatekeeper import Gatekeeper, Offer, finder
from bdi.hosts.agent import Agent


class GuardedToolNode(ToolNode):
    def __init__(
        self, agent: Agent | Callable[[RunnableConfig], Agent], tools: ToolNode | Sequence[Any]
    ) -> None:
        self._agent_for = finder(agent)
        node = self._node = tools if isinstance(tools, ToolNode) else ToolNode(tools)
        offered = list(node.tools_by_name.values())
        if isinstance(agent, Agent):
            offered = [tool for tool in offered if Gatekeeper(agent).action(tool.name)]
        super().__init__(offered, name=node.name or "tools", messages_key=node._messages_key)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        config = ensure_config(config)
        gate = Gatekeeper(self._agent_for(config))
        calls, form = self._parse_input(input)

        def guarded_call(call: ToolCall) -> Any:
            offer = _decided(gate, call, config)
            if not offer.may_run:
                return _message(call, offer)
            with gate.running(offer, GraphBubbleUp):
                output = self._node.invoke(self._alone(gate, offer, call, input, config), **kwargs)
            return self._taken(gate, offer, call, output)

        if _may_repeat(gate, calls):
            outputs = [task(guarded_call)(call).result() for call in calls]
        else:
            outputs = [guarded_call(call) for call in calls]
        return self._combine_tool_outputs(outputs, form)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        config = ensure_config(config)
        gate = Gatekeeper(self._agent_for(config))
        calls, form = self._parse_input(input)

        async def guarded_call(call: ToolCall) -> Any:
            offer = _decided(gate, call, config)
            if not offer.may_run:
                return _message(call, offer)
            with gate.running(offer, GraphBubbleUp):
                alone = self._alone(gate, offer, call, input, config)
                output = await self._node.ainvoke(alone, **kwargs)
            return self._taken(gate, offer, call, output)

        kept: Any = task(guarded_call) if _may_repeat(gate, calls) else guarded_call
        return self._combine_tool_outputs([await kept(call) for call in calls], form)

    def _alone(
        self, gate: Gatekeeper, offer: Offer, call: ToolCall, input: Any, config: RunnableConfig
    ) -> dict[str, Any]:
        """One call with the graph's state, as LangGraph's own agents send it to a tool node."""
        return {
            "__type": "tool_call_with_context",
            "tool_call": {**call, "args": gate.arguments(offer)},
            "state": self._extract_state(input, config),
        }

    def _taken(self, gate: Gatekeeper, offer: Offer, call: ToolCall, output: Any) -> Any:
        parts: list[Any] = []
        for part in output if isinstance(output, list) else [output]:
            parts += part[self._messages_key] if isinstance(part, dict) else [part]
        updates = [part.update if isinstance(part, Command) else [part] for part in parts]
        found = [
            message
            for update in updates
            for message in (update.get(self._messages_key) if isinstance(update, dict) else update)
            or ()
            if isinstance(message, ToolMessage) and message.tool_call_id == call["id"]
        ]
        if found and found[0].status == "error":
            gate.fail(offer, found[0].text)
        elif not gate.succeed(offer, _value_of(found[0]) if found else None):
            return _message(call, offer)
        return parts[0] if len(parts) == 1 else parts


def _value_of(message: ToolMessage) -> object:
    return [] if message.content == [] else str(message.text)


def _may_repeat(gate: Gatekeeper, calls: list[ToolCall]) -> bool:
    actions = [gate.action(call["name"]) for call in calls[1:]]
    return any(each and (each.confirmation or each.approval is not None) for each in actions)


def _decided(gate: Gatekeeper, call: ToolCall, config: RunnableConfig) -> Offer:
    thread = config.get("configurable", {}).get("thread_id", "")
    offer = gate.offer(f"{thread}:{call['id']}", call["name"], call["args"])
    shown = offer.shown
    for _ in range(offer.answers if offer.waits else 0):
        interrupt(None)  # gives back an answer that has been taken
    while offer.waits:
        answer = interrupt(gate.question(offer))
        gate.answer(offer, answer is True, shown, answer if isinstance(answer, str) else "")
    return offer


def _message(call: ToolCall, offer: Offer) -> ToolMessage:
    result, done = offer.outcome.result, offer.outcome.status == "done"
    text = result if isinstance(result, str) else msgspec.json.encode(result).decode()
    return ToolMessage(
        text if done else offer.complaint,
        name=call["name"],
        tool_call_id=call["id"],
        status="success" if done else "error",
    )
