import re
from pathlib import Path

import pytest

from tests.cli.shell import bdi
from tests.journal.support import sql
from tests.view.programs import farm


@pytest.fixture(autouse=True)
def journal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return farm(Path("run.db"), 5)


def test_the_page_goes_beside_the_journal_and_is_the_same_each_time(journal):
    before = journal.read_bytes()
    assert bdi("view", journal).out.startswith("wrote run.html: 6 steps")
    assert bdi("view", journal, "-o", "again.html").status == 0
    assert Path("run.html").read_bytes() == Path("again.html").read_bytes()
    assert journal.read_bytes() == before


def test_the_page_names_no_address_and_carries_the_library_licence(journal):
    bdi("view", journal)
    page = Path("run.html").read_text(encoding="utf-8")
    assert not re.search(r"https?://", page)
    assert "Permission is hereby granted" in page


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("run.db", "is the journal itself"),
        ("kiln.bdi", "is not a web page"),
        (".", "is a folder"),
        ("nowhere/run.html", "there is no folder nowhere"),
    ],
)
def test_nothing_but_a_page_is_overwritten(journal, output, cause):
    Path("kiln.bdi").write_text("agent Kiln {}")
    before = journal.read_bytes()
    result = bdi("view", journal, "-o", output)
    assert (result.status, cause in result.err) == (2, True)
    assert (journal.read_bytes(), Path("kiln.bdi").read_text()) == (before, "agent Kiln {}")


def test_a_run_too_long_for_a_page_is_refused_but_a_part_is_not(journal, monkeypatch):
    monkeypatch.setattr("bdi.tools.view.recording.MAX_FRAMES", 4)
    result = bdi("view", journal)
    assert (result.status, "with --from and --until" in result.err) == (2, True)
    assert "2 steps" in bdi("view", journal, "--from", "1s", "--until", "2s").out
    assert "no step lies between" in bdi("view", journal, "--from", "1h").err
    assert bdi("view", journal, "--until", "soon").status == 2


@pytest.mark.parametrize("content", [None, b"", b"not a journal", "cut"])
def test_a_bad_journal_leaves_the_old_page(journal, content):
    Path("run.html").write_text("old")
    if content is not None:
        Path("bad.db").write_bytes(journal.read_bytes()[:-3000] if content == "cut" else content)
    result = bdi("view", "bad.db", "-o", "run.html")
    assert (result.status, "bad.db" in result.err) == (2, True)
    assert Path("run.html").read_text() == "old"


def test_an_altered_journal_gets_no_page(journal):
    sql(journal, "UPDATE steps SET hash = zeroblob(length(hash))")
    result = bdi("view", journal)
    assert (result.status, "the hash chain breaks" in result.err) == (2, True)
    assert not Path("run.html").exists()
