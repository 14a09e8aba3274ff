"""`bdi pause`."""

from __future__ import annotations

from bdi.commands.cli.options import AsJson, ClusterOptions, RunName, Who, grouped
from bdi.commands.cli.steering import Recipient, deliver
from bdi.protocol.inputs import Pause


@grouped
def pause(
    journal: RunName, who: Who = "", json: AsJson = False, *, cluster: ClusterOptions
) -> None:
    """Suspend every plan of a live or a stopped run, run their handlers, and go safe."""
    deliver(Recipient(journal, cluster), Pause(0, who), json)
