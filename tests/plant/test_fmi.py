import subprocess
import sys
from pathlib import Path

import pytest

import bdi
from bdi.adapters import run_fmu

KEEPER = """
agent Keeper {
  belief level(latest metres: Float)
  belief depth(tank: String, latest metres: Float)
  belief spilling
  output valve: Bool safe false
  output inlet: Bool safe true
  commit single_minded
  desire Filled while level(m) and m < 4
  intend Fill for Filled when true uses valve
  achieved Filled when level(m) and m > 6
  plan Fill := true -> valve ; STOP
"""


@pytest.fixture(scope="module")
def tank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fmu")
    source = Path(__file__).with_name("tank_unit.py")
    build = [sys.executable, "-m", "pythonfmu", "build", "-f", source, "-d", folder]
    subprocess.run(build, check=True)
    return folder / "Tank.fmu"


@pytest.fixture
def agent():
    with bdi.loads(KEEPER + "}").start() as agent:
        yield agent


def test_shared_names_are_connected_and_the_agent_holds_the_level(tank, agent):
    scans = []

    def watch(seconds, readings):
        assert agent.holds("spilling") == readings["spilling"]
        scans.append((seconds, readings["level"]))

    run_fmu(agent, tank, stop=300.5, period=1, on_scan=watch)
    times, levels = zip(*scans, strict=True)
    assert times == (*range(301), 300.5)
    assert levels[1] < levels[0], "the valve starts at its safe value, not at the unit's own"
    assert 3.9 < min(levels) < 4 and 6 < max(levels) < 6.1


def test_other_names_and_start_values(tank, agent):
    last = run_fmu(
        agent,
        tank,
        stop=10,
        period=2,
        sense={"level": ("depth", "north")},
        act={"inlet": "valve"},
        start_values={"leak": 0.0},
    )
    assert last == {"level": pytest.approx(6)}
    assert agent.query('depth("north", m)') == [{"m": last["level"]}]


def test_the_simulation_stops_when_the_run_ends(tank):
    with bdi.loads(KEEPER + 'never spilling because "wet feet" }').start() as agent:
        assert run_fmu(agent, tank, stop=1000, period=1)["spilling"]
        assert agent.ended and agent.now < 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sense": {"height": "level"}}, "no variable height; .* valve, level"),
        ({"sense": {"level": "height"}}, "height"),
        ({"act": {"tap": "valve"}}, "no output tap"),
        ({"act": {"valve": "level"}}, "level is not an input"),
        ({"start_values": {"lek": 1}}, "no variable lek"),
        ({"period": 0}, "period must be above 0"),
        ({"path": __file__}, "cannot be read as an FMU"),
    ],
)
def test_bad_wiring_is_named(tank, agent, options, message):
    with pytest.raises(bdi.InputError, match=message):
        run_fmu(agent, **{"path": tank, "stop": 1, "period": 1, **options})
