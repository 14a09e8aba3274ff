import os
import random
import sqlite3
import tempfile
from pathlib import Path

import pytest

import bdi
from bdi.core import Run
from bdi.protocol.inputs import Observe
from bdi.storage.journal.format import new_header
from bdi.storage.journal.writer import Writer
from tests.journal.support import (
    ECHO,
    echo_journal,
    finished,
    folder_contents,
    load,
    python,
    sql,
    texts,
    trace,
)

USES = [bdi.replay, bdi.resume, bdi.status, bdi.cancel, bdi.compact]


def assert_refused(path, problem, words):
    before = folder_contents(path.parent)
    for use in USES:
        with pytest.raises(bdi.JournalError, match=words) as caught:
            use(path)
        assert caught.value.problem == problem and str(path) in str(caught.value)
    assert folder_contents(path.parent) == before


def test_a_missing_journal_is_not_made(path):
    assert_refused(path, "missing", "no such journal")


@pytest.mark.parametrize("size", [0, 10, 99, 100, 5000, -2048, -1])
def test_a_truncated_file(path, size):
    path.write_bytes(echo_journal(path).read_bytes()[:size])
    assert_refused(path, "truncated", "truncated")


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_another_programs_database(path, mode):
    sql(path, f"PRAGMA journal_mode = {mode}")
    sql(path, "CREATE TABLE steps(x)")
    assert_refused(path, "foreign", "not a bdi journal")


def test_a_file_that_is_no_database(path):
    path.write_text(ECHO)
    assert_refused(path, "foreign", "not a bdi journal")


@pytest.mark.parametrize(
    ("change", "problem", "words"),
    [
        ("PRAGMA user_version = 3", "newer", "newer bdi"),
        ("DELETE FROM steps WHERE step > 3", "truncated", "step 3 of 5"),
        ("DELETE FROM steps", "truncated", "step 0 of 5"),
        ("DELETE FROM steps WHERE step = 2", "altered", "steps 2 to 3"),
        ("UPDATE steps SET body = x'00' WHERE step = 3", "altered", "step 3"),
        ("UPDATE steps SET body = NULL WHERE step = 4", "altered", "step 4"),
        ("UPDATE steps SET body = 'text', hash = 7 WHERE step = 5", "altered", "step 5"),
        ("INSERT INTO steps SELECT 6, body, texts, hash FROM steps LIMIT 1", "altered", "added"),
        ("UPDATE header SET body = replace(body, 'n + p', 'n - p')", "altered", "header"),
        ("UPDATE head SET body = replace(body, '\"steps\":5', '\"steps\":4')", "altered", "head"),
        ("DELETE FROM head", "altered", "head"),
        ("DROP TABLE texts", "altered", "tables"),
        ("CREATE TRIGGER t AFTER INSERT ON steps BEGIN SELECT 1; END", "altered", "tables"),
    ],
)
def test_an_edited_journal(path, change, problem, words):
    sql(echo_journal(path), change)
    assert_refused(path, problem, words)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("UPDATE snapshots SET body = x'9101'", "snapshot after step"),
        ("UPDATE snapshots SET at = 0", "snapshot after step"),
        ("UPDATE texts SET body = x'00'", "the text"),
        ("DELETE FROM texts", "the text"),
    ],
)
def test_an_edited_snapshot_or_text(path, frequent_snapshots, change, words):
    agent = load(ECHO).start(path)
    agent.step(at=1, sense=[("note", "long" * 200), *(("note", str(n)) for n in range(50))])
    agent.detach()
    sql(path, change)
    assert_refused(path, "altered", words)


def test_a_flipped_bit_is_noticed_or_harmless(path):
    original, expected = echo_journal(path).read_bytes(), trace(path)
    used = [place for place, byte in enumerate(original) if byte]
    noticed = 0
    for place in random.Random(0).sample(used, 300):
        damaged = bytearray(original)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        try:
            assert trace(path) == expected
        except bdi.JournalError:
            noticed += 1
    assert noticed > 200


def forged(path, input, raws):
    """A journal with a perfect hash chain, and a step that the program never took."""
    program = load(ECHO)
    header = new_header(program.checked, "Echo")
    writer = Writer.create(path, header, Run(program.compiled), "step")
    writer.add(input, raws)
    writer.close()
    return path


