"""A run that no host is running: from one `Downtime` until one that is `over`.

Time moves, readings expire, and inputs are applied and their conclusions drawn. No cycle runs,
so no plan takes a step and no output is sent. Every other timer that falls due rings at the end,
once, and all of them together. A snapshot cannot hold the work that is left waiting meanwhile,
so none is taken of a run that is down.
"""

from __future__ import annotations

from bdi.core.pausing import suspend_all
from bdi.core.responses import take_note
from bdi.core.stepper import Stepper
from bdi.protocol.inputs import Cancel, Downtime, Input, Note, Reset, Tick
from lang.values import micros
from plans.clock import EXPIRY, GRACE, STALE_INPUT


def step_while_down(stepper: Stepper, given: Input) -> None:
    """A Downtime, or any input to a run that is down."""
    if isinstance(given, Note):
        take_note(stepper.members, stepper.shared.recorder, given)
        return
    progress, clock = stepper.progress, stepper.clock
    if not clock.down:
        if given.at > clock.now:
            stepper.advance(given.at)
        if progress.ended:
            return
        progress.started = clock.down = True
    _pass_until(stepper, given.at)
    if isinstance(given, Downtime):
        if given.over:
            _come_up(stepper, given.resent)
    elif isinstance(given, Reset):
        _come_up(stepper, ())
        stepper.reset()
    elif isinstance(given, Cancel):
        stepper.end(given.reason, given.fault, given.who, given.when)
    elif not isinstance(given, Tick):
        progress.cycle += 1
        stepper.apply(given)
        stepper.conclude()


def abort_waits(stepper: Stepper) -> bool:
    """Whether the run was cancelled while it was down, and still has plans to abort."""
    if not (stepper.clock.down and stepper.progress.ending):
        return False
    return any(goal.plan is not None for member in stepper.members.all for goal in member.goals)


def _pass_until(stepper: Stepper, at: int) -> None:
    clock = stepper.clock
    clock.postpone(GRACE, at - clock.now)  # a handler's grace is time to act in, and it has none
    for timers in clock.pass_until(at, (EXPIRY, STALE_INPUT)):
        stepper.progress.cycle += 1
        clock.ring_together(timers)
        stepper.conclude()  # so that `held` counts from the expiry


def _come_up(stepper: Stepper, resent: tuple[int, ...]) -> None:
    progress, clock = stepper.progress, stepper.clock
    clock.down, progress.instant = False, progress.cycle
    progress.cycle += 1
    for call in map(stepper.shared.calls.get, resent):
        if call is not None and not call.pending and call.action.timeout is not None:
            call.expire_in(micros(call.action.timeout))
    if progress.ending is not None:
        stepper.members.abort_all(progress.ending.because)
    else:
        stepper.members.abort_retired()
        if progress.paused is not None:
            suspend_all(stepper.members)
    clock.ring()
    stepper.run_cycles()
    stepper.ring_through(clock.now)
