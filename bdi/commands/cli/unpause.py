"""`bdi unpause`."""

from __future__ import annotations

from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import Recipient, deliver
from bdi.protocol.inputs import Unpause


@grouped
def unpause(
    journal: RunName, who: Who = "", json: AsJson = False, *, cluster: ClusterOptions
) -> None:
    """Let the goals of a paused run go on."""
    deliver(Recipient(journal, cluster), Unpause(0, who), json)
