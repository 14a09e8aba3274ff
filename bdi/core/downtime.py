"""A run that no host is running: from one `Downtime` until one that is `over`.

Time moves, readings expire, and inputs are applied and their conclusions drawn. No cycle runs,
so no plan takes a step and no output is sent. Every other timer that falls due rings at the end,
once, and all of them together. A snapshot cannot hold the work that is left waiting meanwhile,
so none is taken of a run that is down.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.core import episodes, responses
from bdi.protocol.inputs import Cancel, Credit, Downtime, Feedback, Input, Reset, Tick
from lang.values import micros
from plans.clock import EXPIRY, GRACE, STALE_INPUT

if TYPE_CHECKING:
    from bdi.core.run import Run


def step(run: Run, given: Input) -> None:
    """A Downtime, or any input to a run that is down."""
    if isinstance(given, (Credit, Feedback)):
        responses.take_note(run, given)
        return
    clock = run.clock
    if not clock.down:
        if given.at > run.now:
            run.advance(given.at)
        if run.ended:
            return
        run.started = clock.down = True
    _pass_until(run, given.at)
    if isinstance(given, Downtime):
        if given.over:
            _come_up(run, given.resent)
    elif isinstance(given, Reset):
        _come_up(run, ())
        episodes.reset(run)
    elif isinstance(given, Cancel):
        run.end(given.reason, given.fault, given.who, given.when)
    elif not isinstance(given, Tick):
        run.cycle += 1
        run.apply(given)
        _conclude(run)


def abort_waits(run: Run) -> bool:
    """Whether the run was cancelled while it was down, and still has plans to abort."""
    if not (run.clock.down and run.ending):
        return False
    return any(
        goal.plan is not None
        for interpreter in run.interpreters.values()
        for goal in interpreter.goals
    )


def _pass_until(run: Run, at: int) -> None:
    # A handler's grace is time to act in, and it has none here.
    run.clock.postpone(GRACE, at - run.now)
    for timers in run.clock.pass_until(at, (EXPIRY, STALE_INPUT)):
        run.cycle += 1
        run.clock.ring_together(timers)
        _conclude(run)  # so that `held` counts from the expiry


def _conclude(run: Run) -> None:
    for interpreter in run.interpreters.values():
        interpreter.settle()


def _come_up(run: Run, resent: tuple[int, ...]) -> None:
    clock = run.clock
    clock.down, run.instant = False, run.cycle
    run.cycle += 1
    for call in map(run.calls.get, resent):
        if call is not None and not call.pending and call.action.timeout is not None:
            call.expire_in(micros(call.action.timeout))
    if run.ending is not None:
        episodes.abort_all(run, run.ending.because)
    clock.ring()
    run.run_cycles()
    run.ring_through(run.now)
