import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experts.judging.extraction import MAX_ANSWER, Malformed, find_object

ANSWER = {"speed": [{"pump": 'a "}" </think> <think> ```', "rpm": 1}]}
JSON = json.dumps(ANSWER)
DECOY = '{"speed": [{"pump": "decoy", "rpm": 2}]}'


def find(text):
    return find_object(text, ["speed"])


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"\ufeff \r\n{JSON}\r\n",
        f"```json\n{JSON}\n```",
        f"```json\n{JSON}",
        f'Here it is, for {{you}} [sic], 5" tall:\n{JSON}\nHope that helps!',
        f"<think>Perhaps {DECOY}?</think>{JSON}",
        f'<THINKING>an open {{"speed": [ and a " quote</THINKING>\n```\n{JSON}\n```',
        f"The template opened the block. {DECOY}</think>{JSON}",
        f"<think>a<think>b</think>{DECOY}</think>{JSON}",
        f"{JSON}<think>or {DECOY}",
        f"You showed me {DECOY}, so: {JSON}",
        f'{JSON} where {{"pump": "P1"}} is the first and {{}} is none',
    ],
)
def test_every_wrapping_gives_the_same_object(text):
    assert find(text) == ANSWER


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no JSON"),
        (f"<think>{DECOY}</think>", "no JSON"),
        (f"<think>{DECOY}", "no JSON"),
        (f"{DECOY}</think>I give up.", "no JSON"),
        (f'{{"answer": {DECOY}, "more": ', "cut short"),
        (f'{DECOY} No, rather: {{"speed": [', "cut short"),
        (f'{DECOY} No, rather: {{"speed": [1,]}}', "not valid"),
        ("{'speed': []}", "not valid"),
        (f"[{DECOY}]", "not a list"),
        ('{"speed": [], "speed": [1]}', "twice"),
        ('{"speed": ' + "[" * 100_000, "nested"),
        (" " * MAX_ANSWER + DECOY, "longer"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_an_answer_is_refused_with_a_reason(text, reason):
    with pytest.raises(Malformed, match=reason):
        find(text)


def test_no_beginning_of_an_answer_is_read_as_one():
    whole = json.dumps({"speed": [{"speed": []}, {"speed": [{}]}], "other": {"speed": []}})
    for length in range(len(whole)):
        with pytest.raises(Malformed):
            find(whole[:length])


@given(st.text('{}[]":, speed\\1\n'))
def test_reasoning_never_changes_the_answer(reasoning):
    assert find(f"<think>{reasoning}</think>{JSON}") == ANSWER
