"""What so many passes in so many trials show. The cases are fixed; only the trials are random."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

LEVEL = 0.05  # of the intervals, and of the test for a drop
_Z = NormalDist().inv_cdf(1 - LEVEL / 2)


class Score(NamedTuple):
    passed: int
    trials: int


def pass_power(scores: Sequence[Score], k: int) -> tuple[float, float, float]:
    """The chance that k trials of a case all pass, averaged over the cases, and its interval.

    The estimate uses every choice of k trials, so it varies no more than a count over disjoint
    groups of k would (Hoeffding, 1963). The interval is Wilson's for that many groups.
    """
    value = fmean(comb(passed, k) / comb(trials, k) for passed, trials in scores)
    groups = sum(trials // k for _, trials in scores)
    spread = _Z * sqrt(groups * value * (1 - value) + _Z**2 / 4)
    middle, scale = groups * value + _Z**2 / 2, groups + _Z**2
    low, high = (middle - spread) / scale, (middle + spread) / scale
    return value, min(max(low, 0.0), value), max(min(high, 1.0), value)


def chance_of_drop(pairs: Iterable[tuple[Score, Score]]) -> float:
    """The chance of so few passes after, had no case changed from before.

    It is Fisher's exact test, one-sided and stratified by case: each case's passes are dealt at
    random among its trials of both runs, and the numbers that fall to the second run are summed.
    """
    chances, seen = [1.0], 0  # of each sum, counted from the least possible
    for before, after in pairs:
        passed, trials = before.passed + after.passed, before.trials + after.trials
        least, most = max(0, passed - before.trials), min(passed, after.trials)
        seen += after.passed - least
        summed = [0.0] * (len(chances) + most - least)
        for dealt in range(least, most + 1):
            ways = comb(after.trials, dealt) * comb(before.trials, passed - dealt)
            share = ways / comb(trials, passed)
            for total, chance in enumerate(chances, dealt - least):
                summed[total] += chance * share
        chances = summed
    return min(1.0, sum(chances[: seen + 1]))
