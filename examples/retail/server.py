"""The shop's tools as an MCP server: on stdio, or with `--port N` over HTTP at /mcp."""

import argparse
from functools import wraps

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from shop import Shop, ShopError


def reporting(tool):
    """The SDK tells a client the text of a ToolError only."""

    @wraps(tool)
    async def call(**arguments):
        try:
            return tool(**arguments)
        except ShopError as error:
            raise ToolError(str(error)) from None

    return call


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int)
    port = parser.parse_args().port
    server = MCPServer("shop", log_level="WARNING")
    for tool in Shop().tools().values():
        server.add_tool(reporting(tool))
    if port is None:
        server.run()
    else:
        server.run("streamable-http", host="127.0.0.1", port=port)
