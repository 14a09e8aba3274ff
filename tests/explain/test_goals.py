"""Where a goal stands, and why each command was given."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import bdi
from bdi.core import state
from bdi.explain import Explainer
from bdi.tools.why.records import COMMANDS, GATES
from tests.explain.programs import PLANT, lines, started

LOW = [("level", "north", 1), ("feeds", "P1", "north"), ("permit", "north")]


@pytest.mark.parametrize(
    ("readings", "first", "grounds"),
    [
        (LOW, 'running: Pump("north") stands at <text>:18', 'feeds("P1", "north")'),
        ([("level", "north", 5)], "not desired", "5.0 < 2.0 is false"),
        (
            LOW[:1],
            "waiting: no option is licensed",
            'Pump is not licensed: it lacks feeds(p, "north")',
        ),
        ([*LOW, ("breached", "north")], "impossible: tank north is breached", 'breached("north")'),
        ([*LOW, "peak"], "held: power is dear", "peak"),
        ([*LOW, "fire"], "waiting: power is held by Spray for Doused", "fire"),
        (
            LOW[:2],
            'waiting: Pump("north") failed, and is tried again at 10s',
            'Pump("north") is licensed',
        ),
    ],
)
def test_a_goal_has_a_status_a_reason_and_grounds(readings, first, grounds):
    top, *rest = lines(started(PLANT, *readings).why('Filled("north")'))
    assert top == f'Filled("north") is {first}'
    assert grounds in map(str.strip, rest)


def test_a_preempted_goal_names_the_holder_and_both_priorities():
    agent = started(PLANT, *LOW)
    agent.step(sense=["fire"])
    explanation = agent.why("Filled")
    assert (
        lines(explanation)[0] == 'Filled("north") is suspended: power is held by Spray for Doused'
    )
    assert "priority 9 against 0" in explanation


def test_a_stuck_goal_names_what_was_set_aside():
    agent = started(PLANT, *LOW[:2])
    agent.step(at=10)
    assert lines(agent.why("Filled"))[0].endswith('stuck: Pump("north") failed, and is set aside')


def test_a_plan_is_explained_by_its_goals_and_an_ended_run_says_so():
    agent = started(PLANT, *LOW)
    assert agent.why("Pump").holds and not agent.why("Spray").holds
    agent.close()
    assert "the run has ended (closed)" in lines(agent.why("Filled"))[0]


def test_a_subgoal_names_its_asker_and_a_bold_agent_has_not_looked():
    agent = started(
        """agent Bold { belief call_in commit blind reconsider bold
        desire Top  intend Lead for Top when true  plan Lead := achieve Part(1)
        intend Work for Part(n) when true  plan Work := STOP
        desire Other while call_in  intend Work for Other when true }"""
    )
    agent.step(sense=["call_in"])
    assert "it is wanted by Lead for Top" in agent.why("Part(1)")
    assert lines(agent.why("Other"))[0] == "Other is waiting: the agent has not deliberated since"


def watched(text, kinds=COMMANDS):
    agent, seen = bdi.loads(text).start(), {}

    def note(raw, explain):
        explanation = explain()
        seen[explanation.question] = [line.strip() for line in lines(explanation)[1:]]

    Explainer(agent.run, agent.program.checked).watch(note, kinds)
    return agent, seen


def test_a_command_is_proved_as_things_stood_at_its_instant():
    agent, seen = watched(PLANT)
    agent.step(sense=LOW)
    agent.step(sense=[("breached", "north")])
    assert not agent.holds("breached(_)")  # the handler forgot it within the step
    assert seen['abort Pump("north") for Filled("north") (Unreachable)'] == [
        "it is impossible: tank north is breached",
        'breached("north")',
    ]


def test_every_reason_of_an_open_minded_agent_has_grounds():
    agent, seen = watched(
        """agent Open { belief wanted belief fast belief slow belief storm belief doom
        commit open_minded  desire There while wanted
        intend Walk for There when slow   intend Ride for There when fast worth 2
        attention Calm initially  attention Alert  when storm attend Alert
        suspend There while attending Alert because "a storm"
        never doom because "doom"
        plan Walk := STOP  plan Ride := STOP }"""
    )
    agent.step(sense=["wanted", "slow"])
    for change in ("+fast", "+storm", "-storm", "-fast", "-wanted", "+doom"):
        agent.step(**{"sense" if change[0] == "+" else "retract": [change[1:]]})
    assert seen["abort Walk for There (Superseded)"][:2] == ["Ride is licensed", "fast"]
    assert seen["attend Alert"][1:] == ["storm"]
    assert seen["attend Calm"] == ["no attend rule holds"]
    assert seen["suspend Ride for There (Held)"] == [
        "it is held: a storm",
        "attending Alert",
        "storm",
    ]
    assert seen["resume Ride for There (Free)"][:2] == ["it is desired", "wanted"]
    assert (
        seen["abort Ride for There (Unlicensed)"][0] == "Ride is no longer licensed: it lacks fast"
    )
    assert seen["release There (Undesired)"][0] == "it is not desired: it lacks wanted"
    assert seen["never broken (doom)"][1:] == ["doom"]


READINGS = [
    *[("level", tank, metres) for tank in "ab" for metres in (1, 9)],
    *[(name, tank) for name in ("breached", "permit") for tank in "ab"],
    *[("feeds", "P", "a"), ("feeds", "P", "b"), ("peak",), ("fire",)],
]
changes = st.lists(st.sampled_from(READINGS), max_size=4)


@settings(max_examples=15, phases=[Phase.generate])
@given(st.lists(st.tuples(st.sampled_from([0, 10, 70]), changes, changes), max_size=8))
def test_asking_never_changes_the_run(script):
    plain, (asked, _) = bdi.loads(PLANT).start(), watched(PLANT, COMMANDS | GATES)

    def ask():
        for question in ("Filled", "Doused", "Pump", "low(_)", "level(t, _) from sensor"):
            assert str(asked.why(question))

    asked.run.internals.after_cycle.append(ask)
    for delay, sense, retract in script:
        steps = [agent.step(agent.now + delay, sense, retract) for agent in (plain, asked)]
        assert steps[0].records == steps[1].records
    assert state.snapshot(plain.run) == state.snapshot(asked.run)
