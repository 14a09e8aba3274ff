"""The same agents on a Temporal cluster.

    fleet = await bdi.temporal.connect("localhost:7233")
    run = await fleet.start(bdi.load("desk.bdi"))
    await run.step(sense=[("claim", "A1", 40)])

On a worker: `workflow` takes posts and continues as new, `stage` holds the run, `clocks` move
it, and `effects` sends its calls and asks to `activities`. `messages` is all that is stored,
and `sizes` keeps it within Temporal's limits.
"""

from bdi.adapters.extras import require

require("temporalio", extra="temporal")

from bdi.temporal.activities import current_run  # noqa: E402
from bdi.temporal.connection import TemporalError  # noqa: E402
from bdi.temporal.fleet import Fleet, connect  # noqa: E402
from bdi.temporal.messages import Turnover  # noqa: E402
from bdi.temporal.remote import RemoteRun  # noqa: E402

__all__ = ["Fleet", "RemoteRun", "TemporalError", "Turnover", "connect", "current_run"]
