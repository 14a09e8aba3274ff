"""Writing runs to the store: the commits of many in one transaction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from bdi.protocol.record import Record
from bdi.storage.journal import packing
from bdi.storage.journal.database import head_row
from bdi.storage.journal.errors import JournalError
from bdi.storage.journal.format import Head, Header, digest
from bdi.storage.journal.shared.database import Database, Row
from bdi.storage.journal.shared.layout import SOURCES_MARK, RunEntry, RunStanding
from bdi.storage.journal.store import Commit, JournalStore

_RUNS = "bdi_runs(id, tenant, agent, created, starter, starter_role, program, header, root, owner)"
_HEAD_COLUMNS = ("status", "pending", "due", "records", "standing", "body", "hash")
_CONFLICTS = {
    "bdi_programs": "ON CONFLICT DO NOTHING",
    "bdi_texts": "ON CONFLICT DO NOTHING",
    "bdi_snapshots": "ON CONFLICT DO NOTHING",
    "bdi_heads": "ON CONFLICT (run) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in _HEAD_COLUMNS),
}
_LATEST = 1_000  # records kept at hand for those who follow the run
_LOST = "cannot write the journal: another server has taken the run over"

Tables = defaultdict[str, list[Row]]


class KeyedRequest(NamedTuple):
    """The hashes of an idempotency key and of the request that it came with."""

    key: bytes
    request: bytes


class Durable(NamedTuple):
    """How many records are on disk, the newest of them, and whether they end the run."""

    records: int = 0
    latest: Sequence[Record] = ()
    ended: bool = False


class SharedJournal:
    """One run's `JournalStore`. `standing` describes the run, which is still while it is written.

    A run is opened on the event loop, where nothing may wait for the disk. So until `opened`,
    `write` only keeps the commit, and the host holds back all effects.
    """

    def __init__(
        self, database: Database, id: str, durable: Durable, standing: Callable[[], RunStanding]
    ) -> None:
        self.database, self.id = database, id
        self.path = f"run {id}"
        self.durable = durable  # replaced whole, since the writing thread does that
        self._standing = standing
        self._held: list[Commit] | None = []
        self._first_rows: Tables = defaultdict(list)
        self._answer: tuple[KeyedRequest, int] | None = None

    def create(self, entry: RunEntry, header: Header) -> tuple[bytes, Head]:
        """Have the first commit make the run."""
        body, sources = msgspec.json.encode(header), msgspec.json.encode(header.sources)
        root, program, starter = digest(body), digest(sources), entry.starter
        self._first_rows["bdi_programs"].append((program, sources))
        listed = entry.id, starter.tenant, entry.agent, entry.created, starter.name, starter.role
        self._first_rows[_RUNS].append(
            (*listed, program, body.replace(sources, SOURCES_MARK, 1), root)
        )
        return root, Head(link=root)

    def remember(self, keyed: KeyedRequest, taken: int) -> None:
        """The records of the next commit are the answer to that request."""
        self._answer = keyed, taken

    def last_held(self) -> Commit | None:
        """The commit to write before `opened`. It takes the earlier ones with it."""
        return self._held.pop() if self._held else None

    def opened(self) -> None:
        self._held = None

    def write(self, commit: Commit) -> None:
        if self._held is not None:
            self._held.append(commit)
        elif failure := write_group([(self, commit)])[0]:
            raise failure

    def mail(self) -> list[tuple[int, bytes]]:
        return []  # people come through the server

    def listen(self, wake: Callable[[], None]) -> None:
        pass

    def close(self) -> None:
        pass  # the pool gives up the run, off the event loop

    def _add_rows(self, tables: Tables, last: Commit) -> Durable:
        id, before, records = self.id, self.durable.records, list[Record]()
        for table, rows in self._first_rows.items():
            tables[table] += [
                (*row, self.database.owner) if table == _RUNS else row for row in rows
            ]
        for commit in (*(self._held or ()), last):
            records += [record for _, made in commit.taken for record in made]
            count = before + len(records)
            for key, text in commit.texts.items():
                tables["bdi_texts"].append((id, key, packing.compress(text)))
            if commit.steps:
                tables["bdi_steps"].append((id, count, *commit.steps))
            if commit.snapshot:
                tables["bdi_snapshots"].append((id, count, *commit.snapshot))
        if self._answer is not None:
            keyed, taken = self._answer
            tables["bdi_answers"].append((id, *keyed, taken, before, count))
        standing = self._standing()
        due = None if standing.due is None else last.head.origin + standing.due
        listed = standing.status, len(standing.pending), due, count, msgspec.json.encode(standing)
        tables["bdi_heads"].append((id, *listed, *head_row(last.root, last.head)))
        return Durable(count, records[-_LATEST:], standing.status == "ended")

    def _written(self, durable: Durable) -> None:
        self._first_rows.clear()
        self._answer, self.durable = None, durable


def write_group(group: Sequence[tuple[JournalStore, Commit]]) -> list[Exception | None]:
    """For a `GroupCommit` whose journals are all in one database."""
    commits = {store: commit for store, commit in group if isinstance(store, SharedJournal)}
    database = next(iter(commits)).database

    def write() -> dict[SharedJournal, Durable]:
        lost = database.lost([journal.id for journal in commits if not journal._first_rows])
        tables: Tables = defaultdict(list)
        made = {j: j._add_rows(tables, commit) for j, commit in commits.items() if j.id not in lost}
        for table, rows in tables.items():
            database.insert(table, rows, _CONFLICTS.get(table, ""))
        return made

    written = database.transact(write)
    for journal, durable in written.items():
        journal._written(durable)
    return [
        None if store in written else JournalError(store.path, "unwritable", _LOST)
        for store, _ in group
    ]
