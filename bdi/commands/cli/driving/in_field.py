"""What `--io` adds to a live run. Only this imports the field connectors."""

from __future__ import annotations

import gc
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from bdi.commands.cli.driving.setup import Setup
from bdi.commands.cli.errors import RunFault
from bdi.commands.cli.terminal import one_line, warn
from bdi.connectors.field.opening import holding
from bdi.connectors.field.session import FieldSession, UnsafeOutputs
from bdi.hosts.live.agent import LiveAgent
from bdi.hosts.live.host import LiveHost


def open_in_field(setup: Setup) -> tuple[LiveHost, AbstractAsyncContextManager[LiveAgent]]:
    """The host, and what stands in for `hosting` it."""
    assert setup.inputs.io is not None
    session = FieldSession(setup.inputs.io, setup.unit, setup.inputs.shadow, _warn)
    host = session.open_host(setup.open, {"actions": setup.host.actions, **setup.options()})
    # A full collection over all that has been imported would take as long as a scan.
    gc.collect()
    gc.freeze()
    return host, _holding(session, host)


def _warn(text: str) -> None:
    warn(one_line(f"warning: {text}"))


@asynccontextmanager
async def _holding(session: FieldSession, host: LiveHost) -> AsyncIterator[LiveAgent]:
    try:
        async with holding(session, host) as agent:
            yield agent
    except UnsafeOutputs as error:
        if isinstance(error.__cause__, Exception):
            warn(f"error: {error.__cause__}")
        raise RunFault(str(error)) from None
