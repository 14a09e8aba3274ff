"""What `--temporal` makes of `bdi serve`."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bdi.commands.cli.cluster import connected
from bdi.commands.cli.options import ClusterOptions
from bdi.commands.cli.terminal import warn
from bdi.connectors.temporal.front import ClusterFront
from bdi.hosts.serving.backend import Backend
from bdi.hosts.serving.loaded import RunServices
from bdi.hosts.serving.programs import ProgramCatalog


@asynccontextmanager
async def fronting(
    cluster: ClusterOptions, programs: ProgramCatalog, services: RunServices | None
) -> AsyncIterator[Backend]:
    """With `services`, this process is a worker too."""
    fleet = await connected(cluster)
    front = ClusterFront(fleet, programs)
    async with AsyncExitStack() as stack:
        if services is not None:
            worker = fleet.worker(
                services.actions,
                model=services.model,
                memory=services.memory,
                on_output=services.on_output,
            )
            await stack.enter_async_context(worker)
        elif not await fleet.has_workers():
            warn(f"warning: no worker serves {fleet.task_queue}: start `bdi worker`, or add --host")
        await stack.enter_async_context(front.running())
        yield front
