"""The ways in which people write a command before they have read its help."""

import json
import shlex
from pathlib import Path

import pytest

from tests.cli.shell import bdi, play, write


@pytest.fixture(autouse=True)
def one_pending(folder):
    play("desk.bdi", 'sense claim("A7", 250)', "--journal", "run.db")


def steer(line):
    command, *words = shlex.split(line)
    return bdi(command, "run.db", *words)


@pytest.mark.parametrize(
    "words",
    [
        "1 A7 80",
        "refund A7, 80",
        "1 '(\"A7\", 80)'",
        "--id 1 --edit A7,80",
        "--with '[\"A7\", 80]'",
    ],
)
def test_an_edit(words):
    assert steer(f"approve {words} --json").texts[0] == 'decide refund("A7", 80.0) (edited)'


@pytest.mark.parametrize(
    "words", ["'too old'", "refund too old", "'refund \"too old\"'", "--id 1 too old"]
)
def test_a_rejection_with_its_reason(words):
    assert '+outcome("A7", "rejected: too old")' in steer(f"reject {words} --json").texts


@pytest.mark.parametrize(
    "line", ["approve 1 A-7", "approve 2 --id 1", "reject refnud", "reject 'refund (\"B\", 1)'"]
)
def test_a_slip_decides_nothing(line):
    assert steer(line).status == 2
    assert len(steer("status --json").records[0]["pending"]) == 1


@pytest.mark.parametrize(
    "words", ["'claim(\"B\", 1)' --from ops", """'claim("B", 1) from human "ops"'"""]
)
def test_who_tells(words):
    assert steer(f"tell {words} --json").records[0]["source"] == "human:ops"


def test_a_cancel_with_its_reason():
    assert steer("cancel shift over --json").texts[-1] == "end (shift over)"


@pytest.mark.parametrize("words", ["-1 slow", "--score -1 --note slow", "slow --rating -1"])
def test_a_rating_with_its_comment(words):
    assert steer(f"feedback {words}").status == 0
    assert steer("export --feedback ratings.jsonl --json").status == 0
    rated = json.loads(Path("ratings.jsonl").read_text().splitlines()[0])
    assert (rated["rating"], rated["comment"]) == (-1, "slow")


def test_a_mistyped_option_is_not_taken_for_a_comment():
    assert steer("feedback 1 --verbose").status == 2


def test_inputs_are_exported_as_json_lines():
    assert steer("export --events --json -o -").records == [
        {"at": 0, "sense": [["claim", "A7", 250]]}
    ]


def test_help_is_a_command_too():
    assert "--fork-at" in bdi("help", "resume").out


def hosted(source):
    return play("desk.bdi", 'sense claim("B", 5)', "--host", write("host.py", source))


def test_the_dict_of_actions_may_be_a_constant():
    assert '+outcome("B", "paid")' in hosted("ACTIONS = {'refund': lambda *_: None}").out


def test_a_host_with_nothing_to_use_is_not_ignored_in_silence():
    assert "it defines no action" in hosted("def run(agent): pass").err
    assert "must not yield" in hosted("def main(agent): yield").err


def test_a_neighbour_of_the_host_that_bdi_hides_is_named():
    write("plans.py", "rate = 2")
    assert "plans.py: warning: `import plans` gives bdi's" in hosted("from plans import rate").err


def test_only_a_word_that_leaves_work_for_a_host_asks_for_a_resume():
    assert "bdi resume" not in steer("feedback good").err
    assert "bdi resume" in steer("approve").err


@pytest.mark.parametrize(
    "line",
    [
        "graph kiln.bdi -o run.db",
        "export run.db --events -o run.db",
        "export run.db --events -o desk.bdi",
        "prove never.bdi --counterexample run.db",
    ],
)
def test_no_output_takes_the_place_of_a_journal_or_a_program(line):
    write("never.bdi", 'agent A { belief x  never x because "no" }')
    before = [Path(name).read_bytes() for name in ("run.db", "desk.bdi")]
    result = bdi(*line.split())
    assert result.status == 2 and "another file" in result.err
    assert [Path(name).read_bytes() for name in ("run.db", "desk.bdi")] == before


def test_a_forgotten_belief_is_asked_about_as_the_trace_writes_it():
    assert "does not hold" in steer("""why '-claim("B", 1.0)'""").out
