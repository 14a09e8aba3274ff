import json
import shutil
from pathlib import Path

import pytest

from bdi.commands.cli.layout import SHOWN_INSTANTS
from tests.cli.programs import KILN, agent
from tests.cli.shell import bdi, play, write

FIRING = "sense temperature(20)\nat 1h sense temperature(1210)\n"
ASKER = (
    agent(
        """belief title(words: Int)  output verdict: String
    prompt Name { text "Name it." answer title judged by Short }""",
        "wait 0.01 ; v <- ask Name ; v -> verdict",
    )
    + 'theory Short { def title(words: Int) law long = title(n) and n > 9 => gap("title", "long") }'
)


def test_help_lists_the_commands_and_each_has_its_own():
    assert "approve" in bdi().out
    assert "--fork-at" in bdi("resume", "--help").out
    assert bdi("--version").out.startswith("bdi 0.")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("rnu", "Did you mean 'run'"),
        ("run", "Missing argument"),
        ("run missing.bdi", "missing.bdi"),
        ("run kiln.bdi --seed x", "--seed"),
        ("run kiln.bdi --agent Oven", "Kiln"),
        ("run kiln.bdi --events missing", "missing: No such file"),
        ("run kiln.bdi --events .", "directory"),
        ("run kiln.bdi --host missing.py", "missing.py: No such file"),
        ("run kiln.bdi --hide beleive", "no kind of record `beleive`"),
        ("run kiln.bdi --map a=b", "--events is missing"),
        ("run kiln.bdi --model-url http://127.0.0.1:1", "--model"),
        ("run kiln.bdi --journal desk.bdi", "desk.bdi"),
        ("replay kiln.bdi", "kiln.bdi"),
        ("replay run.db --until soon", "not a time"),
        ("resume missing.db", "missing.db"),
        ("status", "no runs"),
        ("tell run.db", "nothing to tell"),
        ("export run.db", "choose one"),
        ("feedback run.db splendid", "give a rating"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2(arguments, words):
    result = bdi(*arguments.split())
    assert (result.status, result.out) == (2, "")
    assert words in result.err
    assert not list(Path().glob("**/*.db"))


def test_check_reports_every_file():
    write("bad.bdi", KILN.replace("believe fired", "believe fird"))
    result = bdi("check", "bad.bdi", "kiln.bdi", "missing.bdi")
    assert result.status == 2
    assert (
        result.err.startswith("bad.bdi:13:") and "^" in result.err and "missing.bdi" in result.err
    )
    assert bdi("check", "bad.bdi", "--json").records[0]["line"] == 13
    assert bdi("check", "kiln.bdi").status == 0


def test_a_warning_fails_only_a_strict_check():
    write("idle.bdi", agent("plan Spare := SKIP", "SKIP"))
    assert "warning" in bdi("check", "idle.bdi").err
    assert (bdi("check", "idle.bdi").status, bdi("check", "idle.bdi", "--strict").status) == (0, 1)


def test_resume_prints_only_what_is_new_and_replay_prints_it_all():
    first = play("kiln.bdi", FIRING, "--journal", "run.db", "--json")
    second = bdi("resume", "run.db", "--events", write("more", "at 2h"), "--json")
    assert second.texts[0] == "output burner 0.0"
    assert bdi("replay", "run.db", "--json").out == first.out + second.out
    assert bdi("replay", "run.db", "--json", "--until", "70min").out == first.out
    assert "already at 2h" in bdi("resume", "run.db", "--events", write("more", "at 1s")).err


def test_replay_against_a_changed_program_names_the_first_difference():
    play("kiln.bdi", FIRING, "--journal", "run.db")
    result = bdi("replay", "run.db", "--against", write("new.bdi", KILN.replace("80", "70")))
    assert result.status == 1
    assert "output burner 80.0" in result.err and "output burner 70.0" in result.err
    assert "has changed" in bdi("resume", "run.db", "--program", "new.bdi").err


def test_a_fork_leaves_its_parent_untouched():
    play("kiln.bdi", FIRING, "--journal", "run.db")
    before = Path("run.db").read_bytes()
    fork = ("resume", "run.db", "--fork-at", "30min", "--journal", "child.db", "--events")
    assert bdi(*fork, write("bad", "sense nothing")).status == 2
    result = bdi(*fork, write("hot", "sense temperature(1400)"), "--json")
    assert (result.records[-1]["at"], result.texts[-1]) == (1800, "output burner 0.0")
    assert Path("run.db").read_bytes() == before
    (parent,), (child,) = (bdi("status", name, "--json").records for name in ("run.db", "child.db"))
    assert child["parent"] == parent["id"]


def test_exported_events_give_the_same_run():
    events = 'sense claim("A", 400)\nat 1min approve refund("A", 80)\nreply refund fails "x"'
    first = play("desk.bdi", events, "--journal", "run.db", "--json")
    bdi("export", "run.db", "--events", "-o", "again.events")
    assert bdi("run", "desk.bdi", "--events", "again.events", "--json") == first
    assert "never overwrites" in bdi("export", "run.db", "--events", "-o", "run.db").err


def test_a_compacted_run_goes_on():
    play("kiln.bdi", FIRING, "--journal", "run.db")
    assert bdi("compact", "run.db").out == "2 steps dropped\n"
    assert bdi("resume", "run.db", "--events", write("more", "at 2h expect fired")).status == 0


def test_a_broken_never_exits_1_with_the_outputs_safe():
    write("kiln.bdi", KILN.replace("commit", 'never temperature(13) because "unlucky" commit'))
    result = play("kiln.bdi", FIRING + "sense temperature(13)", "--json")
    assert result.status == 1 and "unlucky" in result.err
    assert "output burner 0.0" in result.texts and result.records[-1]["kind"] == "end"


def test_the_limit_on_cycles_can_be_set():
    result = play(write("spin.bdi", agent("", "Work")), "", "--max-cycles", "50")
    assert result.status == 1 and "50 cycles" in result.err


def test_the_trace_for_a_person_gives_reasons():
    lines = play("kiln.bdi", "sense temperature(20)\nat 25h sense temperature(1400)").out
    assert "1d 01:00:00  release Fired (Unreachable)  -- the ware would slump\n" in lines
    assert "-temperature" not in lines


def test_a_long_run_of_readings_is_folded_to_the_one_that_mattered():
    events = "".join(f"at {n} sense temperature({n})\n" for n in range(1000, 1302))
    lines = [line.strip() for line in play("kiln.bdi", events).out.splitlines()]
    fold = lines.index(f"... {300 - SHOWN_INSTANTS} readings")
    assert "+temperature(1301.0)" in lines[fold + 1] and "release" in lines[fold + 2]
    assert play("kiln.bdi", events, "--full").out.count("+temperature") == 302
    assert "temperature" not in play("kiln.bdi", events, "--hide", "readings").out
    assert len(play("kiln.bdi", events, "--only", "start,abort", "--json").records) == 2


def test_text_from_outside_cannot_steer_the_terminal():
    events = r'sense claim("\u001b[2J\u009b\u2028[bold]", 1)' + '\nreply refund fails "a\\n\\u0007"'
    for flags in ([], ["--json"]):
        out = play("desk.bdi", events, *flags).out
        assert "[bold]" in out and out.replace("\n", "").isprintable()
    assert play("desk.bdi", events, "--json").records[0]["args"][0] == "\x1b[2J\x9b\u2028[bold]"


def test_the_real_clock_ends_a_run_with_no_plan_left_and_journals_it():
    result = bdi(
        "run", write("brief.bdi", agent("output out: Int", "wait 20ms ; 1 -> out")), "--json"
    )
    assert (result.status, result.texts[-1]) == (0, "end (no plan is left)")
    (journal,) = Path(".bdi").glob("*.db")
    assert str(journal) in result.err and "ended" in bdi("status").out
    assert bdi("replay", journal, "--json").out == result.out
    assert "already ended" in bdi("resume", journal).err


def test_a_call_that_nothing_can_answer_leaves_the_run_for_a_host():
    write("beep.bdi", agent("action beep", "do beep"))
    result = bdi("run", "beep.bdi", "--journal", "run.db")
    assert result.status == 2 and "--host" in result.err
    result = bdi("resume", "run.db", "--host", write("host.py", "def beep(): pass"))
    assert result.status == 0 and "done Work" in result.out


def test_a_host_main_drives_the_run_which_then_ends_in_order():
    write("plant_model.py", "HOT = 1250")
    host = """
        from plant_model import HOT
        def main(agent):
            print("got", agent.step(at=5, sense=[("temperature", HOT)]).outputs)
        def on_output(name, value):
            print("set", name, value)
    """
    result = bdi("run", "kiln.bdi", "--host", write("host.py", host), "--no-journal", "-q")
    assert result.out.splitlines()[:3] == [
        "set burner 80.0",
        "got [('burner', 80.0)]",
        "set burner 0.0",
    ]
    assert result.status == 0


@pytest.mark.parametrize(
    ("host", "status", "words"),
    [
        ("def main(:", 2, "host.py:1: error: SyntaxError"),
        ("\nimport no_such_module", 2, "host.py:2: error: ModuleNotFoundError"),
        ("actions = 3", 2, "must be a dict"),
        ("def main(): pass", 2, "it must be main(agent)"),
        ("model = object()\ndef on_output(n, v): {}[n]\ndef main(agent): pass", 1, "host.py:2:"),
        ("def main(agent):\n  agent.step(sense=['wet'])", 2, 'host.py:2: error: "wet" is not'),
        ("def main(agent):\n  1 / 0", 1, "host.py:2: error: ZeroDivisionError"),
        ("async def main(agent):\n  1 / 0", 1, "host.py:2: error: ZeroDivisionError"),
    ],
)
def test_an_error_in_the_host_is_placed(host, status, words):
    result = bdi("run", "kiln.bdi", "--host", write("host.py", host))
    assert result.status == status and words in result.err
    assert status == 2 or "output burner 0.0" in result.out


def test_an_events_file_can_be_played_on_the_real_clock():
    write("echo.bdi", agent("input ask_me: Int  output out: Int", "n <- ask_me ; n -> out"))
    result = play("echo.bdi", "at 50ms send ask_me 4\nexpect output out 4", "--real-time", "--json")
    (output,) = [record for record in result.records if record["kind"] == "output"]
    assert result.status == 0 and output["at"] >= 0.049


def test_with_no_model_it_says_once_how_to_set_one():
    result = bdi("run", write("ask.bdi", ASKER), "--no-journal")
    assert (
        'output verdict "unavailable"' in result.out and result.err.count("--model PROVIDER") == 1
    )


def test_a_model_answers_at_the_time_of_its_ask_and_its_answers_can_be_reused():
    write("host.py", """def model(request): return '{"title": [{"words": 3}]}'""")
    events = 'at 1min expect output verdict "sound" and title(3) from model'
    first = play(write("ask.bdi", ASKER), events, "--host", "host.py", "--journal", "run.db")
    assert first.status == 0 and "0:00:00.010  verdict Name sound" in first.out
    assert play("ask.bdi", events, "--answers", "run.db").status == 0
    assert "1 exchange" in bdi("export", "run.db", "--exchanges", "out").out


def test_the_refund_desk_example(folder):
    shutil.copytree(Path(__file__).parents[2] / "examples/refund_desk", folder, dirs_exist_ok=True)
    assert bdi("run", "desk.bdi", "--events", "desk.events", "-q").err == ""
    start = ("run", "desk.bdi", "--events", "claims.events", "--host", "host.py")
    assert bdi(*start, "--journal", "run.db").status == 3
    bdi("approve", "run.db", 'refund("B2", 250)')
    assert bdi("resume", "run.db", "--host", "host.py").status == 0
    ledger = [json.loads(line) for line in Path("ledger.jsonl").read_text().splitlines()]
    assert {entry["order"]: entry.get("refunded") for entry in ledger} == {
        "A1": 40,
        "B2": 250,
        "C3": None,
    }
    assert len({entry["key"] for entry in ledger}) == len(ledger) == 3
