"""Feeding a live run, for when things happen side by side: actions, a pipe, an async main."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, closing
from functools import partial

import anyio
import anyio.to_thread
from msgspec.structs import replace

from bdi.commands.cli.driving.host_file import unserved
from bdi.commands.cli.driving.leaving import ENDING, PAUSING, StayRule, stopped_at_once
from bdi.commands.cli.driving.piping import PipeLines, PipeReader
from bdi.commands.cli.driving.setup import Setup
from bdi.commands.cli.errors import Status
from bdi.commands.cli.terminal import one_line, warn
from bdi.hosts.live.agent import LiveAgent
from bdi.hosts.live.host import LiveHost
from bdi.hosts.live.opening import hosting
from bdi.hosts.live.signals import ending_on_signals
from bdi.hosts.player import Player
from bdi.storage.events.entries import Entry, Expect
from lang.values import SECOND


def run_live(setup: Setup) -> None:
    alone = setup.host.main is None and setup.inputs.events is None
    if (
        alone
        and setup.host.path is not None
        and (missing := unserved(setup.unit, setup.host.actions))
    ):
        warn(f"{setup.host.path}: warning: there is no function for {', '.join(missing)}")
    try:
        anyio.run(_run, setup)
    except Exception as error:
        raise setup.host.blamed(error) from None


async def _run(setup: Setup) -> None:
    if setup.http is None:
        await _host(setup, lambda _: None)
        return
    from bdi.commands.cli.driving.with_console import listening

    async with listening(setup, setup.http) as show:
        await _host(setup, show)


async def _host(setup: Setup, on_ready: Callable[[LiveHost], None]) -> None:
    if setup.inputs.io is None:
        host = LiveHost(setup.open, actions=setup.host.actions, **setup.options())
        hosted: AbstractAsyncContextManager[LiveAgent] = hosting(host)
    else:
        from bdi.commands.cli.driving.in_field import open_in_field

        host, hosted = open_in_field(setup)
    stay = StayRule(host.agent, setup.inputs.wait)

    def end(reason: str) -> None:
        host.request_end(reason)
        os.write(2, f"{PAUSING if host.pausing else ENDING}\n".encode())

    def stop() -> None:
        # The journal is as safe as after a crash, and no action that hangs can delay this.
        try:
            os.write(2, f"{one_line(stopped_at_once(host.agent))}\n".encode(errors="replace"))
        finally:
            os._exit(Status.INTERRUPTED)

    setup.trace.on_failure = partial(host.request_end, "standard output was closed")
    with ending_on_signals(end, stop):
        async with hosted as agent:
            with anyio.CancelScope() as driving:
                host.on_stop = driving.cancel
                on_ready(host)
                await _drive(setup, host, agent, stay)
    if setup.inputs.io is None and setup.http is None:
        stay.complain()


async def _drive(setup: Setup, host: LiveHost, agent: LiveAgent, stay: StayRule) -> None:
    player = Player(host.agent, warn)

    def play(entry: Entry, file: str, number: int) -> None:
        if isinstance(entry, Expect):
            host.agent.poll()
        now = agent.run.now if isinstance(entry, Expect) else host.agent.present()
        player.play(replace(entry, at=now), file, number)

    # The next scan, or a person at the console, may always bring work.
    stays = setup.inputs.io is not None or setup.http is not None
    if setup.events is not None:
        for number, entry in setup.events:
            if entry.at:
                await anyio.sleep(max(entry.at - host.agent.present(), 0) / SECOND)
            play(entry, setup.events.name, number)
            await anyio.lowlevel.checkpoint()
    elif setup.pipe is not None:
        await _follow_pipe(setup, host, play)
    elif setup.host.main is not None:
        if not agent.ended:
            await setup.host.main(agent)
        if agent.run.only_people and agent.journal is not None and not stays:
            agent.detach()
        if setup.http is None:
            return
    if stays:
        await agent.wait()
        return
    await agent.until(stay.over)
    if stay.finished():
        await agent.close("no plan is left")
    agent.detach()


async def _follow_pipe(
    setup: Setup, host: LiveHost, play: Callable[[Entry, str, int], None]
) -> None:
    assert setup.pipe is not None
    reader = PipeReader(setup, lambda: host.agent.run)
    with closing(PipeLines(setup.pipe.descriptor)) as lines:
        read = partial(next, lines.read(lambda: True), None)
        while (line := await anyio.to_thread.run_sync(read, abandon_on_cancel=True)) is not None:
            reader.take(line, play)
