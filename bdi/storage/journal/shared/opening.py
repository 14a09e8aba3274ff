"""From what `--store` says to a database."""

from __future__ import annotations

from pathlib import Path

from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.shared.database import Database
from bdi.storage.journal.shared.sqlite import FILE, SqliteDatabase
from bdi.support.extras import require


def open_database(place: str, *, create: bool = True) -> Database:
    scheme, is_address, _ = place.partition("://")
    if not is_address:
        if not (create or Path(place, FILE).exists()):
            raise JournalError(place, "missing", "there is no store here")
        return SqliteDatabase(Path(place))
    if scheme not in ("postgresql", "postgres"):
        message = f"a store is a folder or a postgresql:// address, not {scheme}://"
        raise JournalError("--store", "foreign", message)
    require("psycopg", extra="postgres")
    from bdi.storage.journal.shared.postgres import PostgresDatabase

    return PostgresDatabase(place)
