import json

import pytest

from tests.model.support import Session, duty, pumps

TEMPLATE = """
theory T { %s }
agent A {
  %s
  commit single_minded
  belief round(n: Int)
  desire Asked(n: Int) while round(n)
  intend Consult(n) for Asked(n) when true
  plan Consult(n: Int) := _ <- ask %s
}
"""


def asking(theory, agent, call="P", sense=(), **host):
    return Session(TEMPLATE % (theory, agent, call), [("round", 1), *sense], **host)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (duty("1400"), 'rpm in item 1 of "speed" must be Int, not "1400"'),
        (duty(14.5), "must be Int"),
        (duty(True), "must be Int"),
        (duty(2**63), "must be Int"),
        (duty(float("nan")), "must be Int"),
        (duty(standby="\ud800"), "must be String"),
        (duty() | {"rating": []}, 'unknown key "rating"'),
        (duty() | {"speed": {"pump": "P1", "rpm": 1}}, "must be a list"),
        (duty() | {"speed": [["P1", 1]]}, "must be an object"),
        (duty() | {"speed": [{"pump": "P1"}]}, 'lacks "rpm"'),
        (duty() | {"speed": duty(1)["speed"] + duty(2)["speed"]}, "only one of"),
    ],
)
def test_what_is_not_the_schema_is_malformed(answer, reason):
    session = Session(pumps())
    assert session.answer(answer) == [("malformed", "*")]
    assert reason in session.outputs["why"]
    assert not session.all("believe")


def test_a_whole_float_is_an_int_and_a_repeated_row_is_one_fact():
    session = Session(pumps())
    assert session.answer(duty() | {"speed": duty(1400.0)["speed"] * 2}) == []
    assert session.texts("believe") == ['+speed("P1", 1400)', '+standby("P2")']


def test_a_range_is_checked_afterwards():
    session = Session(pumps())
    assert session.answer(duty(-5)) == [("gap", "speed")]
    assert session.outputs["why"] == "rpm in speed must be Int in 0..3000, not -5"


def test_corrections_carry_their_law_and_come_discarded_first_then_sorted():
    session = Session(pumps(3))
    assert session.answer(duty(2000) | {"standby": []}) == [
        ("gap", "speed"),
        ("missing", "standby"),
    ]
    gap = session.all("correction")[0]
    assert (gap.law, gap.cite, gap.expert) == ("overspeed", "Data sheet 2", "Ratings")
    session.answer(duty(2000))
    assert session.answer(duty(2000, "P9")) == [("discarded", "standby"), ("gap", "speed")]
    assert session.outputs["why"] == "P1 is rated for 1450 rpm (Data sheet 2)"


def test_nonsense_in_between_frees_no_slot():
    session = Session(pumps(3))
    session.answer(duty(2000), "<think>secret</think>No idea.")
    *_, draft, corrections = session.last("ask").messages
    assert draft == ("assistant", "No idea.")
    assert "no JSON" in corrections[1]
    assert "1450" in corrections[1]
    assert session.answer(duty(1400, "P9")) == [("discarded", "standby")]
    assert session.agent.query("standby(p)") == [{"p": "P2"}]


def test_a_locked_slot_may_be_left_out():
    session = Session(pumps(2))
    assert session.answer(duty(2000), {"speed": duty()["speed"]}) == []
    assert session.agent.holds('standby("P2")')


def test_a_law_opens_what_it_reads_through_other_laws():
    session = asking(
        """def a(n: Int) def b(n: Int)
           law twice = b(n) => doubled(n * 2)
           law apart = a(n) and not doubled(n) => gap("a", "not twice b")""",
        """belief a(n: Int) belief b(n: Int) belief c(n: Int)
           prompt P { text "?" answer a, b, c judged by T attempts 2 }""",
    )
    drafts = [{"a": [{"n": 4}], "b": [{"n": n}], "c": [{"n": n}]} for n in (1, 2)]
    assert session.answer(*drafts) == [("discarded", "c")]
    assert session.agent.holds("a(4) and b(2) and c(1)")


