"""`restore`, `keeps` and `shared`."""

import random

import pytest

import bdi
from tests.outputs.support import play

HEATER = """
  belief hold   belief urgent   belief go   belief inner
  output steam: Int safe 0 restore
  desire Hot while go   suspend Hot while hold because "held"
  desire Rush while urgent priority 9   intend Hurry for Rush uses steam
  plan Hurry := 99 -> steam ; STOP
"""


def values(steps):
    return [[value for _, value in step.outputs] for step in steps]


def test_the_holders_own_value_comes_back_before_its_resume_handler():
    text = (
        HEATER
        + """intend Heat for Hot uses steam
      plan Heat := 50 -> steam ; STOP
      on suspend := 5 -> steam
      on resume := if sent steam(s) { s + 1 -> steam }"""
    )
    steps = play(text, "+go", "+urgent", "-urgent", "+hold", "-hold")
    assert values(steps) == [[50], [0, 5, 99], [0, 50, 51], [0, 5], [51, 52]]


def test_restore_with_no_holder_is_warned_of():
    (warning,) = bdi.loads("agent A { output steam: Int safe 0 restore }").warnings
    assert "no plan holds `steam`" in str(warning)


def test_a_holder_that_wrote_nothing_restores_nothing():
    text = HEATER + "intend Heat for Hot uses steam  plan Heat := STOP"
    assert values(play(text, "+go", "+urgent", "-urgent")) == [[], [0, 99], [0]]


@pytest.mark.parametrize("uses", ["", "uses steam"])
@pytest.mark.parametrize(
    ("body", "last"), [("80 -> steam ; STOP", 80), ("STOP", 50), ("7 -> steam", 7)]
)
def test_what_a_subgoal_left_is_restored_once(uses, body, last):
    text = (
        HEATER
        + f"""intend Heat for Hot uses steam  plan Heat := 50 -> steam ; achieve Sub ; STOP
      intend Inner for Sub {uses}  plan Inner := {body}"""
    )
    steps = play(text, "+go", "+hold", "-hold")
    assert steps[1].image == {"steam": 0}
    assert values(steps)[2] == [last]


KEEPER = (
    HEATER
    + """intend Heat for Hot uses steam keeps vessel  plan Heat := 50 -> steam ; STOP
  desire Clean while inner priority 5  intend Wash for Clean uses steam, vessel
  plan Wash := STOP"""
)


def test_a_kept_resource_is_neither_preempted_nor_given_up():
    steps = play(KEEPER, "+go", "+inner", "+hold", "+urgent", "-urgent -hold", "-go")
    commands = [
        [r.kind + r.plan for r in s.records if r.kind in ("start", "suspend", "resume")]
        for s in steps
    ]
    assert commands == [
        ["startHeat"], [], ["suspendHeat"], ["startHurry"], ["resumeHeat"], ["startWash"],
    ]  # fmt: skip


def system(members, word="uses", handlers=""):
    return f"""agent R {{ commit open_minded  belief want(latest p: Int)  belief hold
        desire Fed while want(p) priority p   suspend Fed while hold because "held"
        intend Feed for Fed {word} feed  plan Feed := STOP {handlers} }}
      system Plant {{ shared feed  for i in 1..{members} {{ r = R }} }}"""


def given(steps):
    return [[r.agent for r in s.records if r.kind in ("start", "resume")] for s in steps]


@pytest.mark.parametrize("members", [3, 9])
def test_a_shared_resource_goes_by_priority_and_then_by_age(members):
    moves = "+r1.want:0 +r2.want:1", "+r3.want:1", "+r1.want:1", "-r2.want:1 ", "+r2.want:1"
    steps = play(system(members, "keeps"), *moves, "-r1.want:1", "-r3.want:1")
    assert given(steps) == [["r2"], [], [], ["r1"], [], ["r3"], ["r2"]]


def test_a_member_preempts_another_once_its_handlers_end():
    steps = play(
        system(2, handlers="on suspend := wait 1s"), "+r2.want:0", "+r1.want:5", "", "-r1.want:5"
    )
    assert given(steps) == [["r2"], [], ["r1"], ["r2"]]
    assert steps[1].records[-1].because == "r1.Fed needs feed"


@pytest.mark.parametrize("word", ["uses", "keeps"])
@pytest.mark.parametrize("seed", range(4))
def test_a_shared_resource_has_one_holder_and_is_never_left_idle(word, seed):
    draw, moves, wants, states = random.Random(seed), [], {}, []
    held = set()
    for _ in range(40):
        name = f"r{draw.randint(1, 3)}"
        if draw.random() < 0.3:
            moves.append(f"{'-' if name in held else '+'}{name}.hold")
            held ^= {name}
        elif name in wants and draw.random() < 0.6:
            moves.append(f"-{name}.want:{wants.pop(name)}")
        else:
            wants[name] = draw.randint(0, 2)
            moves.append(f"+{name}.want:{wants[name]}")
        states.append({n: p for n, p in wants.items() if n not in held})
    holders = set()
    for step, ready in zip(play(system(3, word), *moves), states, strict=True):
        for record in step.records:
            if record.kind in ("start", "resume"):
                holders.add(record.agent)
            elif record.kind == "abort" or (record.kind, word) == ("suspend", "uses"):
                holders.discard(record.agent)
            assert len(holders) <= 1
        assert holders or not ready
        if word == "uses" and ready:
            assert ready[min(holders)] == max(ready.values())


def test_a_misspelt_shared_resource_is_an_error():
    with pytest.raises(bdi.ProgramError, match="did you mean `feed`"):
        bdi.loads(system(2).replace("shared feed", "shared feed, fead"))
