import gymnasium
import pytest

import bdi
from bdi.adapters import MissingExtra, require, run_gymnasium, track
from bdi.connectors.simulators import progress

SKATER = """
agent Skater {
  belief on(square: Int)
  belief won(latest points: Float)
  input gain: Float
  output move: Int
  fact won(0)
  commit open_minded
  desire Across
  desire Scored
  intend Go(1) for Across when on(0) or on(4) or on(9)
  intend Go(2) for Across when on(8) or on(13) or on(14)
  intend Score for Scored when true
  plan Go(way: Int) := way -> move ; STOP
  plan Score := g <- gain ; if won(p) { believe won(p + g) } ; Score
}
"""


def skate(agent, **options):
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    return run_gymnasium(agent, env, **{"sense": lambda n: [("on", n)], "act": "move", **options})


def test_episodes_are_played_reset_and_replayed(tmp_path):
    with bdi.loads(SKATER).start(journal=tmp_path / "run.db") as agent:
        episodes = skate(agent, seeds=[1, 2], reward="gain", period=0.5)
        assert agent.query("on(n)") == [{"n": 15}], "squares that were left are retracted"
        assert agent.holds("won(1)"), "the last reward arrives, and the first episode's is gone"
        assert agent.now == 6
    assert [(e.seed, e.total_reward, e.steps, e.terminated) for e in episodes] == [
        (1, 1, 6, True),
        (2, 1, 6, True),
    ]
    assert bdi.replay(tmp_path / "run.db").ok


def test_an_output_that_was_never_written_is_named():
    with bdi.loads(SKATER).start() as agent, pytest.raises(bdi.InputError, match="output move"):
        skate(agent, sense=lambda n: [])


def test_play_stops_when_the_run_ends():
    with bdi.loads(SKATER.replace("commit", 'never on(8) because "thin" commit')).start() as agent:
        [episode] = skate(agent, seeds=range(5))
    assert (episode.steps, episode.terminated, episode.truncated) == (2, False, False)


def test_only_a_long_run_shows_progress(monkeypatch, capsys):
    assert list(track("abc")) == ["a", "b", "c"]
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    with bdi.loads(SKATER).start() as agent:
        skate(agent, seeds=[1, 2])
        assert "FrozenLake-v1: 1 of 2 episodes (50%), about" in capsys.readouterr().err
        skate(agent, progress=False)
        assert capsys.readouterr() == ("", "")


def test_a_missing_simulator_says_what_to_install():
    with pytest.raises(MissingExtra, match=r'pip install "\.\[fmi\]"'):
        require("a_simulator_that_is_not_installed", extra="fmi")
