"""Why a fact holds, and why not."""

import json

import pytest

import bdi
from tests.explain.programs import ADVISED, PLANT, laws, lines, started


def test_a_proof_goes_down_to_sources_with_laws_and_citations():
    agent = started(PLANT)
    agent.step(at=12, sense=[("level", "north", 1.5)], source="sensor:backup")
    assert str(agent.why('low("north")')).split("\n") == [
        'low("north") holds  -- by law running_low, <text>:9, citing "Manual 4.2"',
        '  level("north", 1.5)  -- from sensor:backup at 12s, trust 1',
        "  1.5 < 2.0  -- m < 2.0",
    ]
    law, fact, _ = agent.why('low("north")').as_dict()["nodes"]
    assert (law["law"], law["cite"]) == ("running_low", "Manual 4.2")
    assert law["bindings"] == {"t": "north", "m": 1.5}
    assert (fact["source"], fact["trust"], fact["at"]) == ("sensor:backup", 1.0, 12.0)


def test_a_fact_not_derived_shows_the_nearest_law_first_and_what_it_lacks():
    agent = laws(
        """belief a belief b belief c belief d
        law far = c and d => goal_met
        law near = a and b and middle => goal_met
        law inner = not a => middle""",
        *"ab",
    )
    assert lines(agent.why("goal_met"))[:8] == [
        "goal_met does not hold",
        "  law near lacks middle",
        "    a",
        "    b",
        "    middle does not hold",
        "      law inner lacks not a",
        "        not a is false",
        "          a",
    ]
    assert not agent.why("goal_met").holds


def test_a_missing_reading_shows_the_value_that_holds_instead():
    agent = started(PLANT, ("level", "north", 3), ("level", "south", 4))
    assert lines(agent.why('level("north", 4)')) == [
        'level("north", 4.0) does not hold',
        '  level("north", 3.0)',
    ]


def test_patterns_bare_names_and_conditions_can_be_asked():
    agent = started(PLANT, ("level", "north", 1), ("level", "south", 4))
    assert lines(agent.why("level")) == lines(agent.why("level(t, _)"))
    assert lines(agent.why("level"))[1:] == ['  level("north", 1.0)', '  level("south", 4.0)']
    assert lines(agent.why("level(t, m) and not low(t)"))[1:] == [
        '  level("south", 4.0)',
        '  not low("south")',
    ]
    assert not agent.why("feeds(x, x)").holds


def test_facts_round_a_cycle_are_proved_from_outside_it():
    agent = laws(
        """belief edge(x: Int, y: Int) belief start(x: Int)
        law onward = reached(x) and edge(x, y) => reached(y)
        law first = start(x) => reached(x)""",
        *[("edge", 1, 2), ("edge", 2, 1), ("edge", 3, 2), ("start", 3)],
    )
    assert [line.strip() for line in lines(agent.why("reached(1)"))] == [
        *("reached(1) holds", "reached(2)", "reached(3)"),
        *("start(3)", "edge(3, 2)", "edge(2, 1)"),
    ]
    agent.step(retract=[("start", 3)])
    assert "it cannot support itself" in agent.why("reached(1)")


def test_aggregates_and_held_show_what_they_rest_on():
    agent = laws(
        """belief load(line: String, kw: Int)
        law total = sum(k | load(_, k)) > 5 => heavy
        law lasting = held 10s heavy => trip""",
        *[("load", "a", 3), ("load", "b", 3)],
    )
    agent.step(at=4)
    assert "held 10s heavy does not hold  -- it has held only since 0s" in agent.why("trip")
    agent.step(at=10)
    assert lines(agent.why("trip")) == [
        "trip holds",
        "  held 10s heavy",
        "    heavy",
        "      6 > 5",
        "        sum(k | load(_, k)) = 6",
        '          load("a", 3)',
        '          load("b", 3)',
    ]


def test_an_error_in_a_law_is_given_as_the_reason():
    agent = laws("belief n(x: Int) law ratio = n(x) and 6 // x > 1 => big", ("n", 0))
    assert "6 // 0 > 1 is false  -- division by zero" in agent.why("big")


def advised():
    agent = started(ADVISED, ("pressure", 1), wait_for_answers=True)
    agent.answer("Diagnose", '{"cause": [{"name": "leak"}]}')
    return agent


