"""Reaching the MCP servers that a command names. The SDK is imported only then."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from bdi.support.extras import require

if TYPE_CHECKING:
    from bdi.connectors.mcp.servers import McpServers


def connect(
    addresses: Sequence[str | Sequence[str]], seconds: float, cleanup: ExitStack
) -> McpServers:
    require("mcp", extra="mcp")
    import logging

    from bdi.commands.cli.logs import LogWarnings
    from bdi.connectors.mcp.servers import connected

    logger = logging.getLogger("mcp")  # or a stray line from a server would print a traceback
    logger.addHandler(LogWarnings(logging.WARNING))
    logger.propagate = False
    return cleanup.enter_context(connected(addresses, seconds))
