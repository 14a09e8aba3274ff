"""Bearer tokens. Each has 256 random bits, so a plain hash is enough to keep it by."""

from __future__ import annotations

import secrets
from hashlib import sha256
from typing import get_args

from msgspec import Struct

from bdi.protocol.inputs import InputError
from bdi.storage.journal.format import calendar_time
from bdi.storage.journal.shared.database import Database
from bdi.storage.journal.shared.layout import Principal, Role

DEFAULT_TENANT = "default"
CACHE_SECONDS = 0.25  # for how long a server may go by its last look at a token
MAX_NAME = 200


class TokenEntry(Struct, frozen=True):
    """`id` is the start of the hash."""

    id: str
    name: str
    role: Role
    tenant: str
    created: str
    revoked: str | None


def new_token() -> str:
    return f"bdi_{secrets.token_urlsafe(32)}"


def token_hash(token: str) -> bytes:
    return sha256(token.encode(errors="replace")).digest()


class TokenTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, owner: Principal) -> str:
        for what, text in (("name", owner.name), ("tenant", owner.tenant)):
            if not (0 < len(text) <= MAX_NAME and text.isprintable() and text == text.strip()):
                rule = f"1 to {MAX_NAME} printable characters, with no space at either end"
                raise InputError(f"a token's {what} is {rule}")
        if owner.role not in get_args(Role):
            raise InputError(f"a role is one of {', '.join(get_args(Role))}")
        token, database = new_token(), self._database
        row = token_hash(token), owner.name, owner.role, owner.tenant, calendar_time(), None
        database.transact(lambda: database.insert("bdi_tokens", [row]))
        return token

    def owner(self, hash: bytes) -> Principal | None:
        sql = "SELECT name, role, tenant FROM bdi_tokens WHERE hash = ? AND revoked IS NULL"
        return next((Principal(*row) for row in self._database.query(sql, hash)), None)

    def entries(self) -> list[TokenEntry]:
        return list(self._by_hash().values())

    def revoke(self, which: str, tenant: str | None = None) -> list[TokenEntry]:
        """`which` is a token, its id, or its owner's name. Gives those that were in force."""
        meant = {
            hash: entry
            for hash, entry in self._by_hash().items()
            if which in (entry.id, entry.name) or hash == token_hash(which)
            if entry.revoked is None and tenant in (None, entry.tenant)
        }
        if len(tenants := sorted({entry.tenant for entry in meant.values()})) > 1:
            raise InputError(f"{which} has tokens in {' and '.join(tenants)}: add --tenant")
        database, sql = self._database, "UPDATE bdi_tokens SET revoked = ? WHERE hash = ?"
        database.transact(lambda: [database.execute(sql, calendar_time(), hash) for hash in meant])
        return list(meant.values())

    def _by_hash(self) -> dict[bytes, TokenEntry]:
        rows = self._database.query(
            "SELECT hash, name, role, tenant, created, revoked FROM bdi_tokens"
            " ORDER BY tenant, name, created"
        )
        return {hash: TokenEntry(hash.hex()[:12], *rest) for hash, *rest in rows}
