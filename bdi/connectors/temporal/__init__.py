"""The same agents on a Temporal cluster.

    fleet = await bdi.temporal.connect("localhost:7233")
    run = await fleet.start(bdi.load("desk.bdi"))
    await run.step(sense=[("claim", "A1", 40)])

On a worker: `workflow` takes batches of inputs and continues as new, `workflow_state` holds the
run, `clocks` move it, and `effects` sends its calls and asks to `activities`. `messages` is all
that is stored, and `sizes` keeps it within Temporal's limits.

In a client: `remote` is the public face, over `posting` and `trace_reader`, which share a
`run_client`. `history` reads a run with no worker. For `bdi serve`, `front` finds runs in a
`directory`, and the workflow takes its `requests`.
"""

from bdi.support.extras import require

require("temporalio", extra="temporal")
