"""`bdi new`."""

from pathlib import Path

import pytest

from tests.cli.shell import bdi


@pytest.mark.parametrize(
    ("name", "stem", "agent"),
    [
        ("water-tank", "water-tank", "WaterTank"),
        ("deep/er/Öfen", "Öfen", "Öfen"),
        ("my agent", "my_agent", "MyAgent"),
        ("3d", "3d", "Tank"),
        ("STOP", "STOP", "Tank"),
    ],
)
def test_a_new_agent_is_clean_tested_in_full_and_runs(name, stem, agent):
    assert bdi("new", name).status == 0
    program = Path(name, f"{stem}.bdi")
    assert f"agent {agent} {{" in program.read_text(encoding="utf-8")
    assert bdi("check", "--strict", program).status == 0
    assert bdi("fmt", "--check", program).status == 0
    assert bdi("test", "--strict", name).status == 0
    run = bdi("run", program, "--host", Path(name, "host.py"), "--journal", "run.db")
    assert run.status == 0 and "to the operator" in run.out
    assert "the tank leaks" in bdi("why", "run.db", "Filled").out


def test_it_overwrites_nothing():
    Path("host.py").write_text("mine")
    before = sorted(Path().iterdir())
    result = bdi("new", ".")
    assert result.status == 2 and "host.py is already there" in result.err
    assert sorted(Path().iterdir()) == before and Path("host.py").read_text() == "mine"


@pytest.mark.parametrize("name", ["a;b", "x\n}", "/", "plant.bdi/inside"])
def test_a_bad_name_is_refused(name):
    assert bdi("new", name).status == 2
    assert [path.name for path in Path().iterdir()] == ["plant.bdi"]
