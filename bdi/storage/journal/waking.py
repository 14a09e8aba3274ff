"""Waking the owner of a journal when another process has left mail in it.

A process that waits for mail has one loopback port and one thread, however many runs it owns.
A run's lock file names the port and a random key. A sender sends the key there, and gets it back
when the mail has been answered. Datagrams carry nothing else: the mail itself is in the journal,
so one that is lost only delays it until the sender's next try or the run's next step.
"""

from __future__ import annotations

import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

_LOOPBACK = "127.0.0.1"
_LARGEST_DATAGRAM = 65_535  # Windows takes one that does not fit for an error


class MailListener:
    """Calls `wake` whenever a sender has been to `address`, until it is closed."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake, self._port = wake, _port
        self._key = os.urandom(8).hex().encode()
        self._senders: set[object] = set()
        self._socket = self._port.open()
        self._port.listeners[self._key] = self
        self.address = b"%d %b" % (self._socket.getsockname()[1], self._key)

    def hear(self, sender: object) -> None:
        self._senders.add(sender)
        self._wake()

    def acknowledge(self) -> None:
        """Tell those who wait that there may be an answer for them."""
        while self._senders:
            with suppress(OSError):
                self._socket.sendto(self._key, self._senders.pop())  # type: ignore[call-overload]

    def close(self) -> None:
        self._port.listeners.pop(self._key, None)
        self.acknowledge()


def wake_owner(address: bytes, timeout: float) -> bool:
    """Wake the listener there, and wait for it to acknowledge. False if there was no waiting."""
    try:
        port, key = address.split()
        with socket.socket(type=socket.SOCK_DGRAM) as sender, suppress(TimeoutError):
            sender.settimeout(timeout)
            sender.connect((_LOOPBACK, int(port)))
            sender.send(key)
            sender.recv(_LARGEST_DATAGRAM)
    except (OSError, ValueError, OverflowError):
        return False
    return True


class _Port:
    def __init__(self) -> None:
        self.listeners: dict[bytes, MailListener] = {}
        self._socket: socket.socket | None = None
        self._opening = threading.Lock()

    def open(self) -> socket.socket:
        with self._opening:
            if self._socket is None:
                opened = socket.socket(type=socket.SOCK_DGRAM)
                opened.bind((_LOOPBACK, 0))
                threading.Thread(None, self._receive, "bdi mail", (opened,), daemon=True).start()
                self._socket = opened
            return self._socket

    def _receive(self, opened: socket.socket) -> None:
        while True:
            with suppress(ConnectionError):  # how Windows reports a sender that has gone
                key, sender = opened.recvfrom(_LARGEST_DATAGRAM)
                if listener := self.listeners.get(key):
                    listener.hear(sender)


_port = _Port()

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_port.__init__)  # type: ignore[misc]  # it has no thread
