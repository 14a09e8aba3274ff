import subprocess
import sys
from statistics import mean

from tests.plant.examples import EXAMPLES, host, program


def effectiveness(name, rate, cost):
    def once(seed):
        with program("tileworld/tileworld.bdi", name).start() as agent:
            return host("tileworld").simulate(agent, rate, cost, seed, holes=150)

    return mean(map(once, range(3)))


def test_when_deliberation_is_dear_bold_beats_cautious():
    assert effectiveness("Bold", 16, cost=2) > effectiveness("Cautious", 16, cost=2) + 0.1


def test_when_deliberation_is_free_cautious_is_no_worse():
    assert effectiveness("Cautious", 32, cost=0) >= effectiveness("Bold", 32, cost=0)


def test_dropping_a_vanished_hole_beats_blind_commitment():
    assert effectiveness("Bold", 32, cost=2) > effectiveness("Blind", 32, cost=2)


def test_the_study_draws_its_plot(tmp_path):
    study = [sys.executable, EXAMPLES / "tileworld/study.py", tmp_path / "plot.png"]
    done = subprocess.run([*study, "--holes", "3", "--seeds", "1"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 9
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
