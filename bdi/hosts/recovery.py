"""Going on with a stopped run: settling what its last host left open, and ending its downtime."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.hosts.driver import Driver
from bdi.hosts.outputs import binding
from bdi.protocol.inputs import Downtime, Unpause
from bdi.protocol.record import Record
from bdi.storage.journal.elapsed import elapsed

if TYPE_CHECKING:
    from bdi.storage.journal.writer import Writer


def take_up(driver: Driver, writer: Writer, undelivered: list[Record], has_mail: bool) -> None:
    """The driver's run was rebuilt from the writer's journal; no host has seen `undelivered`."""
    if driver.run.ended and not (writer.head.undelivered or has_mail):
        writer.abandon()
        driver.drop()
        return
    try:
        driver.work(_recover, driver, writer, undelivered)
        if driver.clock.real and driver.host.dispatch is None and driver.run.started:
            driver.work(driver.poll)
    except BaseException:
        driver.drop()
        raise


def wake_up(driver: Driver, writer: Writer) -> None:
    """As `take_up`, for a run on the real clock that has missed nothing, so was never down."""
    driver.attach(writer)
    driver.clock.set(elapsed(writer.head))


def _recover(driver: Driver, writer: Writer, undelivered: list[Record]) -> None:
    run, head = driver.run, writer.head
    clock, releaser, dispatcher = driver.clock, driver.releaser, driver.dispatcher
    owed = [call for call in run.calls.values() if not call.pending]
    sent = [call for call in owed if call.name in head.hosted and call.id not in head.unsent]
    doubtful = {call.id: call for call in sent if not call.action.idempotent}
    driver.actions.resent = {call.id for call in sent}
    bound = binding(run, driver.host.bound_outputs)
    driver.attach(writer)
    was_down = clock.real and run.started and not run.ended
    if was_down:
        clock.set(elapsed(head))
    hosted = head.hosted
    head.hosted += tuple({call.name for call in doubtful.values()})  # should we crash again
    head.unsent, head.undelivered = (), 0
    writer.commit()
    releaser.add(undelivered, shown=True)
    releaser.show(undelivered)
    dispatcher.doubtful = set(doubtful)
    if bound is not None:
        releaser.take(bound)
    # A run on a host's clock stays on it until there is a step to take.
    due = was_down and run.next_wake is not None and run.next_wake <= clock.present()
    if was_down and not run.clock.down and (head.clock == "real" or owed or due):
        releaser.take(Downtime(run.now))
    if dispatcher.models is not None:
        dispatcher.models.resume(run)
    if run.clock.down or driver.host.dispatch is not None:
        dispatcher.due.extend(doubtful.values())
        dispatcher.serve()
        dispatcher.send([c for c in owed if c.id in run.calls and c.name in hosted], [])
    else:
        # In the order they were made, as if the run had never stopped.
        dispatcher.due.extend(call for call in owed if call.id in doubtful or call.name in hosted)
    dispatcher.serve()
    if head.hosted != hosted:
        head.hosted = hosted
        writer.commit()
    driver.take_mail()  # it was sent to a live run, so before any deadline of the downtime
    if run.paused and run.paused.signal:
        releaser.take(Unpause(clock.present()))
    if not driver.host.stay_down:
        driver.come_up()
