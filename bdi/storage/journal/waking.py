"""Waking the owner of a journal when another process has left mail in it.

A run's lock file names a random key, and a sender sends that key as a datagram. The mail itself is
in the journal, so a lost datagram only delays it until the sender's next try or the next step.

On Linux the datagram goes to a Unix socket beside the journal, which whoever shares the folder can
reach, from any network namespace. The runs of a process have hard links to one socket, so they cost
one descriptor and one thread between them. On other systems, and where the file system has no
sockets, it goes to a loopback port, which the lock file names too.
"""

from __future__ import annotations

import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from bdi.storage.journal import lock
from bdi.storage.journal.errors import PathArg

_LOOPBACK = "127.0.0.1"
_LARGEST_DATAGRAM = 65_535  # Windows takes one that does not fit for an error


class MailListener:
    """Calls `wake` whenever a sender has been, until it is closed. Its maker holds the lock."""

    def __init__(self, journal: PathArg, wake: Callable[[], None]) -> None:
        self.wake, self.path = wake, lock.socket_path(journal)
        self._key = os.urandom(8).hex().encode()
        with _receivers.guard:
            try:
                self._receiver = _receivers.at(self.path)
            except OSError:
                self._receiver = _receivers.on_loopback()
            self._receiver.listeners[self._key] = self
        self.address = b"%d %b" % (self._receiver.port, self._key)

    def close(self) -> None:
        """Before the lock is released, which removes the socket's file."""
        receiver = self._receiver
        with _receivers.guard:
            receiver.listeners.pop(self._key, None)
            if not (receiver.listeners or receiver.port) and receiver in _receivers.open:
                _receivers.open.remove(receiver)
                receiver.stop()


def wake_owner(journal: PathArg) -> None:
    """If there is one that listens. It never blocks."""
    with suppress(OSError, ValueError, OverflowError):
        port, key = lock.address(journal).split()
        if int(port):
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.sendto(key, (_LOOPBACK, int(port)))
        else:
            with _short_name(lock.socket_path(journal)) as name, _unix_socket() as sender:
                sender.setblocking(False)
                sender.sendto(key, name)


class _Receiver:
    """A bound socket, with a thread that owns it. `port` is 0 for a Unix socket."""

    def __init__(self, bound: socket.socket, port: int, file: os.stat_result | None) -> None:
        self.listeners: dict[bytes, MailListener] = {}
        self.port, self._file = port, file
        self._socket, self._stopped = bound, False
        threading.Thread(target=self._receive, name="bdi mail", daemon=True).start()

    def _receive(self) -> None:
        with self._socket:
            while not self._stopped:
                with suppress(ConnectionError):  # how Windows reports a sender that has gone
                    if listener := self.listeners.get(self._socket.recv(_LARGEST_DATAGRAM)):
                        listener.wake()

    def link(self, path: str) -> bool:
        """Gives the socket that name too, if it can."""
        with suppress(OSError, StopIteration):
            known = next(iter(self.listeners.values())).path
            if self._file is not None and os.path.samestat(os.stat(known), self._file):
                os.link(known, path)
                return True
        return False

    def stop(self) -> None:
        self._stopped = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RD)


class _Receivers:
    def __init__(self) -> None:
        self.open: list[_Receiver] = []
        self.guard = threading.RLock()  # a finalizer may close a journal while it is held

    def at(self, path: str) -> _Receiver:
        with suppress(FileNotFoundError):
            os.unlink(path)  # that of an owner that was killed
        for receiver in self.open:
            if receiver.link(path):
                return receiver
        bound = _unix_socket()
        try:
            with _short_name(os.path.dirname(path)) as folder:
                bound.bind(temporary := f"{folder}/.{os.urandom(8).hex()}")
                os.rename(temporary, path)
            os.chmod(path, 0o666)  # the sender may be another user; the key is what admits it
            self.open.append(receiver := _Receiver(bound, 0, os.stat(path)))
        except OSError:
            bound.close()
            raise
        return receiver

    def on_loopback(self) -> _Receiver:
        for receiver in self.open:
            if receiver.port:
                return receiver
        bound = socket.socket(type=socket.SOCK_DGRAM)
        try:
            bound.bind((_LOOPBACK, 0))
        except OSError:
            bound.close()
            raise
        self.open.append(receiver := _Receiver(bound, bound.getsockname()[1], None))
        return receiver


def _unix_socket() -> socket.socket:
    if sys.platform != "linux":
        raise OSError("only Linux is woken through a file")
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)


@contextmanager
def _short_name(path: str) -> Iterator[str]:
    """A socket's address has room for 107 bytes, and a journal's path may be longer."""
    descriptor = os.open(path, getattr(os, "O_PATH", os.O_RDONLY))
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)


_receivers = _Receivers()

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_receivers.__init__)  # type: ignore[misc]  # it has no thread
