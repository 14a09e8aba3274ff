"""Letting the handlers of a run finish, when it ends or a signal pauses it."""

from __future__ import annotations

import time

from bdi.core import Run
from bdi.hosts.clock import RunClock
from bdi.hosts.dispatch import Dispatcher
from bdi.hosts.release import Releaser
from bdi.protocol.inputs import Tick


def finish(run: Run, clock: RunClock, releaser: Releaser, dispatcher: Dispatcher) -> None:
    """Block until the run has ended, or is paused and safe. A host's clock jumps ahead."""
    models = dispatcher.models
    while not (run.ended or (run.paused and run.paused.safe)):
        wake = run.next_wake
        assert wake is not None  # the grace of whichever handler is left
        patience = clock.seconds_until(wake)
        if models is not None and models.busy:
            answered = models.collect(patience if releaser.closing else 0.0)
        else:
            answered = False
            time.sleep(patience if clock.real else 0.0)
        if not answered:
            releaser.take(Tick(wake))
        dispatcher.serve()
