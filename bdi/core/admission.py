"""Decides whether a run can take an input, before anything changes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, cast

from msgspec.structs import astuple, replace

from bdi.core.downtime import abort_waits
from bdi.core.messages import MAX_WAITING
from bdi.core.responses import target_of
from bdi.core.run import Run
from bdi.core.signals import scans
from bdi.core.upgrading import step as upgrading
from bdi.core.validation import validator_of
from bdi.protocol.inputs import (
    Answer,
    Bad,
    BindOutputs,
    Decide,
    Feedback,
    Input,
    InputError,
    Observe,
    Recall,
    Reply,
    Say,
    Scan,
    Upgrade,
)
from bdi.protocol.record import Record
from lang.ir.agents import Action, Unit
from lang.values import MAX_SECONDS, SECOND, Fault, Row, show

_LATEST = int(MAX_SECONDS * SECOND)


def conform(unit: Unit, given: Input) -> Input:
    """Only the checks that need no run: for a whole file, before any of it is stepped."""
    return validator_of(unit).conform(given)


def admit(run: Run, given: Input, conformed_to: Unit | None = None) -> Input:
    """The input with its values converted and its names qualified, unless `conform` did that."""
    if type(given) is Observe and not given.send:  # by far the commonest, so it is asked least
        _check_time(run, given.at)
        return given if conformed_to is run.validator.unit else run.validator.conform(given)
    if not isinstance(given, Feedback) or given.at < run.now:
        _check_time(run, given.at)
    if isinstance(given, Decide) and abort_waits(run.internals):
        raise InputError("the run was cancelled, so no call is waiting for a decision")
    admitted = run.validator.conform(given, _action_answered(run, given))
    if isinstance(admitted, Scan):
        return _within_room(run, admitted) if admitted.send else admitted
    if isinstance(admitted, Observe) and admitted.send:
        _check_room(run, admitted)
    if isinstance(admitted, Say) and run.internals.shared.messages.full:
        raise InputError(f"{MAX_WAITING:,} messages are waiting already, which is the limit")
    if isinstance(admitted, BindOutputs):
        run.internals.members.outputs.check_room(admitted.outputs)
    if isinstance(admitted, Upgrade):
        rehearse(run, admitted)
    return admitted


def rehearse(run: Run, given: Upgrade) -> list[Record]:
    """The records that an upgrade would give. The run is left as it is."""
    return upgrading.rehearse(run, Run(run.first, run.seed, run.limits), given)


def observe(
    run: Run,
    at: int,
    sense: Iterable[Any] = (),
    retract: Iterable[Any] = (),
    send: Iterable[Any] = (),
    source: Any = "sensor",
    partial: object = False,
) -> Observe:
    """An admitted input from facts such as `("level", "north", 3.2)` or `"fired"`."""
    validator, progress = run.validator, run.internals.progress
    if progress.ended or not progress.clock.now <= at <= _LATEST:
        _check_time(run, at)
    if partial:
        return _scan(run, at, sense, retract, send, source)
    try:
        fitters, sensed = validator.item_fitters, []
        for item in sense if type(sense) is list else _items(sense, "sense"):
            try:
                fit = fitters[item[0]] if type(item) is tuple else None
            except (LookupError, TypeError):
                fit = None
            sensed.append(validator.fact(*_split(item)) if fit is None else fit(item))
        if not (retract or send) and source == "sensor":
            return Observe(at, tuple(sensed))
        retracted = [validator.fact(*_split(i), True) for i in _items(retract or (), "retract")]
        sent = [validator.message(*_message(i)) for i in _items(send or (), "send")]
        source = "sensor" if source == "sensor" else validator.source(source)
        admitted = Observe(at, tuple(sensed), tuple(retracted), tuple(sent), source)
        _check_room(run, admitted)
    except Fault as fault:
        raise InputError(str(fault)) from None
    return admitted


def _scan(run: Run, at: int, sense: object, retract: object, send: object, source: Any) -> Scan:
    sensed: list[Any] = []  # nothing in these is checked yet
    bad: list[Any] = []
    for item in _items(sense, "sense"):
        if type(item) is tuple and item:
            sensed.append((item[0], item[1:]))
        elif isinstance(item, Bad):
            fact, because = astuple(item)
            bad.append((*_split(fact), because))
        else:
            sensed.append(_split(item))
    retracted = tuple(map(_split, _items(retract, "retract")))
    sent = tuple(map(_message, _items(send, "send")))
    return cast(Scan, admit(run, Scan(at, tuple(sensed), retracted, sent, source, "", tuple(bad))))


def shorten(run: Run, given: Scan) -> Scan:
    """An admitted scan without its unchanged readings, to be stepped next in its place."""
    wake = run.next_wake
    if not run.started or run.clock.down or (wake is not None and wake < given.at):
        return given  # what the run holds may change before the scan is applied
    return scans.shortened(run.internals.members, given)


def open_target(run: Run, given: Reply | Decide | Answer | Recall) -> int | None:
    """The id of the open call or ask that the response would go to, if there is one."""
    return target_of(run.internals.shared, given)


def _items(items: object, what: str) -> Iterable[Any]:
    if type(items) is list or type(items) is tuple:
        return items
    if items is None:
        return ()
    if isinstance(items, (str, bytes, dict)) or not isinstance(items, Iterable):
        raise InputError(f'{what} takes a list, such as [("name", 1)], not {items!r:.60}')
    return items


def _split(item: object) -> tuple[Any, Row]:
    if isinstance(item, str):
        return item, ()
    if isinstance(item, Bad):
        raise InputError("a Bad reading belongs in the `sense` of a step with partial=True")
    if isinstance(item, (tuple, list)) and item:
        return item[0], tuple(item[1:])
    raise InputError(f'a fact is a name and its values, such as ("level", 3), not {item!r:.60}')


def _message(item: object) -> Row:
    if isinstance(item, (tuple, list)) and len(item) == 2:
        return tuple(item)
    raise InputError(f'a message is an input and one value, such as ("parts", 2), not {item!r:.60}')


def _check_time(run: Run, at: int) -> None:
    progress = run.internals.progress
    if progress.ended:
        assert run.ending is not None
        raise InputError(f"the run has ended ({run.ending.because})")
    if at < progress.clock.now:
        times = f"{show(at / SECOND)}s is before {show(run.now / SECOND)}s"
        raise InputError(f"time cannot go backwards: {times}")
    if at > _LATEST:
        raise InputError(f"the clock stops at {MAX_SECONDS:g}s")


def _check_room(run: Run, given: Observe) -> None:
    counts: dict[str, int] = {}
    for name, _ in given.send:
        counts[name] = counts.get(name, 0) + 1
    for name, count in counts.items():
        queue, limit = run.internals.members.queues[name], run.limits.queue
        if len(queue.offers) + count > limit and queue.length_at(given.at) + count > limit:
            raise InputError(f"the queue of {name} is full: its limit is {limit:,} values")


def _within_room(run: Run, given: Scan) -> Scan:
    """A full queue must not hide the readings, so what it cannot take is bad."""
    room: dict[str, int] = {}
    sent, bad = [], list(given.bad)
    for name, value in given.send:
        if name not in room:
            room[name] = run.limits.queue - run.internals.members.queues[name].length_at(given.at)
        room[name] -= 1
        if room[name] >= 0:
            sent.append((name, value))
        else:
            bad.append((name, None, f"its queue is full, at {run.limits.queue:,} values"))
    return replace(given, send=tuple(sent), bad=tuple(bad))


def _action_answered(run: Run, given: Input) -> Action | None:
    if not isinstance(given, (Reply, Decide, Answer, Recall)) or not isinstance(given.to, int):
        return None
    if not 0 < given.to <= run.internals.progress.ids:
        raise InputError(f"no call or ask has the id {given.to}")
    call = run.calls.get(given.to)
    if isinstance(given, Decide) and (call is None or not call.pending):
        raise InputError(
            f"call {given.to} is not waiting for a decision: it has had one, or is over"
        )
    if isinstance(given, Reply) and (given.to in run.asks or (call and call.pending)):
        raise InputError(f"{given.to} is not a call that has been sent")
    if isinstance(given, (Answer, Recall)) and call is not None:
        raise InputError(f"{given.to} is a call, not an ask")
    if call is None and (late := run.internals.shared.cancelled.get(given.to)):
        return run.validator.actions.items.get(late[0])
    return call.action if call else None