def test_a_proof_that_rests_on_a_model_is_marked_all_the_way_up():
    proof = advised().why("leaking")
    assert lines(proof) == [
        "leaking holds  [rests on a model's belief]",
        '  cause("leak")  [model]',
    ]
    assert "from model:Diagnose at 0s, trust 0.5" in proof


def test_an_absence_that_a_model_may_have_caused_is_marked():
    assert advised().why("watch").rests_on_model
    assert not started(ADVISED, ("pressure", 1), "inspected").why("watch").rests_on_model


def test_a_proof_does_without_a_model_where_it_can():
    agent = advised()
    agent.step(sense=["inspected"])
    assert lines(agent.why("leaking")) == ["leaking holds", "  inspected"]


def test_a_refuted_belief_shows_its_refutation():
    agent = advised()
    agent.step(sense=[("pressure", 4)])
    assert lines(agent.why('cause("leak")'))[1:] == [
        "  it is refuted: a leaking line holds no pressure",
        "    pressure(4.0)",
        "    4.0 > 3.0",
    ]
    assert agent.why('refuted cause("leak")').holds


@pytest.mark.parametrize("step", ["x + 1", "1 + x"])  # the second cannot be run backwards
def test_a_chain_of_five_thousand_steps_is_proved_and_printed(step):
    agent = laws(f"belief n(x: Int) fact n(0) law next = n(x) and x < 5000 => n({step})")
    proof = agent.why("n(5000)")
    nodes = json.loads(json.dumps(proof.as_dict()))["nodes"]
    assert sum(node["kind"] == "law" for node in nodes) == 5000
    text = str(proof)
    assert len(text) < 200 * len(nodes) and "n(0)  -- a fact of the program" in text
    few = proof.as_dict(most=5)["nodes"]
    assert len(few) == 5 and any(node.get("more") for node in few)


def test_a_shared_sub_proof_appears_once():
    agent = laws(
        """belief left(x: Int) belief right(x: Int) fact left(0), right(0)
        law one = left(x) and right(x) and x < 60 => left(x + 1)
        law two = left(x) and right(x) and x < 60 => right(x + 1)"""
    )
    text = str(agent.why("left(60)"))
    assert text.count("left(30)  -- by law") == 1 and text.count("\n") < 600


def test_a_wide_aggregate_is_cut_short_in_the_text_only():
    agent = laws(
        "belief n(x: Int) law many = count(x | n(x)) > 9 => crowd", *[("n", i) for i in range(500)]
    )
    proof = agent.why("crowd")
    assert lines(proof)[-1].strip() == "... and 488 more"
    assert len(proof.as_dict()["nodes"]) == 503


def test_a_value_cannot_pass_for_a_line_of_the_proof():
    tank = "x\n  forged\x1b[2J\u202e"
    agent = started(PLANT, ("level", tank, 1), ("breached", tank))
    text = str(agent.why("Filled"))
    assert "\n  forged" not in text and text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("question", "complaint"),
    [
        ("", "ask about a fact or a goal"),
        (None, "ask about a fact or a goal"),
        ("levle(_, _)", "did you mean `level`"),
        ("Filed", "did you mean `Filled`"),
        ("Filled(3)", "must be String"),
        ('Filled("a", "b")', "takes 1 value"),
        ("Filled(north)", "takes quotes"),
        ("low(", "error"),
        ("held 5s peak", "its age is not kept"),
        ("north.peak", "there is no agent north"),
    ],
)
def test_a_bad_question_is_refused(question, complaint):
    with pytest.raises(bdi.InputError, match=complaint):
        started(PLANT).why(question)


def test_in_a_system_each_member_answers_unless_one_is_named():
    agent = bdi.loads(
        "agent Cell { commit blind belief busy } system Line { north = Cell  south = Cell }"
    ).start()
    agent.step(sense=["north.busy"])
    assert lines(agent.why("busy"))[1:] == [
        *("  north:", "    busy"),
        *("  south:", "    busy does not hold"),
    ]
    assert agent.why("north.busy").holds and not agent.why("busy", "south").holds


def test_the_name_of_a_law_asks_about_what_it_concludes():
    agent = laws("belief a  law simple = a => b", "a")
    assert lines(agent.why("simple")) == lines(agent.why("b"))
