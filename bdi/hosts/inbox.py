"""The owner's side of the mail that other processes leave in a journal; `mail` is the sender's."""

from __future__ import annotations

from bdi.core import Run
from bdi.hosts.clock import RunClock
from bdi.hosts.dispatch import Dispatcher
from bdi.hosts.release import Releaser
from bdi.protocol.inputs import InputError, Upgrade
from bdi.storage.journal import steering


def take_mail(run: Run, clock: RunClock, releaser: Releaser, dispatcher: Dispatcher) -> None:
    """Each is answered in the commit that takes it, so a crash neither loses nor doubles it."""
    if (writer := releaser.writer) is None:
        return
    for id, body in writer.mail():
        dispatcher.serve()
        now = clock.present()
        dispatcher.tick_until(now)
        try:
            given = steering.opened(body)
            if type(given) is Upgrade and not run.ended and not releaser.is_ready_for(given):
                return
            releaser.take(steering.addressed(run, given, max(now, run.now)))
        except InputError as error:
            writer.answer(id, str(error))
        else:
            writer.answer(id, "")
