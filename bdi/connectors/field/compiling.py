"""Compiles an upgrade in a thread while it waits in the journal's mail.

On the event loop that would take several scans, in which readings could expire and move outputs.
"""

from __future__ import annotations

import threading
from contextlib import suppress

from bdi.core import Compiled, precompile
from bdi.hosts.live.host import LiveHost
from bdi.protocol.inputs import Upgrade


class UpgradeCompiler:
    def __init__(self, host: LiveHost) -> None:
        self._host = host
        self._given: Upgrade | None = None
        self._done = threading.Event()

    def is_ready(self, given: Upgrade) -> bool:
        """If not, the host is woken once it is."""
        if given != self._given:
            self._given, self._done = given, threading.Event()
            work = self._host.agent.run.compiled, given, self._done
            threading.Thread(
                target=self._compile, args=work, name="bdi upgrade", daemon=True
            ).start()
        return self._done.is_set()

    def _compile(self, compiled: Compiled, given: Upgrade, done: threading.Event) -> None:
        with suppress(Exception):  # the step meets the same error, and refuses with it
            precompile(compiled, given)
        done.set()
        self._host.jobs.wake()
