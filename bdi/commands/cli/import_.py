"""`bdi import`."""

from __future__ import annotations

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from bdi.commands.cli.driving.host_file import tools_in
from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.mcp_servers import connect
from bdi.commands.cli.options import MCP_SECONDS, McpTimeout
from bdi.commands.cli.terminal import say_bytes
from bdi.support.tool_types import ToolSignature
from bdi.support.typed_actions import signature_of
from bdi.tools.declarations import declarations


def import_(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE.py]", help="Python with tools. It is run.")
    ] = None,
    mcp: Annotated[
        list[str] | None, typer.Option(metavar="COMMAND|URL", help="An MCP server; repeatable.")
    ] = None,
    mcp_timeout: McpTimeout = MCP_SECONDS,
) -> None:
    """Print a program that declares existing tools, to which you add the rules."""
    if file is None and not mcp:
        raise UsageError('name the tools: bdi import FILE.py, or bdi import --mcp "COMMAND"')
    tools: list[ToolSignature] = []
    if file is not None:
        with redirect_stdout(sys.stderr):
            tools += [signature_of(name, function) for name, function in tools_in(file).items()]
    if mcp:
        with ExitStack() as cleanup:
            tools += connect(mcp, mcp_timeout, cleanup).signatures()
    if not tools:
        raise UsageError(f"{file or 'the server'} has no tools")
    say_bytes(declarations(tools).encode())
