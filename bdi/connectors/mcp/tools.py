"""One tool of an MCP server as an action: its signature, its arguments and its result."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from anyio.from_thread import BlockingPortal
from mcp.types import CallToolResult, TextContent, Tool

from bdi.connectors.mcp.connection import McpConnection, McpFailure
from bdi.services.actions import value_in
from bdi.support.tool_types import SchemaReader, ToolSignature, by_name, mismatches
from lang.ir.agents import Action
from lang.types import STRING, ListType, OptionalType, RecordType, Type, required

_WRAPPER = "result"  # the SDKs put a result that is no object under this key


def tool_signature(tool: Tool, declared: Type | None = None) -> ToolSignature:
    reader = SchemaReader(tool.input_schema)
    schema = reader.resolved(tool.input_schema)
    params, result = reader.fields(schema), None
    if tool.output_schema is not None:
        result = SchemaReader(tool.output_schema).read(tool.output_schema, f"{tool.name}_result")
        if isinstance(result, RecordType) and _is_wrapped(result.names, declared):
            result = result.fields[0].type
    others = schema.get("additionalProperties", "properties" not in schema) is not False
    hints = tool.annotations
    idempotent = bool(hints and (hints.read_only_hint or hints.idempotent_hint))
    return ToolSignature(tool.name, tool.description or "", params, result, others, idempotent)


def _is_wrapped(keys: Sequence[str], declared: Type | None) -> bool:
    kind = declared and required(declared)
    return list(keys) == [_WRAPPER] and not (isinstance(kind, RecordType) and kind.field(_WRAPPER))


def unfit(action: Action, tool: Tool) -> list[str]:
    signature = tool_signature(tool, action.result)
    if action.result is not None and STRING in (
        required(action.result).base,
        signature.result and required(signature.result),
    ):
        signature = signature._replace(result=None)  # any result has a text, and text may be JSON
    return mismatches(action, signature)


def text_of(result: CallToolResult) -> str:
    texts = [block.text for block in result.content if isinstance(block, TextContent)]
    if not texts and result.structured_content is not None:
        return msgspec.json.encode(result.structured_content).decode()
    return "\n".join(texts)


class McpTool:
    """Its methods may be awaited on any asyncio loop; the connection's is behind the portal."""

    def __init__(
        self, action: Action, tool: Tool, connection: McpConnection, portal: BlockingPortal
    ) -> None:
        self.action, self.tool = action, tool
        self._checked, self._connection, self._portal = tool, connection, portal
        theirs = by_name(tool_signature(tool).params)
        self.spellings = {
            p.name: theirs[p.name].name if p.name in theirs else p.name for p in action.params
        }

    async def perform(self, *args: Any) -> object:
        """The action's function."""
        return self.value_of(await self.call(args))

    async def call(self, args: Sequence[Any]) -> CallToolResult:
        return await asyncio.wrap_future(self._portal.start_task_soon(self._call, args))

    async def _call(self, args: Sequence[Any]) -> CallToolResult:
        connection, name = self._connection, self.tool.name
        await connection.ready()
        if (tool := connection.tools.get(name)) is None:
            raise McpFailure(f"{connection.label} no longer has the tool {name}")
        if tool is not self._checked and (found := unfit(self.action, tool)):
            raise McpFailure(f"{connection.label} has changed {name}: {'; '.join(found)}")
        self._checked = tool
        reader = SchemaReader(tool.input_schema)
        given = dict(zip(self.spellings.values(), args, strict=True))
        needed = reader.resolved(tool.input_schema).get("required") or ()
        arguments = {
            key: value
            for key, value in _without_nones(given, tool.input_schema, reader).items()
            if value is not None or key in needed
        }
        return await connection.call(name, arguments, self.action.timeout or connection.seconds)

    def value_of(self, result: CallToolResult) -> object:
        """Raises McpFailure for an error result."""
        expected, value = self.action.result, result.structured_content
        if result.is_error:
            raise McpFailure(text_of(result) or f"{self._connection.label} gave an error")
        if expected is None:
            return None
        if value is None:
            kind = required(expected)
            whole = value_in(text_of(result), expected)
            if isinstance(kind, ListType) and whole is not None and not isinstance(whole, list):
                blocks = [block for block in result.content if isinstance(block, TextContent)]
                return [value_in(block.text, kind.item) for block in blocks]  # one for each item
            return whole
        schema = self._checked.output_schema
        may_wrap = schema is None or "properties" in schema
        if may_wrap and isinstance(value, Mapping) and _is_wrapped(list(value), expected):
            value = value[_WRAPPER]
        if isinstance(value, str):
            return value if required(expected).base == STRING else value_in(value, expected)
        if value is None and isinstance(expected, OptionalType):
            return None
        return text_of(result) if required(expected).base == STRING else value


def _without_nones(value: Any, schema: Any, reader: SchemaReader) -> Any:
    """A property that may be left out need not take null, so a `none` is left out."""
    if not isinstance(value, (list, dict)):
        return value
    schema = reader.resolved(schema)
    if isinstance(value, list):
        return [_without_nones(item, schema.get("items"), reader) for item in value]
    properties, needed = schema.get("properties") or {}, schema.get("required") or ()
    others = schema.get("additionalProperties")
    return {
        key: _without_nones(part, properties.get(key, others), reader)
        for key, part in value.items()
        if part is not None or key in needed or key not in properties
    }
