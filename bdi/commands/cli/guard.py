"""`bdi guard`."""

from __future__ import annotations

import signal
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import anyio
import typer

from bdi.commands.cli.errors import RunFault, UsageError
from bdi.commands.cli.mcp_servers import connect
from bdi.commands.cli.options import MCP_SECONDS, McpTimeout
from bdi.commands.cli.terminal import how_to_decide, one_line, quoted, warn
from bdi.core import CallView
from bdi.hosts.agent import Agent
from bdi.hosts.outcome import call_text
from bdi.hosts.program import load, resume


def guard(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The policy.")],
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="Starts the server.")
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="A server over HTTP instead.")
    ] = None,
    journal: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A new journal, or one to go on with.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Which agent.")] = None,
    mcp_timeout: McpTimeout = MCP_SECONDS,
) -> None:
    """Be an MCP server on stdio, which passes on only the calls that a policy allows."""
    if bool(command) == (url is not None):
        raise UsageError(
            "name one server: bdi guard FILE -- COMMAND..., or bdi guard FILE --url URL"
        )
    if url is not None and not url.lower().startswith(("http://", "https://")):
        raise UsageError("--url must begin with http:// or https://")
    program = load(file, agent)
    for warning in program.warnings:
        warn(warning.render())
    if program.unit.system:
        raise UsageError(f"{file}: error: a guard is one agent; pick it with --agent NAME")

    def open_agent(**options: Any) -> Agent:
        if journal is None or not journal.exists():
            return program.start(journal, **options)
        resumed = resume(journal, program=program, on_warning=warn, **options)
        if resumed.ended and resumed.ending is not None:
            raise UsageError(f"{journal}: error: the run has ended ({resumed.ending.because})")
        return resumed

    def announce(call: CallView) -> None:
        warn(one_line(f"awaiting a person: #{call.id} {call_text(call)}"))
        warn(how_to_decide(quoted(journal), call.id))

    async def serve() -> Agent:
        from bdi.connectors.mcp.proxy import GuardProxy

        proxy = GuardProxy(open_agent, tools, announce)
        await proxy.serve()
        return proxy.agent

    with ExitStack() as cleanup:
        servers = connect([url or command or ()], mcp_timeout, cleanup)
        tools = servers.tools_for(program.unit.agents[0].actions.values())
        # The thread that reads standard input cannot be interrupted, and the journal is safe.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        ending = anyio.run(serve).ending
    if ending is not None and ending.fault:
        raise RunFault(f"the run ended on a fault: {ending.because}")
