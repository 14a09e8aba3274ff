"""`bdi run --temporal`: start the run there, bring it its events, and print its trace."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from bdi.commands.cli.cluster import ClusterSession
from bdi.commands.cli.driving.leaving import exit_status, name_pending
from bdi.commands.cli.driving.piping import PipeReader
from bdi.commands.cli.driving.setup import RunSettings, Setup
from bdi.commands.cli.errors import Status, UsageError
from bdi.commands.cli.options import ClusterOptions, FleetRunOptions, HostOptions
from bdi.commands.cli.terminal import say, say_json, warn
from bdi.connectors.temporal.messages import Standing
from bdi.connectors.temporal.remote import RemoteRun
from bdi.hosts.agent import Program
from bdi.protocol.inputs import Tick
from bdi.storage.events.entries import Entry
from bdi.storage.events.text import read_lines
from bdi.storage.journal import database
from lang.values import SECOND


def drive_on_cluster(
    program: Program,
    about: dict[str, Any],
    journal: Path | None,
    settings: RunSettings,
    cluster: ClusterOptions,
    remote: FleetRunOptions,
) -> Status:
    """`about` holds the seed, the limits, the tenant and the start."""
    inputs = settings.inputs
    _refuse_local_options(settings)
    if journal is not None:
        database.refuse_existing(journal)
    with ExitStack() as cleanup:
        setup = Setup(_no_agent, program.unit, 0, settings, cleanup)
        setup.trace.progress, setup.trace.watched = None, setup.events is None
        session = ClusterSession(cluster)
        real = inputs.events is None or inputs.real_time
        options: dict[str, Any] = about | {"clock": "real" if real else "host"}
        options["stay"] = inputs.wait or inputs.events is not None
        if remote.failover is not None:
            options["failover"] = remote.failover
        run = session.do(session.fleet.start(program, remote.name, **options))
        if not remote.detach:
            warn(f"run: {run.name}")
        elif settings.shown.json:
            say_json({"run": run.name})
        else:
            say(run.name)
        if not session.do(session.fleet.has_workers()):
            warn(f"warning: no worker serves {cluster.task_queue} yet; `bdi worker` starts one")
        if remote.detach and inputs.events is None and journal is None:
            return Status.FINE
        driver = _Driver(setup, session, run, remote.detach)
        try:
            driver.drive()
        finally:
            if journal is not None:
                setup.trace.catch_up()
                warn(session.export(run, journal))
    return driver.final_status()


def _refuse_local_options(settings: RunSettings) -> None:
    if settings.inputs.interactive:
        raise UsageError("--interactive needs a local run: leave out --temporal")
    if settings.inputs.io is not None:
        raise UsageError("--io needs a local run: leave out --temporal")
    usual = HostOptions()
    for field in fields(usual):
        if getattr(settings.hosting, field.name) != getattr(usual, field.name):
            flag = "--" + field.name.replace("_", "-")
            if field.name in ("durability", "keep_steps", "credit", "on_signal"):
                raise UsageError(f"{flag} is for a local run: leave it out, or --temporal")
            raise UsageError(f"with --temporal, give {flag} to `bdi worker`, which serves the run")


def _no_agent(**_: Any) -> NoReturn:
    raise AssertionError("the agent is on a worker")


class _Driver:
    def __init__(self, setup: Setup, session: ClusterSession, run: RemoteRun, detach: bool) -> None:
        self._setup, self._session, self._run, self._detach = setup, session, run, detach
        self._show = None if detach else setup.trace
        self._place = session.place_of(run.name)
        self._began = time.monotonic()

    def drive(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        before = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        try:
            self._bring_events()
            if self._run.clock == "real" and not self._detach:
                self._follow()
        except KeyboardInterrupt:
            self._end_in_order()
        finally:
            signal.signal(signal.SIGTERM, before)

    def _standing(self) -> Standing:
        return self._run.standing or self._session.do(self._run.show_new(self._show))

    def _play(self, entries: Iterable[tuple[int, Entry]], file: str) -> None:
        self._session.do(self._run.play(entries, file, self._show, warn))

    def _bring_events(self) -> None:
        events, pipe = self._setup.events, self._setup.pipe
        if pipe is not None:
            reader = PipeReader(self._setup, self._standing)
            for line in read_lines(pipe.descriptor):
                reader.take(line, lambda entry, file, number: self._play([(number, entry)], file))
                if self._standing().ended:
                    break
        elif events is not None and self._run.clock == "real":
            for number, entry in events:
                time.sleep(max(self._began + entry.at / SECOND - time.monotonic(), 0))
                self._play([(number, entry)], events.name)
        elif events is not None:
            self._play(events, events.name)
        if self._run.clock == "host" and not self._standing().cycle:
            self._play([(0, Tick(0))], "the start")

    def _follow(self) -> None:
        """Until the run ends, or has nothing left to do here."""
        stays, said = self._setup.inputs.wait, False

        def over(standing: Standing) -> bool:
            nonlocal said
            if self._setup.trace.failure is not None:
                return True
            if not stays and (standing.only_people or standing.idle):
                return True
            if standing.next_wake is None and standing.status != "running" and not said:
                said = True
                warn(f"waiting for an input: `bdi tell {self._place} FACT` brings one")
            return False

        self._session.do(self._run.follow(self._show, over))
        if not stays and self._standing().idle and not self._standing().ending:
            self._session.do(self._run.cancel("no plan is left"))
            self._session.do(self._run.follow(self._show))

    def _end_in_order(self) -> None:
        warn("ending in order; a second Ctrl-C leaves the run to its workers")
        if self._run.standing is None or not self._run.standing.ended:
            if self._session.do(self._run.cancel("interrupted")).outcome == "queued":
                warn("no worker answered; the run will end when one comes")
                raise KeyboardInterrupt
            self._session.do(self._run.follow(self._show))
        if self._setup.events is not None:  # its later lines were not checked
            raise KeyboardInterrupt

    def final_status(self) -> Status:
        if self._run.standing is None:
            return Status.FINE
        standing = self._run.standing
        status = exit_status(self._setup, standing.ending, standing.only_people)
        if status == Status.AWAITING_A_PERSON:
            name_pending(self._session.do(self._run.state()).pending, self._place)
        return status
