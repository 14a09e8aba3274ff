"""Every `expect` line of the simulator examples holds, and their programs draw no warning."""

import subprocess
import sys

import pytest

from tests.plant.examples import EXAMPLES

FOLDERS = (
    "production_line", "water", "tclab", "tennessee_eastman", "taxi", "bidding", "batch_plant",
)  # fmt: skip
EVENTS = [path for folder in FOLDERS for path in sorted((EXAMPLES / folder).glob("*.events"))]


@pytest.mark.parametrize("events", EVENTS, ids=lambda path: path.stem)
def test_the_expectations_hold(events, tmp_path):
    command = [sys.executable, "-m", "bdi", "run", events.with_suffix(".bdi"), "--events", events]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
