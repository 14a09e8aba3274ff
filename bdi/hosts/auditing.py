"""Recorded tool calls, put through a policy's gate with the results that they had."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from bdi.hosts.agent import Agent, Program
from bdi.hosts.outcome import Outcome
from bdi.services.actions import result_of, value_in
from bdi.storage.events.transcripts import RecordedCall
from bdi.support.tool_types import name_for


def audited(
    program: Program, calls: Sequence[RecordedCall]
) -> Iterator[tuple[RecordedCall, Outcome, bool]]:
    """Each call with its outcome in a new run, and whether a person's word was assumed for it.

    A transcript cannot show that word. The result of a refused call is not believed.
    """
    agent = program.start(wait_for_answers=True)
    declared = {name for member in program.unit.agents for name in member.actions}
    try:
        for call in calls:
            if agent.ending is not None:
                reason = f"the run has ended: {agent.ending.because}"
                yield call, Outcome("refused", reasons=[reason]), False
                continue
            name = name_for(call.name) if name_for(call.name) in declared else call.name
            outcome, assumed = agent.attempt(name, _respelled(call.arguments)), False
            while outcome.id is not None and outcome.awaits in ("confirmation", "approval"):
                agent.approve(outcome.id, who="bdi audit")
                outcome, assumed = agent.outcome(outcome.id), True
            if outcome.id is not None and outcome.awaits == "result":
                _reply(agent, outcome.id, call)
                outcome = agent.outcome(outcome.id)
            yield call, outcome, assumed
    finally:
        agent.detach()


def _respelled(arguments: object) -> object:
    """With the names that a program uses. What is no JSON object is left for the gate to refuse."""
    given = arguments
    if isinstance(given, str):
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            given = msgspec.json.decode(given)
    if not isinstance(given, dict):
        return arguments
    return {name_for(name): value for name, value in given.items()}


def _reply(agent: Agent, id: int, recorded: RecordedCall) -> None:
    call = agent.run.calls[id]
    if recorded.result is None or recorded.is_error:
        agent.reply(id, error=recorded.result or "the transcript has no result for it")
    else:
        value = value_in(recorded.result, call.action.result)
        agent.feed(result_of(call.name, call.action.result, agent.present(), id, value))
