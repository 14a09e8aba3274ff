"""The tables of a store. A change to any of this needs a new VERSION, and a fixture.

A run's header, head, steps, snapshots and texts are the bytes that its journal file would hold
(`bdi.storage.journal.format`), so an export copies them, hashes and all. Two things are added.
`records` counts the run's records up to the end of a row, which gives each a lasting number.
`bdi_heads` repeats what lists and timers need, so that no run is rebuilt for them.
"""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

VERSION = 1
APPLICATION_ID = int.from_bytes(b"bdiS")

# Each database fills in its own words for {bytes}, {serial} and {clustered}.
TABLES = (
    "CREATE TABLE bdi_layout(version INTEGER NOT NULL, journal INTEGER NOT NULL)",
    "CREATE TABLE bdi_tokens(hash {bytes} PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL,"
    " tenant TEXT NOT NULL, created TEXT NOT NULL, revoked TEXT)",
    # A header's sources are cut out and kept here, once for all the runs of a program.
    "CREATE TABLE bdi_programs(hash {bytes} PRIMARY KEY, sources {bytes} NOT NULL)",
    "CREATE TABLE bdi_runs(number {serial} PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
    " tenant TEXT NOT NULL, agent TEXT NOT NULL, created TEXT NOT NULL, starter TEXT NOT NULL,"
    " starter_role TEXT NOT NULL, program {bytes} NOT NULL, header {bytes} NOT NULL,"
    " root {bytes} NOT NULL, owner BIGINT)",
    "CREATE INDEX bdi_runs_of_tenant ON bdi_runs(tenant, number)",
    "CREATE INDEX bdi_runs_of_starter ON bdi_runs(tenant, starter, number)",
    "CREATE TABLE bdi_heads(run TEXT PRIMARY KEY, status TEXT NOT NULL, pending INTEGER NOT NULL,"
    " due DOUBLE PRECISION, records BIGINT NOT NULL, standing {bytes} NOT NULL,"
    " body {bytes} NOT NULL, hash {bytes} NOT NULL){clustered}",
    "CREATE INDEX bdi_heads_due ON bdi_heads(due) WHERE due IS NOT NULL",
    "CREATE INDEX bdi_heads_pending ON bdi_heads(run) WHERE pending > 0",
    "CREATE TABLE bdi_steps(run TEXT, records BIGINT, step BIGINT, body {bytes} NOT NULL,"
    " texts {bytes}, hash {bytes} NOT NULL, PRIMARY KEY (run, records, step)){clustered}",
    "CREATE TABLE bdi_snapshots(run TEXT, records BIGINT NOT NULL, step BIGINT, at BIGINT NOT NULL,"
    " link {bytes} NOT NULL, hash {bytes} NOT NULL, texts {bytes} NOT NULL, body {bytes} NOT NULL,"
    " PRIMARY KEY (run, step))",
    "CREATE TABLE bdi_texts(run TEXT, hash {bytes}, body {bytes} NOT NULL,"
    " PRIMARY KEY (run, hash))",
    # What a request with an idempotency key was answered: the records after one, up to another.
    "CREATE TABLE bdi_answers(run TEXT, key {bytes}, request {bytes} NOT NULL,"
    " taken INTEGER NOT NULL, preceding_record BIGINT NOT NULL, last_record BIGINT NOT NULL,"
    " PRIMARY KEY (run, key)){clustered}",
)

SOURCES_MARK = b"\0"  # where they stood in a header; JSON has no such byte

Role = Literal["viewer", "user", "operator", "approver", "admin"]


class Principal(Struct, frozen=True):
    """The owner of a token."""

    name: str
    role: Role
    tenant: str


class PendingCall(Struct, frozen=True):
    """`deadline` is in seconds on the run's clock."""

    id: int
    name: str
    args: list[Any]
    params: list[str]
    text: str
    deadline: float | None
    needs: Literal["approval", "confirmation"]


class RunStanding(Struct, frozen=True):
    """A run as of a commit. `due` is the time on its clock by which it must be loaded."""

    status: str
    reason: str | None
    fault: bool
    steps: int
    at: float
    due: float | None
    pending: list[PendingCall]


class RunEntry(Struct, frozen=True):
    """What never changes in a run, and decides who may see it."""

    id: str
    agent: str
    created: str
    starter: Principal


class RunFilter(Struct, frozen=True):
    """Runs are listed newest first: `after` is the id of the last one on the page before."""

    tenant: str
    starter: str | None = None
    status: str | None = None
    agent: str | None = None
    id_prefix: str | None = None
    with_pending: bool = False
    after: str | None = None
    limit: int = 100
