"""The connection to one MCP server.

The SDK's client must be left by the task that entered it, and takes that task down with it when
its transport fails. So each session lives in a task of its own. When one is lost, the calls under
way fail and are never sent again; the next call opens a new session, and lists the tools afresh.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any
from urllib.parse import urlsplit

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import CallToolResult, Tool, ToolListChangedNotification

from bdi.protocol.inputs import InputError
from bdi.support.redaction import reason_for

MAX_PAGES = 1_000
TOKEN_VARIABLE = "BDI_MCP_TOKEN"


class McpFailure(Exception):
    """The text names the server and the cause."""


def is_url(address: str | Sequence[str]) -> bool:
    return isinstance(address, str) and address.lower().startswith(("http://", "https://"))


def _server_at(address: str | Sequence[str]) -> tuple[str | StdioServerParameters, str]:
    """With a label for journals, which leaves out flags and queries: keys are passed in those."""
    try:
        if isinstance(address, str) and is_url(address):
            parts = urlsplit(address)
            return address, f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        words = shlex.split(address) if isinstance(address, str) else list(address)
    except ValueError as error:
        raise InputError(f"an MCP server's address cannot be read: {error}") from None
    if not words:
        raise InputError("an MCP server needs a command or a URL")
    rest = [word for word in words[1:] if word not in ("-m", "-y")]
    named = [words[0], *takewhile(lambda word: not word.startswith("-"), rest[:1])]
    server = StdioServerParameters(command=words[0], args=words[1:], env=dict(os.environ))
    return server, f"`{' '.join(os.path.basename(word) for word in named)}`"


class McpConnection:
    """For one event loop. `tools` are those of the last listing."""

    def __init__(self, address: str | Sequence[str], seconds: float, tasks: TaskGroup) -> None:
        self._server, label = _server_at(address)
        self.label = f"the MCP server {label}"
        self.seconds, self._tasks = seconds, tasks
        self.tools: dict[str, Tool] = {}
        self._client: Client | None = None
        self._session = anyio.CancelScope()
        self._listed = False
        self._opening = anyio.Lock()
        self._calls: set[anyio.Event] = set()  # each is set when its call is over

    async def ready(self) -> Client:
        """Connects, and lists the tools, unless that is done."""
        try:
            with anyio.fail_after(self.seconds):
                async with self._opening:
                    client = self._client
                    if client is None:
                        client = self._client = await self._tasks.start(self._hold)
                        self._listed = False
                    if not self._listed:
                        await self._list(client)
                    return client
        except Exception as error:
            raise self._failure(error, "before it listed its tools", self.seconds) from None

    async def call(self, name: str, arguments: dict[str, Any], seconds: float) -> CallToolResult:
        """If this is cancelled, the server is told."""
        client, over = await self.ready(), anyio.Event()
        self._calls.add(over)
        try:
            with anyio.fail_after(seconds):
                return await client.call_tool(name, arguments)
        except Exception as error:
            raise self._failure(error, f"in {name}", seconds, client) from None
        finally:
            self._calls.remove(over)
            over.set()

    async def close(self) -> None:
        """A call that has just been cancelled has yet to tell the server."""
        with anyio.move_on_after(1):
            for over in list(self._calls):
                await over.wait()
        self._session.cancel()

    def _failure(
        self, error: BaseException, when: str, seconds: float, client: Client | None = None
    ) -> McpFailure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return McpFailure(f"{self.label} timed out {when}: no answer in {seconds:g} s")
        if isinstance(error, (ConnectionClosedError, SessionNotFoundError)):
            if client in (None, self._client):
                self._client = None
                self._session.cancel()
            cause = f": {reason_for(error.__cause__)}" if error.__cause__ else ""
            gone = "lost the connection" if is_url(str(self._server)) else "exited"
            return McpFailure(f"{self.label} {gone} {when}{cause}")
        if isinstance(error, OSError) and client is None:
            return McpFailure(f"{self.label} cannot be started: {error.strerror or error}")
        return McpFailure(f"{self.label} failed {when}: {reason_for(error)}")

    async def _hold(self, task_status: TaskStatus[Client]) -> None:
        over_http = isinstance(self._server, str)
        token = os.environ.get(TOKEN_VARIABLE, "").strip() if over_http else ""
        client = Client(
            self._server,
            cache=None,
            validate_tool_results=False,  # the declared type is what counts
            message_handler=self._hear,
            keep_open_on_network_error=over_http,
            auth=BearerAuth(token) if token else None,
        )
        started = False
        try:
            async with client:  # left uncancelled, so that what it has queued is written
                with anyio.CancelScope() as self._session:
                    started = True
                    task_status.started(client)
                    await self._follow_changes(client)
                    await anyio.sleep_forever()
        except Exception:
            if not started:
                raise
        finally:
            if self._client is client:
                self._client = None

    async def _follow_changes(self, client: Client) -> None:
        """Since the protocol of 2026 a server tells of changes only those who ask."""
        offered = client.server_capabilities.tools
        if offered is not None and offered.list_changed:
            with suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._listed = False

    async def _hear(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._listed = False

    async def _list(self, client: Client) -> None:
        tools, cursor = {}, None
        self._listed = True  # first, so that a change meanwhile is not missed
        try:
            for _ in range(MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools.update({tool.name: tool for tool in page.tools})
                if not page.next_cursor:
                    self.tools = tools
                    return
                if page.next_cursor == cursor:
                    raise ValueError("its list of tools gives the same page again")
                cursor = page.next_cursor
            raise ValueError(f"its list of tools has more than {MAX_PAGES:,} pages")
        except BaseException:
            self._listed = False
            raise
