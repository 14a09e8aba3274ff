"""A proof goes on through the plan that wrote a fact or an output, and can be asked of a cycle."""

import pytest

import bdi
from tests.cli import shell

OVEN = """agent Oven {
  belief temperature(latest c: Float)  belief order  belief alarm  belief flash
  output heater: Float safe 0
  output horn: Bool safe false
  output valve(tag: String): Bool safe false
  law too_hot = temperature(c) and c > 300 => hot
  drive horn = true while hot
  commit single_minded
  desire Watched  intend Watch(250.0) for Watched when true
  desire Baked while order  intend Bake for Baked when true uses heater
  impossible Baked when alarm because "the alarm is on"
  plan Watch(limit: Float) := await temperature(c) and c > limit ; believe alarm ; STOP
  plan Bake := believe flash ; forget flash ; 80 -> heater ; true -> valve("gas") ; STOP
}"""


@pytest.fixture(scope="module")
def oven(tmp_path_factory):
    path = tmp_path_factory.mktemp("oven") / "oven.db"
    agent = bdi.loads(OVEN).start(journal=path)
    agent.step(at=0, sense=[("temperature", 20), ("order",)])
    for second, celsius in ((10, 310), (20, 100)):
        agent.step(at=second, sense=[("temperature", celsius)])
    agent.detach()
    return path


def why(*words):
    result = shell.bdi("why", *words)
    assert result.status == 0, result.err
    return result.out


def in_order(text, *parts):
    for part in parts:
        assert part in text
        text = text.partition(part)[2]
    return True


def test_a_fact_leads_to_its_plan_the_reading_it_waited_for_and_its_goal(oven):
    assert in_order(
        why(oven, "alarm"),
        *("Watch(250.0) for Watched wrote it", "temperature(310.0)", "start Watch", "is desired"),
    )


def test_a_safe_value_leads_to_the_command_and_the_readings_behind_that(oven):
    assert in_order(
        why(oven, "heater"),
        *("output heater 80.0", "Bake for Baked wrote it", "order", "output heater 0.0"),
        *("gave the output up", "abort Bake", "the alarm is on", "temperature(310.0)"),
    )


def test_a_driven_output_leads_to_its_rule(oven):
    parts = "horn true", "it is driven", "temperature(310.0)", "horn false", "it lacks hot"
    assert in_order(why(oven, "horn"), *parts)


@pytest.fixture
def camp(tmp_path):
    program = bdi.loads("""
      agent Scout { belief smoke  commit blind  desire Warned while smoke
        intend Warn for Warned when true  plan Warn := tell "base" fire ; STOP }
      agent Base { belief fire }
      system Camp { scout = Scout  base = Base }""")
    with program.start(journal=tmp_path / "run.db") as agent:
        agent.step(at=1, sense=[("scout.smoke",)])
    return tmp_path / "run.db"


def test_a_told_fact_leads_to_the_teller(camp):
    parts = (
        "from agent:scout",
        "tell base fire",
        "Warn for Warned wrote it",
        "smoke  -- from sensor",
    )
    assert in_order(why(camp, "base.fire"), *parts)


def test_a_cycle_can_have_another_answer_than_its_instant(camp):
    told = next(n for n in range(9) if "smoke holds" in why(camp, "scout.smoke", "--cycle", n))
    assert "fire does not hold" in why(camp, "base.fire", "--cycle", told)
    assert "fire holds" in why(camp, "base.fire", "--cycle", told + 2)
    assert "fire holds" in why(camp, "base.fire", "--at", "1s")
    assert "there is no cycle 900" in shell.bdi("why", camp, "fire", "--cycle", 900).err
    assert "not both" in shell.bdi("why", camp, "fire", "--cycle", 1, "--at", 1).err
