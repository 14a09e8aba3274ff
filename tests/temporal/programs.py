"""Small agents, and ways to look at their runs."""

import asyncio
import time

import bdi
from tests.temporal.cluster import PATIENCE

SCALE = """
agent Scale {
  input crates: String
  belief weight(crate: String, kilos: Float)
  belief trouble(crate: String, why: String)
  belief stop
  output lamp: Bool safe false
  action weigh(crate: String) : Float %s
  commit single_minded
  desire Weighed
  intend Work for Weighed when true
  impossible Weighed when stop because "it was told to stop"
  plan Work :=
    c <- crates ; true -> lamp ;
    try { k <- do weigh(c) ; believe weight(c, k) } else why { believe trouble(c, why) } ; Work
}
"""

DESK = """
agent Desk {
  belief claim(order: String, amount: Float)
  belief outcome(order: String, how: String)
  action refund(order: String, amount: Float) needs approval if amount > 100 within %s %s
  commit single_minded
  desire Settled(o: String) while claim(o, _)
  achieved Settled(o) when outcome(o, _)
  intend Refund(o, a) for Settled(o) when claim(o, a)
  plan Refund(o: String, a: Float) :=
    try { do refund(o, a) ; believe outcome(o, "refunded") } else why { believe outcome(o, why) }
}
"""

COUNTER = """
agent Counter {
  input parts: Int
  belief total(latest n: Int)
  commit single_minded
  desire Counted
  intend Count(0) for Counted when true
  plan Count(n: Int) := p <- parts ; believe total(n + p) ; Count(n + p)
}
"""

ADVISER = """
theory Limits {
  def dose(grams: Int)
  law most = dose(g) and g > 5 => gap("dose", "5 grams at most")
}
agent Adviser {
  belief dose(grams: Int)
  belief said(verdict: String)
  prompt Advise { text "How much?" answer dose judged by Limits attempts 2 }
  commit single_minded
  desire Advised
  intend Consult for Advised when true
  plan Consult := v <- ask Advise ; believe said(v)
}
"""


def scale(how=""):
    return bdi.loads(SCALE % how)


def desk(within="2h", how=""):
    return bdi.loads(DESK % (within, how))


def texts(records):
    return [record.text for record in records]


async def eventually(look):
    """The first value of `look()` that is true."""
    deadline = time.monotonic() + PATIENCE
    while True:
        seen = look()
        if seen := await seen if asyncio.iscoroutine(seen) else seen:
            return seen
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.05)


async def believed(run, name, count=1):
    """The arguments of a belief's facts, once there are that many."""

    async def look():
        facts = [tuple(b["args"]) for b in (await run.report(True)).beliefs if b["name"] == name]
        return len(facts) >= count and facts

    return await eventually(look)


async def executions(fleet, run):
    """The number of events in each history of the run, oldest first."""
    lengths, execution = [], None
    while execution != "":
        history = await fleet.client.get_workflow_handle(run.name, run_id=execution).fetch_history()
        lengths.insert(0, len(history.events))
        began = history.events[0].workflow_execution_started_event_attributes
        execution = began.continued_execution_run_id
    return lengths


async def exported(run, path="exported.db"):
    """The records of the run's journal, which must replay."""
    await run.export(path)
    assert bdi.replay(path).ok
    with bdi.Journal(path) as journal:
        return list(journal.records())
