"""The product as a newcomer gets it: in a new environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))
}


def run(*command, cwd="."):
    done = subprocess.run(
        [*map(str, command)], cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture
def source():
    """A copy of all that goes into the distribution."""
    for name in ("bdi", "lang", "plans", "experts"):
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, ROOT.iterdir()):
        if file.name != ".git":
            shutil.copy(file, "source")
    return Path("source").absolute()


def installed(what, source):
    """The `bdi` command of a new environment, once the source is gone."""
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "--quiet", "--no-compile", what)
    shutil.rmtree(source)
    return Path("env/bin/bdi").absolute()


def test_from_a_wheel_the_first_five_commands_need_no_other_step(source):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", source)
    bdi = installed(next(Path("dist").glob("*.whl")), source)
    run(bdi, "new", "tank")
    assert "1 passed" in run(bdi, "test", cwd="tank")
    trace = run(bdi, "run", "tank.bdi", "--host", "host.py", "--journal", "run.db", cwd="tank")
    assert "abort Fill for Filled (Unreachable)" in trace
    run(bdi, "view", "run.db", "-o", "run.html", cwd="tank")
    assert "<script" in Path("tank/run.html").read_text(encoding="utf-8")
    assert "leak  -- from sensor" in run(bdi, "why", "run.db", "Filled", cwd="tank")


def test_from_a_git_url_it_runs_an_agent(source):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command, cwd=source)
    bdi = installed(f"git+{source.as_uri()}", source)
    Path("fire.events").write_text("sense fire\n")
    assert "start Spray for Doused" in run(bdi, "run", "plant.bdi", "--events", "fire.events")
