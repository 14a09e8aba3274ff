"""`bdi run --interactive`."""

import os
import signal
import subprocess
import sys
from unittest import mock

import pytest

import bdi as api
from bdi.events import Player, parse_line
from bdi.journal import Journal
from tests.cli.shell import PATIENCE, Process, bdi, play, write

LINES = [
    'sense level("north", 1), feeds("P1", "north")',
    'at 5s sense permit("north")',
    "at 12s reply prime",
    "at 15s sense fire",
    "retract fire",
    'at 20s sense breached("north")',
    "at 5min",
    "cancel",
]


def typed(lines, *arguments):
    with open(write("typed.txt", "\n".join(lines))) as keys, mock.patch.object(sys, "stdin", keys):
        return bdi(*(arguments or ("run", "plant.bdi")), "--interactive")


def steps(path):
    with Journal(path) as journal:
        return list(journal.steps())


def cycles_of_each_line():
    agent, at, counts = api.load("plant.bdi").start(), 0, []
    player = Player(agent, print)
    for line in LINES:
        before, entry = agent.run.cycle, parse_line(line, at)
        player.play(entry, "", 0)
        at = entry.at
        counts.append(agent.run.cycle - before)
    return counts


@pytest.mark.parametrize("most", [0, 1, 100])
def test_stepping_and_asking_change_neither_the_trace_nor_the_journal(most):
    plain = play("plant.bdi", "\n".join(LINES), "--json", "--journal", "plain.db")
    script = []
    for line, cycles in zip(LINES, cycles_of_each_line(), strict=True):
        script += [f"step {line}", *["why Filled", "plans", "step"] * min(cycles, most)]
    stepped = typed(script, "run", "plant.bdi", "--json", "--journal", "stepped.db")
    assert stepped.status == 0 and stepped.err.count("paused after cycle") >= len(LINES) - 1
    assert stepped.out == plain.out and len(plain.records) > 20
    assert steps("stepped.db") == steps("plain.db")


def test_a_pause_shows_the_state_between_two_cycles():
    breach = 'step sense breached("north")'
    out = typed([*LINES[:3], breach, "query breached(t)", "step", "query breached(t)"]).out
    first, second = out.split("paused after cycle")[1:3]
    assert 't = "north"' in first and '-breached("north")' in first
    assert second.splitlines()[1] == "none"


def test_step_alone_goes_to_the_next_timer_and_the_past_can_be_asked_about():
    out = typed([LINES[0], "step", "continue", "why prime", "beliefs", "calls", "help"]).out
    assert "paused after cycle" in out and ", at 10s" in out
    assert out.count("it is refused") == 2
    assert 'level("north", 1.0)  -- from sensor at 0s, trust 1' in out
    assert "nothing is due" in typed(["at 1s", "step"]).out


def test_a_mistake_is_reported_and_the_session_goes_on():
    result = typed(["sense levl(1)", "why nothing", "at 5s", "at 2s", "sense fire", "goals"])
    assert "<stdin>:1:" in result.err and "<stdin>:4:" in result.err
    assert "Doused is running" in result.out
    assert result.status == 2
    assert typed(["expect fire", "sense fire"]).status == 1


def test_it_follows_an_events_file_and_leaves_the_run_resumable():
    events = write("first.events", "sense fire")
    run = ("run", "plant.bdi", "--events", events, "--journal", "run.db")
    assert "Doused is running" in typed(["goals", "quit", "retract fire"], *run).out
    assert "release Doused (Achieved)" in typed(["retract fire"], "resume", "run.db").out
    assert bdi("replay", "run.db").status == 0


@pytest.mark.parametrize("flags", [("--events", "-"), ("--wait",)])
def test_it_refuses_another_clock_or_a_second_pipe(flags):
    result = typed([], "run", "plant.bdi", *flags)
    assert result.status == 2 and "--interactive" in result.err


def test_a_signal_in_a_pause_finishes_the_step_and_ends_in_order():
    with Process("run", "plant.bdi", "-i", "--json", "--journal", "run.db") as process:
        process.send("step sense fire")
        process.read_until("start Spray for Doused (adopted)")
        assert "paused" in process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert process.finish().texts[-2:] == [
            "abort Spray for Doused (Cancelled)",
            "end (terminated)",
        ]
    assert bdi("replay", "run.db").status == 0


def test_on_a_terminal_it_prompts_and_forgives_mistakes():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"oops\nat 5s sense fire\nexpect fire\nquit\n")
    command = [sys.executable, "-m", "bdi", "run", "plant.bdi", "-i", "--no-journal"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=PATIENCE)
    os.close(keyboard), os.close(terminal)
    assert done.returncode == 0
    assert "0s> " in done.stderr and "5s> " in done.stderr and "it holds" in done.stdout
