"""A run's gate in front of the tools of a pydantic-ai agent or a LangGraph graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from bdi.hosts.agent import Agent
from bdi.support.extras import require

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig
    from langgraph.prebuilt import ToolNode
    from pydantic_ai import RunContext
    from pydantic_ai.toolsets import AbstractToolset

__all__ = ["tool_node", "toolset"]


def toolset(
    agent: Agent | Callable[[RunContext[Any]], Agent],
    tools: AbstractToolset[Any] | Sequence[Any],
) -> AbstractToolset[Any]:
    """A pydantic-ai toolset with the declared tools only. A pending call is a deferred one.

    `tools` are a toolset or functions. `agent` may be a function that finds each user's own run.
    """
    require("pydantic_ai", extra="model")
    from bdi.connectors.frameworks.toolsets import guarded_toolset

    return guarded_toolset(agent, tools)


def tool_node(
    agent: Agent | Callable[[RunnableConfig], Agent], tools: ToolNode | Sequence[Any]
) -> ToolNode:
    """A LangGraph tool node whose calls pass the gate in order. A pending call is an interrupt.

    `tools` are a ToolNode or its tools. `agent` may be a function that finds each thread's run.
    """
    require("langgraph", extra="langgraph")
    from bdi.connectors.frameworks.tool_nodes import GuardedToolNode

    return GuardedToolNode(agent, tools)
