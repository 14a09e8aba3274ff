"""The journal as a file: making one, telling one from anything else, and connecting to it.

While a run is live, or after a crash, SQLite's write-ahead log lies beside it as `-wal`.
A journal that was closed is a single file again.
"""

from __future__ import annotations

import os
import sqlite3
import struct
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from bdi.journal import format
from bdi.journal.errors import JournalError, PathArg, altered, truncated, unwritable

_MAGIC = b"SQLite format 3\0"
# Magic, page size, change counter, pages, user version, application id, counter that `pages` is of.
_FILE_HEADER = struct.Struct(">16sH6xII28xi4xi20xI4x")
_PAGE_SIZE = 2048  # a commit rewrites two pages, and small ones reach the disk sooner
_BUSY_SECONDS = 30

UNANSWERED_MAIL = (
    "SELECT id, CAST(coalesce(body, '') AS BLOB) FROM mail WHERE refusal IS NULL ORDER BY id"
)


def connect(path: PathArg, options: str) -> sqlite3.Connection:
    db = sqlite3.connect(
        f"{Path(os.path.realpath(path)).as_uri()}?{options}",
        uri=True,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    db.execute("PRAGMA trusted_schema = OFF")
    return db


def start_log(db: sqlite3.Connection) -> None:
    """The switch changes a few bytes of one sector, so it needs no rollback journal."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            if db.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                db.executescript("PRAGMA journal_mode = OFF; PRAGMA journal_mode = WAL")
            if db.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                raise sqlite3.NotSupportedError("its file system cannot keep a write-ahead log")
            return
        except sqlite3.OperationalError as error:  # SQLite does not wait for another writer here
            if _code(error) != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def end_log(db: sqlite3.Connection) -> None:
    """Make the journal one file again. With a reader at work, or no room, the log stays."""
    with suppress(sqlite3.Error):
        db.rollback()
        db.executescript(
            "PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = OFF"
        )


def refuse_existing(path: PathArg) -> None:
    if os.path.isdir(path):
        raise JournalError(path, "exists", "this is a folder; name a file for the journal")
    if os.path.exists(path) and not os.path.isfile(path):
        raise unwritable(path, OSError("it is not an ordinary file"))
    if os.path.exists(path) and os.path.getsize(path):
        message = "already exists, and is never overwritten: resume it, or name another journal"
        raise JournalError(path, "exists", message)


def create(path: PathArg, header: format.Header) -> tuple[bytes, format.Head]:
    """Make an empty journal, all at once or not at all. The caller holds its lock."""
    refuse_existing(path)
    real = os.path.realpath(path)
    draft = real + "-new"
    body = msgspec.json.encode(header)
    root = format.digest(body)
    head = format.Head(link=root)
    try:
        # A log left by a deleted journal of this name would be taken for this one's.
        _remove(draft, real + "-wal", real + "-shm", real + "-journal")
        with closing(connect(draft, "mode=rwc")) as db:
            db.executescript(
                f"PRAGMA page_size = {_PAGE_SIZE}; PRAGMA journal_mode = OFF; BEGIN;"
                f"PRAGMA application_id = {format.APPLICATION_ID};"
                f"PRAGMA user_version = {format.VERSION};" + ";".join(format.SCHEMA)
            )
            db.execute("INSERT INTO header VALUES (?, ?)", (body, root))
            db.execute("INSERT INTO head VALUES (?, ?)", head_row(root, head))
            db.execute("COMMIT")
        os.replace(draft, real)
    except (OSError, sqlite3.Error) as error:
        with suppress(OSError):
            _remove(draft)
        raise unwritable(path, error) from None
    return root, head


def head_row(root: bytes, head: format.Head) -> tuple[bytes, bytes]:
    body = msgspec.json.encode(head)
    return body, format.digest(root + body)


def open_to_read(path: PathArg) -> sqlite3.Connection:
    """A connection that cannot write, to a file that has been found to be a journal."""
    logged = check_file(path)
    try:
        try:
            return _identified(path, "mode=ro")
        except sqlite3.OperationalError as error:
            if _code(error) == "SQLITE_READONLY_ROLLBACK":
                _identified(path, "mode=rw").close()  # undoes a write that a crash cut short
                return _identified(path, "mode=ro")
            if logged or os.access(os.path.dirname(os.path.realpath(path)), os.W_OK):
                raise
            return _identified(path, "immutable=1")  # SQLite wants a log, and cannot make one
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise unreadable(path, error) from None


def check_file(path: PathArg) -> bool:
    """Refuse what is plainly no whole journal, before SQLite can touch it. True if it has a log."""
    if not os.path.exists(path):
        raise JournalError(path, "missing", "no such journal")
    if not os.path.isfile(path):
        raise JournalError(path, "foreign", "not a bdi journal: it is not a file")
    log = os.path.realpath(path) + "-wal"
    if os.path.exists(log) and os.path.getsize(path):
        # This process may be its writer, whose locks would not survive our opening the file.
        return True
    try:
        with open(path, "rb") as file:
            start, size = file.read(_FILE_HEADER.size), file.seek(0, os.SEEK_END)
    except OSError as error:
        raise unreadable(path, error) from None
    if not _MAGIC.startswith(start[: len(_MAGIC)]):
        raise JournalError(path, "foreign", "not a bdi journal: it is not an SQLite database")
    if len(start) < _FILE_HEADER.size:
        raise truncated(path, f"it has only {size} bytes" if size else "the file is empty")
    _, page_size, counter, pages, version, application, counted = _FILE_HEADER.unpack(start)
    _check_identity(path, application, version)
    if counter == counted and size < pages * page_size and not os.path.exists(log):
        raise truncated(path, f"it has {size:,} of its {pages * page_size:,} bytes")
    return False


def unreadable(path: PathArg, error: Exception, place: str = "") -> JournalError:
    """The error for a read that failed, which is either the file's fault or the system's."""
    name = _code(error)
    if name.startswith("SQLITE_NOTADB"):
        return JournalError(path, "foreign", "not a bdi journal, or its first bytes are damaged")
    outside = ("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_PERM")
    if isinstance(error, OSError) or name.startswith(outside):
        cause = getattr(error, "strerror", None) or error
        return JournalError(path, "unreadable", f"cannot read the journal: {cause}")
    cut = ", so it may be truncated" if name.startswith("SQLITE_CORRUPT") else ""
    return altered(path, f"{place or 'it'} cannot be read ({error}){cut}")


def _identified(path: PathArg, options: str) -> sqlite3.Connection:
    db = connect(path, options)
    try:
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        _check_identity(path, application, version)
        # No trigger or view of a stranger's may run when we read or write.
        found = db.execute("SELECT sql FROM sqlite_master WHERE type != 'index'")
        if {sql for (sql,) in found} != set(format.SCHEMA):
            raise altered(path, "its tables are not those of a journal")
    except BaseException:
        db.close()
        raise
    return db


def _check_identity(path: PathArg, application: int, version: int) -> None:
    if application != format.APPLICATION_ID:
        raise JournalError(path, "foreign", "not a bdi journal: it is another program's database")
    if version > format.VERSION:
        raise JournalError(
            path,
            "newer",
            f"written by a newer bdi: its format version is {version}, "
            f"and this one reads up to {format.VERSION}",
        )
    if version < 1:
        raise altered(path, f"there is no format version {version}")


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")


def _remove(*paths: str) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.unlink(path)
