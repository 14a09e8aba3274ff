"""What a journal holds. A change to any of this needs a new VERSION, and a fixture.

A row of `steps` is one commit: a list of (input, records), keyed by the number of its last
step. Its hash covers the row and the hash before it, back to the header's. `head` holds the
newest hash and is rewritten in the same transaction, so a missing tail shows as well.
"""

from __future__ import annotations

import os
import time
from hashlib import sha256
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct, structs

from bdi.core import EDITION, Limits, edition
from bdi.protocol.inputs import InputError, plain
from lang.loader import Checked
from lang.values import INT_MAX, INT_MIN, clean_text

APPLICATION_ID = int.from_bytes(b"bdiJ")
VERSION = 2  # 2 added the edition, Downtime, the boot in the head, and structured values
DIGEST_SIZE = 16

SCHEMA = (
    "CREATE TABLE header(body BLOB, hash BLOB)",
    "CREATE TABLE head(body BLOB, hash BLOB)",
    "CREATE TABLE steps(step INTEGER PRIMARY KEY, body BLOB, texts BLOB, hash BLOB)",
    "CREATE TABLE snapshots(step INTEGER PRIMARY KEY, at INTEGER, link BLOB, hash BLOB, "
    "texts BLOB, body BLOB)",
    "CREATE TABLE texts(hash BLOB UNIQUE, body BLOB)",
    "CREATE TABLE mail(id INTEGER PRIMARY KEY, body BLOB, refusal TEXT)",
)
# Made when it is first needed, which is only in a run with a console.
REQUESTS = (
    "CREATE TABLE requests(key BLOB PRIMARY KEY, request BLOB, taken INTEGER, "
    "preceding_step INTEGER, last_step INTEGER) WITHOUT ROWID"
)

Clock = Literal["host", "real"]
Durability = Literal["step", "batch"]


class EarlierLimits(Limits, frozen=True):
    """The limits of a run of an earlier edition. What was stored with none is of the first."""

    edition: int = 1


class Header(Struct, frozen=True):
    """What never changes in a run. `file` is where the program was loaded from, if anywhere."""

    run_id: str
    parent: str | None
    tenant: str
    created: str
    entry: str
    sources: dict[str, str]
    agent: str
    file: str | None
    seed: int
    limits: dict[str, Any]  # and the edition

    def run_limits(self) -> Limits:
        stored = msgspec.convert(self.limits, EarlierLimits)
        if stored.edition > EDITION:
            raise InputError(f"the run needs a newer bdi: it is of edition {stored.edition}")
        return stored if stored.edition < EDITION else msgspec.convert(self.limits, Limits)


class Head(Struct):
    """Where the run stands, as of the last commit."""

    link: bytes  # the hash of the last row of steps, or else of the header
    steps: int = 0
    base: int = 0  # the steps up to this one were compacted into its snapshot
    clock: Clock = "host"
    origin: float = 0.0  # the Unix time at which the run's clock would have read 0
    hosted: tuple[str, ...] = ()  # the actions that the last host carried out
    undelivered: int = 0  # the last steps came by mail to the stopped run; no host has seen them
    unsent: tuple[int, ...] = ()  # the calls that those steps made
    boot: str = ""  # the boot of the machine that wrote this, if it has a name
    boot_origin: float = 0.0  # as `origin`, in seconds since that boot


class TakenRequest(NamedTuple):
    """A row of `requests`. Its answer is the records of the steps after `preceding`, to `last`."""

    key: bytes
    request: bytes
    taken: int
    preceding: int
    last: int


def new_header(
    checked: Checked,
    agent: str,
    *,
    seed: int = 0,
    limits: Limits | None = None,
    tenant: str = "",
    file: str | None = None,
    run_id: str | None = None,
) -> Header:
    if not hasattr(seed, "__index__") or not INT_MIN <= seed <= INT_MAX:
        raise InputError("the seed must be a whole number of at most 64 bits")
    try:
        checked_limits = msgspec.convert(structs.asdict(limits or Limits()), Limits)
    except (TypeError, msgspec.ValidationError):
        raise InputError("limits must be a bdi.Limits of whole numbers") from None
    return Header(
        run_id=plain(run_id) or new_run_id(),
        parent=None,
        tenant=clean_text(str(plain(tenant) or "")),
        created=calendar_time(),
        entry=plain(checked.entry),
        sources={plain(name): plain(text) for name, text in checked.sources.items()},
        agent=agent,
        file=file and clean_text(file),
        seed=int(seed),
        limits=structs.asdict(checked_limits) | {"edition": edition(limits or checked_limits)},
    )


def check_keep_steps(keep_steps: object) -> None:
    if type(keep_steps) is not int or not 0 <= keep_steps < 2**63:
        raise InputError("the number of steps to keep must be a whole number, 0 or more")


def new_run_id() -> str:
    return os.urandom(8).hex()


def calendar_time() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def digest(data: bytes) -> bytes:
    return sha256(data).digest()[:DIGEST_SIZE]


def chained(link: bytes, number: int, body: bytes, texts: bytes = b"") -> bytes:
    """The hash of a row that follows `link`."""
    state = sha256(b"%b%d %d %b" % (link, number, len(texts), texts))
    state.update(body)
    return state.digest()[:DIGEST_SIZE]


def snapshot_hash(link: bytes, step: int, at: int, body: bytes, texts: bytes) -> bytes:
    return chained(b"%b%d " % (link, at), step, body, texts)
