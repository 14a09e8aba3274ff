"""The ways to feed a run that need no event loop."""

from __future__ import annotations

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import typer

from bdi.commands.cli.driving.leaving import ENDING, PAUSING, StayRule, stopped_at_once
from bdi.commands.cli.driving.piping import PipeLines, PipeReader
from bdi.commands.cli.driving.setup import Setup
from bdi.commands.cli.errors import Status, UsageError
from bdi.commands.cli.terminal import counted, warn
from bdi.hosts.agent import Agent
from bdi.hosts.interrupts import Terminated
from bdi.hosts.player import Player
from bdi.protocol.inputs import InputError
from bdi.storage.events.entries import ExpectFailed


def play_file(setup: Setup) -> None:
    assert setup.events is not None
    with _agent(setup) as agent, _left_resumable(agent):
        try:
            Player(agent, warn).play_file(setup.events)
        except Terminated:
            if setup.trace.failure is None:
                raise


def play_pipe(setup: Setup) -> None:
    assert setup.pipe is not None
    with _agent(setup) as agent, _left_resumable(agent):
        player, reader = Player(agent, warn), PipeReader(setup, lambda: agent.run)

        def take_mail() -> bool:
            if agent.run.started and not agent.ended:
                agent.wait()
            return not agent.ended

        def patience() -> float:
            return agent.driver.seconds_until_due() if agent.run.started else math.inf

        with closing(PipeLines(setup.pipe.descriptor)) as lines:
            agent.driver.wake_with(lines.wake)
            for line in lines.read(take_mail, patience):
                started = agent.run.started
                reader.take(line, player.play)
                if agent.ended:
                    break
                if not started:
                    lines.wake()  # for mail that came before the run could take it
        player.start()


def converse(setup: Setup) -> None:
    from bdi.commands.cli.interactive import Console, Screen

    if setup.pipe is not None:
        raise UsageError("--interactive takes --events only from a file")
    screen = Screen(setup.trace)
    with _agent(setup, on_record=screen.record) as agent, _left_resumable(agent):
        player = Player(agent, warn)
        if setup.events is not None:
            player.play_file(setup.events)
        setup.trace.progress = setup.events = None
        console = Console(agent, player, screen)
        console.interact()
        setup.bad_lines = console.bad_lines
        if console.failures:
            raise ExpectFailed(f"{counted(console.failures, 'expectation')} did not hold")


def follow_main(setup: Setup) -> None:
    assert setup.host.main is not None
    with _agent(setup) as agent:
        if not agent.ended:
            setup.host.main(agent)
        if agent.run.only_people and agent.journal is not None:
            agent.detach()


def keep_time(setup: Setup) -> None:
    with _agent(setup, clock="real") as agent:
        stay = StayRule(agent, setup.inputs.wait)
        agent.poll()
        while not stay.over():
            agent.listen()
        if stay.finished():
            agent.close("no plan is left")
        agent.detach()
        stay.complain()


@contextmanager
def _left_resumable(agent: Agent) -> Iterator[None]:
    """Running out of events is not an end of the run, and neither is a line that fails."""
    try:
        yield
    except (ExpectFailed, InputError):
        agent.detach()
        raise
    agent.detach()


@contextmanager
def _agent(setup: Setup, **options: Any) -> Iterator[Agent]:
    """The agent, which a signal, a closed output or an error in the host ends in order."""
    actions = setup.host.blocking_actions()
    try:
        agent = setup.open(actions=actions, **setup.options() | options)
    except Exception as error:
        raise setup.host.blamed(error) from None

    run_thread = threading.get_ident()

    def stop() -> None:
        if agent.ending is not None:
            return
        if hasattr(signal, "pthread_kill"):  # this may be the trace's thread, with the run asleep
            signal.pthread_kill(run_thread, signal.SIGTERM)
        else:
            signal.raise_signal(signal.SIGTERM)  # on Windows only this runs the handler

    try:
        with agent:
            setup.trace.on_failure = stop
            try:
                yield agent
            except (KeyboardInterrupt, Terminated) as signalled:
                if setup.trace.failure is None and not agent.ended:
                    pauses = isinstance(signalled, Terminated) and agent.driver.pauses_on_signal
                    warn(PAUSING if pauses else ENDING)
                raise
            finally:
                setup.trace.on_failure = lambda: None
    except (KeyboardInterrupt, Terminated):
        if not (agent.ended or (agent.run.paused and agent.run.paused.safe)):
            warn(stopped_at_once(agent))
            raise typer.Exit(Status.INTERRUPTED) from None
        if setup.events is not None:  # its later lines were not checked
            raise
    except Exception as error:
        raise setup.host.blamed(error) from None
