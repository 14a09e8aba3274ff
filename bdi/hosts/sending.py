"""`bdi.send` and `bdi.upgrade`, apart from `mail.send`, which takes any kind of input."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bdi.hosts import mail
from bdi.hosts.agent import Program, upgrade_to
from bdi.storage.journal import steering
from bdi.storage.journal.errors import PathArg


def send(path: PathArg, input: str, value: Any, who: str = "") -> mail.Receipt:
    """Send a value to an input of a live or a stopped run, on a named person's word."""
    return mail.send(path, steering.sending(input, value, who))


def upgrade(
    path: PathArg,
    program: Program | PathArg,
    *,
    restart: Iterable[str] = (),
    drop: Iterable[str] = (),
    dry_run: bool = False,
    who: str = "",
) -> mail.Receipt:
    """As `Agent.upgrade`, for the live or stopped run in a journal."""
    given = upgrade_to(program, restart, drop, who)
    return mail.try_upgrade(path, given) if dry_run else mail.send(path, given)
