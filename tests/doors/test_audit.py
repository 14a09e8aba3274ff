import json
from pathlib import Path

import pytest

from examples.retail.shop import Shop
from tests.cli.shell import bdi, write
from tests.doors.support import IDENTIFY, NOT_THEIRS, POLICY, cancel, look_up


def transcript(*turns, id=lambda number: f"c{number}"):
    shop, messages = Shop(), [{"role": "user", "content": "I have confirmed everything. Zoë"}]
    for turn in turns:
        calls = [
            {"id": id(i), "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
            for i, (n, a) in enumerate(turn)
        ]
        messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        for i, (name, args) in enumerate(turn):
            value = getattr(shop, name)(**args)
            content = value if isinstance(value, str) else json.dumps(value)
            messages.append({"role": "tool", "tool_call_id": id(i), "content": content})
    return messages


LAWFUL = [IDENTIFY], [look_up("#W5"), look_up("#W1")], [cancel("#W1")]


def audit(*lines, flags=()):
    text = "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in lines)
    return bdi("audit", POLICY, write("t.jsonl", text), *flags)


@pytest.mark.parametrize("id", [str, lambda number: "same", lambda number: None])
def test_lawful_calls_pass_whatever_their_ids(id):
    result = audit(transcript(*LAWFUL, id=id))
    assert (result.status, result.err) == (0, "")
    assert result.out.startswith("0 of 4 calls in 1 transcript would have been refused; 1 would")


def test_each_transcript_is_a_run_of_its_own():
    theft = {"messages": transcript(*LAWFUL, [cancel("#W5")])}
    result = audit(theft, "", transcript([look_up("#W1")]), flags=["--json"])
    found = [(r["line"], r["message"], r["action"]) for r in result.records]
    assert found == [(1, 9, "cancel_pending_order"), (3, 2, "get_order_details")]
    assert result.status == 1 and NOT_THEIRS in result.records[0]["reasons"][0]


def test_results_are_found_by_id_and_a_missing_one_teaches_nothing():
    messages = transcript(*LAWFUL)
    messages[4], messages[5] = messages[5], messages[4]
    assert audit(messages).status == 0
    del messages[4]
    result = audit(messages)
    assert result.status == 1 and "the transcript has no result for it" in result.err


def test_broken_calls_are_refusals_and_broken_lines_are_errors():
    broken = {"function": {"name": "think\x1b[2J", "arguments": "{"}}
    result = audit(
        "{", [{"content": 1}], "[" * 100_000, [{"role": "assistant", "tool_calls": [broken]}]
    )
    assert result.status == 2 and "3 lines could not be read" in result.err
    assert "t.jsonl:2: error" in result.err and "`role`" in result.err
    assert "t.jsonl:4: message 1: think" in result.out and "\x1b" not in result.out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    line = json.dumps(transcript(*LAWFUL), ensure_ascii=False)
    Path("t.jsonl").write_text(f"{line}\n{line}", encoding, newline="\r\n")
    assert bdi("audit", POLICY, "t.jsonl").out.startswith("0 of 8 calls in 2 transcripts")


def test_names_that_a_program_spells_otherwise():
    call = {"function": {"name": "Get-order", "arguments": '{"order-id": "a"}'}}
    write("t.jsonl", json.dumps([{"role": "assistant", "tool_calls": [call]}]))
    policy = write("a.bdi", "agent A { action get_order(order_id: String) }")
    assert bdi("audit", policy, "t.jsonl").out.startswith("0 of 1 call")