@pytest.mark.parametrize("input", [None, [99, 0], [0, "noon"]])
def test_an_unreadable_step_stops_recovery_and_is_named(path, input):
    assert_refused(forged(path, input, []), "altered", "step 1 cannot be read")


@pytest.mark.parametrize("record", [(), ("nonsense", 0, 0, ""), ("output", 0), ([], 0, 0, "")])
def test_an_unreadable_record_is_named(path, record):
    with pytest.raises(bdi.JournalError, match="a record of step 1"):
        trace(forged(path, Observe(0), [record]))


def test_records_that_the_program_does_not_give_stop_a_resume(path):
    forged(path, Observe(0), [("output", 0, 1, "", "count", 7, "plan:Count")])
    divergence = bdi.replay(path).divergence
    assert (divergence.index, divergence.expected.text) == (1, "output count 7")
    assert "start Count(0)" in str(divergence)
    with pytest.raises(bdi.JournalError, match="step 1 does not run as it was recorded"):
        bdi.resume(path)


def test_an_input_that_the_program_cannot_take_is_a_divergence(path):
    forged(path, Observe(0, (("__import__('os')", ()),)), [])
    assert "is not a belief" in str(bdi.replay(path).divergence)


def test_a_full_disk_stops_the_run_before_the_effect(path):
    code = """
        import resource
        agent = load(ECHO).start(sys.argv[1], on_output=lambda *output: print(*output))
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, resource.RLIM_INFINITY))
        try:
            while True:
                agent.step(send=[("parts", 1)])
        except bdi.JournalError as error:
            assert (error.problem, error.outputs) == ("unwritable", [("count", 0)])
        try:
            agent.step(send=[("parts", 1)])
        except bdi.InputError as error:
            print(error, agent.close().outputs)
    """
    *released, safe, stopped = finished(python(code, path)).splitlines()
    assert safe == "count 0" and "cannot write the journal" in stopped
    assert released and texts(trace(path), "output") == [f"output {line}" for line in released]
    with bdi.resume(path) as agent:
        assert agent.step(send=[("parts", 1)]).outputs == [("count", len(released) + 1)]
    assert bdi.replay(path).ok


def test_a_read_only_folder_gets_no_run_but_can_be_read():
    code = """
        import bdi.hosts.mail, bdi.tools.replay, bdi.tools.status
        load(ECHO).start().close()
        bdi.replay("run.db")  # everything is imported before the process gives up root
        if os.geteuid() == 0:
            os.setuid(65534)
        for begin in (lambda **host: load(ECHO).start("new.db", **host),
                      lambda **host: bdi.resume("run.db", **host)):
            try:
                begin(on_output=print)
            except bdi.JournalError as error:
                print(error.problem)
        print(bdi.replay("run.db").ok, bdi.status("run.db").steps)
    """
    with tempfile.TemporaryDirectory() as name:
        echo_journal(Path(name, "run.db"))
        before = folder_contents(Path(name))
        os.chmod(name, 0o555)
        out = finished(python(code, cwd=name))
        assert out.splitlines() == ["count 0", "unwritable"] * 2 + ["True 5"]
        assert folder_contents(Path(name)) == before


def test_a_reader_with_the_file_open_does_not_hold_up_the_run(path):
    with load(ECHO).start(path) as agent:
        agent.step(send=[("parts", 1)])
        onlooker = sqlite3.connect(path)
        onlooker.execute("BEGIN")
        onlooker.execute("SELECT * FROM steps").fetchall()
        agent.step(send=[("parts", 1)])
    onlooker.close()
    assert bdi.status(path).status == "ended" and bdi.replay(path).ok


def test_a_sender_killed_in_the_middle_of_a_write_leaves_the_journal_whole(path):
    expected = trace(echo_journal(path))
    code = """
        db = sqlite3.connect(sys.argv[1])
        db.execute("PRAGMA cache_size = 1")
        db.execute("INSERT INTO mail(body) VALUES (randomblob(200000))")
        os._exit(0)
    """
    finished(python(code, path))
    assert Path(f"{path}-journal").exists()
    assert trace(path) == expected and bdi.status(path).queued == 0
