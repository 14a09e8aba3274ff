"""The journal as a file: making one, telling one from anything else, and connecting to it.

While a run is live, or after a crash, SQLite's write-ahead log lies beside it as `-wal`.
A journal that was closed is a single file again, and its header says that it has no log. So a
header that names a log, with none beside it, shows that steps may have been left behind.
"""

from __future__ import annotations

import os
import sqlite3
import struct
import time
import warnings
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

import msgspec

from bdi.storage.journal import format, lock
from bdi.storage.journal.errors import JournalError, PathArg, altered, truncated, unwritable

_MAGIC = b"SQLite format 3\0"
# Magic, page size, log mode, change counter, pages, user version, application id, and the
# counter that `pages` is of.
_FILE_HEADER = struct.Struct(">16sHB5xII28xi4xi20xI4x")
_PAGE_SIZE = 2048  # a commit rewrites two pages, and small ones reach the disk sooner
_BUSY_SECONDS = 30
_CLOSING_SECONDS = 0.1
_SWITCH_SECONDS = 0.5
_LOG_MODE = 2
_NO_LOCKS = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"

UNANSWERED_MAIL = (
    "SELECT id, CAST(coalesce(body, '') AS BLOB) FROM mail WHERE refusal IS NULL ORDER BY id"
)


class _Connection(sqlite3.Connection):
    """A writer that is dropped unclosed ends its log, which SQLite would remove but still name."""

    logging_process: int | None = None

    def __del__(self) -> None:
        with suppress(Exception):  # Python may be half shut down
            if self.logging_process == os.getpid():
                end_log(self)


def connect(path: PathArg, options: str) -> _Connection:
    db = sqlite3.connect(
        f"{Path(os.path.realpath(path)).as_uri()}?{options}",
        uri=True,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=_Connection,
    )
    if _NO_LOCKS in options:  # the log's index is then kept in memory, and needs no `-shm` file
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
    db.execute("PRAGMA trusted_schema = OFF")
    return db


def start_log(db: _Connection) -> None:
    """The switch changes a few bytes of one sector, so it needs no rollback journal."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            if db.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                db.executescript("PRAGMA journal_mode = OFF; PRAGMA journal_mode = WAL")
            if db.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                raise sqlite3.NotSupportedError("its file system cannot keep a write-ahead log")
            db.execute("PRAGMA user_version").fetchall()  # only a read makes the log's file
            db.logging_process = os.getpid()
            return
        except sqlite3.OperationalError as error:  # SQLite does not wait for another writer here
            if _code(error) != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def end_log(db: sqlite3.Connection) -> None:
    """Make the journal one file again. With a reader at work, or no room, the log stays."""
    deadline = time.monotonic() + _CLOSING_SECONDS
    while True:
        try:
            db.rollback()
            db.executescript(
                "PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE);"
                "PRAGMA journal_mode = OFF"
            )
            return
        except sqlite3.Error as error:  # SQLite does not wait for a sender's brief look here
            if _code(error) != "SQLITE_BUSY" or time.monotonic() > deadline:
                return
            time.sleep(0.003)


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
    log = check_file(path)
    deadline = time.monotonic() + _SWITCH_SECONDS
    while log == "missing":  # as it also is for a moment while a writer starts or ends its log
        is_final = not lock.is_there(path) or time.monotonic() > deadline
        time.sleep(0.005)
        log = check_file(path)
        if is_final:
            break
    try:
        if log == "missing":
            warnings.warn(
                f"{path}: its last steps may be missing: the run was not closed, and "
                f"{os.path.basename(os.path.realpath(path))}-wal is not beside it; "
                "if that file was left behind, copy both again",
                stacklevel=1,
            )
            return _identified(path, "immutable=1")  # or SQLite would put an empty log there
        try:
            return _identified(path, "mode=ro")
        except sqlite3.OperationalError as error:
            if _code(error) == "SQLITE_READONLY_ROLLBACK":
                _identified(path, "mode=rw").close()  # undoes a write that a crash cut short
                return _identified(path, "mode=ro")
            if os.access(os.path.dirname(os.path.realpath(path)), os.W_OK):
                raise
            if log == "present":
                return _identified(path, f"mode=ro&{_NO_LOCKS}")
            return _identified(path, "immutable=1")  # SQLite wants a log, and cannot make one
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise unreadable(path, error) from None


def check_file(path: PathArg) -> Literal["present", "missing", "none"]:
    """Refuse what is plainly no whole journal, before SQLite can touch it. Tells of its log."""
    if not os.path.exists(path):
        raise JournalError(path, "missing", "no such journal")
    if not os.path.isfile(path):
        raise JournalError(path, "foreign", "not a bdi journal: it is not a file")
    log = os.path.realpath(path) + "-wal"
    if os.path.exists(log) and os.path.getsize(path):
        # This process may be its writer, whose locks would not survive our opening the file.
        return "present"
    try:
        with open(path, "rb") as file:
            start, size = file.read(_FILE_HEADER.size), file.seek(0, os.SEEK_END)
    except OSError as error:
        raise unreadable(path, error) from None
    if not _MAGIC.startswith(start[: len(_MAGIC)]):
        raise JournalError(path, "foreign", "not a bdi journal: it is not an SQLite database")
    if len(start) < _FILE_HEADER.size:
        raise truncated(path, f"it has only {size} bytes" if size else "the file is empty")
    _, page_size, mode, counter, pages, version, application, counted = _FILE_HEADER.unpack(start)
    _check_identity(path, application, version)
    if counter == counted and size < pages * page_size and not os.path.exists(log):
        raise truncated(path, f"it has {size:,} of its {pages * page_size:,} bytes")
    return "missing" if mode == _LOG_MODE and not os.path.exists(log) else "none"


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
        if {sql for (sql,) in found} - {format.REQUESTS} != set(format.SCHEMA):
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
