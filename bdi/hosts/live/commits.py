"""Writing the commits of many runs off the event loop, as many at a time as are waiting."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import anyio
import anyio.to_thread

from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.store import Commit, JournalStore

Group = Sequence[tuple[JournalStore, Commit]]
Failures = Sequence[Exception | None]  # one for each commit; None if it is durable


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

    The first run to join a group writes it, so this needs no task of its own.
    """

    def __init__(self, write: Callable[[Group], Failures] = write_each) -> None:
        self._write = write
        self._thread = anyio.CapacityLimiter(1)  # its own, so no other work can hold it up
        self._turn = anyio.Lock()
        self._next: _OpenGroup | None = None

    async def commit(self, store: JournalStore, commit: Commit) -> Exception | None:
        """Wait until it is durable, or give why it is not. This cannot be cancelled."""
        group = self._next = self._next or _OpenGroup()
        place = len(group.commits)
        group.commits.append((store, commit))
        with anyio.CancelScope(shield=True):
            if place == 0:
                await self._lead(group)
            await group.done.wait()
        return group.failures[place]

    async def _lead(self, group: _OpenGroup) -> None:
        failure: Exception = RuntimeError("the commit was interrupted")
        try:
            async with self._turn:
                self._next = None
                group.failures = await anyio.to_thread.run_sync(
                    self._write, group.commits, limiter=self._thread
                )
        except Exception as error:
            failure = error
        finally:
            if self._next is group:
                self._next = None
            group.failures = group.failures or [failure] * len(group.commits)
            group.done.set()


class _OpenGroup:
    def __init__(self) -> None:
        self.commits: list[tuple[JournalStore, Commit]] = []
        self.failures: Failures = ()
        self.done = anyio.Event()
