from tests.plant.examples import program


def commands(step):
    return [r.text for r in step.records if r.kind in ("release", "abort", "start")]


def test_the_reflex_stops_the_belt_in_the_same_step_and_aborts_nothing():
    with program("production_line/line.bdi").start() as agent:
        assert agent.step(at=0, send=[("parts", 2)]).outputs == [("conveyor", True)]
        step = agent.step(at=1, send=[("alarms", "jam"), ("parts", 3)])
        assert step.outputs == [("conveyor", False)]
        assert commands(step) == ["release Producing (Achieved)"]
        assert agent.holds("made(2)")


def test_the_alarm_as_a_belief_aborts_production_and_adopts_a_safe_stop():
    with program("production_line/safe_stop.bdi").start() as agent:
        agent.step(at=0)
        step = agent.step(at=1, sense=[("alarm", "jam")])
        assert commands(step) == [
            "release Producing (Unreachable)",
            "abort Produce for Producing (Unreachable)",
            "start SafeStop for Stopped (adopted)",
        ]
        assert dict(step.outputs) == {"conveyor": False, "brake": True}
        step = agent.step(at=2, retract=[("alarm", "jam")])
        assert dict(step.outputs) == {"conveyor": True, "brake": False}
