"""Writing a user's file: all of it or none, whatever goes wrong."""

from __future__ import annotations

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

from bdi.commands.cli.errors import UsageError


def refuse_journal(path: Path) -> None:
    """A slip of the hand after `-o` must not cost a run."""
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with path.open("rb") as old:
            if old.read(16) == b"SQLite format 3\0":
                raise UsageError(
                    f"{path} is a database; bdi never overwrites one: name another file"
                )


def save(path: Path, data: bytes) -> None:
    """Replace the file's content, keeping its mode, its owner and any link that leads to it."""
    refuse_journal(path)
    try:
        before = os.stat(path) if os.path.exists(path) else None
        if before is not None and not stat.S_ISREG(before.st_mode):
            path.write_bytes(data)  # a pipe or a device must not be replaced by a file
        elif before is not None and not (before.st_mode & 0o222 and os.access(path, os.W_OK)):
            raise OSError(errno.EACCES, "the file is read-only")
        else:
            _replace(os.path.realpath(path), data, before)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace(real: str, data: bytes, before: os.stat_result | None) -> None:
    draft = os.path.join(os.path.dirname(real), f".bdi-{os.urandom(6).hex()}")
    mode = 0o666 if before is None else 0o600
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if before is not None and before.st_nlink > 1:
            # Renaming would part it from its other names. The draft has shown that there is room.
            with open(real, "r+b") as shared:
                shared.write(data)
                shared.truncate()
            return
        if before is not None:
            with suppress(OSError, AttributeError):
                os.chown(draft, before.st_uid, before.st_gid)
            os.chmod(draft, stat.S_IMODE(before.st_mode))
        os.replace(draft, real)
    finally:
        with suppress(OSError):
            os.remove(draft)
