"""One writer to a journal. The operating system lets go of the lock when its process dies.

The lock is on a file beside the journal: closing any other handle on the database itself
would drop the locks that SQLite holds on it.
"""

from __future__ import annotations

import os
import sys
import time
import weakref
from contextlib import suppress
from typing import BinaryIO

from bdi.storage.journal.errors import JournalError, PathArg, unwritable

_BRIEF = b"brief"
_WAIT_FOR_A_LOOK = 0.05  # `is_held` takes the lock for an instant
_WAIT_FOR_BRIEF = 30.0

if sys.platform == "win32":
    import msvcrt

    def _seize(file: BinaryIO) -> None:
        file.seek(1024)  # past the holder's name, which others must be able to read
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _seize(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _disown() -> None:
        """A forked child must not keep its parent's lock alive."""
        for file in list(_held):
            file.close()

    os.register_at_fork(after_in_child=_disown)

_held: weakref.WeakSet[BinaryIO] = weakref.WeakSet()


class Lock:
    """Held from construction. A `brief` holder does not run the agent, so others wait for it."""

    def __init__(self, journal: PathArg, *, brief: bool = False) -> None:
        self.journal = os.path.realpath(journal)
        self._path = _lock_path(self.journal)
        began = last_brief = time.monotonic()
        try:
            while (file := self._try(brief)) is None:
                holder, now = _holder(self._path), time.monotonic()
                if holder == _BRIEF and now - began < _WAIT_FOR_BRIEF:
                    last_brief = now
                elif now - last_brief > _WAIT_FOR_A_LOOK:
                    raise JournalError(journal, "busy", _busy(holder))
                time.sleep(0.005)
        except OSError as error:
            raise unwritable(journal, error) from None
        self._file = file
        _held.add(file)

    def _try(self, brief: bool) -> BinaryIO | None:
        file = open(self._path, "ab", buffering=0)  # noqa: SIM115 - open for as long as it is held
        try:
            _seize(file)
            # The last holder may have removed the file between our opening and locking it.
            current = os.path.samestat(os.fstat(file.fileno()), os.stat(self._path))
        except (BlockingIOError, PermissionError, FileNotFoundError):
            current = False
        if not current:
            file.close()
            return None
        with suppress(OSError):  # only a courtesy, and the disk may be full
            file.truncate(0)
            file.write(_BRIEF if brief else b"%d" % os.getpid())
        return file

    def announce(self, address: bytes) -> None:
        """Say where the holder can be woken."""
        self._file.write(b" " + address)

    @property
    def held(self) -> bool:
        return not self._file.closed

    def release(self) -> None:
        if self.held:
            for path in (socket_path(self.journal), self._path):
                with suppress(OSError):
                    os.unlink(path)
            self._file.close()


def is_held(journal: PathArg) -> bool:
    """Whether a process is running this journal now."""
    path = _lock_path(journal)
    try:
        with open(path, "rb") as file:
            try:
                _seize(file)
            except OSError:
                return _holder(path) != _BRIEF
    except OSError:
        pass
    return False


def address(journal: PathArg) -> bytes:
    """What the holder has announced, if anything."""
    return _holder(_lock_path(journal)).partition(b" ")[2]


def is_there(journal: PathArg) -> bool:
    """Whether anyone may hold the lock, if only briefly."""
    return os.path.exists(_lock_path(journal))


def socket_path(journal: PathArg) -> str:
    """Where the holder can be woken. It is hidden from `cp NAME*`, which cannot copy a socket."""
    folder, name = os.path.split(os.path.realpath(journal))
    return os.path.join(folder, f".{name}-wake")


def _lock_path(journal: PathArg) -> str:
    return os.path.realpath(journal) + "-lock"


def _holder(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(64)
    except OSError:
        return b""


def _busy(holder: bytes) -> str:
    pid = holder.partition(b" ")[0]
    who = f"process {pid.decode()}" if pid.isdigit() else "another process"
    return f"the journal is in use: {who} is running it and holds its lock"
