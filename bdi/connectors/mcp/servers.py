"""MCP servers for any kind of host: their connections live on a thread of their own."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp.types import Tool

from bdi.connectors.mcp.connection import TOKEN_VARIABLE, McpConnection, McpFailure, is_url
from bdi.connectors.mcp.tools import McpTool, tool_signature, unfit
from bdi.protocol.inputs import InputError
from bdi.support.tool_types import ToolSignature, name_for
from lang.ir.agents import Action

_CLOSING_SECONDS = 2

Addresses = Sequence[str | Sequence[str]]  # each a URL, a command line, or a command's words


class McpServers:
    def __init__(self, connections: list[McpConnection], portal: BlockingPortal) -> None:
        self._connections, self._portal = connections, portal

    def signatures(self) -> list[ToolSignature]:
        return [tool_signature(tool) for each in self._connections for tool in each.tools.values()]

    def tools_for(self, actions: Iterable[Action]) -> dict[str, McpTool]:
        """Raises InputError with every action that no tool can serve as it is declared."""
        offered: dict[str, list[tuple[McpConnection, Tool]]] = {}
        for connection in self._connections:
            for tool in connection.tools.values():
                offered.setdefault(name_for(tool.name), []).append((connection, tool))
        found: dict[str, McpTool] = {}
        problems = []
        for action in actions:
            name, alike = action.name, offered.get(action.name, [])
            matches = [pair for pair in alike if pair[1].name == name] or alike
            if not matches:
                labels = " or ".join(each.label for each in self._connections)
                problems.append(f"the action {name} is no tool of {labels}")
            elif len(matches) > 1:
                places = " and ".join(f"{tool.name} of {each.label}" for each, tool in matches)
                problems.append(f"the action {name} could be {places}")
            elif differences := unfit(action, matches[0][1]):
                problems.append(
                    f"the action {name} does not fit the tool of {matches[0][0].label}: "
                    + "; ".join(differences)
                )
            elif name in found and list(found[name].spellings) != [p.name for p in action.params]:
                problems.append(f"the action {name} is declared with two lists of parameters")
            else:
                found[name] = McpTool(action, matches[0][1], matches[0][0], self._portal)
        if problems:
            raise InputError("\nerror: ".join(dict.fromkeys(problems)))
        return found


@contextmanager
def connected(addresses: Addresses, seconds: float) -> Iterator[McpServers]:
    """Raises InputError if a server cannot be reached. Leaving stops those that were started."""
    if os.environ.get(TOKEN_VARIABLE) and sum(map(is_url, addresses)) > 1:
        raise InputError(f"{TOKEN_VARIABLE} is for one server, and would be sent to several")
    with start_blocking_portal(name="bdi mcp") as portal:
        holding = portal.wrap_async_context_manager(_holding(addresses, seconds))
        with holding as connections:
            for connection in connections:
                try:
                    portal.call(connection.ready)
                except McpFailure as failure:
                    raise InputError(str(failure)) from None
            yield McpServers(connections, portal)


@asynccontextmanager
async def _holding(addresses: Addresses, seconds: float) -> AsyncIterator[list[McpConnection]]:
    raised: BaseException | None = None
    connections: list[McpConnection] = []
    async with anyio.create_task_group() as tasks:
        try:
            connections += [McpConnection(address, seconds, tasks) for address in addresses]
            yield connections
        except BaseException as error:
            raised = error  # raised again outside the task group, which would wrap it
        for connection in connections:
            await connection.close()
        tasks.cancel_scope.deadline = anyio.current_time() + _CLOSING_SECONDS
    if raised is not None:
        raise raised
