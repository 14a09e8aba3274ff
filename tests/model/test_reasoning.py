import json

import pytest

from experts.judging.extraction import Malformed, find_object

DRAFT, GOOD = '{"pick": [{"n": 4}]}', '{"pick": [{"n": 3}]}'
MARKS = [
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("<reason>", "</reason>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<analysis>", "</analysis>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel|>commentary<|message|>", "<|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|open|>think<|sep|>", "<|open|>response<|sep|>"),
    ("<|start|>assistant to=self<|message|>", "<|start|>assistant to=user<|message|>"),
    ("Here is my thought process:", "Here is my response:"),
    ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_a_draft_in_reasoning_is_never_the_answer(opening, closing):
    musing = f"Perhaps {DRAFT}? No."
    for thought in (opening + musing + closing, musing + closing, f'{opening}{{"pick": [{closing}'):
        assert find_object(thought + GOOD, ["pick"]) == json.loads(GOOD)
        with pytest.raises(Malformed, match="no JSON"):
            find_object(thought + "I cannot choose.", ["pick"])
    with pytest.raises(Malformed, match="no JSON"):
        find_object(opening + musing, ["pick"])


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_a_mark_inside_the_answer_is_text(opening, closing):
    answer = {"pick": [{"note": f"{closing} and {opening}"}]}
    assert find_object(json.dumps(answer, ensure_ascii=False), ["pick"]) == answer


def test_a_block_is_closed_only_by_its_own_mark():
    with pytest.raises(Malformed, match="no JSON"):
        find_object(f"<think><reflection>hm</reflection>{DRAFT}", ["pick"])


@pytest.mark.parametrize("after", ["<|end|>", "</details>", f"[THINK]or {DRAFT}[/THINK]"])
def test_what_follows_an_answer_does_not_undo_it(after):
    assert find_object(GOOD + after, ["pick"]) == json.loads(GOOD)
