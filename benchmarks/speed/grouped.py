"""Many durable runs in one process, as `bdi serve` keeps them, but with no HTTP."""

import asyncio
from contextlib import closing

import uvloop

import bdi
from bdi.hosts.serving.backend import Submission
from bdi.hosts.serving.loaded import RunServices
from bdi.hosts.serving.pool import RunPool
from bdi.hosts.serving.programs import ProgramCatalog
from bdi.protocol.inputs import Observe
from bdi.protocol.records import OutputRecord
from bdi.storage.journal.shared.layout import Principal
from bdi.storage.journal.shared.opening import open_database
from benchmarks.speed.ours import ECHO
from benchmarks.speed.problems import Measure, check, timed


def durable(runs: int, steps: int) -> Measure:
    """Each run's step is on disk before that run is given its next."""
    measure: Measure = {}

    async def count(pool: RunPool, id: str) -> None:
        n = 0
        for _ in range(steps):
            taken = await pool.submit(id, Submission([Observe(0, send=(("tick", n),))]))
            (n,) = [record.value for record in taken.records if type(record) is OutputRecord]
        check(n, steps)

    async def count_all(pool: RunPool) -> None:
        starter = Principal("bench", "operator", "")
        async with pool.running():
            ids = [(await pool.start(None, starter, None)).id for _ in range(runs)]
            with timed(measure, per=runs * steps):
                await asyncio.gather(*(count(pool, id) for id in ids))

    with closing(open_database("store")) as database:
        pool = RunPool(database, ProgramCatalog([bdi.loads(ECHO)]), RunServices({}))
        uvloop.run(count_all(pool))
    return measure
