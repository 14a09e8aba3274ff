"""The batch plant, against its simulator behind each protocol."""

import json
import random
import runpy
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager

import pytest

import bdi
from bdi.core import restore, snapshot
from tests.plant.examples import EXAMPLES, edited, program
from tests.stamps import one_second

PLANT = EXAMPLES / "batch_plant"
audit, broken = map(runpy.run_path(PLANT / "simulator" / "audit.py").get, ("audit", "broken"))
PROTOCOLS = ["modbus", "opcua", pytest.param("mqtt", marks=pytest.mark.tools("mosquitto"))]


@contextmanager
def started(folder, *flags):
    command = [sys.executable, PLANT / "start.py", "--folder", folder, "--port", "0", *flags]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, "--quiet"], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def await_outputs(folder, process, **wanted):
    """Until the plant's log leaves the outputs so; `r1_steam` is `r1.steam`."""
    deadline, log, held = time.monotonic() + 60, folder / "writes.jsonl", {}
    while any(held.get(name.replace("_", ".")) != value for name, value in wanted.items()):
        assert process.poll() is None and time.monotonic() < deadline, held
        time.sleep(0.02)
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        held = {each["tag"]: each["value"] for each in map(json.loads, lines) if "tag" in each}


@pytest.mark.slow
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_batches_are_made_through_a_hold_and_a_failed_sensor(protocol, tmp_path):
    with started(tmp_path, "--protocol", protocol, "--speed", "250", "--batches", "2") as process:
        await_outputs(tmp_path, process, r1_agitator=120)
        for line, rpm in (
            ("press r1.hold", 0),
            ("press r1.restart", 120),
            ("break r1.level", 0),
            ("mend r1.level", 120),
        ):
            print(line, file=process.stdin, flush=True)
            await_outputs(tmp_path, process, r1_agitator=rpm)
        out, errors = process.communicate(timeout=90)
    assert process.returncode == 0, errors
    assert "r1 has made a batch of resin" in out and "r2 has made a batch of syrup" in out
    assert ", 0 breaking an interlock" in out
    lines = (tmp_path / "writes.jsonl").read_text().splitlines()
    last = {each["tag"]: each["value"] for each in map(json.loads, lines[1:])}
    last.pop("horn", None)  # it has no safe value
    assert len(last) == 11 and not any(last.values())
    assert bdi.replay(tmp_path / "run.db").ok


@pytest.mark.parametrize("protocol", ["modbus", "opcua", "mqtt"])
def test_each_wiring_fits_the_program(protocol):
    bdi.field.check(bdi.load(PLANT / "batch_plant.bdi"), PLANT / f"{protocol}.toml")


def test_nothing_starts_on_a_port_that_is_taken(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        with started(tmp_path, "--port", str(other.getsockname()[1])) as process:
            assert "cannot be used" in process.communicate()[1]
        assert process.returncode == 1 and not list(tmp_path.iterdir())


def random_scan(draw):
    sense, retract, send = [], [], []
    for r in ("r1", "r2"):
        values = {"level": (0, 40, 90), "temperature": (30, 70, 70, 99), "conversion": (0, 99)}
        for name, usual in values.items():
            sense.append((name, r, -999 if draw.random() < 0.02 else draw.choice(usual)))
        sense.append(("order", r, draw.choice(["none", "resin", "syrup"])))
        (sense if draw.random() < 0.7 else retract).append(("inlet_open", r))
        send += [(name, r) for name, p in (("hold", 0.05), ("restart", 0.5)) if draw.random() < p]
    (sense if draw.random() < 0.95 else retract).append(("link", "plc"))
    (sense if draw.random() < 0.03 else retract).append("emergency_stop")
    return {"sense": sense, "retract": retract, "send": send, "partial": True}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@one_second
def test_no_readings_trip_an_interlock_and_a_snapshot_changes_nothing(seed):
    draw, plant, used = random.Random(seed), program("batch_plant/batch_plant.bdi"), set()
    agent, restored = plant.start(), plant.start()
    for at in range(300):
        if at % 7 == 0:
            state, restored = snapshot(restored.run), plant.start()
            restore(restored.run, state)
        if move := {40: "pause", 43: "unpause"}.get(at % 50):
            step, other = getattr(agent, move)(), getattr(restored, move)()
        else:
            scan = random_scan(draw)
            step, other = agent.step(at, **scan), restored.step(at, **scan)
        assert step.records == other.records and not step.ended
        image = {
            name if isinstance(name, str) else f"{name[1]}.{name[0]}": value
            for name, value in step.image.items()
        }
        assert broken(defaultdict(int, image)) == []
        used |= {name for name, value in image.items() if value}
    assert len(used) == 12


def test_the_audit_sees_a_breach_that_lasts_one_write():
    writes = [("r1.steam", 5), ("r1.agitator", 60), ("r2.inlet", True), ("pump", True)]
    lines = [json.dumps({"tag": tag, "value": value}) for tag, value in writes]
    assert audit(lines) == (4, ["line 1: r1 heated unstirred"])


def test_an_interlock_catches_a_permissive_that_is_left_out(tmp_path):
    alarms = json.dumps(str(EXAMPLES / "tclab" / "alarms.bdi"))
    changes = ('"../tclab/alarms.bdi"', alarms), (" and rpm > 0", "")
    agent = edited("batch_plant/batch_plant.bdi", tmp_path, *changes).start()
    readings = [("level", "r1", 70), ("temperature", "r1", 30), ("conversion", "r1", 0)]
    agent.step(0, [("link", "plc"), ("order", "r1", "resin"), *readings])
    assert agent.image["steam", "r1"] == 100
    step = agent.step(1, send=[("hold", "r1")])
    assert "unstirred, a batch scorches" in step.records[-1].text
    assert step.image["steam", "r1"] == step.image["agitator", "r1"] == 0