def test_fixed_columns_and_positions_are_filled_in():
    session = asking(
        """def story(item: Int, position: Int, title: String)
           law own = subject(n) and story(n, 3, _) => gap("story", "item {n} has too many")""",
        """belief story(item: Int, position: Int, title: String) belief note(text: String)
           belief hint(item: Int, text: String) fact hint(1, "mine"), hint(2, "theirs")
           prompt P(n: Int) { text "Item {n}?" given hint(n, _)
             answer story(n, _, _), optional note judged by T attempts 3 example "Q" => "A" }""",
        "P(n)",
    )
    ask = session.last("ask")
    assert json.loads(ask.schema)["properties"]["story"]["items"]["required"] == ["title"]
    question = 'Item 1?\n\nKnown facts:\nhint(item=1, text="mine")'
    assert ask.messages[1:] == (("user", "Q"), ("assistant", "A"), ("user", question))
    assert session.answer({"story": [{"title": "x", "item": 2}]}) == [("malformed", "*")]
    assert session.answer({"story": [{"title": "x"}] * 3}) == [("gap", "story")]
    assert session.answer({"story": [{"title": "y", "item": 1}, {"title": "x"}]}) == []
    assert session.texts("believe")[1:] == ['+story(1, 1, "y")', '+story(1, 2, "x")']


NUMBER = 'belief a(n: Int) prompt P { text "?" answer a judged by T }'
SMALL = 'def a(n: Int) law big = a(n) and n > 9 => gap("a", "{n} is too big")'


def number(n):
    return {"a": [{"n": n}]}


def test_asking_again_sends_open_corrections_and_a_sound_answer_replaces_the_last():
    session = asking(SMALL, NUMBER)
    sizes = []
    for turn, answer in enumerate([number(1), number(50), None, number(2), number(3)], 2):
        sizes.append(len(session.last("ask").messages))
        session.answer(answer)
        assert len(session.agent.query("a(n)")) == 1
        session.agent.step(sense=[("round", turn)])
    assert session.verdicts == ["sound", "gaps", "unavailable", "sound", "sound"]
    assert sizes == [2, 2, 4, 4, 2]
    assert session.agent.holds("a(3)")


def test_a_reset_forgets_open_corrections():
    session = asking(SMALL, NUMBER)
    session.answer(number(50))
    session.agent.reset()
    session.agent.step(sense=[("round", 1)])
    assert [len(ask.messages) for ask in session.all("ask")] == [2, 2]


def test_an_error_while_judging_is_a_gap():
    session = asking('def a(n: Int) law ratio = a(n) and 10 / n > 5 => gap("a", "no")', NUMBER)
    assert session.answer(number(0)) == [("gap", "*")]
    assert session.last("correction").law == "ratio"
    assert not session.agent.holds("a(_)")


def test_a_theory_may_widen_narrow_and_derive_what_it_is_shown():
    theory = """def a(n: Float in 0..99) def other(n: Float) fact other(5)
                law also = other(n) => a(n)
                law total = sum(n | a(n)) > 10 => gap("a", "too much")"""
    reasons = []
    for n in (4, 6, -1):
        session = asking(theory, NUMBER)
        session.answer(number(n))
        reasons.append(session.last("verdict").because)
    assert reasons == ["", "too much", "n in a must be Float in 0..99, not -1.0"]


def test_a_prompt_whose_text_fails_fails_its_plan():
    prompt = 'belief a(n: Int) prompt P(n: Int) { text "{n}" answer a(10 // n) judged by T }'
    session = asking(SMALL, prompt, "P(n - 1)")
    assert not session.all("ask")
    assert "zero" in session.last("fail").text


def test_knowledge_is_asked_for_only_while_it_is_unknown():
    source = """
    theory T { def cause(what: String) }
    agent A {
      belief cause(what: String) belief pressure(latest bar: Float)
      refute cause("leak") when pressure(p) and p > 3 because "it holds pressure"
      prompt P { text "Why?" answer cause judged by T }
      commit single_minded
      desire Explained while unknown cause("leak")
      intend Find for Explained when true
      plan Find := _ <- ask P
    }"""
    session = Session(source, [("pressure", 9)])
    assert not session.all("ask")
    session.agent.step(sense=[("pressure", 1)])
    session.answer({"cause": [{"what": "leak"}]})
    assert session.agent.truth('cause("leak")') == "true"
    session.agent.step(sense=[("pressure", 9)])
    assert session.agent.truth('cause("leak")') == "false"
