"""A server's requests, put to one run that is in memory."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from bdi.core import Run, admit, conform, list_beliefs, list_goals, restore, snapshot, unit_after
from bdi.hosts.agent import Agent
from bdi.hosts.serving.backend import NoSuchItem, OutOfDate, Overloaded, Submission, Taken
from bdi.protocol.inputs import Decide, Feedback, Input, InputError, Observe, Upgrade
from bdi.protocol.record import Record
from bdi.storage.events.entries import located
from bdi.storage.journal.format import Header
from bdi.storage.journal.shared.layout import PendingCall, RunStanding
from bdi.tools.status import describe, open_calls
from lang.ir.agents import Unit
from lang.values import SECOND

Functions = Mapping[str, Callable[..., Any]]

KEY_REUSED = "this Idempotency-Key was used for another request"


def pending_calls(run: Run) -> list[PendingCall]:
    return [
        PendingCall(
            call.id,
            call.name,
            list(call.args),
            [column.name for column in run.calls[call.id].action.params],
            call.text,
            call.deadline,
            "confirmation" if run.calls[call.id].confirming else "approval",
        )
        for call in open_calls(run, pending=True)
    ]


def standing_of(run: Run, due: float | None = None) -> RunStanding:
    reason, fault = (run.ending.because, run.ending.fault) if run.ending else (None, False)
    at = run.now / SECOND
    return RunStanding(run.status, reason, fault, run.steps, at, due, pending_calls(run))


def state_of(run: Run, header: Header, beliefs: bool) -> dict[str, Any]:
    state = describe(run, header, "real", live=not run.ended).as_dict()
    state |= {"pending": pending_calls(run), "goals": list_goals(run)}
    return state | ({"beliefs": list_beliefs(run)} if beliefs else {})


def declared(unit: Unit, functions: Functions) -> Functions:
    """Those of a host's functions that the program has an action for."""
    names = {f"{p}{name}" for a in unit.agents for name in a.actions for p in ("", f"{a.name}.")}
    return {name: function for name, function in functions.items() if name in names}


def take(agent: Agent, submission: Submission, functions: Functions) -> Taken:
    """Step the inputs, or raise InputError with none of them taken."""
    run, first = agent.run, submission.inputs[0]
    records: list[Record] = []
    if isinstance(first, Decide) and not run.ended:
        records += agent.poll().records  # a deadline that has passed comes first
    if isinstance(first, Upgrade) and not run.ended:
        return Taken(_upgrade(agent, first, submission.dry_run, functions), 1)
    at = run.now if run.ended else agent.present()
    taken = feed_all(run, submission, at, lambda given: records.extend(agent.feed(given).records))
    return Taken(records, taken)


def feed_all(run: Run, submission: Submission, at: int, feed: Callable[[Input], object]) -> int:
    """As `take`, for any host. Gives the number of inputs that were taken."""
    first = submission.inputs[0]
    if run.ended and not isinstance(first, Feedback):
        assert run.ending is not None
        raise OutOfDate(f"the run has ended ({run.ending.because})")
    inputs = [_decision(run, first, submission)] if isinstance(first, Decide) else submission.inputs
    if len(inputs) > 1:
        _check_batch(run, at, submission)
    for place, given in enumerate(inputs):
        if place and run.ended:
            return place
        try:
            feed(_timed(run, given, at))
        except InputError as error:
            raise _refusal(error, submission, place) from None
    return len(inputs)


def _timed(run: Run, given: Input, at: int) -> Input:
    return replace(given, at=run.now if isinstance(given, Feedback) else max(at, run.now))


def _refusal(error: InputError, submission: Submission, place: int) -> InputError:
    is_full = str(error).startswith("the queue of")
    if submission.lines:
        error = located(error, "events", submission.lines[place])
    return Overloaded(str(error)) if is_full else error


def _check_batch(run: Run, at: int, submission: Submission) -> None:
    """Readings fit or not by themselves. Anything else may hang on the lines before it."""
    inputs, copy = submission.inputs, None
    if not all(isinstance(given, Observe) for given in inputs) or not _has_room(
        run, at, submission
    ):
        copy = Run(run.first, run.seed, run.limits)
        restore(copy, snapshot(run))
    for place, given in enumerate(inputs):
        try:
            if copy is None or copy.ended:
                conform(run.compiled.unit, given)
            else:
                copy.step(admit(copy, _timed(copy, given, at)))
        except InputError as error:
            raise _refusal(error, submission, place) from None


def _has_room(run: Run, at: int, submission: Submission) -> bool:
    sent = (m for given in submission.inputs if isinstance(given, Observe) for m in given.send)
    try:
        admit(run, Observe(at, send=tuple(sent)))
    except InputError:
        return False
    return True


def call_meant(pending: list[PendingCall], given: Decide) -> PendingCall | None:
    name = None if isinstance(given.to, int) else given.to[0]
    meant = [call for call in pending if call.id == given.to or call.name == name]
    if len(meant) > 1:
        ids = ", ".join(str(call.id) for call in meant)
        raise InputError(f"several calls of {name} are pending; name one by its id: {ids}")
    return meant[0] if meant else None


def _decision(run: Run, given: Decide, submission: Submission) -> Decide:
    if (call := call_meant(pending_calls(run), given)) is None:
        if not isinstance(given.to, int):
            raise OutOfDate(f"no call of {given.to[0]} is waiting for a decision")
        try:
            admit(run, replace(given, at=run.now))
        except InputError as error:
            raise (NoSuchItem if "has the id" in str(error) else OutOfDate)(str(error)) from None
        raise OutOfDate(f"call {given.to} is not waiting for a decision")
    return aimed_at(call, given, submission)


def aimed_at(call: PendingCall, given: Decide, submission: Submission) -> Decide:
    """The decision with the call's id and all of its arguments, if it is permitted."""
    if submission.permit is not None:
        submission.permit(call)
    args: Any = given.args
    if isinstance(args, dict):  # those that are left out stay as they are
        if unknown := [key for key in args if key not in call.params]:
            raise InputError(f"{call.name} has no {unknown[0]}; it has {', '.join(call.params)}")
        args = tuple(args.get(*pair) for pair in zip(call.params, call.args, strict=True))
    return replace(given, to=call.id, args=args)


def _upgrade(agent: Agent, given: Upgrade, dry_run: bool, functions: Functions) -> list[Record]:
    given = admit(agent.run, replace(given, at=agent.present()))  # type: ignore[assignment]
    agent.driver.functions = declared(unit_after(agent.run.compiled.unit, given), functions)
    return agent.take_upgrade(given, dry_run).records
