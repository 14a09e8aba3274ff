"""The examples and the model's flags, through the command line."""

import json
import runpy
import subprocess
import sys

import pytest

from tests.model.server import says
from tests.model.support import EXAMPLES, Session


def bdi(folder, *arguments):
    command = [sys.executable, "-m", "bdi", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def run(folder, example, events, *flags):
    home = EXAMPLES / example
    host = ["--host", home / "host.py"] if (home / "host.py").exists() else []
    events = ["--events", home / f"{events}.events"]
    done = bdi(folder, "run", home / f"{example}.bdi", *events, *host, "--json", *flags)
    assert not done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def of(records, kind, field="text"):
    return [record[field] for record in records if record["kind"] == kind]


def test_the_backlog_has_six_levels_and_a_rejection_that_cites_the_handbook(tmp_path):
    records = run(tmp_path, "requirements", "requirements")
    *accepted, rejected = of(records, "output", "value")
    levels = ["context", "module", "epic", "feature", "use case", "story"]
    assert all(level in line for level, line in zip(levels, accepted, strict=True))
    assert [line[-13:] for line in rejected.splitlines()] == ["(Handbook A2)", "(Handbook Q4)"]
    assert of(records, "ask", "args").count(["1.1.1.1.1.2", "story", "Remind the owner"]) == 3


@pytest.mark.parametrize(
    ("parts", "stimulus", "seconds", "rules"),
    [([], "", 1, {"A1", "Q1"}), (["a", "A", "", "b"], "it is easy", 0, {"A1", "A3", "Q2", "Q3"})],
)
def test_each_objection_cites_a_rule_that_the_handbook_states(parts, stimulus, seconds, rules):
    home = EXAMPLES / "requirements"
    session = Session((home / "requirements.bdi").read_text(), [("project", "Shed", "Tools")])
    scenario = {"stimulus": stimulus, "response": "shown", "seconds": seconds}
    parts = [{"titles": parts}]
    session.answer({"statement": [{"text": "Lend."}], "scenario": [scenario], "parts": parts})
    assert {r.cite.removeprefix("Handbook ") for r in session.all("correction")} == rules
    assert all(f"**{rule}.**" in (home / "handbook.md").read_text() for rule in rules)


@pytest.mark.parametrize(
    ("events", "steps", "calls"),
    [("sum", 4, 3), ("recorded", 4, 3), ("check", 5, 4), ("recover", 6, 4)],
)
def test_the_tool_user_finds_152(tmp_path, events, steps, calls):
    records = run(tmp_path, "tool_user", events)
    assert of(records, "output", "value") == ["152.0 million"]
    assert (len(of(records, "ask")), len(of(records, "call"))) == (steps, calls)


@pytest.mark.parametrize("text", ["__import__('os')", "9 ** 9 ** 9", "'a' * 9", "1" * 300])
def test_the_calculator_does_only_arithmetic(text):
    calc = runpy.run_path(str(EXAMPLES / "tool_user" / "host.py"))["calc"]
    assert calc("-(1 + 2) * 4 / 8") == -1.5
    with pytest.raises(ValueError, match=r"only numbers|too long"):
        calc(text)


def test_a_live_run_is_replayed_exported_and_reused(server, tmp_path):
    lines = (EXAMPLES / "blocksworld" / "blocksworld.events").read_text().splitlines()
    server.script[:] = [says(line.split(" ", 2)[2]) for line in lines if line.startswith("answer")]
    flags = "--model", "small", "--model-url", server.url, "--journal", "run.db"
    live = run(tmp_path, "blocksworld", "problem", *flags)
    assert of(live, "verdict", "verdict") == ["gaps", "gaps", "sound"]
    assert len(of(live, "output")) == 6

    replayed = bdi(tmp_path, "replay", "run.db", "--json").stdout.splitlines()
    assert list(map(json.loads, replayed)) == live
    bdi(tmp_path, "export", "run.db", "--exchanges", "out")
    assert len(list((tmp_path / "out").iterdir())) == 3
    reused = run(tmp_path, "blocksworld", "problem", "--answers", "run.db")
    assert [record["text"] for record in reused] == [record["text"] for record in live]
    assert len(server.requests) == 3


def test_with_no_model_the_command_says_once_how_to_set_one(tmp_path):
    (tmp_path / "a.bdi").write_text("""
        theory T { def a(n: Int) }
        agent A {
          belief a(n: Int)  prompt P { text "?" answer a judged by T }
          commit blind  desire G  intend Twice for G when true
          plan Twice := _ <- ask P ; _ <- ask P
        }""")
    done = bdi(tmp_path, "run", "a.bdi")
    assert done.stdout.count("verdict P unavailable") == 2
    assert done.stderr.count("--model-url") == 1
