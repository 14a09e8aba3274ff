"""A run's explicit state: who it is, how far it has come, and what it waits for."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct

from bdi.core import Run, spent_by
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.format import Clock, Header
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import VERIFIED_ON_RESUME, Rebuild
from lang.values import NONE, SECOND, Row, show_term, to_python

VERSION = 1


class OpenCall(Struct, frozen=True):
    """A call or an ask that waits. `deadline` is in seconds on the run's clock."""

    id: int
    name: str
    args: Row
    deadline: float | None = None

    @property
    def text(self) -> str:
        return show_term(self.name, tuple(NONE if arg is None else arg for arg in self.args))


class RunState(Struct, frozen=True, kw_only=True):
    """`pending` calls wait for a person, `calls` for the host and `asks` for a model."""

    version: int = VERSION
    id: str
    parent: str | None
    tenant: str
    agent: str
    created: str
    status: str  # "running", "awaiting a person", "waiting", "paused" or "ended"
    reason: str | None  # why it ended, or is ending
    fault: bool
    live: bool
    clock: Clock
    steps: int
    at: float
    next_wake: float | None
    pending: list[OpenCall]
    calls: list[OpenCall]
    asks: list[OpenCall]
    spent: dict[str, Any]
    queued: int  # mail that the run has not looked at yet
    paused_by: str | None = None  # a person, or "a signal"
    upgrades: int = 0
    program: str | None = None  # the file that the program in force was loaded from

    def as_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self)
        return plain


def open_calls(run: Run, *, pending: bool) -> list[OpenCall]:
    return [
        OpenCall(call.id, call.name, to_python(call.args), seconds(call.deadline))
        for call in run.calls.values()
        if call.pending == pending
    ]


def seconds(micros: int | None) -> float | None:
    return None if micros is None else micros / SECOND


def describe(run: Run, header: Header, clock: Clock, *, live: bool, queued: int = 0) -> RunState:
    return RunState(
        id=header.run_id,
        parent=header.parent,
        tenant=header.tenant,
        agent=header.agent,
        created=header.created,
        status=run.status,
        reason=run.ending.because if run.ending else None,
        fault=bool(run.ending and run.ending.fault),
        live=live,
        clock=clock,
        steps=run.steps,
        at=run.now / SECOND,
        next_wake=seconds(run.next_wake),
        pending=open_calls(run, pending=True),
        calls=open_calls(run, pending=False),
        asks=[OpenCall(ask.id, ask.name, to_python(ask.args)) for ask in run.asks.values()],
        spent=spent_by(run),
        queued=queued,
        upgrades=run.upgraded.sources.number if run.upgraded else 0,
        program=run.upgraded.sources.file if run.upgraded else header.file,
        paused_by=run.paused and ("a signal" if run.paused.signal else run.paused.who),
    )


def status(path: PathArg) -> RunState:
    """The state of a live or stopped run, as of its last commit."""
    return status_and_run(path)[0]


def status_and_run(path: PathArg) -> tuple[RunState, Run]:
    with Journal(path) as journal:
        journal.verify(VERIFIED_ON_RESUME)
        run = Rebuild(journal).advance()
    head, mail = journal.head, journal.mail
    return describe(run, journal.header, head.clock, live=journal.live, queued=len(mail)), run
