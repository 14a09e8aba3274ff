"""The pure and the compiled build are one product. `make test-compiled` has both at hand."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import bdi
from bdi.core import COMPILED

TESTS = Path(__file__).parents[1]
needs_both = pytest.mark.skipif(not COMPILED, reason="needs the compiled build: make test-compiled")


def python(build, *arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [build, TESTS.parent]))}
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Without its extension modules, the compiled build is the pure one."""
    compiled, pure = Path(bdi.__file__).parents[1], tmp_path_factory.mktemp("pure")
    for name in ("bdi", "lang", "plans", "experts"):
        shutil.copytree(
            compiled / name, pure / name, ignore=shutil.ignore_patterns("*.so", "*.pyd")
        )
    return {"pure": pure, "compiled": compiled}


@pytest.fixture(scope="module")
def written(builds, tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(f"by-{name}") for name in builds}
    for name, build in builds.items():
        assert python(build, "-m", "tests.builds.probe", "write", folders[name]) == name
    return folders


@needs_both
def test_records_and_snapshots_are_the_same_bytes(written):
    pure, compiled = (
        {file.name: file.read_bytes() for file in folder.glob("*.steps")}
        for folder in written.values()
    )
    assert pure and pure == compiled


@needs_both
@pytest.mark.parametrize(("writer", "reader"), [("pure", "compiled"), ("compiled", "pure")])
def test_each_goes_on_from_the_journals_and_snapshots_of_the_other(builds, written, writer, reader):
    assert python(builds[reader], "-m", "tests.builds.probe", "read", written[writer]) == reader


def test_the_version_says_whether_it_is_compiled():
    home = Path(bdi.__file__).parents[1]
    has_extensions = any(home.glob("bdi/core/*.so")) or any(home.glob("bdi/core/*.pyd"))
    assert python(home, "-m", "bdi", "--version").endswith(" compiled") == has_extensions


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer signal")
@pytest.mark.parametrize("body", ["Spin", "SKIP"], ids=["a plan loops", "a goal never ends"])
def test_a_signal_is_seen_within_an_endless_step(body):
    program = bdi.loads(f"""agent Busy {{
      commit blind
      belief on
      desire Main
      achieved Main when on and not on
      intend Spin for Main when true
      plan Spin := believe on ; forget on ; {body}
    }}""")
    agent = program.start(limits=bdi.Limits(cycles_per_instant=10**12))
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            agent.step()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
