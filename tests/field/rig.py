"""What the tests of field I/O share."""

import json
import subprocess
from pathlib import Path

import anyio

import bdi

TANK = """
agent Tank {
  belief temperature(latest c: Float in -50..400) expires 1s
  belief level(tank: String, latest percent: Float) expires 1s
  belief stopped
  belief link(device: String)
  belief starts(latest n: Int)
  input start: Bool
  output steam: Float in 0..100 safe 0
  output valve(tag: String): Bool safe false
  fact starts(0)

  commit open_minded
  desire Hot while temperature(c) and c < 50 and link("plc") and not stopped
  intend Heat for Hot when temperature(c) and c < 50 and link("plc") and not stopped uses steam
  plan Heat := 62.5 -> steam ; STOP

  desire Counted
  intend Count for Counted when true
  plan Count := _ <- start ; if starts(n) { believe starts(n + 1) } ; Count
}
"""

ECHO = """
agent Echo {
  input set: Int
  output count: Int safe 0
  commit blind
  desire Echoed
  intend Go for Echoed when true
  plan Go := n <- set ; n -> count ; Go
}
"""


def level(tank, address, **keys):
    return {"belief": f'level("{tank}")', "address": address, **keys}


def certify(name, password=None):
    """Writes NAME.pem, which signs itself, and NAME.key."""
    command = f"openssl req -x509 -newkey rsa:2048 -days 2 -subj /CN={name} -out {name}.pem"
    command += f" -keyout {name}.key -addext subjectAltName=URI:urn:{name},IP:127.0.0.1"
    command += f" -passout pass:{password}" if password else " -nodes"
    subprocess.run(command.split(), check=True, capture_output=True)


def toml(devices, *tags):
    """Writes io.toml. A device is a url, or its keys. A tag is on the first, unless it says."""
    lines = []

    def table(header, keys):
        lines.extend([header, *(f"{key} = {json.dumps(value)}" for key, value in keys.items())])

    devices = devices if "url" not in devices else {"plc": devices}
    for name, keys in devices.items():
        table(f"[device.{name}]", {"scan": "20ms", **keys})
    for tag in tags:
        table(
            "[[write]]" if "output" in tag else "[[read]]", {"device": next(iter(devices)), **tag}
        )
    Path("io.toml").write_text("\n".join(lines) + "\n")
    return "io.toml"


def running(io, program=TANK, **options):
    return bdi.field.start(bdi.loads(program), io, "run.db", **options)


async def until(test):
    with anyio.fail_after(30):
        while not test():
            await anyio.sleep(0.01)


async def scans(agent, count=3, device="plc"):
    first = agent.links[device].scans
    await until(lambda: agent.links[device].scans >= first + count)


def texts(records, kind):
    return [record.text for record in records if record.kind == kind]
