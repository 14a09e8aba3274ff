import subprocess
import sys

import pytest

from tests.cli import shell
from tests.conversations.support import source

HOST = """
def look(id):
    return "pending"

def cancel(id):
    return 30

def model(question):
    last = question.messages[-1]
    if last["role"] == "tool":
        return f"Outcome: {last['content']}\\x1b[2J"
    if last["content"] == "count":
        return f"{len(question.messages)} messages"
    if last["content"] != "outage":
        return {"tool_calls": [{"name": n, "arguments": ["W1"]} for n in last["content"].split()]}
"""


@pytest.fixture(autouse=True)
def _program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.bdi").write_text(source())
    (tmp_path / "host.py").write_text(HOST)


def chat(lines, *flags):
    command = [sys.executable, "-m", "bdi", "chat", "shop.bdi", "--host", "host.py", *flags]
    return subprocess.run(command, input=lines, capture_output=True, encoding="utf-8", timeout=60)


def test_a_chat_shows_each_call_to_confirm_and_hangs_up_at_the_end():
    done = chat(
        "\ufeffcancel\r\n\r\nlook cancel\nnot yet\ncancel\ny\nnote\n", "--journal", "run.db"
    )
    assert done.returncode == 0, done.stderr
    refused, *rest = done.stdout.replace("\\u001b[2J", "").splitlines()
    assert "only a pending order" in refused
    question = 'Confirm cancel(id="W1")? [y/n]'
    assert rest == [
        *[question, "Outcome: rejected: the user said: not yet", question, "Outcome: 30"],
        "Outcome: failed: the host has no function for it",
    ]
    assert "verdict Support closed" in shell.bdi("replay", "run.db").out


def test_a_chat_goes_on_from_its_journal_after_a_kill():
    with shell.Process("chat", "shop.bdi", "--host", "host.py", "--journal", "run.db") as first:
        first.send("count")
        assert first.stdout.readline() == "2 messages\n"
    assert chat("count\n", "--journal", "run.db").stdout == "4 messages\n"


def test_a_chat_says_why_it_cannot_go_on():
    done = chat("outage\ncount\n", "--no-journal")
    assert done.returncode == 1 and 'ended with "unavailable"' in done.stderr
    assert "needs a model" in shell.bdi("chat", "shop.bdi").err


def test_expect_said():
    events = 'say "hi"\nanswer Support "Hello, Ann."\nexpect said "ann" and not said "Bo"\n'
    assert shell.play("shop.bdi", events).status == 0
    failed = shell.play("shop.bdi", events + 'expect said "Bo"\n')
    assert failed.status == 1 and 'just said: "Hello, Ann."' in failed.err


def test_the_other_commands_know_conversations():
    assert "Support" in shell.bdi("graph", "shop.bdi").out
    text = 'agent A {\nconversation C {\ntext "Hi"\nwindow 9\n}\nplan P := v<-converse C\n}\n'
    shell.write("a.bdi", text)
    shell.bdi("fmt", "a.bdi")
    with open("a.bdi", encoding="utf-8") as file:
        assert '  conversation C {\n    text "Hi"\n    window 9\n  }\n' in file.read()


def test_a_loop_round_a_conversation_is_proved_to_wait():
    text = """agent A { conversation C { text "Hi" } commit blind desire G intend P for G when true
      plan P := converse C ; P }"""
    assert shell.bdi("prove", shell.write("a.bdi", text)).status == 0
