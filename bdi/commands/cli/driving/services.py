"""The model, the MCP servers and the telemetry that the flags ask for."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from bdi.commands.cli.driving.host_file import HostFile
from bdi.commands.cli.mcp_servers import connect
from bdi.commands.cli.options import ServiceOptions
from bdi.support.typed_actions import pinned
from lang.ir.agents import Unit

if TYPE_CHECKING:
    from bdi.tools.telemetry.sending import Telemetry


def chosen_model(given: ServiceOptions, host: HostFile) -> object:
    named = given.model or host.model
    if named is None and given.model_url is None and given.answers is None:
        return None
    from bdi.services.models.choosing import resolve
    from bdi.services.models.recorded import from_journal

    model = None
    if named is not None or given.model_url is not None:
        model = resolve(named, given.model_url, timeout=given.model_timeout)
    return model if given.answers is None else from_journal(given.answers, model)


def add_mcp_actions(
    given: ServiceOptions, host: HostFile, units: Sequence[Unit], cleanup: ExitStack
) -> None:
    """The servers get every action that the host file has no function for."""
    if given.mcp:
        wanted = [
            action
            for unit in units
            for agent in unit.agents
            for name, action in agent.actions.items()
            if name not in host.actions and f"{agent.name}.{name}" not in host.actions
        ]
        tools = connect(given.mcp, given.mcp_timeout, cleanup).tools_for(wanted)
        host.actions |= {name: pinned(partial(t.perform), t.action) for name, t in tools.items()}


def chosen_telemetry(given: ServiceOptions, cleanup: ExitStack) -> Telemetry | None:
    if not given.otel:
        return None
    from bdi.tools.telemetry.sending import Telemetry

    return cleanup.enter_context(Telemetry())
