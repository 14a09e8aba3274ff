import json

import pytest

from tests.plant.examples import edited, host, program

PLANT = "tennessee_eastman/plant.bdi"


def saying(cause, *remedies):
    answer = {"cause": [{"what": cause}], "remedy": [{"what": what} for what in remedies]}
    return lambda request: json.dumps(answer)


def down(request):
    raise ConnectionError("the model is down")


def run(supervisor, seed, model=None):
    records = []
    with supervisor.start(model=model, on_record=records.append) as agent:
        outcome = host("tennessee_eastman").simulate(agent, seed)
    return outcome, records


def times_of(records, text):
    return [record.at / 3600 for record in records if record.text == text]


def assert_survives(outcome, records):
    assert (outcome.hours, outcome.shutdown) == (20, "")
    assert outcome.cubic_metres >= 440
    assert 7 <= times_of(records, 'output composition_loops "auto"')[0] < 7.05


def test_the_plant_s_own_controls_shut_it_down():
    outcome = host("tennessee_eastman").simulate(None, seed=1)
    assert "Stripper" in outcome.shutdown
    assert outcome.hours == pytest.approx(10.4, abs=0.05)
    assert outcome.cubic_metres == pytest.approx(236, abs=2)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_agent_lasts_the_20_hours_with_no_model(seed):
    assert_survives(*run(program(PLANT), seed))


def test_sound_advice_is_followed_before_the_standing_order():
    model = saying("feed A lost", "hold composition loops", "cut production")
    outcome, records = run(program(PLANT), 1, model)
    assert_survives(outcome, records)
    [held] = times_of(records, 'output composition_loops "hold"')
    assert held < 1 + 10 / 60
    assert times_of(records, "output production 85.0") == [held]


def test_the_plausible_wrong_remedy_is_refused_and_the_plant_survives():
    outcome, records = run(program(PLANT), 2, saying("feed A lost", "cut production"))
    assert_survives(outcome, records)
    assert [r.law for r in records if r.kind == "correction"] == ["windup"] * 3
    assert times_of(records, "output production 85.0") == []


@pytest.mark.slow
def test_the_plant_survives_a_model_that_is_down():
    outcome, records = run(program(PLANT), 3, down)
    assert_survives(outcome, records)
    assert times_of(records, "verdict Diagnose unavailable")


@pytest.mark.slow
def test_cutting_production_alone_does_not_save_the_plant(tmp_path):
    cutting = edited(
        PLANT,
        tmp_path,
        ('"hold" -> composition_loops', "SKIP"),
        ('upset and remedy("cut production")', "upset"),
    )
    outcome, _ = run(cutting, 1)
    assert outcome.shutdown and outcome.hours == pytest.approx(10.5, abs=0.05)
