"""The benchmarks on the batch plant, in short. Each exits with 1 if it finds anything wrong."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def benchmark(name, *flags):
    command = [sys.executable, "-m", f"benchmarks.field.{name}", *flags]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_no_fault_of_any_kind_breaks_an_interlock():
    assert "journals replayed: 2" in benchmark("faults", "--faults", "13", "--runs", "2")


def test_an_upgrade_in_mid_batch_moves_only_what_the_new_limit_bars():
    assert "limit 90: moved [('r1.steam', 0)]" in benchmark("upgrade")
