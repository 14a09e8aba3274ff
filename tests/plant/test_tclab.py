import pytest

import bdi
from tests.plant.examples import EXAMPLES, edited, host, program

LAB = "tclab/tclab.bdi"


def temperatures(lab, seed):
    with lab.start() as agent:
        return tuple(celsius for celsius, _ in host("tclab").simulate(agent, seed))


def test_the_interlock_keeps_the_true_peak_under_52_degrees_on_20_seeds():
    runs = [temperatures(program(LAB), seed) for seed in range(20)]
    assert len(set(runs)) > 10, "the sensor's noise must make the runs differ"
    assert all(50 < max(run) < 52 for run in runs)


def test_without_the_resource_the_recipe_writes_last_and_wins(tmp_path):
    unguarded = edited(LAB, tmp_path, (" uses heater", ""), ("never tripped", "-- never tripped"))
    assert max(temperatures(unguarded, seed=0)) == pytest.approx(81, abs=0.5)


@pytest.mark.parametrize("silent_from", [30, 61])
def test_a_sensor_that_stops_reporting_trips_the_heater_within_5_seconds(silent_from):
    with program(LAB).start() as agent:
        history = host("tclab").simulate(agent, seconds=120, silent_from=silent_from)
    power = [power for _, power in history]
    last_report = silent_from - 1
    assert power[last_report] == 100
    assert set(power[last_report + 5 :]) == {0}


def test_a_held_batch_resumes_with_the_rest_of_its_time():
    heating = []
    with program(LAB).start() as agent:
        power = 0
        for now in range(1400):
            sense = [("temperature", 30), *(["on_hold"] if now == 100 else [])]
            step = agent.step(at=now, sense=sense, retract=["on_hold"] if now == 250 else [])
            power = dict(step.outputs).get("heater", power)
            heating += [now] if power else []
    assert heating == [*range(100), *range(250, 1350)]


def test_another_agent_takes_in_the_alarms(tmp_path):
    (tmp_path / "alarms.bdi").write_bytes((EXAMPLES / "tclab/alarms.bdi").read_bytes())
    (tmp_path / "boiler.bdi").write_text(
        """
        import "alarms.bdi"
        agent Boiler : Alarms {
          belief drum(latest level: Float)
          fact low_alarm("dry", "drum", 20, 5), on_delay("dry", 3s), latching("dry")
          law gauge = drum(v) => measured("drum", v)
        }
        """
    )
    with bdi.load(tmp_path / "boiler.bdi").start() as agent:

        def after(at, **step):
            outputs = agent.step(at=at, **step).outputs
            return agent.query('alarm_state("dry", s)')[0]["s"], dict(outputs).get("horn")

        assert after(0, sense=[("drum", 19)]) == ("normal", None)
        assert after(3) == ("unacknowledged", True)
        assert after(4, send=[("acknowledge", "dry")]) == ("acknowledged", False)
        assert after(5, sense=[("drum", 24)], send=[("unlatch", "dry")]) == ("acknowledged", None)
        assert after(6, sense=[("drum", 26)]) == ("latched acknowledged", None)
        assert after(7, send=[("unlatch", "dry")]) == ("normal", None)


def test_a_shelved_alarm_is_silent_still_trips_and_returns_by_itself():
    with program(LAB).start() as agent:
        agent.step(at=0, sense=[("temperature", 30)], send=[("shelve", "warm")])
        horn = []
        for now in range(1, 302):
            again = [("shelve", "warm")] if now == 200 else []
            step = agent.step(at=now, sense=[("temperature", 46)], send=again)
            horn += [(now, value) for name, value in step.outputs if name == "horn"]
            if now == 299:
                assert agent.query('alarm_state("warm", s)') == [{"s": "shelved"}]
                assert agent.holds('in_alarm("warm")')
        assert horn == [(300, True)]
