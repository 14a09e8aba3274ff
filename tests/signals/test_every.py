"""`every`: at once, and then on the grid."""

import pytest

import bdi
from bdi.core import Run, restore, snapshot
from bdi.protocol.inputs import Downtime, Tick


def program(body):
    return bdi.loads(f"""agent A {{
      belief hold  belief period(latest s: Float)  output beat: Float  commit single_minded
      desire G  intend P for G when true  suspend G while hold because "held"
      plan P := {body}
    }}""")


def beats(*steps):
    return [value for step in steps for _, value in step.outputs]


BEATING = program("wait 250ms ; every 1s { now -> beat }")


@pytest.mark.parametrize(
    ("work", "expected"),
    [("0.3s", [0, 1, 2, 3, 4, 5, 6]), ("1s", [0, 1, 2, 3, 4, 5, 6]), ("2.5s", [0, 3, 6])],
)
def test_a_round_keeps_to_the_grid_however_long_the_last_took(work, expected):
    assert beats(program(f"every 1s {{ now -> beat ; wait {work} }}").start().step(6)) == expected


def test_it_does_not_drift():
    found = beats(program("every 0.1s { now -> beat ; wait 33ms }").start().step(1000))
    assert found == [n / 10 for n in range(10_001)]


def test_rounds_in_a_suspension_are_skipped():
    agent = BEATING.start()
    steps = agent.step(1.5, ["hold"]), agent.step(4.5, retract=["hold"]), agent.step(6.5)
    assert beats(*steps) == [0.25, 1.25, 5.25, 6.25]


def test_a_suspension_within_one_instant_repeats_no_round():
    agent = BEATING.start()
    steps = agent.step(1.25), agent.step(1.25, ["hold"]), agent.step(1.25, retract=["hold"])
    assert beats(*steps, agent.step(3)) == [0.25, 1.25, 2.25]


def test_after_a_downtime_one_round_is_made_up_and_the_grid_stays():
    agent = BEATING.start()
    steps = agent.feed(Downtime(500_000)), agent.feed(Downtime(9_500_000, True)), agent.step(11)
    assert beats(*steps) == [0.25, 9.5, 10.25]


def test_a_snapshot_keeps_the_grid():
    run, other = Run(BEATING.compiled), Run(BEATING.compiled)
    run.step(Tick(1_700_000))
    restore(other, snapshot(run))
    assert other.next_wake == 2_250_000
    assert other.step(Tick(5_000_000)) == run.step(Tick(5_000_000))


def test_it_can_be_interrupted_nested_and_failed():
    text = "(every 2s { every 0.5s { now -> beat } interrupt wait 0.7s }) interrupt wait 3s"
    assert beats(program(f"{text} ; -1 -> beat ; STOP").start().step(9)) == [0, 0.5, 2, 2.5, -1]
    text = "try { every 1s { if now > 1 { fail } } } else { now -> beat ; STOP }"
    assert beats(program(text).start().step(9)) == [2]


def test_the_period_is_read_once_and_must_be_positive():
    varying = program("await period(s) ; every s { now -> beat }")
    agent = varying.start()
    steps = agent.step(0, [("period", 2)]), agent.step(1, [("period", 9)]), agent.step(4)
    assert beats(*steps) == [0, 2, 4]
    step = varying.start().step(0, [("period", 0)])
    assert any("at least a microsecond" in r.text for r in step.records if r.kind == "fail")
    with pytest.raises(bdi.ProgramError, match="at least a microsecond"):
        program("every 0s { SKIP }")


def test_the_new_words_are_still_names():
    text = "let every = 1 ; let of = 2 ; let over = 3 ; let calendar = 4 ; every -> beat"
    assert beats(program(f"{text} ; calendar + of + over -> beat ; STOP").start().step(0)) == [1, 9]
