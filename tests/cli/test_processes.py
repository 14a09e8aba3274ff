"""What only a real process shows: pipes, signals, locales, and steering from outside."""

import json
import signal
import subprocess
import sys

import pytest

from tests.cli.programs import DESK, agent
from tests.cli.shell import Process, bdi, write

PARKS = "def park(): print('parked')\n"
HANGS = "import time\ndef park(): time.sleep(600)\n"
LOOPS = "def main(agent):\n  while True: agent.step(at=agent.now + 1)\n"


def test_a_simulator_can_be_the_host_over_a_pipe():
    with Process("run", "crane.bdi", "--events", "-", "--json", "--ack") as run:
        run.send('{"at": 0}')
        assert run.read_until("ready")[-2]["text"] == "output motor true"
        run.send('{"at": 9, "sense": ["overlaod"]}')
        assert "<stdin>:2: error" in run.read_until("ready")[-1]["error"]
        run.send('{"at": 5, "sense": ["overload"]}')
        call = run.read_until("call park")[-1]
        assert (call["at"], run.read_until("ready")[-1]["next_wake"]) == (5, 35)
        run.send(json.dumps({"reply": call["id"]}))
        assert run.read_until("ready")[-1]["next_wake"] is None
        run.stdin.close()
        result = run.finish()
    assert result.status == 2 and "1 line could not be taken" in result.err


def test_a_pipe_on_the_real_clock_has_timers_fire_by_themselves():
    write("echo.bdi", agent("input go: Int  output out: Int", "n <- go ; wait 30ms ; n -> out"))
    with Process("run", "echo.bdi", "--events", "-", "--real-time", "--json") as run:
        run.send("send go 4")
        run.read_until("output out 4")
        run.stdin.close()
        assert run.finish().texts[-1] == "end (no plan is left)"


@pytest.mark.parametrize(
    ("host", "flags", "number", "reason"),
    [
        (PARKS, [], signal.SIGINT, "interrupted"),
        (PARKS, [], signal.SIGHUP, "terminated"),
        (PARKS + LOOPS, ["--durability", "batch"], signal.SIGTERM, "terminated"),
        (PARKS, ["--events", "-"], signal.SIGINT, "interrupted"),
    ],
    ids=["live", "hang-up", "main", "pipe"],
)
def test_a_signal_ends_the_run_in_order(host, flags, number, reason):
    write("host.py", host)
    with Process(
        "run", "crane.bdi", "--host", "host.py", "--journal", "j", "--json", *flags
    ) as run:
        run.send("at 1s")
        run.read_until("output motor true")
        run.send_signal(number)
        result = run.finish()
    assert result.status == 0 and "parked" in result.err
    assert {"abort Lift for Lifting (Cancelled)", "output motor false"} < set(result.texts)
    assert result.texts[-1] == f"end ({reason})"
    assert bdi("replay", "j", "--json").texts[-1] == f"end ({reason})"


def test_under_nohup_a_hang_up_is_ignored():
    write("host.py", PARKS)
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    run = Process("run", "crane.bdi", "--host", "host.py", "--journal", "j", "--json")
    signal.signal(signal.SIGHUP, before)
    with run:
        run.read_until("output motor true")
        run.send_signal(signal.SIGHUP)
        bdi("cancel", "j")
        assert run.finish().texts[-1] == "end (cancelled)"


@pytest.mark.parametrize("host", [HANGS, HANGS + LOOPS], ids=["live", "main"])
def test_a_second_ctrl_c_stops_at_once_and_leaves_the_run_resumable(host):
    with Process(
        "run", "crane.bdi", "--host", write("h.py", host), "--journal", "j", "--json"
    ) as run:
        run.read_until("output motor true")
        run.send_signal(signal.SIGINT)
        run.read_until("call park")
        run.send_signal(signal.SIGINT)
        result = run.finish()
    assert result.status == 130 and "bdi resume j" in result.err
    resumed = bdi("resume", "j", "--json")
    assert "in doubt" in resumed.texts[0] and resumed.texts[-1] == "end (interrupted)"


@pytest.mark.parametrize("flags", [[], ["--host", "host.py"]], ids=["plain", "live"])
def test_people_steer_a_live_run_from_another_process(flags):
    write("desk.bdi", DESK.replace("commit", 'fact claim("A", 200) commit'))
    write("host.py", "def refund(order, amount): pass")
    with Process("run", "desk.bdi", "--journal", "j", "--wait", "--json", *flags) as run:
        run.read_until('pending refund("A", 200.0)')
        assert "awaiting a person, live" in bdi("status", "j").out
        assert bdi("resume", "j").status == 2
        assert bdi("approve", "j", "--who", "ana").status == 0
        assert run.read_until('call refund("A", 200.0)')[0]["who"] == "ana"
        bdi("tell", "j", 'claim("B", 300)')
        run.read_until('pending refund("B", 300.0)')
        bdi("cancel", "j")
        result = run.finish()
    assert (result.status, result.texts[-1]) == (0, "end (cancelled)")


def test_an_action_that_hangs_does_not_keep_the_process_up():
    write("hang.bdi", agent("action park timeout 50ms", "try { do park } else { SKIP }"))
    with Process("run", "hang.bdi", "--host", write("host.py", HANGS), "--json") as run:
        assert run.finish().status == 0


def test_a_reader_that_leaves_stops_the_run_quietly():
    write("busy.bdi", agent("output out: Int", "1 -> out ; wait 1s ; Work"))
    with Process("run", "busy.bdi", "--events", write("e", "at 1000d"), "--json") as run:
        run.read_until("output out 1")
        run.stdout.close()
        result = run.finish()
    assert (result.status, result.err) == (141, "")


def test_a_long_run_reports_its_progress():
    write("busy.bdi", agent("", "wait 1s ; Work"))
    with Process("run", "busy.bdi", "--events", write("e", "at 1000d"), "--progress") as run:
        progress = next(line for line in run.stderr if "warning" not in line)
        assert "of 1000d 00:00:00 (0%)" in progress
        run.terminate()
        assert run.finish().status == 143


def test_json_is_utf_8_and_text_is_safe_in_an_ascii_locale():
    write("e", 'sense claim("größe ☃", 1)')
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for flags, expected in ((["--json"], "größe ☃"), ([], r"gr\xf6\xdfe \u2603")):
        with Process("run", "desk.bdi", "--events", "e", *flags, env=locale) as run:
            assert expected in run.finish().out


def test_a_small_run_imports_nothing_slow():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "bdi",
        "run",
        write("a", agent("", "SKIP")),
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"anyio", "asyncio", "networkx", "pydantic", "rich"}
