"""The SDK's own server over HTTP, with one tool a page, each of which goes wrong."""

import os
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server import Server

NAMES = ["hang", "fail", "die"]


async def list_tools(context, params):
    page = int((params and params.cursor) or 0)
    tool = types.Tool(name=NAMES[page], input_schema={"type": "object"})
    return types.ListToolsResult(tools=[tool], next_cursor=str(page + 1) if page < 2 else None)


async def call_tool(context, params):
    if params.name == "die":
        os._exit(1)
    if params.name == "hang":
        try:
            await anyio.sleep_forever()
        finally:
            Path("cancelled").touch()
    return types.CallToolResult(content=[types.TextContent(text="out of stock")], is_error=True)


app = Server("paged", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app()
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[-1]), log_level="warning")
