"""`bdi token`."""

from __future__ import annotations

import time
from contextlib import closing
from typing import Annotated

import typer

from bdi.commands.cli.errors import UsageError
from bdi.commands.cli.options import AsJson, Store
from bdi.commands.cli.places import STORE
from bdi.commands.cli.terminal import counted, say, say_json, warn
from bdi.storage.journal.shared.layout import Principal, Role
from bdi.storage.journal.shared.opening import open_database
from bdi.storage.journal.shared.tokens import CACHE_SECONDS, DEFAULT_TENANT, TokenEntry, TokenTable


def token(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Its owner, as journals will name them.")
    ] = None,
    role: Annotated[Role | None, typer.Option(help="What it may do.")] = None,
    tenant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"Whose runs it sees; `{DEFAULT_TENANT}` if left out."),
    ] = None,
    store: Store = str(STORE),
    listing: Annotated[bool, typer.Option("--list", help="List the tokens instead.")] = False,
    revoke: Annotated[
        str | None,
        typer.Option(metavar="NAME|ID", help="Revoke an owner's tokens, or one by its id."),
    ] = None,
    json: AsJson = False,
) -> None:
    """Print a new bearer token for `bdi serve`. Only its hash is stored."""
    if (name is not None) + listing + (revoke is not None) != 1:
        raise UsageError("give one of: NAME --role ROLE, --list, or --revoke NAME")
    if (name is None) != (role is None):
        raise UsageError("a new token needs a NAME and --role viewer|user|operator|approver|admin")
    with closing(open_database(store, create=name is not None)) as database:
        tokens = TokenTable(database)
        if name is not None and role is not None:
            made = tokens.issue(Principal(name, role, DEFAULT_TENANT if tenant is None else tenant))
            (say_json if json else say)(made)
        elif revoke is not None:
            if not (revoked := tokens.revoke(revoke, tenant)):
                raise UsageError("no token in force has that name or id; see `bdi token --list`")
            time.sleep(CACHE_SECONDS)  # so that no server takes it once this has returned
            warn(f"revoked {counted(len(revoked), 'token')}")
        else:
            _list([entry for entry in tokens.entries() if tenant in (None, entry.tenant)], json)


def _list(entries: list[TokenEntry], as_json: bool) -> None:
    for entry in entries:
        if as_json:
            say_json(entry)
        else:
            revoked = f"  revoked {entry.revoked}" if entry.revoked else ""
            owner = f"{entry.role:<8}  {entry.tenant}  {entry.name}"
            say(f"{entry.id}  {entry.created}  {owner}{revoked}")
