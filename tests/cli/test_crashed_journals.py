"""A crashed journal, as it reaches someone else: in a read-only folder, or without its log."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bdi as api
from tests.cli.shell import bdi

READERS = [
    "status copy/run.db --beliefs",
    "replay copy/run.db",
    "why copy/run.db level(9)",
    "export copy/run.db --events",
    "view copy/run.db -o page.html",
    "resume copy/run.db --fork-at 9s -o child.db --events none.events",
]


def crashed(*endings):
    """A copy that is made between two steps is what a crash leaves."""
    os.mkdir("copy")
    Path("none.events").write_text("at 10s\n")
    with api.loads("agent Tank { belief level(latest cm: Int) }").start("run.db") as agent:
        for second in range(10):
            agent.step(at=second, sense=[("level", second)])
        for ending in ("", *endings):
            shutil.copy(f"run.db{ending}", "copy")


def heed_permissions():
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)  # root gives up overriding them


@pytest.mark.parametrize(
    ("endings", "line"),
    [(["-wal", "-shm"], READERS[0]), *((["-wal"], line) for line in READERS)],
)
def test_it_is_read_whole_in_a_read_only_folder(endings, line):
    crashed(*endings)
    before = {file: file.read_bytes() for file in Path("copy").iterdir()}
    for file in before:
        file.chmod(0o444)
    os.chmod("copy", 0o555)
    command = [sys.executable, "-m", "bdi", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=heed_permissions)
    os.chmod("copy", 0o755)
    assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
    if "child" in line:
        assert api.journal.state_at("child.db").run.holds("level(9)")
    else:
        assert ("10 steps" if "view" in line else "level(9)") in done.stdout
    assert {file: file.read_bytes() for file in Path("copy").iterdir()} == before


def test_every_command_says_once_that_the_log_is_missing():
    crashed()
    for line in [*READERS, "status copy", "tell copy/run.db level(3)"]:
        assert bdi(*line.split()).err.count("run.db-wal is not beside it") == 1, line


def test_python_warns_too_and_the_log_can_still_be_brought():
    crashed("-wal")
    os.rename("copy/run.db-wal", "log")
    with pytest.warns(UserWarning, match="last steps may be missing"):
        assert api.status("copy/run.db").steps == 0
    os.rename("log", "copy/run.db-wal")
    assert api.status("copy/run.db").steps == 10
    assert bdi("status", "copy/run.db").err == bdi("status", "run.db").err == ""


def test_a_script_that_never_closes_its_run_leaves_no_doubt():
    script = "import bdi; agent = bdi.load('kiln.bdi').start('run.db'); agent.step(at=1)"
    subprocess.run([sys.executable, "-c", script], check=True)
    done = bdi("status", "run.db")
    assert (done.err, "after 1 step" in done.out) == ("", True)
