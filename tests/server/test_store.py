"""The store's layout, and the commands' mistakes."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bdi.journal import JournalError, replay
from bdi.storage.journal.shared import layout
from bdi.storage.journal.shared.opening import open_database
from bdi.storage.journal.shared.reading import StoreReader
from bdi.storage.journal.shared.tokens import TokenTable, token_hash
from tests.cli.shell import bdi
from tests.server.fixtures.make import HERE, KEYED, OWNER, TOKEN
from tests.server.rig import Caller, Served, eventually


def restored(version, folder, store=None):
    """The fixture as a store. For PostgreSQL its rows are copied."""
    folder.mkdir()
    shutil.copy(HERE / f"store-{version}.sqlite", folder / "store.sqlite")
    if store is None:
        return str(folder)
    with closing(open_database(str(folder))) as old, closing(open_database(store)) as new:
        for (table,) in old.query("SELECT name FROM sqlite_master WHERE type = 'table'")[1:]:
            rows = old.query(f"SELECT * FROM {table}")
            new.transact(lambda table=table, rows=rows: new.insert(table, rows))
    return store


def test_the_layout_is_that_of_its_versions_fixture(tmp_path):
    def tables(place):
        with closing(open_database(place)) as database:
            return set(database.query("SELECT sql FROM sqlite_master"))

    assert tables(str(tmp_path / "new")) == tables(restored(layout.VERSION, tmp_path / "old"))


def test_a_store_of_the_first_layout_is_read_whole(tmp_path, store):
    with closing(open_database(restored(1, tmp_path / "old", store))) as database:
        reader = StoreReader(database)
        assert TokenTable(database).owner(token_hash(TOKEN)) == OWNER
        listed = reader.runs(layout.RunFilter(OWNER.tenant))
        assert [(run.id, standing.status) for run, standing in listed] == [
            ("alarm", "waiting"),
            ("desk", "awaiting a person"),
        ]
        assert [id for id, _ in reader.due(1e12)] == ["alarm"]
        first = reader.answer("desk", KEYED.key)
        assert reader.records("desk", first.preceding, first.last)[0].text == '+claim("A7", 250)'
        journal, _ = reader.journal("desk")
        assert journal.snapshots()
        reader.export("desk", tmp_path / "desk.db")
    assert replay(tmp_path / "desk.db").count == first.last


@pytest.mark.slow
def test_its_runs_go_on_under_the_programs_that_they_began_with(tmp_path, store):
    with Served(tmp_path, restored(1, tmp_path / "old", store)) as served:
        keeper = Caller(served, TOKEN)
        assert keeper.post(f"{keeper.pending('/runs/desk')}/approve").status_code == 200
        eventually(lambda: ["desk", "refund", "A7", 250] in served.effects)
        assert keeper.post("/runs/alarm/cancel").status_code == 200


def test_a_newer_or_a_foreign_store_is_refused_and_left_alone(tmp_path):
    for name, change, problem in (
        ("newer", "UPDATE bdi_layout SET version = version + 1", "newer"),
        ("journal", "UPDATE bdi_layout SET journal = 99", "newer"),
        ("foreign", "PRAGMA application_id = 7", "foreign"),
    ):
        place = restored(1, tmp_path / name)
        with closing(sqlite3.connect(path := tmp_path / name / "store.sqlite")) as db, db:
            db.execute(change)
        before = path.read_bytes()
        with pytest.raises(JournalError) as refusal:
            open_database(place)
        assert (refusal.value.problem, path.read_bytes()) == (problem, before)


def test_many_may_make_one_store_at_once(tmp_path, store):
    def issue(number):
        with closing(open_database(store or str(tmp_path))) as database:
            TokenTable(database).issue(layout.Principal(str(number), "viewer", "t"))
            return len(TokenTable(database).entries())

    with ThreadPoolExecutor(8) as threads:
        assert max(threads.map(issue, range(8))) == 8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("token", "give one of"),
        ("token someone", "--role"),
        ("token someone --role boss", "approver"),
        ("token --list", "there is no store here"),
        ("token someone --role user --store file", "this is a file"),
        ("token someone --role user --store mysql://u:secret@h/d", "not mysql://"),
        ("token someone --role user --store postgresql://u:secret@[/d", "it is no address"),
        ("token so\x1bme --role user", "printable"),
        ("serve missing.bdi", "missing.bdi"),
        ("serve file", "error"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    done = bdi(*arguments.split())
    assert (done.status, done.out) == (2, "")
    assert cause in done.err and "secret" not in done.err
