"""An MCP server that offers each call to a run's gate, and passes on those that it lets through.

The run calls the tools as its actions, so deadlines, the journal and a resume work as anywhere.
The client gets the server's own result, whole, once the run has taken it.

A confirmation is an elicitation. Before the protocol of 2026 that is a request to the client,
within the call. Since then the call returns the question, and the client calls again with the
answer and a token. The token is random, serves once, and stands for one attempt with its arguments.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import anyio
from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from bdi.connectors.mcp.tools import McpTool
from bdi.core import CallView
from bdi.hosts.agent import Agent
from bdi.hosts.live.host import LiveHost
from bdi.hosts.live.opening import hosting
from bdi.hosts.outcome import Outcome, call_text, outcome_text
from bdi.protocol.inputs import InputError
from bdi.services.actions import current_call
from bdi.support.tool_types import SchemaReader
from bdi.support.typed_actions import pinned
from lang.types import OptionalType, required

MAX_QUESTIONS = 1_000  # unanswered ones; past that the oldest is withdrawn
_USER = "the MCP client's user"
_NO_FIELDS: dict[str, Any] = {"type": "object", "properties": {}}
_FORMS = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)


class GuardProxy:
    """`on_approval` is told of each call that waits for an approver."""

    def __init__(
        self,
        open_agent: Callable[..., Agent],
        tools: Mapping[str, McpTool],
        on_approval: Callable[[CallView], None],
    ) -> None:
        self._tools = {each.tool.name: each for each in tools.values()}
        self._on_approval = on_approval
        self._results: dict[int, types.CallToolResult | None] = {}  # of the calls being awaited
        self._running: dict[int, anyio.CancelScope] = {}
        self._questions: dict[str, tuple[int, str, object]] = {}
        actions = {
            name: pinned(partial(self._perform, tool), tool.action) for name, tool in tools.items()
        }
        self._host = LiveHost(open_agent, actions=actions)
        self.agent = self._host.agent

    async def serve(self) -> None:
        """On standard input and output, until the client leaves. A journal is left to resume."""
        server = Server("bdi guard", on_list_tools=self._list, on_call_tool=self._call)
        async with hosting(self._host) as live:
            await self._withdraw_all()
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
            await self._withdraw_all()
            if live.journal is not None:
                with anyio.move_on_after(1):  # for the cancelled calls to be journaled
                    await live.until(lambda: all(c.plan_id for c in live.run.calls.values()))
                live.detach()

    async def _list(self, context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in self._tools.values()])

    async def _perform(self, tool: McpTool, *args: Any) -> object:
        id = current_call().id
        try:
            with anyio.CancelScope() as self._running[id]:
                result = await tool.call(args)
                if id in self._results:
                    self._results[id] = result
                return tool.value_of(result)
        finally:
            del self._running[id]
        raise RuntimeError("cancelled by the client")

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.request_state is None:
            first = await self._attempt(params.name, params.arguments or {})
            if first.id is None:
                return _error(outcome_text(params.name, first))
            id, answer = first.id, None
        else:
            id, *asked = self._questions.get(params.request_state, (0,))
            if asked != [params.name, params.arguments]:
                return _error(f"{params.name} was refused: no such confirmation is open")
            del self._questions[params.request_state]
            answer = (params.input_responses or {}).get("confirm", False)
        self._results[id] = None
        try:
            if answer is not None:
                await self._decide(id, answer)
            return await self._follow(id, context, params)
        except BaseException:
            with anyio.CancelScope(shield=True):
                await self._withdraw(id, "cancelled by the client")
            raise
        finally:
            del self._results[id]

    async def _attempt(self, name: str, arguments: dict[str, Any]) -> Outcome:
        if (tool := self._tools.get(name)) is not None:
            ours = {theirs: our for our, theirs in tool.spellings.items()}
            name = tool.action.name
            arguments = {ours.get(key, key): value for key, value in arguments.items()}
        try:
            return await self._host.do(partial(self.agent.attempt, name, arguments))
        except InputError as error:
            return Outcome("refused", reasons=[str(error)])

    async def _follow(
        self, id: int, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        agent = self.agent
        while (outcome := agent.outcome(id)).status == "pending" and not self._host.stopped:
            if outcome.awaits == "confirmation":
                if (question := await self._confirm(id, context, params)) is not None:
                    return question
            elif outcome.awaits == "approval" and agent.journal is None:
                await self._withdraw(id, "it needs approval, and with no --journal none can come")
            else:
                if outcome.awaits == "approval":
                    self._on_approval(agent.run.calls[id])
                await self._host.until(partial(self._has_moved, id, outcome))
        result = self._results[id]
        if result is not None and (outcome.status == "done" or result.is_error):
            return result
        return _error(outcome_text(params.name, outcome))

    def _has_moved(self, id: int, before: Outcome) -> bool:
        return self.agent.outcome(id) != before

    async def _confirm(
        self, id: int, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.InputRequiredResult | None:
        if not context.session.check_client_capability(_FORMS):
            why = (
                "it needs the user's confirmation, and this client has no elicitation to ask for it"
            )
            await self._withdraw(id, why)
            return None
        message = f"Confirm {call_text(self.agent.run.calls[id])}?"
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            if len(self._questions) >= MAX_QUESTIONS:
                oldest = self._questions.pop(next(iter(self._questions)))
                await self._withdraw(oldest[0], "the confirmation was never answered")
            token = secrets.token_urlsafe()
            self._questions[token] = id, params.name, params.arguments
            form = types.ElicitRequestFormParams(message=message, requested_schema=_NO_FIELDS)
            return types.InputRequiredResult(
                input_requests={"confirm": types.ElicitRequest(params=form)}, request_state=token
            )
        async with anyio.create_task_group() as tasks:

            async def ask() -> None:
                try:
                    answer = await context.session.elicit_form(
                        message, _NO_FIELDS, context.request_id
                    )
                except (MCPError, ValueError) as error:
                    await self._withdraw(id, f"the client could not ask for confirmation: {error}")
                else:
                    await self._decide(id, answer)

            tasks.start_soon(ask)
            await self._host.until(partial(self._has_moved, id, self.agent.outcome(id)))
            tasks.cancel_scope.cancel()
        return None

    async def _decide(self, id: int, answer: object) -> None:
        """Only a confirmation: otherwise the user would become the approver."""
        agent = self.agent

        def decide() -> None:
            agent.poll()
            if (call := agent.run.calls.get(id)) is None or not call.confirming:
                return
            if isinstance(answer, types.ElicitResult) and answer.action == "accept":
                agent.approve(id, who=_USER)
            else:
                agent.reject(id, "the user did not confirm it", _USER)

        if not self._host.stopped:
            await self._host.do(decide)

    async def _withdraw(self, id: int, why: str) -> None:
        call = self.agent.run.calls.get(id)
        if call is None or self._host.stopped:
            return
        if call.pending:
            await self._host.do(partial(self.agent.reject, id, why, "bdi guard"))
            return
        await anyio.lowlevel.checkpoint()  # a call that has just been let through starts now
        if (scope := self._running.get(id)) is not None:
            scope.cancel()

    async def _withdraw_all(self) -> None:
        for call in list(self.agent.run.calls.values()):
            if call.pending and not call.plan_id:
                await self._withdraw(call.id, "its client has left")


def _error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _listed(served: McpTool) -> types.Tool:
    """The server's own description, cut to the declared parameters, with the policy's words."""
    action, tool = served.action, served.tool
    schema = SchemaReader(tool.input_schema).resolved(tool.input_schema)
    properties, needed = {}, []
    for param, doc in zip(action.params, action.param_docs, strict=True):
        name = served.spellings[param.name]
        theirs = (schema.get("properties") or {}).get(name)
        part = properties[name] = dict(theirs) if isinstance(theirs, dict) else {}
        if doc:
            part["description"] = doc
        may_lack = isinstance(param.type, OptionalType)
        if words := required(param.type).words:
            part["enum"] = [*words, None] if may_lack else list(words)
        if not may_lack:
            needed.append(name)
    cut = {"type": "object", "properties": properties, "required": needed}
    kept = {key: part for key, part in tool.input_schema.items() if key != "$ref"}
    return tool.model_copy(
        update={"description": action.about or tool.description, "input_schema": kept | cut}
    )
