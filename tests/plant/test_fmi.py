import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import fmpy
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


RAMP = """<fmiModelDescription fmiVersion="3.0" modelName="Ramp" instantiationToken="ramp">
<CoSimulation modelIdentifier="Ramp" fixedInternalStepSize="0.5"/>
<ModelVariables>
<Float64 name="time" valueReference="0" causality="independent"/>
<Float64 name="level" valueReference="1" causality="output"/>
<Float64 name="mode" valueReference="2" causality="parameter" variability="fixed" start="0"/>
</ModelVariables>
<ModelStructure><Output valueReference="1"/><InitialUnknown valueReference="1"/></ModelStructure>
</fmiModelDescription>"""


@pytest.fixture(scope="module")
def ramp(tmp_path_factory):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not on PATH")
    folder, headers = tmp_path_factory.mktemp("fmu"), Path(fmpy.__file__).with_name("c-code")
    source = Path(__file__).with_name("ramp_unit.c")
    declared = set(
        re.findall(r"FMI3_Export \w+TYPE +(\w+);", (headers / "fmi3Functions.h").read_text())
    )
    unused = declared - set(re.findall(r"(fmi3\w+)\(", source.read_text()))
    (folder / "rest.c").write_text("".join(f"int {name}() {{ return 0; }}\n" for name in unused))
    build = ["gcc", "-shared", "-fPIC", "-I", headers, source, "rest.c", "-o", "library"]
    subprocess.run(build, cwd=folder, check=True)
    with zipfile.ZipFile(folder / "Ramp.fmu", "w") as unit:
        unit.writestr("modelDescription.xml", RAMP)
        unit.write(
            folder / "library", f"binaries/{fmpy.platform_tuple}/Ramp{fmpy.sharedLibraryExtension}"
        )
    return folder / "Ramp.fmu"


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


def test_a_unit_of_fmi_2_can_terminate(tank, agent):
    last = run_fmu(agent, tank, stop=100, period=1, start_values={"leak": 2.0})
    assert last["level"] < 0 and agent.now == 3


@pytest.mark.parametrize("mode", [1, 3])
def test_a_unit_of_fmi_3_can_terminate_within_a_step(ramp, agent, mode):
    assert run_fmu(agent, ramp, stop=9, period=1, start_values={"mode": mode}) == {"level": 2.5}
    assert agent.now == 2.5


@pytest.mark.parametrize(("mode", "what"), [(2, "discarded"), (4, "failed in")])
def test_a_step_that_is_not_completed_is_named_and_not_believed(ramp, agent, mode, what):
    with pytest.raises(bdi.InputError, match=f"{what} the step from 2 s to 3 s"):
        run_fmu(agent, ramp, stop=9, period=1, start_values={"mode": mode})
    assert agent.query("level(m)") == [{"m": 2}]


def test_a_unit_with_a_fixed_step_gets_no_shorter_one(ramp, agent):
    assert run_fmu(agent, ramp, stop=5, period=2) == {"level": 4}
    with pytest.warns(UserWarning, match="steps of 0.5 s"):
        run_fmu(agent, ramp, stop=1, period=0.3)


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
