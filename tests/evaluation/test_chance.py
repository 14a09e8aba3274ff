import itertools
import random
from statistics import fmean

import pytest

from bdi.tools.evaluation.chance import Score, chance_of_drop, pass_power


def test_pass_power_is_the_share_of_choices_of_trials_that_all_pass():
    cases = [[1, 1, 1, 0, 1], [0, 1, 0, 0, 1], [1] * 5]
    scores = [Score(sum(case), 5) for case in cases]
    for k in range(1, 6):
        counted = fmean(fmean(map(all, itertools.combinations(case, k))) for case in cases)
        assert pass_power(scores, k)[0] == pytest.approx(counted)
    assert pass_power([Score(8, 10)], 1) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


@pytest.mark.parametrize("rates", [[0.5] * 4, [0.9] * 10, [0.1, 0.5, 0.95, 1.0, 0.7]])
def test_intervals_cover_the_truth_and_an_unchanged_model_seldom_drops(rates):
    draw, covered, alarms = random.Random(1), [0] * 4, 0

    def run():
        return [Score(sum(draw.random() < rate for _ in range(4)), 4) for rate in rates]

    for _ in range(500):
        scores = run()
        alarms += chance_of_drop(zip(run(), scores, strict=True)) <= 0.05
        for k in range(1, 5):
            _, low, high = pass_power(scores, k)
            covered[k - 1] += low <= fmean(rate**k for rate in rates) <= high
    assert min(covered) >= 450 and alarms <= 25


def test_the_chance_of_a_drop_is_that_of_every_way_to_deal_the_trials():
    pairs = [(Score(3, 4), Score(1, 3)), (Score(2, 2), Score(2, 3)), (Score(0, 3), Score(1, 2))]
    deals = []
    for before, after in pairs:
        passed = before.passed + after.passed
        trials = [1] * passed + [0] * (before.trials + after.trials - passed)
        deals.append([sum(dealt) for dealt in itertools.combinations(trials, after.trials)])
    assert chance_of_drop(pairs) == pytest.approx(
        fmean(sum(deal) <= 4 for deal in itertools.product(*deals))
    )
