"""When a run on the real clock is left, and what is said about any run that has been."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bdi.commands.cli.driving.setup import Setup
from bdi.commands.cli.errors import RunFault, Status, UsageError
from bdi.commands.cli.terminal import counted, how_to_decide, one_line, quoted, warn
from bdi.hosts.agent import Agent

if TYPE_CHECKING:
    from bdi.tools.status import OpenCall

ENDING = "ending in order; a second Ctrl-C stops at once"
PAUSING = "pausing; a second signal stops at once"


def place_of(agent: Agent) -> str:
    """The journal as it would be typed from here."""
    assert agent.journal is not None
    here = agent.journal.cwd()
    inside = agent.journal.is_relative_to(here)
    return quoted(agent.journal.relative_to(here) if inside else agent.journal)


def stopped_at_once(agent: Agent) -> str:
    return "stopped" + (f"; go on with: bdi resume {place_of(agent)}" if agent.journal else "")


class StayRule:
    """Decides, after each step on the real clock, whether there is anything left to stay for."""

    def __init__(self, agent: Agent, wait: bool) -> None:
        self._agent, self._wait = agent, wait
        self._said_waiting = False

    def over(self) -> bool:
        agent, run = self._agent, self._agent.run
        if run.ended or run.ending is not None:
            return run.ended
        if run.paused:
            return False
        if not self._wait and (run.idle or run.only_people or self._stranded()):
            return True
        if run.next_wake is None and run.status != "running" and not self._said_waiting:
            self._said_waiting = True
            way = ""
            if agent.journal:
                place = place_of(agent)
                way = f"`bdi tell {place} FACT` brings one, "
                if run.validator.inputs.items:
                    way += f"as does `bdi send {place} INPUT VALUE`; "
            if run.validator.conversations.items:
                way += "`bdi chat FILE` is for talking to it; "
            warn(f"waiting for an input: {way}Ctrl-C ends the run")
        return False

    def _stranded(self) -> bool:
        """Whether it waits for nothing but calls that no function serves."""
        agent, run = self._agent, self._agent.run
        if run.asks or run.next_wake is not None:
            return False
        sent = [call for call in run.calls.values() if not call.pending]
        return bool(sent) and not any(map(agent.actions.function, sent))

    def finished(self) -> bool:
        """Whether the run is to be ended. If not, it is left to be resumed."""
        return self._agent.run.idle

    def complain(self) -> None:
        if not (self._agent.ended or self._agent.paused) and self._stranded():
            call = next(call for call in self._agent.run.calls.values() if not call.pending)
            again = f"bdi resume {place_of(self._agent)}" if self._agent.journal else "run it"
            raise UsageError(
                f"the agent calls {call.name}, and nothing can answer; {again} with --host FILE.py "
                "that defines it, or with --events FILE that replies"
            )


def exit_status(setup: Setup, ending: tuple[str, bool] | None, only_people: bool) -> Status:
    if ending is not None and ending[1]:
        raise RunFault(f"the run ended on a fault: {ending[0]}")
    if setup.trace.failure is not None:
        raise setup.trace.failure
    if setup.bad_lines:
        raise UsageError(f"{counted(setup.bad_lines, 'line')} could not be taken")
    return Status.AWAITING_A_PERSON if only_people else Status.FINE


def name_pending(pending: list[OpenCall], place: str | None) -> None:
    for call in pending:
        warn(one_line(f"awaiting a person: #{call.id} {call.text}"))
    if pending and place is not None:
        warn(how_to_decide(place, pending[0].id))


def _field_flags(setup: Setup) -> str:
    inputs = setup.inputs
    return "" if inputs.io is None else f" --io {quoted(inputs.io)}" + " --shadow" * inputs.shadow


def final_status(setup: Setup) -> Status:
    agent = setup.agent
    assert agent is not None
    if agent.run.paused and agent.journal is not None:
        first = "" if agent.run.paused.signal else f"bdi unpause {place_of(agent)}, and then "
        warn(f"paused; go on with: {first}bdi resume {place_of(agent)}{_field_flags(setup)}")
    if exit_status(setup, agent.ending, agent.run.only_people) == Status.FINE:
        return Status.FINE
    place = None if agent.journal is None else place_of(agent)
    name_pending(agent.pending, place)
    if place is None:
        warn("no journal was kept; to decide later and resume, run it with --journal PATH")
    else:
        warn(f"go on with:  bdi resume {place}")
    return Status.AWAITING_A_PERSON
