"""`bdi prove`, and the quick proof in `bdi check`."""

from itertools import count
from pathlib import Path

import pytest

from bdi.tools.prove.quick import quick_warnings
from lang.loader import load, loads
from tests.cli.shell import bdi
from tests.prove.proving import doing

ROOT = Path(__file__).parents[2]
TABLES = ROOT / "examples" / "philosophers"
BROKEN = doing(
    "_ <- i ; wait 1min ; believe bad", 'input i: Int  belief bad  never bad because "a\\nb"'
)
DEEP = doing(
    "Count(0)",
    """belief n(latest k: Int)  never n(1000000000) because "far"
    plan Count(k: Int) := believe n(k) ; wait 1s ; Count(k + 1)""",
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("broken.bdi").write_text(BROKEN)
    Path("deep.bdi").write_text(DEEP)


def test_proved_exits_0_and_writes_no_counterexample():
    result = bdi("prove", TABLES / "butler.bdi", "--json", "--counterexample", "out.events")
    (report,) = result.records
    assert (result.status, report["verdict"], report["counterexample"]) == (0, "proved", None)
    assert [each["property"] for each in report["properties"]] == ["deadlock", "goals", "cycling"]
    assert report["assumptions"]
    assert not Path("out.events").exists()


def test_refuted_exits_1_with_a_file_that_breaks_a_run():
    result = bdi("prove", "broken.bdi", "--counterexample", "out.events")
    assert result.status == 1
    assert result.out.startswith("A: refuted")
    run = bdi("run", "broken.bdi", "--events", "out.events", "--json")
    assert run.status == 1
    assert "never" in [record["kind"] for record in run.records]


def test_unknown_exits_4_and_names_the_bound():
    result = bdi("prove", "deep.bdi", "--json", "--max-states", "100")
    assert (result.status, result.records[0]["verdict"]) == (4, "unknown")
    assert "--max-states" in result.records[0]["properties"][2]["reason"]


def test_running_out_of_memory_is_unknown(monkeypatch):
    monkeypatch.setattr("bdi.tools.prove.settings._peak_megabytes", count(step=10).__next__)
    result = bdi("prove", "deep.bdi", "--max-memory", "50")
    assert (result.status, "50 MB was reached (--max-memory)" in result.out) == (4, True)


def test_only_a_long_search_shows_progress(monkeypatch):
    for seconds, shown in ((1.0, False), (3.0, True)):
        monkeypatch.setattr("bdi.tools.prove.settings.LimitMonitor.seconds", seconds)
        result = bdi("prove", "deep.bdi", "--max-states", "100")
        assert ("searching: " in result.err) == shown


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.bdi"],
        ["broken.bdi", "--agent", "Nobody"],
        ["broken.bdi", "--counterexample", "broken.bdi"],
        ["broken.bdi", "--counterexample", "no/such/folder.events"],
        ["broken.bdi", "--queue", "0"],
    ],
)
def test_bad_usage_exits_2(arguments):
    assert bdi("prove", *arguments).status == 2
    assert Path("broken.bdi").read_text() == BROKEN


def test_check_warns_of_a_deadlock():
    result = bdi("check", TABLES / "symmetric.bdi")
    assert result.status == 0
    assert f"{TABLES / 'table.bdi'}:2:" in result.err
    assert "warning: deadlock: " in result.err


def test_check_warns_of_a_goal_that_the_agent_cannot_reach():
    rules = "belief n(latest k: Int)  achieved G when n({})"
    (warning,) = quick_warnings(loads(doing("wait 1s ; believe n(1)", rules.format(2))))
    assert warning.message.startswith("unreachable goal: ")
    assert quick_warnings(loads(doing("wait 1s ; believe n(1)", rules.format(1)))) == []


def test_check_raises_no_other_alarm_on_examples_and_conformance_cases():
    cases = ROOT.parent / "shared" / "conformance" / "cases"
    paths = [*ROOT.glob("examples/*/*.bdi"), *cases.glob("*.bdi")]
    assert [path.name for path in paths if quick_warnings(load(path))] == ["symmetric.bdi"]
