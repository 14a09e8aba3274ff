import pytest

from bdi.protocol.inputs import Downtime
from tests.outputs.support import errors, play, start, texts

FAN = """
  belief heat(latest c: Int)   belief purge   belief low(t: String)
  output fan: Int in 0..100 safe 0
  output valve(tag: String): Bool safe false
  drive fan = 100 while purge
  drive fan = c while heat(c) and c > 20
"""


def outputs(steps):
    return [step.outputs for step in steps]


def test_the_first_rule_that_holds_is_sent_on_change():
    steps = play(FAN, "+heat:5", "+heat:30", "+heat:30", "+purge", "+heat:40", "-purge", "+heat:5")
    assert [dict(each).get("fan") for each in outputs(steps)] == [None, 30, None, 100, None, 40, 0]


def test_a_value_out_of_range_is_journaled_once_and_the_output_rests():
    steps = play(FAN, "+heat:30", "+heat:300", "+low:a")
    assert outputs(steps) == [[("fan", 30)], [("fan", 0)], []]
    assert [len(texts(step, "error")) for step in steps] == [0, 1, 0]


def test_keys_follow_their_facts():
    steps = play(FAN + "drive valve(t) = true while low(t)", "+low:b +low:a", "-low:a")
    a, b = ("valve", "a"), ("valve", "b")
    assert outputs(steps) == [[(a, True), (b, True)], [(a, False)]]


def test_a_chain_of_rules_settles_within_the_cycle_and_a_rule_can_latch():
    text = f"""output alarm: Bool safe false  belief ack
      drive alarm = true while sent fan(100) or (sent alarm(true) and not ack) {FAN}
      never sent fan(100) and sent alarm(false) because "silent" """
    steps = play(text, "+purge", "-purge", "+ack")
    assert outputs(steps) == [[("fan", 100), ("alarm", True)], [("fan", 0)], [("alarm", False)]]


def test_it_rests_in_a_pause_and_follows_the_facts_after_a_reset():
    steps = play(FAN + "fact heat(25)", "+heat:100", "pause", "+heat:50", "unpause", "reset", "")
    assert [step.image["fan"] for step in steps] == [100, 0, 0, 50, 0, 25]


@pytest.mark.parametrize(("move", "until"), [("close", 5), ("+low:a", 1)])
def test_it_follows_through_an_ending_unless_that_is_for_a_fault(move, until):
    text = (
        FAN
        + """never low(_) because "low"
      desire G  intend P for G  plan P := STOP on abort := wait 5s"""
    )
    last = play(text, "+purge", move)[-1]
    assert next((r.at, r.value) for r in last.records if r.kind == "output") == (until, 0)


def test_a_rule_that_undoes_itself_ends_the_run():
    (step,) = play("output lamp: Bool safe false  drive lamp = true while sent lamp(false)", "")
    assert step.ended and step.image == {"lamp": False}
    assert "lamp has changed in 1,000 cycles" in step.records[-1].text


def test_nothing_is_sent_in_downtime():
    agent = start(FAN)
    agent.step(at=0)
    agent.feed(Downtime(0))
    assert agent.step(at=1, sense=["purge"]).outputs == []
    assert agent.feed(Downtime(2_000_000, True)).outputs == [("fan", 100)]


def test_plans_may_write_the_keys_that_no_rule_drives():
    text = (
        FAN
        + """drive valve("vent") = true while purge
      desire G(t: String) while low(t)  intend P(t) for G(t) uses valve(t)
      plan P(t: String) := true -> valve(t) ; STOP"""
    )
    (step,) = play(text, "+low:inlet +low:vent +purge")
    assert 'valve("vent") is driven' in texts(step, "fail")[0]
    assert step.outputs[1:] == [(("valve", "vent"), True), (("valve", "inlet"), True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plan P := 1 -> fan", "`fan` is driven on line"),
        ("plan P := Q(fan)  plan Q(c: chan Int) := 1 -> c", "`fan` is driven"),
        ('drive valve(t) = true while low(t)  plan P := true -> valve("a")', "is driven"),
        ("output bell: Bool  drive bell = true", "no safe value to rest at"),
        ("drive fam = 1", "unknown output `fam`"),
        ("drive fan = true", "a value for `fan`"),
        ("drive valve(t) = true", "`t`"),
    ],
)
def test_misuse_of_drive_is_an_error(text, message):
    assert message in errors(FAN + text)
