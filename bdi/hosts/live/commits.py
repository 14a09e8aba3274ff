"""Writing the commits of many runs off the event loop, as many at a time as are waiting."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.store import Commit, JournalStore

Group = Sequence[tuple[JournalStore, Commit]]
Failures = Sequence[Exception | None]  # one for each commit; None if it is durable
_Outcome = asyncio.Future[Exception | None]


def write_each(group: Group) -> Failures:
    """For stores that share no database."""
    failures: list[Exception | None] = []
    for store, commit in group:
        try:
            store.write(commit)
            failures.append(None)
        except JournalError as error:
            failures.append(error)
    return failures


class GroupCommit:
    """`write` runs in a thread, one group at a time. If it raises, the whole group has failed.

    It is for asyncio alone: anyio's events and shields would cost a server more than its steps do.
    """

    def __init__(self, write: Callable[[Group], Failures] = write_each) -> None:
        self._write = write
        self._thread = ThreadPoolExecutor(1, "bdi commit")  # so no other work can hold it up
        self._waiting: dict[_Outcome, tuple[JournalStore, Commit]] = {}
        self._is_due = False

    def commit(self, store: JournalStore, commit: Commit) -> _Outcome:
        """Gives None once it is durable, or else why it is not. Cancelling stops no write."""
        loop = asyncio.get_running_loop()
        outcome: _Outcome = loop.create_future()
        self._waiting[outcome] = store, commit
        if not self._is_due:
            self._is_due = True
            loop.call_soon(self._begin, loop)
        return outcome

    def _begin(self, loop: asyncio.AbstractEventLoop) -> None:
        group, self._waiting = self._waiting, {}

        def write() -> None:
            try:
                failures = self._write(list(group.values()))
            except Exception as error:
                failures = [error] * len(group)
            loop.call_soon_threadsafe(finish, failures)

        def finish(failures: Failures) -> None:
            self._is_due = bool(self._waiting)
            if self._is_due:
                self._begin(loop)
            for outcome, failure in zip(group, failures, strict=True):
                if not outcome.cancelled():
                    outcome.set_result(failure)

        self._thread.submit(write)
