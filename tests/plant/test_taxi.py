from functools import cache
from statistics import mean

import gymnasium
import pytest

from tests.plant.examples import host, program


@cache
def best_returns():
    """The optimal return from each state, by value iteration on the environment's own table."""
    table = gymnasium.make("Taxi-v4").unwrapped.P
    values = dict.fromkeys(table, 0)
    for _ in range(25):
        values = {
            state: max(gain + (0 if end else values[to]) for [(_, to, gain, end)] in moves.values())
            for state, moves in table.items()
        }
    return values


def play(seeds):
    with program("taxi/taxi.bdi").start() as agent:
        returns = [episode.total_reward for episode in host("taxi").simulate(agent, seeds)]
    env = gymnasium.make("Taxi-v4")
    assert returns == [best_returns()[env.reset(seed=seed)[0]] for seed in seeds]
    return returns


def test_every_episode_is_optimal():
    assert len(play(range(100))) == 100


@pytest.mark.slow
def test_the_mean_return_on_a_thousand_seeds():
    assert round(mean(play(range(1000))), 2) == 7.87
