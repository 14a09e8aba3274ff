import codecs
import os
from pathlib import Path

import pytest

from tests.cli.shell import Process, bdi

MESSY = 'agent A{fact größe( """a\nb""" ) -- note\nplan P:=x<-c}'
TIDY = 'agent A {\n  fact größe("""a\nb""")  -- note\n  plan P := x <- c\n}\n'


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.bdi").write_bytes(MESSY.encode())
    return Path("a.bdi")


def test_check_and_diff_write_nothing_and_a_tidy_file_is_not_touched(program):
    assert bdi("fmt", program, "--check").status == 1
    diff = bdi("fmt", program, "--diff")
    assert (diff.status, "+  plan P := x <- c\n" in diff.out) == (1, True)
    assert program.read_bytes() == MESSY.encode()
    assert bdi("fmt", ".").status == 0
    assert program.read_bytes() == TIDY.encode()
    inode = program.stat().st_ino
    assert [bdi("fmt", program, *flags).status for flags in ([], ["--check"])] == [0, 0]
    assert program.stat().st_ino == inode
    assert bdi("fmt", program, "--check", "--unicode").status == 1
    assert bdi("fmt", program, "--ascii", "--unicode").status == 2


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (b"", "utf-8", "\r"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
        (b"", "utf-16-le", "\n"),
    ],
)
def test_the_encoding_and_line_ends_stay(program, mark, encoding, end):
    program.write_bytes(mark + MESSY.replace("\n", end).encode(encoding))
    assert bdi("fmt", program).status == 0
    assert program.read_bytes() == mark + TIDY.replace("\n", end).encode(encoding)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"agent A {\n  belief (\n}", "bad.bdi:2:"),
        (b"-- caf\xe9\nagent  A {}", "bad.bdi:1:7: error: line 1 is not UTF-8"),
        (b" " * (2**21 + 1), "larger than the limit"),
    ],
    ids=["syntax", "encoding", "size"],
)
def test_a_bad_file_is_left_alone_and_the_others_are_formatted(program, content, message):
    Path("bad.bdi").write_bytes(content)
    result = bdi("fmt", "bad.bdi", "missing.bdi", program)
    assert result.status == 2
    assert message in result.err and "missing.bdi: No such file" in result.err
    assert (Path("bad.bdi").read_bytes(), program.read_bytes()) == (content, TIDY.encode())


def test_links_and_modes_stay(program):
    program.chmod(0o640)
    Path("link.bdi").symlink_to(program)
    bdi("fmt", "link.bdi")
    assert Path("link.bdi").is_symlink()
    assert (program.stat().st_mode & 0o777, program.read_bytes()) == (0o640, TIDY.encode())
    os.link(program, "twin.bdi")
    bdi("fmt", "twin.bdi", "--unicode")
    assert "≔" in program.read_text(encoding="utf-8")
    assert sorted(os.listdir()) == ["a.bdi", "link.bdi", "twin.bdi"]


def test_a_read_only_file_is_refused(program):
    program.chmod(0o444)
    result = bdi("fmt", program)
    assert (result.status, result.err) == (2, "error: a.bdi: the file is read-only\n")
    assert program.read_bytes() == MESSY.encode()


def test_a_write_that_fails_halfway_loses_nothing(program):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    bdi("fmt", program, "--check")  # so that every import is done
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        result = bdi("fmt", program)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.status, result.err) == (2, "error: a.bdi: File too large\n")
    assert (program.read_bytes(), os.listdir()) == (MESSY.encode(), ["a.bdi"])


def test_a_pipe_gets_the_program_and_nothing_else():
    with Process("fmt", "-") as process:
        assert process.communicate(MESSY) == (TIDY, "")
