import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import bdi
from bdi.core import Run, admit, list_checklists, list_conversations, restore, snapshot
from bdi.models import export_exchanges, from_journal
from bdi.protocol.encoding import decode, encode
from bdi.protocol.record import as_tuples
from bdi.storage.events.lines import parse_line
from bdi.storage.events.writer import format_entry
from bdi.storage.journal.reader import Journal
from bdi.storage.journal.recovery import state_at
from tests.cli import shell
from tests.conversations.killed import ORDERS
from tests.conversations.support import LOOP, Talk, calls, shop, source
from tests.model.support import Session

LINES = [
    *['say "hi"', 'say Support "well" by "Ann"', 'answer Support "Hello."'] * 2,
    *['answer Support "So" calls look("W1"), cancel("W1"), poll', 'reply look "pending"'] * 3,
    *["approve cancel", "reject cancel", "reply cancel 3", "reply poll 1", "reply poll fails"],
    *['answer Support "I guarantee"', "answer Support unavailable", "answer Support calls x, poll"],
    *["hang up", "sense busy", "sense gone", "pause", 'sense customer("Bo")'],
    *["retract busy", "retract gone", "unpause"] * 3,
]


@pytest.mark.parametrize("line", sorted(set(LINES)))
def test_a_line_is_written_as_it_was_read(line):
    assert parse_line(format_entry(parse_line(line))) == parse_line(line)


@pytest.mark.parametrize("seed", range(8))
def test_a_run_restored_before_every_step_gives_the_same_records_and_requests(seed):
    compiled = shop(
        "judged by Manners window 150 steps 4", "budget tokens 900000", "Serve"
    ).compiled
    steady, moved, draw, at = Run(compiled), Run(compiled), random.Random(seed), 0
    for _ in range(150):
        at += draw.choice([0, 0, 0, 2_000_000])
        given, state = parse_line(draw.choice(LINES), at), encode(snapshot(moved))
        restore(moved := Run(compiled), as_tuples(decode(state)))
        assert moved.step(admit(moved, given)) == steady.step(admit(steady, given))
        assert [a.request for a in moved.asks.values()] == [a.request for a in steady.asks.values()]
        assert list_conversations(moved) == list_conversations(steady)
        for ask in steady.asks.values():
            assert all(message.text or message.calls for message in ask.request.chat.messages)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_killed_at_any_point_no_tool_runs_twice_and_no_turn_is_lost(tmp_path):
    root = Path(__file__).parents[2]
    subprocess.run(
        [sys.executable, "-m", "tests.conversations.killed", tmp_path], cwd=root, check=True
    )
    folders = list(tmp_path.iterdir())
    assert len(folders) > 30
    for folder in folders:
        effects, taken = ((folder / n).read_text().splitlines() for n in ("effects", "taken"))
        assert len(set(effects)) == len(effects) >= 2 and len(set(taken)) == len(taken)
        messages = list_conversations(state_at(folder / "run.db").run)[0]["messages"]
        texts = [message["text"] for message in messages if message["text"]]
        assert texts == [text for id in ORDERS for text in (id, f"Finished {id}.")]
        done = [c for m in messages for c in m.get("calls", ()) if c["status"] == "done"]
        assert {f"{c['name']} {c['arguments']['id']}" for c in done} <= set(effects)
        assert shell.bdi("replay", folder / "run.db").status == 0


def model(question):
    last = question.messages[-1]
    if last["role"] == "user":
        return calls(("look", {"id": last["content"][:8]}))
    return f"It is {last['content'][::-1]}."


def hold(path, turns):
    draw = random.Random(1)
    actions = {"look": lambda id: draw.randbytes(100).hex()}
    talk = Talk(journal=path, model=model, actions=actions, durability="batch")
    talk(*(f'say "{draw.randbytes(100).hex()}"' for _ in range(turns))).agent.detach()
    assert len(talk.said) == turns
    return talk


@pytest.mark.slow
def test_the_journal_of_200_turns_grows_in_proportion(tmp_path):
    stored, unpacked = {}, {}
    for turns in (50, 200):
        talk = hold(path := tmp_path / f"{turns}.db", turns)
        stored[turns], unpacked[turns] = path.stat().st_size, len(encode(talk.records))
    assert stored[200] < 4.2 * stored[50] and unpacked[200] < 4.2 * unpacked[50]


def test_a_journal_replays_exports_and_answers_again(tmp_path):
    first = hold(path := tmp_path / "run.db", 2)
    assert shell.bdi("replay", path).status == 0
    assert export_exchanges(path, tmp_path / "out") == 4
    last = json.loads((tmp_path / "out/0004-Support.json").read_text())
    assert [m["role"] for m in last["messages"]].count("tool") == 2 and last["tools"]
    again = Talk(model=from_journal(path), actions={"look": lambda id: "other"})
    again('say "one"', 'say "two"')
    assert again.said == first.said and again.texts("call") == first.texts("call")
    with Journal(path) as journal:
        assert all(parse_line(format_entry(each)) == each for each in journal.inputs())


def test_a_message_to_a_stopped_run_is_answered_when_it_comes_up():
    talk = Talk()("down", 'say "hi"')
    assert not talk.agent.run.asks
    talk.agent.upgrade(shop("steps 3"))
    assert talk("up").sent == [("user", "hi")]


def test_an_upgrade_keeps_the_transcript_under_new_tools_and_experts():
    talk = Talk()('say "hi"', 'answer Support calls look("W1"), cancel("W1"), poll')
    talk('reply look "pending"', "approve cancel")
    with pytest.raises(bdi.InputError, match="open call of cancel"):
        talk.agent.upgrade(bdi.loads(source().replace("look, cancel,", "look,")))
    talk.agent.upgrade(bdi.loads(source("judged by Manners").replace("note, poll,", "")))
    talk("reply cancel 3", 'answer Support "I guarantee"', 'answer Support "W1 is cancelled."')
    assert talk.statuses == ["done", "done", "refused"] and talk.said == ["W1 is cancelled."]


@pytest.mark.parametrize("clause", ["keeps checklist", ""])
def test_a_checklist_is_recorded_and_only_a_prompt_that_keeps_one_sends_it(clause):
    session = Session(LOOP.replace("CLAUSE", clause), actions={"count": lambda: 1})
    items = [{"item": "count", "done": True}, {"item": "answer", "done": False}]
    for state in ({"checklist": ["count", "answer"]}, {"checklist": items}, {}):
        session.answer({"state": state, "action": {"tool": "count"}})
    assert session.texts("checklist") == [f"checklist Find ({n} of 2 done)" for n in (0, 1)]
    run = Run(session.agent.program.compiled)
    restore(run, snapshot(session.agent.run))
    assert list_checklists(run)[0]["items"] == items
    ask = session.last("ask")
    assert ("checklist" in ask.schema) == ('"done": true' in ask.messages[-2][1]) == bool(clause)
